/* The splitter's arithmetic against a row-by-row walk, and the advisor's handling of keys. */
#include "observe/advice/splitter.h"

#include <math.h>

#include "base/alloc.h"
#include "observe/advice/dives.h"
#include "support/test.h"

#define MOST_ROWS 4000

static struct source_column column_of(const char *type, const char *collation)
{
    struct source_column column = {
        .name = "k", .charset = collation ? "utf8mb4" : NULL, .collation = (char *)collation};
    struct error err;

    assert_ok(column_type_parse(type, &column.parsed, &err));
    return column;
}

static struct chunk_forecast choose(const char *type, const char *min, const char *max,
                                    uint64_t rows, uint64_t *step)
{
    struct source_column column = column_of(type, NULL);
    struct key_value ends[] = {key_parse(&column, min), key_parse(&column, max)};
    struct chunk_forecast forecast = {
        .settings = {FLINK_CHUNK_SIZE, FLINK_UPPER_BOUND, FLINK_LOWER_BOUND}};

    *step = (uint64_t)splitter_choose_path(&column, &ends[0], &ends[1], rows, &forecast);
    key_free(&ends[0]);
    key_free(&ends[1]);
    return forecast;
}

static void chooses_the_path_by_type_factor_and_rows(void **state)
{
    static const struct {
        const char *type, *min, *max;
        uint64_t rows;
        enum split_path path;
        double factor;
        uint64_t step;
    } cases[] = {
        {"bigint", "1", "150000000", 199800, SPLIT_EVEN, 750.7508, 6078078},
        {"int", "1", "10000000", 10000, SPLIT_EVEN, 1000, 8096000},
        {"int", "1", "10000001", 10000, SPLIT_UNEVEN, 1000.0001, 0},
        {"int", "1", "4991", 100000, SPLIT_EVEN, 0.05, 404},
        {"int", "1", "4990", 100000, SPLIT_UNEVEN, 0.0499, 0},
        {"int", "1", "100000", 8096, SPLIT_SINGLE, 12.3518, 100000},
        {"int", "7", "7", 100000, SPLIT_SINGLE, 0, 0},
        {"smallint", "1", "30000", 30000, SPLIT_UNEVEN, 0, 0},
        {"smallint unsigned", "1", "30000", 30000, SPLIT_EVEN, 1, 8096},
        {"decimal(10,2)", "-0.50", "19998.50", 10000, SPLIT_EVEN, 2, 1619200},
        {"bigint unsigned", "18446744073709531616", "18446744073709551615", 20000, SPLIT_EVEN, 1,
         8096},
    };
    uint64_t step;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct chunk_forecast forecast =
            choose(cases[i].type, cases[i].min, cases[i].max, cases[i].rows, &step);

        if (forecast.path != cases[i].path || forecast.factor != cases[i].factor ||
            step != cases[i].step)
            fail_msg("case %zu: %s, %f, %llu", i, split_path_name(forecast.path), forecast.factor,
                     (unsigned long long)step);
    }
    assert_int_equal(choose("int", "1", "5", 0, &step).path, SPLIT_UNEVEN);
    assert_true(choose("decimal(38,0)", "-99999999999999999999999999999999999999",
                       "99999999999999999999999999999999999999", 2, &step)
                    .factor > 9e37);
}

/* As MySqlChunkSplitter does it, on sorted keys. */
static void split_row_by_row(const int *keys, size_t count, size_t size, struct chunk_list *chunks)
{
    for (size_t start = 0;;) {
        size_t end = MIN(start + size, count) - 1;

        while (end + 1 < count && keys[end] == keys[start])
            end++;
        if (keys[end] >= keys[count - 1]) {
            chunk_list_add(chunks, (double)(count - start), 1);
            return;
        }
        while (keys[end - 1] == keys[end])
            end--;
        chunk_list_add(chunks, (double)(end - start), 1);
        start = end;
    }
}

/* Frees both. */
static void assert_same_chunks(struct chunk_list *found, struct chunk_list *expected)
{
    assert_int_equal(found->run_count, expected->run_count);
    assert_memory_equal(found->runs, expected->runs, found->run_count * sizeof *found->runs);
    chunk_list_free(found);
    chunk_list_free(expected);
}

static void walks_unevenly_as_flink_does(void **state)
{
    static int keys[MOST_ROWS];

    (void)state;
    for (uint64_t trial = 1; trial <= 2000; trial++) {
        uint64_t seed = trial;
        size_t size = 2 + test_random_below(&seed, 30);
        struct chunk_list found = {0}, expected = {0};
        struct uneven_walk walk = {.chunks = &found, .chunk_size = (double)size};
        size_t count = 0;
        int key = 0;

        for (size_t left = 1 + test_random_below(&seed, 5); left > 0; left--) {
            size_t each = 1 + test_random_below(&seed, test_random_below(&seed, 2) ? 2 : 40);
            size_t values = left == 1 ? 1 : 1 + test_random_below(&seed, 20);

            uneven_walk_add(&walk, (double)each, values, left == 1);
            for (size_t row = 0; row < each * values; row++)
                keys[count++] = key + (int)(row / each);
            key += (int)values;
        }
        uneven_walk_end(&walk);
        assert_false(walk.stopped_early);
        split_row_by_row(keys, count, size, &expected);
        assert_same_chunks(&found, &expected);
    }
}

