#include <regex.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "config/table_pattern.h"
#include "support/test.h"

static bool matches(const char *text, const char *database, const char *table)
{
    struct table_pattern *pattern;
    struct error err;

    assert_ok(table_pattern_compile(text, &pattern, &err));

    bool found = table_pattern_matches(pattern, database, table);

    table_pattern_free(pattern);
    return found;
}

static void both_dialects_are_read(void **state)
{
    static const struct {
        const char *pattern, *taken, *left;
    } cases[] = {
        {"shop.orders", "ORDERS", "orders2"},
        {"shop.orders", "orders", "old_orders"},
        {"shop.orders", "orders", "orders\n"},
        {"shop.orders_\\.*", "orders_1", "orders"},
        {"shop.orders_.*", "orders_1", "orders"},
        {"shop\\.orders_.*", "orders_1", "orders"},
        {"shop.orders_.+", "orders_1", "orders_"},
        {"shop.\\.*", "a", NULL},
        {"shop.*", "a", NULL},
        {"shop..*", "a", NULL},
        {"shop\\..*", "a", NULL},
        {"sh.*.*", "a", NULL},
        {"s\\.*.orders", "orders", "a"},
        {"shop.a|ab", "ab", "abc"},
        {"shop.t[0-9]{1,3}", "t123", "t1234"},
        {"shop.t[0-9]{1\\,3}", "t123", "t"},
        {"shop.(?!tmp_).*", "orders", "tmp_1"},
        {"shop.v1[.,]2", "v1.2", "v1x2"},
        {"shop.a\\$b", "a$b", "ab"},
        {"shop.订单_\\.", "订单_一", "订单_一二"},
        {"shop.ÉTÉ", "été", "ete"},
        {" x.y ,\n shop.a\nshop.b, ", "b", "y"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!matches(cases[i].pattern, "shop", cases[i].taken) ||
            matches(cases[i].pattern, "workshop", cases[i].taken) ||
            (cases[i].left && matches(cases[i].pattern, "shop", cases[i].left)))
            test_fail(__FILE__, __LINE__, "%s is misread", cases[i].pattern);
    }
    assert_true(matches(".*.orders", "any", "orders"));
    assert_true(matches("\\.*.\\.*", "any", "orders"));
    assert_false(matches("shop.*", "shop2", "orders"));
}

static void unclear_patterns_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"orders", "no database part"},      {".*", "no database part"},
        {"orders_\\.*", "no database part"}, {"shop.", "no table part"},
        {"a.b c.d", "several dots"},         {"a.b|c.d", "several dots"},
        {"a.(b", "closing parenthesis"},     {"a.(b)\\1", "back-references"},
        {" , ", "no table is named"},
    };
    struct table_pattern *pattern;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(table_pattern_compile(cases[i][0], &pattern, &err), cases[i][1]);
}

static void hard_patterns_are_never_read_as_no_match(void **state)
{
    static const char name[] = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab";

    (void)state;
    assert_true(matches("d.(a|aa)+c|a+b", "d", name));
    assert_false(matches("d.(a|aa)+c", "d", name));
    /* This one exhausts the matcher. */
    assert_true(matches("d.a*(?=a*(?=a*(?=a*(?=a*(?=a*c)))))", "d", name));
}

/* The same random expression, in Flink's dialect and in POSIX's. */
static void append_random_expression(struct buf *flink, struct buf *posix, int depth,
                                     uint64_t *seed)
{
    static const char *const atoms[] = {"a", "B", "[ab]", "."};
    static const char *const repeats[] = {"", "", "*", "+", "?", "{1,2}"};

    for (uint64_t left = 1 + test_random_below(seed, 3); left > 0; left--) {
        const char *atom = atoms[test_random_below(seed, COUNT_OF(atoms))];
        const char *repeat = repeats[test_random_below(seed, COUNT_OF(repeats))];

        if (depth > 0 && test_random_below(seed, 3) == 0) {
            for (const char *sign = "(|"; *sign; sign++) {
                buf_append_byte(flink, *sign);
                buf_append_byte(posix, *sign);
                append_random_expression(flink, posix, depth - 1, seed);
            }
            atom = ")";
        }
        buf_printf(flink, "%s%s%s", *atom == '.' ? "\\" : "", atom, repeat);
        buf_printf(posix, "%s%s", atom, repeat);
    }
}

static void random_patterns_agree_with_libc(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 300; round++) {
        struct buf flink = {0}, posix = {0};
        regex_t expected;

        buf_append_text(&flink, "db.");
        buf_append_text(&posix, "^");
        append_random_expression(&flink, &posix, 1, &seed);
        buf_append_text(&posix, "$");
        assert_int_equal(regcomp(&expected, buf_text(&posix), REG_EXTENDED | REG_ICASE | REG_NOSUB),
                         0);
        for (int i = 0; i < 8; i++) {
            char name[8] = "";

            for (size_t len = 1 + test_random_below(&seed, 6); len > 0; len--)
                name[len - 1] = "aAbc"[test_random_below(&seed, 4)];
            if (matches(buf_text(&flink), "db", name) !=
                (regexec(&expected, name, 0, NULL, 0) == 0))
                test_fail(__FILE__, __LINE__, "%s on %s", buf_text(&flink), name);
        }
        regfree(&expected);
        buf_free(&flink);
        buf_free(&posix);
    }
}

static void random_signs_are_read_or_refused(void **state)
{
    static const char signs[] = "ab...\\\\*+?[](){},|1^$";
    size_t accepted = 0;
    uint64_t seed = 2;

    (void)state;
    for (int round = 0; round < 10000; round++) {
        size_t len = test_random_below(&seed, 10);
        char *text = xcalloc(len + 1, 1);
        struct table_pattern *pattern;
        struct error err;

        while (len > 0)
            text[--len] = signs[test_random_below(&seed, sizeof signs - 1)];
        if (table_pattern_compile(text, &pattern, &err)) {
            assert_int_equal(table_pattern_matches(pattern, "a", "b"),
                             table_pattern_matches(pattern, "A", "B"));
            accepted++;
        } else {
            assert_int_equal(err.kind, ERROR_CONFIG);
        }
        table_pattern_free(pattern);
        free(text);
    }
    assert_true(accepted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_dialects_are_read),
        cmocka_unit_test(unclear_patterns_are_refused),
        cmocka_unit_test(hard_patterns_are_never_read_as_no_match),
        cmocka_unit_test(random_patterns_agree_with_libc),
        cmocka_unit_test(random_signs_are_read_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
