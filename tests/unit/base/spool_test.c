#include "base/spool.h"

#include "support/test.h"

#define SPOOLS 20
#define OWN_BYTES 100
#define SHARED_BYTES (20 * KIB)

static struct error err;

/* Record n of a spool is n + 1 bytes, each of them n. */
static void check_records(struct spool *spool, size_t count)
{
    uint64_t offset = 0;

    for (size_t i = 0; i < count; i++) {
        struct span record;

        assert_ok(spool_read(spool, &offset, &record, &err));
        assert_int_equal(record.len, i + 1);
        assert_true(record.data[0] == (uint8_t)i && record.data[i] == (uint8_t)i);
    }
    assert_int_equal(offset, spool_size(spool));
}

static void add_record(struct spool *spool, size_t number)
{
    uint8_t bytes[KIB];

    memset(bytes, (int)number, number + 1);
    assert_ok(spool_append(spool, (struct span){0}, (struct span){bytes, number + 1}, &err));
}

static void spools_share_memory_and_give_it_all_back(void **state)
{
    struct spool spools[SPOOLS];
    size_t counts[SPOOLS] = {0};
    size_t most_held = 0;
    uint64_t seed = 1;

    spool_set_shared_memory(SHARED_BYTES);
    for (size_t i = 0; i < SPOOLS; i++)
        spool_init(&spools[i], *state, OWN_BYTES);
    for (int step = 0; step < 10000; step++) {
        size_t which = test_random_below(&seed, SPOOLS);
        size_t held = 0;

        add_record(&spools[which], counts[which]++);
        for (size_t i = 0; i < SPOOLS; i++)
            held += spools[i].tail.len;
        most_held = MAX(most_held, held);
        if (test_random_below(&seed, 60) == 0) {
            check_records(&spools[which], counts[which]);
            spool_truncate(&spools[which], counts[which] = 0);
        }
    }
    assert_in_range(most_held, SHARED_BYTES, SHARED_BYTES + SPOOLS * OWN_BYTES);
    for (size_t i = 0; i < SPOOLS; i++)
        spool_free(&spools[i]);
    for (size_t i = 0; spool_size(spools) < SHARED_BYTES - 200; i++)
        add_record(spools, i);
    assert_int_equal(spools[0].fd, -1);
    spool_free(spools);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(spools_share_memory_and_give_it_all_back)};

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
