#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "expr/function.h"
#include "support/expr_table.h"
#include "support/test.h"

static struct expr_table table;

static void check(enum expr_dialect dialect, const char *text, const char *declared,
                  const char *expected)
{
    struct field type = declared ? expr_table_type(declared) : (struct field){0};
    char *result = expr_table_describe(&table, dialect, text, declared ? &type : NULL);
    bool is_refusal = strncmp(result, "REFUSED", strlen("REFUSED")) == 0;

    if (is_refusal ? !strstr(result, expected) : strcmp(result, expected) != 0)
        test_fail(__FILE__, __LINE__, "%.200s\n gives %s\n   not %s", text, result, expected);
    free(result);
}

static void assert_all_are_tried(const struct function *function, const char *texts)
{
    for (; function->name; function++) {
        const char *name = strrchr(function->name, ' ');

        assert_contains(texts, name ? name + 1 : function->name);
    }
}

static void every_function_gives_the_recorded_rows(void **state)
{
    const struct function *groups[] = {cast_functions,   comparison_functions, logic_functions,
                                       number_functions, string_functions,     matching_functions,
                                       time_functions,   time_text_functions};
    FILE *file = fopen(EXPR_TABLE_FOLDER "/cases.txt", "re");
    char line[1024], text[sizeof line] = "", label[16];
    struct buf tried = {0};

    (void)state;
    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        int start = 0;

        line[strcspn(line, "\n")] = '\0';
        if (*line != ' ')
            memcpy(text, line, sizeof line);
        if (*line != ' ' || sscanf(line, " %15[a-z]: %n", label, &start) != 1 || start == 0)
            continue;
        if (strcmp(label, "transform") != 0)
            check(DIALECT_SQL, text, NULL, line + start);
        if (strcmp(label, "sql") != 0)
            check(DIALECT_TRANSFORM, text, NULL, line + start);
        buf_printf(&tried, "%s\n", text);
    }
    fclose(file);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        assert_all_are_tried(groups[i], buf_text(&tried));
    buf_free(&tried);
}

