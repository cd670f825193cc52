#include "base/alloc.h"
#include "base/calendar.h"
#include "lake/iceberg/partition.h"
#include "lake/iceberg/partition_key.h"
#include "support/test.h"

/* 2017-11-16 22:31:08, the instant of the specification's examples. */
#define SPEC_DAY 17486
#define SPEC_MICROS (SPEC_DAY * MICROS_PER_DAY + 81068 * MICROS_PER_SECOND)

static struct field fields[] = {
    {.id = 1, .name = "int", .type = {.id = TYPE_INT}},
    {.id = 2, .name = "long", .type = {.id = TYPE_LONG}},
    {.id = 3, .name = "price", .type = {.id = TYPE_DECIMAL, .precision = 9, .scale = 2}},
    {.id = 4, .name = "wide", .type = {.id = TYPE_DECIMAL, .precision = 38, .scale = 2}},
    {.id = 5, .name = "date", .type = {.id = TYPE_DATE}},
    {.id = 6, .name = "At", .type = {.id = TYPE_TIMESTAMP}, .nullable = true},
    {.id = 7, .name = "text", .type = {.id = TYPE_STRING}},
    {.id = 8, .name = "bytes", .type = {.id = TYPE_BINARY}},
    {.id = 9, .name = "real", .type = {.id = TYPE_DOUBLE}},
    {.id = 10, .name = "day(x)", .type = {.id = TYPE_BOOLEAN}},
    {.id = 11, .name = "date_day", .type = {.id = TYPE_INT}},
};
static const struct schema schema = {.fields = fields, .field_count = COUNT_OF(fields)};

/* Takes terms separated by commas. */
static bool parse(const char *text, struct iceberg_spec *spec, struct error *err)
{
    struct strings terms = {0};
    char *copy = xstrdup(text);

    for (char *rest = copy; rest;)
        strings_add(&terms, strsep(&rest, ","));
    *spec = (struct iceberg_spec){0};

    bool ok = partition_key_parse(&terms, &schema, spec, err);

    if (!ok)
        iceberg_spec_free(spec);
    strings_free(&terms);
    free(copy);
    return ok;
}

/* Puts the number, or the text, in every column that can take it. */
static void add_row(struct batch *batch, int128 number, struct span text, bool is_null)
{
    batch_reserve(batch, 1);
    for (size_t i = 0; i < schema.field_count; i++) {
        struct column *column = &batch->columns[i];

        if (column->nulls)
            column->nulls[batch->count] = is_null;
        if (column->width > 0) {
            memcpy((uint8_t *)column->values + batch->count * column->width, &number,
                   column->width);
        } else {
            buf_append(&column->bytes, text.data, text.len);
            column_end_value(column, batch->count);
        }
    }
    batch->count++;
}

static void assert_folder(const char *term, int128 number, struct span text, const char *expected)
{
    struct partitions partitions;
    struct iceberg_spec spec;
    struct buf folder = {0};
    struct batch batch;
    struct error err;
    uint32_t row = 0;

    assert_ok(parse(term, &spec, &err));
    batch_init(&batch, &schema);
    add_row(&batch, number, text, false);
    partitions_split(&partitions, &spec, &batch, &row, 1);
    partition_append_folder(&folder, &spec, buf_span(&partitions.items[0].tuple));
    assert_string_equal(buf_text(&folder), expected);
    buf_free(&folder);
    partitions_free(&partitions);
    batch_free(&batch);
    iceberg_spec_free(&spec);
}

static void assert_hash(const char *column, int128 number, struct span text, int32_t hash)
{
    char *term = xasprintf("bucket[2147483647](%s)", column);
    char *expected = xasprintf("%s_bucket=%d/", column, hash & INT32_MAX);

    assert_folder(term, number, text, expected);
    free(term);
    free(expected);
}

static void buckets_use_the_hashes_of_the_specification(void **state)
{
    struct span none = {0};

    (void)state;
    assert_hash("int", 34, none, 2017239379);
    assert_hash("long", 34, none, 2017239379);
    assert_hash("price", 1420, none, -500754589);
    assert_hash("wide", 1420, none, -500754589);
    assert_hash("date", SPEC_DAY, none, -653330422);
    assert_hash("At", SPEC_MICROS, none, -2047944441);
    assert_hash("At", SPEC_MICROS + 1, none, -1207196810);
    assert_hash("text", 0, span_of_text("iceberg"), 1210000089);
    assert_hash("bytes", 0, (struct span){(const uint8_t[]){0, 1, 2, 3}, 4}, -188683207);
}

