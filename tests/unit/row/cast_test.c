#include "row/cast.h"

#include "base/alloc.h"
#include "row/digest.h"
#include "row/projection.h"
#include "row/value_text.h"
#include "support/test.h"

#define OF(type_id)                                                                                \
    {                                                                                              \
        .type.id = TYPE_##type_id, .nullable = true                                                \
    }
#define DECIMAL(digits, scale)                                                                     \
    {                                                                                              \
        .type = {TYPE_DECIMAL, digits, scale}, .nullable = true                                    \
    }
#define LIMITED(type_id, ...)                                                                      \
    {                                                                                              \
        .type.id = TYPE_##type_id, .nullable = true, .detail = { __VA_ARGS__ }                     \
    }
#define SECONDS(type_id, digits) LIMITED(type_id, .has_precision = true, .precision = (digits))
#define NINES "99999999999999999999999999999999999999"

static struct error err;

struct rows {
    struct schema schema;
    struct batch batch;
};

static void rows_init(struct rows *rows, const struct field *fields, size_t count)
{
    *rows = (struct rows){0};
    for (size_t i = 0; i < count; i++) {
        struct field field = fields[i];

        field.name = "c";
        schema_add_field(&rows->schema, field);
    }
    batch_init(&rows->batch, &rows->schema);
}

static void rows_add(struct rows *rows, const char *const *texts)
{
    batch_reserve(&rows->batch, 1);
    for (size_t i = 0; i < rows->schema.field_count; i++)
        assert_ok(texts[i] ? cast_text(span_of_text(texts[i]), 1, &rows->batch, i, &err)
                           : cast_nulls(1, &rows->batch, i, &err));
    rows->batch.count++;
}

static void rows_free(struct rows *rows)
{
    batch_free(&rows->batch);
    schema_free(&rows->schema);
}

