#include "base/units.h"
#include "support/test.h"

struct example {
    const char *text;
    int64_t value;
};

static void check_parsed(bool (*parse)(const char *, int64_t *), const struct example *examples)
{
    for (; examples->text; examples++) {
        int64_t value = -1;

        assert_true(parse(examples->text, &value));
        assert_int_equal(value, examples->value);
    }
}

static void check_shown(void (*append)(struct buf *, uint64_t), const struct example *examples)
{
    for (; examples->text; examples++) {
        struct buf out = {0};

        append(&out, (uint64_t)examples->value);
        assert_string_equal(buf_text(&out), examples->text);
        buf_free(&out);
    }
}

static void append_duration(struct buf *out, uint64_t ms)
{
    units_append_duration(out, (int64_t)ms);
}

static void durations_and_sizes_are_read(void **state)
{
    static const struct example durations[] = {
        {"60s", 60000},    {"1 min", 60000}, {"500ms", 500},        {"250", 250}, {"0.1S", 100},
        {"1.5h", 5400000}, {"2500us", 2},    {" 1 day ", 86400000}, {0},
    };
    static const struct example sizes[] = {
        {"256MiB", 256 * MIB}, {"256mb", 256 * MIB}, {"1g", GIB}, {"1.5 Gi", 1536 * MIB},
        {"100", 100},          {"2 kb", 2048},       {0},
    };

    (void)state;
    check_parsed(units_parse_duration, durations);
    check_parsed(units_parse_size, sizes);
}

static void nonsense_and_overflow_are_refused(void **state)
{
    static const char *const texts[] = {
        "",     "m",   ".",      "-1m",   "1 parsec",          "1m30s",
        "1,5m", "1e3", "1.2.3m", "1 m m", "999999999999999 m", "99999999999999999999999999999",
    };
    int64_t value;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_false(units_parse_duration(texts[i], &value));
        assert_false(units_parse_size(texts[i], &value));
    }
}

static void figures_are_short(void **state)
{
    static const struct example bytes[] = {
        {"0 B", 0},           {"1023 B", 1023}, {"1.5 MiB", 1536 * KIB},
        {"1.0 MiB", MIB - 1}, {"16.0 EiB", -1}, {0},
    };
    static const struct example counts[] = {
        {"950", 950}, {"12.3k", 12345}, {"1.0M", 999999}, {"5.0M", 5000000}, {"18.4E", -1}, {0},
    };
    static const struct example durations[] = {
        {"0.0s", -5},        {"0.4s", 400}, {"12s", 12900}, {"3m05s", 185000}, {"2h10m", 7800000},
        {"3d4h", 273600000}, {0},
    };

    (void)state;
    check_shown(units_append_bytes, bytes);
    check_shown(units_append_count, counts);
    check_shown(append_duration, durations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_sizes_are_read),
        cmocka_unit_test(nonsense_and_overflow_are_refused),
        cmocka_unit_test(figures_are_short),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
