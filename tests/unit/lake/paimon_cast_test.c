#include "lake/paimon/cast.h"

#include "lake/paimon/types.h"
#include "support/test.h"

#define VALUE(type, value) ((struct span){(const uint8_t *)&(type){value}, sizeof(type)})

static struct field field_of(const char *type)
{
    struct field field = {.name = "c"};

    assert_true(paimon_type_parse(type, &field));
    return field;
}

/* Casts a NULL and then the value. */
static void assert_cast(const char *from, struct span value, const char *to, struct span expected)
{
    struct field fields[] = {field_of(from), field_of(to)};
    struct schema schemas[] = {{.fields = &fields[0], .field_count = 1},
                               {.fields = &fields[1], .field_count = 1}};
    struct batch batches[2];

    for (size_t i = 0; i < 2; i++) {
        batch_init(&batches[i], &schemas[i]);
        batch_reserve(&batches[i], 2);
    }

    struct column *in = batches[0].columns;
    struct column *out = batches[1].columns;

    memcpy(in->nulls, (uint8_t[]){1, 0}, 2);
    if (in->width > 0) {
        memset(in->values, 0, in->width);
        memcpy((uint8_t *)in->values + in->width, value.data, in->width);
    } else {
        column_end_value(in, 0);
        buf_append(&in->bytes, value.data, value.len);
        column_end_value(in, 1);
    }
    assert_int_not_equal(paimon_cast_between(&fields[0], &fields[1]), PAIMON_CAST_UNKNOWN);
    paimon_cast_column(&fields[0], in, &fields[1], out, 2);
    if (out->width > 0) {
        assert_memory_equal(out->values, &(int128){0}, out->width);
        assert_true(
            span_equal((struct span){(uint8_t *)out->values + out->width, out->width}, expected));
    } else {
        assert_int_equal(column_span(out, 0).len, 0);
        assert_true(span_equal(column_span(out, 1), expected));
    }
    batch_free(&batches[0]);
    batch_free(&batches[1]);
}

static void numbers_and_times_widen(void **state)
{
    (void)state;
    assert_cast("TINYINT", VALUE(int32_t, -128), "INT", VALUE(int32_t, -128));
    assert_cast("INT", VALUE(int32_t, INT32_MIN), "BIGINT", VALUE(int64_t, INT32_MIN));
    assert_cast("SMALLINT", VALUE(int32_t, -7), "DECIMAL(7, 2)", VALUE(int64_t, -700));
    assert_cast("BIGINT", VALUE(int64_t, INT64_MIN), "DECIMAL(20, 1)",
                VALUE(int128, (int128)INT64_MIN * 10));
    assert_cast("DECIMAL(5, 2)", VALUE(int64_t, -123), "DECIMAL(9, 2)", VALUE(int64_t, -123));
    assert_cast("DECIMAL(5, 2)", VALUE(int64_t, -123), "DECIMAL(30, 4)", VALUE(int128, -12300));
    assert_cast("INT", VALUE(int32_t, 16777217), "FLOAT", VALUE(float, 16777216.0F));
    assert_cast("BIGINT", VALUE(int64_t, -3), "DOUBLE", VALUE(double, -3));
    assert_cast("FLOAT", VALUE(float, 0.1F), "DOUBLE", VALUE(double, 0.1F));
    assert_cast("DATE", VALUE(int32_t, -1), "TIMESTAMP(0)", VALUE(int64_t, -86400000000));
    assert_cast("TIMESTAMP(3)", VALUE(int64_t, 1000), "TIMESTAMP(6)", VALUE(int64_t, 1000));
}

static void text_widens(void **state)
{
    (void)state;
    assert_cast("INT", VALUE(int32_t, -42), "STRING", span_of_text("-42"));
    assert_cast("VARCHAR(3)", span_of_text("ab"), "VARCHAR(9)", span_of_text("ab"));
    assert_cast("CHAR(3)", span_of_text("ab"), "CHAR(3)", span_of_text("ab"));
    assert_cast("CHAR(3)", span_of_text("ab"), "STRING", span_of_text("ab"));
    assert_cast("CHAR(3)", span_of_text("\xc3\xa9"), "CHAR(4)", span_of_text("\xc3\xa9   "));
    assert_cast("BINARY(2)", span_of_text("\x80"), "BINARY(4)", VALUE(int32_t, 0x80));
}

static void other_changes_are_unknown(void **state)
{
    static const char *const changes[][2] = {
        {"BIGINT", "INT"},
        {"INT", "SMALLINT"},
        {"INT", "DECIMAL(11, 2)"},
        {"INT", "VARCHAR(10)"},
        {"INT", "DATE"},
        {"DOUBLE", "FLOAT"},
        {"DECIMAL(5, 2)", "DECIMAL(5, 3)"},
        {"DECIMAL(5, 2)", "DECIMAL(9, 1)"},
        {"STRING", "VARCHAR(100)"},
        {"STRING", "INT"},
        {"BYTES", "STRING"},
        {"TIMESTAMP(6)", "TIMESTAMP(3)"},
        {"TIMESTAMP(3)", "TIMESTAMP(3) WITH LOCAL TIME ZONE"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct field from = field_of(changes[i][0]);
        struct field to = field_of(changes[i][1]);

        assert_int_equal(paimon_cast_between(&from, &to), PAIMON_CAST_UNKNOWN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_times_widen),
        cmocka_unit_test(text_widens),
        cmocka_unit_test(other_changes_are_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
