/* Respelling for Flink CDC. tests/e2e/test_review.py holds the verdicts to its own classes. */
#include "observe/review/flink_patterns.h"

#include "config/table_pattern.h"
#include "support/damage.h"
#include "support/test.h"

static void append_random(struct buf *out, const char *const *pieces, size_t count, uint64_t *seed)
{
    for (size_t i = 1 + test_random_below(seed, 4); i > 0; i--)
        buf_append_text(out, pieces[test_random_below(seed, count)]);
}

static void a_respelled_pattern_is_sound_and_matches_the_same_names(void **state)
{
    static const char *const pieces[] = {
        "a",       "b{1,2}", ".*",        "\\.+",    "[.,a]",         "(a|b.)",    "(ab?){0,2}",
        "\\d{1,}", "\\x61",  "[ab]{2,3}", "b{1,2}?", "(a{1,2}){1,2}", "\\x61{0,2}"};
    static const char *const letters[] = {"a", "a", "b", "b", "1", ".", ","};
    uint64_t seed = 3;
    size_t matched = 0;

    (void)state;
    for (size_t round = 0; round < 300; round++) {
        struct buf text = {0}, spelling = {0}, again = {0};
        struct table_pattern *ours, *theirs;
        struct error err;

        buf_append_text(&text, "db.");
        append_random(&text, pieces, COUNT_OF(pieces), &seed);
        if (!table_pattern_compile(buf_text(&text), &ours, &err)) {
            buf_free(&text);
            continue;
        }
        review_respell_patterns(buf_text(&text), &spelling);
        assert_null(review_respell_patterns(buf_text(&spelling), &again));
        assert_ok(table_pattern_compile(buf_text(&spelling), &theirs, &err));
        for (size_t i = 0; i < 20; i++) {
            again.len = 0;
            append_random(&again, letters, COUNT_OF(letters), &seed);

            bool matches = table_pattern_matches(ours, "db", buf_text(&again));

            if (matches != table_pattern_matches(theirs, "db", buf_text(&again)))
                test_fail(__FILE__, __LINE__, "%s and %s differ on %s", buf_text(&text),
                          buf_text(&spelling), buf_text(&again));
            matched += matches;
        }
        table_pattern_free(ours);
        table_pattern_free(theirs);
        buf_free(&text);
        buf_free(&spelling);
        buf_free(&again);
    }
    assert_in_range(matched, 100, 5000);
}

static void damaged_patterns_give_a_spelling_of_bounded_size(void **state)
{
    uint64_t seed = 5;

    (void)state;
    for (size_t round = 0; round < 1000; round++) {
        struct buf text = damaged_copy(
            span_of_text("d_[0-9]{1,3}.((t{1,9}){1,9}|u\\x2e[.,]){2,}, .*\\.v.+\nw.*"), &seed);
        struct buf spelling = {0};

        review_respell_patterns(buf_text(&text), &spelling);
        assert_in_range(spelling.len, 0, 5 * MIB);
        buf_free(&text);
        buf_free(&spelling);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_respelled_pattern_is_sound_and_matches_the_same_names),
        cmocka_unit_test(damaged_patterns_give_a_spelling_of_bounded_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
