#include "lake/paimon/universal.h"

#include <stdlib.h>

#include "support/test.h"

#define MOST_FILES 16

static const struct paimon_options defaults = {.compaction_trigger = 5,
                                               .level_count = 6,
                                               .max_size_amplification_percent = 200,
                                               .size_ratio = 1,
                                               .target_file_bytes = 100};

/* Files are written "LEVEL:BYTES", newest first. The bucket holds them the other way round. */
static struct paimon_pick pick(const char *text, const struct paimon_options *options,
                               enum upkeep_goal goal)
{
    struct paimon_file files[MOST_FILES];
    struct paimon_file *pointers[MOST_FILES];
    struct paimon_runs runs = {0};
    size_t count = 0;

    for (char *end; *text; text = end, count++) {
        files[count] = (struct paimon_file){.name = "data", .max_sequence = 100 - (int64_t)count};
        files[count].level = (int32_t)strtol(text, &end, 10);
        files[count].bytes = strtol(end + 1, &end, 10);
    }
    for (size_t i = 0; i < count; i++)
        pointers[i] = &files[count - 1 - i];
    paimon_runs_list(&runs, &(struct paimon_bucket){.files = pointers, .file_count = count});
    paimon_runs_sort(&runs);

    struct paimon_pick result = paimon_pick_runs(&runs, options, goal);

    paimon_runs_free(&runs);
    return result;
}

static void assert_pick(const char *files, const struct paimon_options *options,
                        enum upkeep_goal goal, size_t run_count, int32_t level)
{
    struct paimon_pick got = pick(files, options, goal);

    if (got.run_count != run_count || got.output_level != level)
        test_fail(__FILE__, __LINE__, "of %s, %zu runs go to level %d", files, got.run_count,
                  got.output_level);
}

static void assert_routine(const char *files, size_t run_count, int32_t level)
{
    assert_pick(files, &defaults, UPKEEP_ROUTINE, run_count, level);
}

static void nothing_is_due_below_the_trigger(void **state)
{
    (void)state;
    assert_routine("", 0, 0);
    assert_routine("0:9 0:9 0:9 5:1", 0, 0);
    assert_routine("0:9 0:9 4:1 4:1 5:1 5:1", 0, 0);
}

static void size_amplification_takes_all(void **state)
{
    (void)state;
    assert_routine("0:1 0:10 0:40 4:150 5:100", 5, 5);
    assert_routine("0:1 0:10 0:40 4:149 5:100", 0, 0);
    assert_routine("0:1 0:10 0:40 4:150 5:50 5:51", 0, 0);
}

static void size_ratio_takes_runs_of_like_size(void **state)
{
    (void)state;
    assert_routine("0:100 0:101 3:204 4:9000 5:90000", 2, 2);
    assert_routine("0:100 0:101 3:203 4:9000 5:90000", 3, 3);
    assert_routine("0:100 0:102 3:203 4:9000 5:90000", 0, 0);
    assert_routine("0:1 0:1 0:2 0:4 5:8", 5, 5);
}

static void too_many_runs_are_cut_to_the_trigger(void **state)
{
    (void)state;
    assert_routine("0:1 0:10 2:100 3:1000 4:10000 5:100000", 2, 1);
    assert_routine("0:1 0:10 2:11 3:1000 4:10000 5:100000", 3, 2);
}

static void a_run_that_every_commit_rewrites_moves_on(void **state)
{
    (void)state;
    assert_routine("0:1 1:12 2:100 3:1000 4:10000 5:100000", 2, 1);
    assert_routine("0:1 1:14 2:100 3:1000 4:10000 5:100000", 3, 2);
    assert_routine("0:1 1:14 2:100 3:400 4:10000 5:100000", 4, 3);
}

static void output_never_stays_at_level_0(void **state)
{
    (void)state;
    assert_routine("0:1 0:1 0:50 3:1000 5:100000", 4, 3);
    assert_routine("0:1 0:1 1:50 3:1000 5:100000", 3, 1);
    assert_routine("0:1 0:1 0:50 0:1000 3:100000", 5, 5);
    assert_routine("0:1 0:1 0:50 0:1000 0:100000", 5, 5);
}

static void options_are_honoured(void **state)
{
    struct paimon_options options = defaults;

    (void)state;
    options.compaction_trigger = 3;
    options.level_count = 4;
    assert_pick("0:1 0:1 3:1000", &options, UPKEEP_ROUTINE, 2, 2);
    assert_pick("0:1 2:2 3:1000", &options, UPKEEP_ROUTINE, 0, 0);
    assert_pick("0:1 0:1 9:1", &options, UPKEEP_ROUTINE, 3, 9);
    options.size_ratio = 100;
    assert_pick("0:1 2:2 3:1000", &options, UPKEEP_ROUTINE, 2, 2);
    options.max_size_amplification_percent = 0;
    assert_pick("0:1 2:2 3:1000", &options, UPKEEP_ROUTINE, 3, 3);
}

static void requests_do_not_wait_for_the_trigger(void **state)
{
    (void)state;
    assert_pick("0:1 0:50 5:1000", &defaults, UPKEEP_TIDY, 2, 4);
    assert_pick("0:1 5:60", &defaults, UPKEEP_TIDY, 2, 5);
    assert_pick("0:1 4:50 5:1000", &defaults, UPKEEP_TIDY, 0, 0);
    assert_pick("0:1 4:50 5:1000", &defaults, UPKEEP_FULL, 3, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_due_below_the_trigger),
        cmocka_unit_test(size_amplification_takes_all),
        cmocka_unit_test(size_ratio_takes_runs_of_like_size),
        cmocka_unit_test(too_many_runs_are_cut_to_the_trigger),
        cmocka_unit_test(a_run_that_every_commit_rewrites_moves_on),
        cmocka_unit_test(output_never_stays_at_level_0),
        cmocka_unit_test(options_are_honoured),
        cmocka_unit_test(requests_do_not_wait_for_the_trigger),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
