#include <string.h>

#include "base/alloc.h"
#include "lake/paimon/hash_map.h"
#include "support/test.h"

/* Hash number i is i * STEP, which spreads them over all 32 bits. */
#define HASHES 30000
#define STEP (UINT32_MAX / (HASHES - 1))

static void run_against_an_array(const char *folder, size_t budget_bytes)
{
    struct budget budget = {budget_bytes};
    struct paimon_page_pool pool = {.budget = &budget, .spill_folder = folder, .fd = -1};
    struct paimon_hash_list list = {xcalloc(HASHES, sizeof(uint32_t)),
                                    xcalloc(HASHES, sizeof(uint16_t)), 0};
    uint16_t *expected = xmalloc(HASHES * sizeof *expected);
    struct paimon_hash_map map = {0};
    uint64_t seed = budget_bytes + 1;
    struct error err;

    memset(expected, 0xff, HASHES * sizeof *expected);
    for (uint16_t round = 0; round < 60; round++) {
        size_t gap = round % 3 == 0 ? 3000 : 40;

        list.count = 0;
        for (size_t i = test_random_below(&seed, round % 2 ? HASHES : 2); i < HASHES;
             i += 1 + test_random_below(&seed, gap))
            list.hashes[list.count++] = (uint32_t)i * STEP;
        assert_ok(paimon_hash_map_find(&map, &pool, list, &err));
        for (size_t i = 0; i < list.count; i++) {
            uint16_t *bucket = &expected[list.hashes[i] / STEP];

            assert_int_equal(list.buckets[i], *bucket);
            *bucket = MIN(*bucket, round);
            list.buckets[i] = round;
        }
        assert_ok(paimon_hash_map_add(&map, &pool, list, &err));
    }
    assert_int_equal(pool.fd >= 0, budget_bytes < MIB);
    paimon_hash_map_free(&map, &pool);
    paimon_page_pool_close(&pool);
    assert_int_equal(atomic_load(&budget.left), budget_bytes);
    free(expected);
    free(list.hashes);
    free(list.buckets);
}

static void a_hash_keeps_its_first_bucket_whatever_the_budget(void **state)
{
    run_against_an_array(*state, 0);
    run_against_an_array(*state, 40 * KIB);
    run_against_an_array(*state, MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_hash_keeps_its_first_bucket_whatever_the_budget,
                                        test_folder_setup, test_folder_teardown)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