static void mistakes_are_refused_with_their_place(void **state)
{
    static const char *const cases[][2] = {
        {"i +\r\n  UPER(s)", "line 2, column 3: unknown function UPER"},
        {"uper(s)", "nearest known function is UPPER"},
        {"'é' || nn", "line 1, column 8: unknown column nn; the nearest is n"},
        {"TS", "letter case counts, so write ts"},
        {"SUM(i)", "SUM is an aggregate"},
        {"PARSE_JSON(s)", "VARIANT"},
        {"s['a']", "subscript"},
        {"i IN (SELECT 1)", "subquery"},
        {"s = \"a\"", "'single quotes'"},
        {"s = 'a", "column 5: this quote never ends"},
        {"i /* j", "comment never ends"},
        {"'\xff'", "not UTF-8"},
        {"i j", "expected an operator or the end, found j"},
        {"(i", "expected ), found the end"},
        {"i AND b", "AND cannot take INT and BOOLEAN"},
        {"s = x", "= cannot take STRING and BYTES"},
        {"IF(b, dt, i)", "IF cannot take DATE and INT"},
        {"CASE WHEN i THEN 1 END", "BOOLEAN condition"},
        {"UPPER(s, n)", "UPPER takes 1 argument, not 2"},
        {"SUBSTR(s)", "at least 2 arguments"},
        {"CAST(l AS TIMESTAMP)", "use TO_TIMESTAMP_LTZ"},
        {"CAST(s AS ARRAY<INT>)", "ARRAY is not supported"},
        {"CAST(d AS DECIMAL(39))", "give 1 to 38"},
        {"1 / 0", "divides by zero"},
        {"DATE '2024-13-01'", "not valid"},
        {"123456789012345678901234567890123456789", "more than 38 digits"},
        {"REGEXP_REPLACE(s, '(', '')", "column 19: this is not a regular expression"},
        {"DATE_FORMAT(ts, '%Y-%m')", "yyyy-MM-dd"},
        {"DATE_FORMAT(ts, 'yyyy-MM-ddTHH')", "T is not supported"},
        {"DATE_FORMAT_TZ(ts, 'Asia/Nowhere')", "unknown time zone Asia/Nowhere"},
        {"DATE_FORMAT_TZ(ts, '../zoneinfo/UTC')", "unknown time zone"},
        {"TIMESTAMPADD(EON, 1, ts)", "expected SECOND"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(DIALECT_TRANSFORM, cases[i][0], NULL, cases[i][1]);
}

static void check_repeated(const char *before, const char *middle, const char *after, size_t count,
                           const char *expected)
{
    struct buf text = {0};

    for (size_t i = 0; i <= 2 * count; i++)
        buf_append_text(&text, i < count ? before : i == count ? middle : after);
    check(DIALECT_SQL, buf_text(&text), NULL, expected);
    buf_free(&text);
}

static void size_and_nesting_have_limits(void **state)
{
    (void)state;
    check_repeated("(", "j", ")", EXPR_MAX_DEPTH, "INT: 2 | 4 | -1 | 0 | 3");
    check_repeated("(", "j", ")", 20000, "nested more than 200 deep");
    check_repeated("NOT ", "b", "", 20000, "nested more than 200 deep");
    check_repeated("- ", "j", "", 20000, "nested more than 200 deep");
    check_repeated("", "j", "+j", 20000, "nested more than 200 deep");
    check_repeated("j=9 OR ", "j=3", "", 2000, "BOOLEAN: false | false | false | false | true");
    check_repeated("b OR ", "b", "", EXPR_MAX_TOKENS, "more than 50000 tokens");
}

static void a_declared_type_never_makes_a_null_or_wraps(void **state)
{
    (void)state;
    check(DIALECT_SQL, "l", "INT", "INT: 1700000000 | -25 | ERROR | 0 | NULL");
    check(DIALECT_SQL, "r", "INT", "INT: 2 | 0 | ERROR | 0 | NULL");
    check(DIALECT_SQL, "d", "DECIMAL(5, 1)", "DECIMAL(5, 1): 12.4 | -0.5 | ERROR | 0.0 | NULL");
    check(DIALECT_SQL, "y", "BOOLEAN", "BOOLEAN: true | true | true | false | NULL");
    check(DIALECT_SQL, "y", "BIGINT NOT NULL", "BIGINT: 5 | -128 | 127 | 0 | BAD NULL");
    check(DIALECT_SQL, "y", "CHAR(2)", "CHAR(2): '5' | '-128' | '127' | '0' | NULL");
    check(DIALECT_SQL, "ts", "INT", "TIMESTAMP(6) cannot be converted to INT");
}

static void projections_have_stars_and_aliases(void **state)
{
    const char *names[] = {NULL, NULL, NULL, "a", "b`c", "d", "f", NULL};
    struct expr_list list = {0};
    struct strings read = {0};
    struct error err;

    (void)state;
    assert_ok(expr_list_parse("\xef\xbb\xbf*, \\*, t.*, t.a, a + b AS `b``c`, -- note\n"
                              "UUID() d, UNIX_TIMESTAMP(e) as f, 1 + UNIX_TIMESTAMP()",
                              FIRST_PLACE, &list, &err));
    assert_int_equal(list.count, COUNT_OF(names));
    for (size_t i = 0; i < list.count; i++) {
        assert_int_equal(list.items[i].expr == NULL, i < 3);
        assert_string_equal(list.items[i].name ? list.items[i].name : "", names[i] ? names[i] : "");
        if (!list.items[i].expr)
            continue;
        expr_add_columns(list.items[i].expr, &read);
        assert_int_equal(expr_volatile_function(list.items[i].expr) != NULL, i == 5 || i == 7);
    }
    assert_int_equal(read.count, 3);
    assert_int_equal(strings_find(&read, "e"), 2);
    strings_free(&read);
    expr_list_free(&list);
    assert_fails(expr_list_parse("a,, b", (struct text_place){7, 5}, &list, &err),
                 "line 7, column 7");
    expr_list_free(&list);
}

static void filters_read_metadata_and_constants(void **state)
{
    struct field field = {.name = "op_ts", .type.id = TYPE_LONG};
    struct schema schema = {.fields = &field, .field_count = 1};
    struct properties constants = {0};
    struct expr_scope scope = {&table.schema, &schema, &constants, DIALECT_SQL, NULL};
    struct evaluator *filter;
    struct batch metadata;
    struct expr *expr;
    struct error err;
    uint8_t passes[5];

    (void)state;
    properties_set(&constants, "__table_name__", "orders");
    batch_init(&metadata, &schema);
    batch_reserve(&metadata, sizeof passes);
    metadata.count = sizeof passes;
    memcpy(metadata.columns->values, (int64_t[]){7, 0, 0, 0, 0}, 5 * sizeof(int64_t));
    assert_ok(expr_parse("i = op_ts AND __table_name__ = 'orders'", FIRST_PLACE, &expr, &err));
    assert_ok(evaluator_new_filter(expr, &scope, &filter, &err));
    assert_ok(evaluator_test(filter, (struct expr_input){&table.rows, &metadata}, passes, &err));
    assert_memory_equal(passes, "\1\0\0\1\0", sizeof passes);
    evaluator_free(filter);
    expr_free(expr);

    assert_ok(expr_parse("1 < i / j", FIRST_PLACE, &expr, &err));
    assert_ok(evaluator_new_filter(expr, &scope, &filter, &err));
    assert_fails(evaluator_test(filter, (struct expr_input){&table.rows, NULL}, passes, &err),
                 "line 1, column 7: / divides by zero");
    assert_int_equal(err.kind, ERROR_TABLE);
    evaluator_free(filter);
    expr_free(expr);
    batch_free(&metadata);
    properties_free(&constants);
}

static void the_clock_is_the_present_in_the_local_zone(void **state)
{
    static const char *const claims[] = {
        "UNIX_TIMESTAMP() - %lld BETWEEN 0 AND 600",
        "TIMESTAMPDIFF(SECOND, TO_TIMESTAMP_LTZ(%lld, 0), NOW()) BETWEEN 0 AND 600",
        "CURRENT_TIMESTAMP = NOW() AND LOCALTIMESTAMP = CAST(NOW() AS TIMESTAMP)",
        "CURRENT_DATE = TO_DATE(LOCALTIMESTAMP) AND LOCALTIME = CURRENT_TIME",
        "CAST(LOCALTIME AS STRING) LIKE DATE_FORMAT(NOW(), 'HH:mm:ss')",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        char *text = xasprintf(claims[i], (long long)time(NULL));

        check(DIALECT_SQL, text, NULL, "BOOLEAN: true | true | true | true | true");
        free(text);
    }
}

static void zones_agree_with_the_c_library(void **state)
{
    static const char *const names[] = {"America/New_York",    "Asia/Shanghai", "Europe/Dublin",
                                        "Australia/Lord_Howe", "America/Nuuk",  "Etc/GMT-3"};
    uint64_t seed = 1;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct zone *zone;

        setenv("TZ", names[i], 1);
        tzset();
        assert_ok(zone_open(i % 2 ? names[i] : "systemDefault", &zone, &err));
        for (int round = 0; round < 20000; round++) {
            time_t second =
                (time_t)test_random_below(&seed, round % 2 ? 6000000000 : 250000000000) -
                3000000000;
            struct tm local;

            assert_non_null(localtime_r(&second, &local));

            int64_t wall = zone_to_wall(zone, second * MICROS_PER_SECOND);

            assert_int_equal(wall, (second + local.tm_gmtoff) * MICROS_PER_SECOND);
            assert_int_equal(zone_to_wall(zone, zone_to_instant(zone, wall)), wall);
        }
        zone_free(zone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_gives_the_recorded_rows),
        cmocka_unit_test(mistakes_are_refused_with_their_place),
        cmocka_unit_test(size_and_nesting_have_limits),
        cmocka_unit_test(a_declared_type_never_makes_a_null_or_wraps),
        cmocka_unit_test(projections_have_stars_and_aliases),
        cmocka_unit_test(filters_read_metadata_and_constants),
        cmocka_unit_test(the_clock_is_the_present_in_the_local_zone),
        cmocka_unit_test(zones_agree_with_the_c_library),
    };

    expr_table_load(&table);

    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    expr_table_free(&table);
    return failed;
}