static void other_transforms_round_down(void **state)
{
    static const struct {
        const char *term;
        int64_t number;
        const char *text;
        const char *folder;
    } cases[] = {
        {"truncate[10](int)", 1, "", "int_trunc=0/"},
        {"truncate[10](int)", -1, "", "int_trunc=-10/"},
        {"truncate[10](int)", INT32_MIN, "", "int_trunc=2147483646/"},
        {"truncate[10](long)", -10, "", "long_trunc=-10/"},
        {"truncate[50](price)", 1065, "", "price_trunc=10.50/"},
        {"truncate[50](wide)", -5, "", "wide_trunc=-0.50/"},
        {"truncate[3](text)", 0, "iceberg", "text_trunc=ice/"},
        {"truncate[2](text)", 0, "\xc3\xa9t\xc3\xa9", "text_trunc=%C3%A9t/"},
        {"truncate[2](bytes)", 0, "\xc3\xa9t", "bytes_trunc=%C3%A9/"},
        {"year(date)", SPEC_DAY, "", "date_year=2017/"},
        {"month(date)", -1, "", "date_month=1969-12/"},
        {"day(date)", SPEC_DAY, "", "date_day_2=2017-11-16/"},
        {"year(at)", -1, "", "At_year=1969/"},
        {"month(at)", SPEC_MICROS, "", "At_month=2017-11/"},
        {"day(at)", -1, "", "At_day=1969-12-31/"},
        {"hour(at)", -1, "", "At_hour=1969-12-31-23/"},
        {"at", SPEC_MICROS, "", "At=2017-11-16-22-31-08.000000/"},
        {"day(x),text", 1, "../a/b", "day%28x%29=true/text=%2E%2E%2Fa%2Fb/"},
        {"text", 0, "0123456789012345678901234567890123456789012345678901234567890123456789",
         "text=012345678901234567890123456789012345678901234567/"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_folder(cases[i].term, cases[i].number, span_of_text(cases[i].text), cases[i].folder);
}

static void rows_keep_their_order_within_a_partition(void **state)
{
    uint32_t rows[] = {4, 3, 2, 1, 0};
    struct partitions partitions;
    struct iceberg_spec spec;
    struct batch batch;
    struct error err;

    (void)state;
    assert_ok(parse("day(at)", &spec, &err));
    batch_init(&batch, &schema);
    add_row(&batch, 0, (struct span){0}, false);
    add_row(&batch, 0, (struct span){0}, true);
    add_row(&batch, MICROS_PER_DAY, (struct span){0}, false);
    add_row(&batch, 5, (struct span){0}, false);
    add_row(&batch, 0, (struct span){0}, true);
    partitions_split(&partitions, &spec, &batch, rows, COUNT_OF(rows));
    assert_int_equal(partitions.count, 3);
    assert_memory_equal(rows, ((uint32_t[]){4, 1, 3, 0, 2}), sizeof rows);
    assert_int_equal(partitions.items[0].tuple.data[0], 0);
    assert_int_equal(partitions.items[1].row_count, 2);
    partitions_free(&partitions);
    batch_free(&batch);
    iceberg_spec_free(&spec);
}

static void terms_take_any_case_and_spacing(void **state)
{
    struct iceberg_spec spec;
    struct buf text = {0};
    struct error err;

    (void)state;
    assert_ok(parse(" BUCKET [ 16 ] ( Long ) ,Day(`at`), TEXT ,day(x),identity(int)", &spec, &err));
    partition_key_describe(&text, &spec, &schema);
    assert_string_equal(buf_text(&text), "bucket[16](long),day(At),text,day(x),int");
    buf_free(&text);
    iceberg_spec_free(&spec);
}

static void bad_terms_are_refused_with_a_remedy(void **state)
{
    static const char *const cases[][2] = {
        {"nope", "no column `nope`"},
        {"day(nope)", "no column `nope`"},
        {"hour(date)", "a DATETIME or TIMESTAMP column"},
        {"year(int)", "does not fit"},
        {"bucket[4](real)", "does not fit"},
        {"truncate[4](at)", "does not fit"},
        {"bucket(int)", "no partition term"},
        {"bucket[0](int)", "no partition term"},
        {"bucket[99999999999999999999999](int)", "no partition term"},
        {"week(at)", "no partition term"},
        {"day(at) x", "no partition term"},
        {"day(at),hour(at)", "keep one"},
        {"int,INT", "keep one"},
    };
    struct iceberg_spec spec;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(cases[i][0], &spec, &err), cases[i][1]);
        assert_int_equal(err.kind, ERROR_CONFIG);
    }
}

static void mutated_terms_are_refused_or_mean_what_they_are_shown_as(void **state)
{
    static const char alphabet[] = "()[]`, 09adyt\xff";
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 50000; round++) {
        char text[] = "bucket[16](long), day( `at` ),truncate[3](text)";
        struct iceberg_spec spec;
        struct iceberg_spec again;
        struct buf shown = {0};
        struct error err;

        for (size_t i = test_random_below(&seed, 4); i > 0; i--)
            text[test_random_below(&seed, sizeof text - 1)] =
                alphabet[test_random_below(&seed, sizeof alphabet)];
        if (!parse(text, &spec, &err)) {
            assert_int_equal(err.kind, ERROR_CONFIG);
            continue;
        }
        partition_key_describe(&shown, &spec, &schema);
        assert_ok(parse(buf_text(&shown), &again, &err));
        assert_true(partition_key_equal(&spec, &again));
        buf_free(&shown);
        iceberg_spec_free(&spec);
        iceberg_spec_free(&again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_use_the_hashes_of_the_specification),
        cmocka_unit_test(other_transforms_round_down),
        cmocka_unit_test(rows_keep_their_order_within_a_partition),
        cmocka_unit_test(terms_take_any_case_and_spacing),
        cmocka_unit_test(bad_terms_are_refused_with_a_remedy),
        cmocka_unit_test(mutated_terms_are_refused_or_mean_what_they_are_shown_as),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