static void spreads_rows_over_equal_widths_and_sums_them_up(void **state)
{
    struct chunk_list chunks = {0};
    struct even_walk walk = {.chunks = &chunks, .step = 100};
    struct chunk_forecast forecast = {.settings.chunk_size = 100};

    (void)state;
    even_walk_add(&walk, 0, 349, 350);
    even_walk_add(&walk, 360, 360, 750);
    even_walk_add(&walk, 1000, 1000, 1);
    even_walk_end(&walk);
    chunk_list_sum_up(&chunks, &forecast);
    assert_int_equal(forecast.count, 11);
    assert_int_equal(forecast.largest, 800);
    assert_int_equal(forecast.median, 0);
    assert_int_equal(forecast.by_size[0], 6);
    assert_string_equal(chunk_class_name(5), "1-2x");
    assert_int_equal(forecast.by_size[5], 3);
    assert_int_equal(forecast.by_size[8], 1);
    assert_int_equal(forecast.profile[3], 800);
    chunk_list_free(&chunks);
}

static struct key_value key_of_text(const struct source_column *column, const char *text)
{
    struct buf hex = {0};

    buf_append_hex(&hex, span_of_text(text));

    struct key_value key =
        key_parse(column, key_kind_of(column) >= KEY_TEXT ? buf_text(&hex) : text);

    buf_free(&hex);
    return key;
}

static void finds_a_middle_between_keys(void **state)
{
    static const char *const cases[][5] = {
        {"int", NULL, "-7", "-6", "-6"},
        {"decimal(5,2)", NULL, "-0.30", "0.10", "-0.10"},
        {"date", NULL, "2024-02-27", "2024-03-02", "2024-02-29"},
        {"datetime(3)", NULL, "1969-12-31 23:00:00.000", "1970-01-01 00:00:00.000",
         "1969-12-31 23:30:00"},
        {"varchar(9)", "utf8mb4_general_ci", "0a", "ff", "8"},
        {"varchar(9)", "utf8mb4_general_ci", "Key-a", "key-Z", "key-n"},
        {"varchar(9)", "utf8mb4_general_ci", "ab", "abz", "abh"},
        {"varchar(9)", "utf8mb4_bin", "A", "a", "Q"},
        {"varchar(9)", "utf8mb4_bin", "x\u4e00", "x\u4e04", "x\u4e02"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct source_column column = column_of(cases[i][0], cases[i][1]);
        struct key_value keys[3] = {key_of_text(&column, cases[i][2]),
                                    key_of_text(&column, cases[i][3])};

        keys[2] = key_middle(&column, &keys[0], &keys[1], false);

        char *middle = key_describe(&column, &keys[2]);

        assert_string_equal(middle, cases[i][4]);
        free(middle);
        for (size_t j = 0; j < COUNT_OF(keys); j++)
            key_free(&keys[j]);
    }
}

/* The guess at the page size is wrong by a factor of four, and the splits must correct it. */
static void learns_which_estimates_were_doubled(void **state)
{
    struct dive_scale scale = {.table_rows = 16000, .rows_per_page = 40, .cap = 1e9};
    struct dive dives[] = {{.estimate = 1000}, {.estimate = 1000}, {.estimate = 28000}};
    struct dive *all[] = {&dives[0], &dives[1], &dives[2]};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(dives); i++)
        dives[i].most = INFINITY;
    dive_scale_note(&scale, (struct dive_split){32000, 4000, 28000});
    dive_scale_note(&scale, (struct dive_split){4000, 1000, 1000});
    dive_scale_fit(&scale, all, COUNT_OF(all));
    assert_true(dives[0].rows == 1000 && dives[2].rows == 14000);

    /* An engine that does not double, and a range at the cap, which gets what is left. */
    dive_scale_free(&scale);
    scale = (struct dive_scale){.table_rows = 60000, .cap = 25000};
    dive_scale_fit(&scale, all, COUNT_OF(all));
    assert_true(dives[0].rows == 1000 && dives[2].rows == 58000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chooses_the_path_by_type_factor_and_rows),
        cmocka_unit_test(walks_unevenly_as_flink_does),
        cmocka_unit_test(spreads_rows_over_equal_widths_and_sums_them_up),
        cmocka_unit_test(finds_a_middle_between_keys),
        cmocka_unit_test(learns_which_estimates_were_doubled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
