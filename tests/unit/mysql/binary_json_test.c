#include <math.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/double_text.h"
#include "mysql/binary_json.h"
#include "support/damage.h"
#include "support/source_table.h"
#include "support/test.h"

static const struct {
    const char *stored;
    const char *text;
} documents[] = {
    {"04 01", "true"},
    {"05 0080", "-32768"},
    {"08 ffffffff", "4294967295"},
    {"09 0000000000000080", "-9223372036854775808"},
    {"0a ffffffffffffffff", "18446744073709551615"},
    {"0b 000000000000f03f", "1.0"},
    {"0c 08 22 5c 2f 0a 00 1f c3a9", "\"\\\"\\\\/\\n\\u0000\\u001f\xc3\xa9\""},
    {"00 0200 1b00 1200 0100 1300 0200 040000 021500 'abb' 0000 0400 0000",
     "{\"a\": null, \"bb\": []}"},
    {"02 0200 0e00 05ffff 070a00 a0860100", "[-1, 100000]"},
    {"03 02000000 12000000 07a0860100 06ffff0000", "[100000, 65535]"},
    {"01 01000000 16000000 13000000 0100 0c14000000 'k' 01'v'", "{\"k\": \"v\"}"},
    {"0f f6 04 0302 7ecd", "-1.50"},
    {"0f 0a 08 0000000000bab219", "\"2024-02-29\""},
    {"0f 0b 08 fcffff7cefffffff", "\"-01:02:03.000004\""},
    {"0f 0f 02 ffee", "\"base64:type15:/+4=\""},
    {"0f fd 02 'ab'", "\"ab\""},
};

static void assert_prints(const char *stored, struct json_dialect dialect, const char *text)
{
    struct buf bytes = {0}, out = {0};

    assert_true(binary_json_append(bytes_set(&bytes, stored), dialect, &out));
    assert_string_equal(buf_text(&out), text);
    buf_free(&bytes);
    buf_free(&out);
}

static void prints_each_kind_of_value(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        assert_prints(documents[i].stored, (struct json_dialect){0}, documents[i].text);
    assert_prints("", (struct json_dialect){0}, "null");
}

static void follows_older_servers(void **state)
{
    struct json_dialect old = {true, true, true, true};

    (void)state;
    assert_prints("0b 000000000000f03f", old, "1");
    assert_prints("0c 02 1e1f", old, "\"\\u001e\x1f\"");
    assert_prints("0f fd 02 'ab'", old, "\"base64:type253:YWI=\"");
}

/* Arrays within arrays, each with `entries` entries that all point to the next. */
static bool prints_nested(size_t depth, size_t entries)
{
    size_t level_size = 4 + 3 * entries;
    struct buf bytes = {0}, out = {0};

    bytes_append(&bytes, "02");
    for (size_t left = depth - 1; left > 0; left--) {
        buf_append_le(&bytes, entries, 2);
        buf_append_le(&bytes, left * level_size + 4, 2);
        for (size_t i = 0; i < entries; i++)
            buf_append_le(&bytes, level_size << 8 | 2, 3);
    }
    bytes_append(&bytes, "0000 0400");

    bool ok = binary_json_append(buf_span(&bytes), (struct json_dialect){0}, &out);

    assert_true(out.len <= bytes.len);
    buf_free(&bytes);
    buf_free(&out);
    return ok;
}

static void refuses_deep_and_self_multiplying_documents(void **state)
{
    (void)state;
    assert_true(prints_nested(JSON_MAX_DEPTH, 1));
    assert_false(prints_nested(JSON_MAX_DEPTH + 1, 1));
    assert_false(prints_nested(60, 2));
}

static void doubles_switch_to_an_exponent_where_the_server_does(void **state)
{
    static const char *const texts[] = {
        "0",      "-0",   "0.1",   "100000000000000",    "1e15",    "1234567890123456.8",
        "5e-324", "1e23", "1e-16", "-0.000000000000001", "-1.5e300"};
    struct buf out = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++, out.len = 0) {
        assert_int_equal(double_text_append(strtod(texts[i], NULL), &out),
                         !strpbrk(texts[i], ".e"));
        assert_string_equal(buf_text(&out), texts[i]);
    }
    double_text_append(ldexp(1, -44), &out);
    assert_string_equal(buf_text(&out), "0.00000000000005684341886080802");
    buf_free(&out);
}

static void doubles_read_back_exactly(void **state)
{
    struct buf out = {0};
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 20000; i++, out.len = 0) {
        uint64_t bits = test_random(&seed);
        double value = (double)(bits >> bits % 64) / 1000;

        if (i % 2)
            memcpy(&value, &bits, sizeof value);
        if (!isfinite(value))
            continue;
        double_text_append(value, &out);
        assert_true(strtod(buf_text(&out), NULL) == value);
    }
    buf_free(&out);
}

static void survives_damaged_documents(void **state)
{
    struct buf bytes = {0}, copy = {0}, out = {0};
    uint64_t seed = 2;
    int printed = 0, rounds = 200000;

    (void)state;
    for (int i = 0; i < rounds; i++, out.len = 0) {
        struct span sound = bytes_set(&bytes, documents[i % COUNT_OF(documents)].stored);

        printed +=
            binary_json_append(damage_into(&copy, sound, &seed), (struct json_dialect){0}, &out);
        assert_true(out.len <= 16 * sound.len);
    }
    assert_in_range(printed, rounds / 4, rounds * 3 / 4);
    buf_free(&bytes);
    buf_free(&copy);
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prints_each_kind_of_value),
        cmocka_unit_test(follows_older_servers),
        cmocka_unit_test(refuses_deep_and_self_multiplying_documents),
        cmocka_unit_test(doubles_switch_to_an_exponent_where_the_server_does),
        cmocka_unit_test(doubles_read_back_exactly),
        cmocka_unit_test(survives_damaged_documents),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