static void assert_value(const struct rows *rows, size_t field, size_t row, const char *expected)
{
    const struct column *column = &rows->batch.columns[field];
    struct buf text = {0};

    if (column_is_null(column, row))
        buf_append_text(&text, "NULL");
    else
        value_text_append(&rows->schema.fields[field], column, row, &text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void text_is_read_into_the_batch_layout(void **state)
{
    const struct field fields[] = {OF(BOOLEAN), OF(INT),  DECIMAL(6, 3), DECIMAL(30, 2),
                                   OF(FLOAT),   OF(DATE), OF(TIMESTAMP), OF(BINARY)};
    const char *texts[] = {
        "1", "-7", "1.5", "-1e20", "0.1", "1970-02-01", "1969-12-31 23:59:59.5", "\xff"};
    struct rows rows;

    (void)state;
    rows_init(&rows, fields, COUNT_OF(fields));
    batch_reserve(&rows.batch, 5);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        assert_ok(cast_text(span_of_text(texts[i]), 5, &rows.batch, i, &err));
    for (size_t row = 0; row < 5; row++) {
        const struct column *columns = rows.batch.columns;

        assert_int_equal(((uint8_t *)columns[0].values)[row], 1);
        assert_int_equal(((int32_t *)columns[1].values)[row], -7);
        assert_int_equal(((int64_t *)columns[2].values)[row], 1500);
        assert_true(((int128 *)columns[3].values)[row] == (int128)-100000000000 * 100000000000);
        assert_true(((float *)columns[4].values)[row] == 0.1F);
        assert_int_equal(((int32_t *)columns[5].values)[row], 31);
        assert_int_equal(((int64_t *)columns[6].values)[row], -500000);
        assert_true(span_equal(column_span(&columns[7], row), span_of_text("\xff")));
        assert_false(column_is_null(&columns[5], row));
    }
    rows_free(&rows);
}

static const struct {
    struct field from;
    const char *value;
    struct field to;
    const char *result; /* NULL if it is refused. */
} casts[] = {
    {OF(INT), "-2147483648", OF(LONG), "-2147483648"},
    {OF(LONG), "2147483648", OF(INT), NULL},
    {OF(INT), "-128", LIMITED(INT, .form = FORM_TINYINT), "-128"},
    {OF(INT), "128", LIMITED(INT, .form = FORM_TINYINT), NULL},
    {OF(INT), "32768", LIMITED(INT, .form = FORM_SMALLINT), NULL},
    {OF(INT), "2", OF(BOOLEAN), NULL},
    {OF(BOOLEAN), "1", DECIMAL(3, 2), "1.00"},
    {OF(INT), "10", DECIMAL(3, 2), NULL},
    {DECIMAL(10, 2), "-0.05", DECIMAL(38, 30), "-0.050000000000000000000000000000"},
    {DECIMAL(10, 2), "12.00", OF(INT), "12"},
    {DECIMAL(10, 2), "12.50", OF(INT), NULL},
    {DECIMAL(10, 2), "1000.00", DECIMAL(5, 2), NULL},
    {DECIMAL(38, 0), NINES, DECIMAL(38, 37), NULL},
    {DECIMAL(38, 38), "-." NINES, OF(STRING), "-0." NINES},
    {DECIMAL(20, 0), "10000000000000000000", OF(STRING), "10000000000000000000"},
    {OF(FLOAT), "0.1", OF(DOUBLE), "0.10000000149011612"},
    {OF(DOUBLE), "0.1", OF(FLOAT), NULL},
    {OF(DOUBLE), "1e300", OF(FLOAT), NULL},
    {OF(DOUBLE), "0.25", OF(FLOAT), "0.25"},
    {OF(INT), "16777217", OF(FLOAT), NULL},
    {OF(LONG), "9007199254740993", OF(DOUBLE), NULL},
    {OF(LONG), "9007199254740992", OF(DOUBLE), "9.007199254740992e15"},
    {DECIMAL(10, 2), "0.10", OF(DOUBLE), "0.1"},
    {DECIMAL(30, 25), "0.1000000000000000000000001", OF(DOUBLE), NULL},
    {OF(DOUBLE), "0.1", DECIMAL(5, 2), "0.10"},
    {OF(DOUBLE), "0.125", DECIMAL(5, 2), NULL},
    {OF(DOUBLE), "1152921504606846976", OF(LONG), NULL},
    {OF(FLOAT), "0.1", OF(STRING), "0.1"},
    {OF(FLOAT), "1.2345678", OF(STRING), NULL},
    {OF(INT), "-100", LIMITED(STRING, .length = 3), NULL},
    {OF(DATE), "0001-01-01", OF(TIMESTAMP), "0001-01-01 00:00:00.000000"},
    {OF(TIMESTAMP), "1960-05-06", OF(DATE), "1960-05-06"},
    {OF(TIMESTAMP), "1960-05-06 00:00:01", OF(DATE), NULL},
    {OF(TIMESTAMP), "9999-12-31 23:59:59.12", SECONDS(TIMESTAMPTZ, 2), "9999-12-31 23:59:59.12"},
    {OF(TIMESTAMP), "2020-01-01 00:00:00.123", SECONDS(TIMESTAMP, 2), NULL},
    {SECONDS(TIMESTAMP, 0), "2024-02-29 01:02:03", OF(STRING), "2024-02-29 01:02:03"},
    {OF(DATE), "2020-01-01", OF(INT), NULL},
    {OF(INT), "1", OF(BINARY), NULL},
    {OF(STRING), "0000-00-00", OF(DATE), "NULL"},
    {OF(STRING), "2023-02-29", {.type.id = TYPE_DATE}, NULL},
    {OF(STRING), "2023-02-28T00:00:00", OF(TIMESTAMP), NULL},
    {OF(STRING), "+0012.50e1", OF(INT), "125"},
    {OF(STRING), "0e99999", OF(INT), "0"},
    {OF(STRING), "1" NINES, DECIMAL(38, 0), NULL},
    {OF(STRING), "", OF(INT), NULL},
    {OF(STRING), "1 ", OF(INT), NULL},
    {OF(STRING), "1e", OF(INT), NULL},
    {OF(STRING), "nan", OF(DOUBLE), NULL},
    {OF(STRING), "0x10", OF(DOUBLE), NULL},
    {OF(STRING), "1e999", OF(DOUBLE), NULL},
    {OF(STRING), "日本語", LIMITED(STRING, .length = 3), "日本語"},
    {OF(STRING), "日本語", LIMITED(STRING, .length = 2), NULL},
    {OF(STRING), "日本語", LIMITED(BINARY, .length = 8), NULL},
    {OF(BINARY), "\xff", OF(STRING), NULL},
    {OF(BINARY), "ab", LIMITED(BINARY, .form = FORM_FIXED, .length = 3), NULL},
};

static void casts_are_exact_or_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(casts); i++) {
        struct rows from;
        struct rows to;

        rows_init(&from, &casts[i].from, 1);
        rows_init(&to, &casts[i].to, 1);
        if (casts[i].to.nullable) {
            rows_add(&to, (const char *[]){NULL});
            rows_add(&from, (const char *[]){NULL});
        }
        rows_add(&from, &casts[i].value);
        batch_reserve(&to.batch, 2);

        bool ok = cast_column(&from.batch, 0, &to.batch, 0, &err);

        if (ok != (casts[i].result != NULL))
            test_fail(__FILE__, __LINE__, "cast %zu, of %s", i, casts[i].value);
        if (ok) {
            assert_value(&to, 0, 1, "NULL");
            assert_value(&to, 0, 2, casts[i].result);
        } else {
            assert_int_equal(err.kind, ERROR_TABLE);
            assert_contains(err.message, "column c");
        }
        rows_free(&from);
        rows_free(&to);
    }
}

