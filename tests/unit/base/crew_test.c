#include "base/crew.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "support/test.h"

#define HANDS 4
#define ITEMS 300
#define PATIENCE_MS 30000

static struct error err;

struct tally {
    atomic_int runs[ITEMS];
    atomic_int users[CREW_MAX_HANDS];
    atomic_int misuses;
    size_t last_item[CREW_MAX_HANDS];
    size_t finished;
    size_t fails_from;
    bool fails_in_finish;
};

static void count_one(void *sum, size_t item)
{
    *(atomic_size_t *)sum += item;
}

static bool run(void *context, size_t item, size_t hand, struct error *failure)
{
    struct tally *tally = context;
    atomic_size_t sum = 0;

    tally->misuses += tally->users[hand]++ != 0;
    crew_each(item % 8, count_one, &sum, false);
    tally->misuses += sum != (item % 8) * (item % 8 - 1) / 2;
    tally->runs[item]++;
    tally->last_item[hand] = item;
    tally->users[hand]--;
    return item < tally->fails_from || tally->fails_in_finish ||
           error_set(failure, ERROR_FAILED, "item %zu.", item);
}

static bool finish(void *context, size_t item, size_t hand, struct error *failure)
{
    struct tally *tally = context;

    tally->misuses += tally->last_item[hand] != item || tally->finished != item;
    if (item >= tally->fails_from)
        return error_set(failure, ERROR_FAILED, "item %zu.", item);
    tally->finished++;
    return true;
}

static void items_finish_in_order_up_to_the_earliest_failure(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct tally tally = {.fails_from = round % 2 ? test_random_below(&seed, ITEMS) : ITEMS,
                              .fails_in_finish = round % 4 == 1};
        struct chores chores = {ITEMS, run, finish, &tally, round % 10 == 9};
        bool ok = round % 3 ? crew_do(chores, &err) : crew_do_waiting(chores, HANDS, &err);

        assert_int_equal(ok, tally.fails_from == ITEMS);
        if (!ok)
            assert_int_equal(strtoul(err.message + strlen("item "), NULL, 10), tally.fails_from);
        assert_int_equal(tally.finished, tally.fails_from);
        assert_int_equal(tally.misuses, 0);
        for (size_t i = 0; i < ITEMS; i++)
            assert_in_range(tally.runs[i], i <= tally.fails_from, i < tally.fails_from + HANDS);
    }
}

static bool meet(void *arrived, size_t item, size_t hand, struct error *failure)
{
    int64_t deadline = clock_steady_ms() + PATIENCE_MS;

    (void)item;
    (void)hand;
    for (++*(atomic_int *)arrived; *(atomic_int *)arrived < HANDS; clock_sleep_ms(1)) {
        if (clock_steady_ms() > deadline)
            return error_set(failure, ERROR_FAILED, "the helpers did not come");
    }
    return true;
}

static bool refuse_helper(void *context, size_t item, size_t hand, struct error *failure)
{
    (void)context;
    (void)item;
    clock_sleep_ms(1);
    return hand == 0 || error_set(failure, ERROR_FAILED, "a helper came");
}

static void all_hands_join_unless_they_are_refused(void **state)
{
    atomic_int arrived = 0;

    (void)state;
    assert_ok(crew_do((struct chores){.count = HANDS, .run = meet, .context = &arrived}, &err));
    assert_ok(crew_do((struct chores){.count = 20, .run = refuse_helper, .is_light = true}, &err));
    crew_refuse_help(true);
    assert_ok(crew_do((struct chores){.count = 20, .run = refuse_helper}, &err));
    crew_refuse_help(false);
}

/* The caller's own item ends at once, so it waits while another's needs all hands. */
static bool meet_twice(void *context, size_t item, size_t hand, struct error *failure)
{
    atomic_int inner = 0;

    return meet(context, item, hand, failure) &&
           (hand != 1 ||
            crew_do((struct chores){.count = HANDS, .run = meet, .context = &inner}, failure));
}

static void a_waiter_helps_with_the_loops_within_its_own(void **state)
{
    atomic_int arrived = 0;

    (void)state;
    assert_ok(
        crew_do((struct chores){.count = HANDS, .run = meet_twice, .context = &arrived}, &err));
}

static void chores_that_wait_need_no_free_core(void **state)
{
    atomic_int arrived = 0;

    (void)state;
    crew_set_size(1);
    assert_ok(crew_do_waiting((struct chores){.count = HANDS, .run = meet, .context = &arrived},
                              HANDS, &err));
    crew_set_size(HANDS);
    assert_ok(crew_do_waiting((struct chores){.count = 20, .run = refuse_helper}, 1, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_finish_in_order_up_to_the_earliest_failure),
        cmocka_unit_test(all_hands_join_unless_they_are_refused),
        cmocka_unit_test(a_waiter_helps_with_the_loops_within_its_own),
        cmocka_unit_test(chores_that_wait_need_no_free_core),
    };

    crew_set_size(HANDS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