static void projections_move_cast_and_fill(void **state)
{
    const struct field before[] = {{.type.id = TYPE_INT}, OF(STRING), OF(LONG)};
    const struct field after[] = {OF(STRING), OF(INT),  OF(STRING), {.type.id = TYPE_LONG},
                                  OF(STRING), OF(DATE), OF(LONG)};
    const struct fill fills[] = {{.kind = FILL_FIELD, .field = 1},
                                 {.kind = FILL_FIELD, .field = 0},
                                 {.kind = FILL_FIELD, .field = 0},
                                 {.kind = FILL_FIELD, .field = 2},
                                 {.kind = FILL_FIELD, .field = 1},
                                 {.kind = FILL_NULL},
                                 {.kind = FILL_CONSTANT, .constant = {(uint8_t *)"42", 2, 2}}};
    uint64_t seed = 1;
    struct rows from;
    struct rows to;

    (void)state;
    rows_init(&from, before, COUNT_OF(before));
    rows_init(&to, after, COUNT_OF(after));
    /* The batches trade their memory each time, at sizes that rise and fall. */
    for (uint64_t round = 1; round < 40; round++) {
        size_t count = test_random_below(&seed, round * 10);

        for (size_t row = 0; row < count; row++)
            rows_add(&from, (const char *[]){row % 2 ? "7" : "8", row % 3 ? "x" : NULL, "9"});
        assert_ok(projection_move(fills, &from.batch, &to.batch, &err));
        assert_int_equal(from.batch.count, 0);
        assert_int_equal(to.batch.count, count);
        for (size_t row = 0; row < count; row++) {
            const char *number = row % 2 ? "7" : "8";
            const char *text = row % 3 ? "x" : "NULL";
            const char *expected[] = {text, number, number, "9", text, "NULL", "42"};

            for (size_t field = 0; field < COUNT_OF(after); field++)
                assert_value(&to, field, row, expected[field]);
        }
    }
    rows_add(&from, (const char *[]){"1", "x", NULL});
    assert_fails(projection_move(fills, &from.batch, &to.batch, &err), "cannot hold NULL");
    assert_int_equal(to.batch.count, 0);
    rows_free(&from);
    rows_free(&to);
}

static uint64_t digest_of(struct field field, const char *first, const char *second)
{
    struct rows rows;

    rows_init(&rows, (struct field[]){field, field}, 2);
    rows_add(&rows, (const char *[]){first, second});

    uint64_t sum = digest_sum(&rows.batch, (size_t[]){0, 1}, 2);

    rows_free(&rows);
    return sum;
}

static void digests_follow_values_not_types(void **state)
{
    const struct field numbers[] = {OF(BOOLEAN), OF(INT), OF(LONG), DECIMAL(9, 4), DECIMAL(38, 30)};
    const struct field text = OF(STRING);
    const uint64_t distinct[] = {digest_of(numbers[1], "0", "1"),
                                 digest_of(numbers[1], "1", "0"),
                                 digest_of(numbers[1], NULL, "1"),
                                 digest_of(numbers[3], "0", "0.1"),
                                 digest_of(numbers[3], "0", "10"),
                                 digest_of(numbers[4], "0", "1.000000000000000000000000000001"),
                                 digest_of(text, "ab", "c"),
                                 digest_of(text, "a", "bc"),
                                 digest_of(text, "", "abc"),
                                 digest_of(text, NULL, "abc")};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(digest_of(numbers[i], "0", "1"), distinct[0]);
    assert_int_equal(digest_of(numbers[3], "-2.5", NULL), digest_of(numbers[4], "-2.5", NULL));
    assert_int_equal(digest_of((struct field)OF(FLOAT), "0.1", "2"),
                     digest_of((struct field)OF(DOUBLE), "0.10000000149011612", "2"));
    for (size_t i = 0; i < COUNT_OF(distinct); i++) {
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(distinct[i], distinct[j]);
    }
}

/* Lakes hold digests that earlier versions made. */
static void digests_never_change(void **state)
{
    const struct field fields[] = {OF(INT), DECIMAL(38, 2), OF(DOUBLE), OF(DATE), OF(STRING)};
    const size_t all[] = {0, 1, 2, 3, 4};
    const size_t count = 2500;
    uint64_t *hashes = xcalloc(count, sizeof *hashes);
    uint64_t sum = 0;
    struct rows rows;

    (void)state;
    rows_init(&rows, fields, COUNT_OF(fields));
    for (size_t row = 0; row < count; row++) {
        char *number = xasprintf("%zu", row);

        rows_add(&rows, (const char *[]){number, "123456789012345678901234.5", "0.1",
                                         row % 2 ? "2020-01-02" : NULL, number});
        free(number);
    }
    digest_rows(&rows.batch, all, COUNT_OF(all), hashes);
    for (size_t row = 0; row < count; row++)
        sum += hashes[row];
    assert_int_equal(digest_sum(&rows.batch, all, COUNT_OF(all)), sum);
    assert_int_equal(sum, UINT64_C(0x21937b2dc53b9407));
    free(hashes);
    rows_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_into_the_batch_layout),
        cmocka_unit_test(casts_are_exact_or_refused),
        cmocka_unit_test(projections_move_cast_and_fill),
        cmocka_unit_test(digests_follow_values_not_types),
        cmocka_unit_test(digests_never_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
