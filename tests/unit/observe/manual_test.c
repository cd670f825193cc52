/* Holds cdclake-findings(7) to the table of rules. */
#include <math.h>

#include "base/alloc.h"
#include "observe/rules.h"
#include "support/pipelines.h"

/* Maps each id that heads a paragraph, before the other reports, to that paragraph's first line. */
static void list_entries(struct properties *entries)
{
    struct buf source = {0}, manual = {0};

    read_project_file("man/cdclake-findings.7", &source);
    for (const char *at = buf_text(&source); *at; at++) {
        if (at[0] != '\\' || at[1] != '-')
            buf_append_byte(&manual, *at);
    }

    char *text = buf_take_text(&manual);

    for (char *rest = text, *line;
         (line = strsep(&rest, "\n")) && strcmp(line, ".SH OTHER REPORTS") != 0;) {
        if (strcmp(line, ".TP") != 0)
            continue;

        const char *id = strsep(&rest, "\n") + strlen(".B ");

        assert_null(properties_get(entries, id));
        properties_set(entries, id, strsep(&rest, "\n"));
    }
    free(text);
    buf_free(&source);
}

static void append_threshold(struct buf *out, const struct rule *rule, const char *name,
                             double limit)
{
    if (isnan(limit))
        return;
    buf_printf(out, "%s%s %s ", out->len > 0 ? ", " : "", name,
               rule->low_is_bad ? "below" : "above");
    if (rule->unit == MEASURE_SECONDS)
        buf_append_text(out, figure_duration(llround(limit * 1000)).text);
    else if (rule->unit == MEASURE_BYTES)
        buf_append_text(out, figure_bytes((uint64_t)limit).text);
    else
        buf_printf(out, "%g", limit);
}

static void each_rule_has_an_entry_that_opens_with_its_thresholds(void **state)
{
    struct properties entries = {0};

    (void)state;
    list_entries(&entries);
    for (size_t i = 0; i < rule_count(); i++) {
        const struct rule *rule = rule_at(i);
        const char *opening = properties_get(&entries, rule->id);
        struct buf expected = {0};

        assert_int_equal(rule_find(rule->id), i);
        if (!opening)
            test_fail(__FILE__, __LINE__, "the manual has no entry for %s", rule->id);
        if (rule->unit == MEASURE_NONE)
            continue;
        append_threshold(&expected, rule, "Warning", rule->thresholds.warning);
        append_threshold(&expected, rule, "critical", rule->thresholds.critical);
        buf_append_byte(&expected, '.');
        if (strcasecmp(opening, buf_text(&expected)) != 0)
            test_fail(__FILE__, __LINE__, "the entry for %s must open with the line: %s", rule->id,
                      buf_text(&expected));
        buf_free(&expected);
    }
    properties_free(&entries);
}

static void each_entry_has_a_rule(void **state)
{
    struct properties entries = {0};

    (void)state;
    list_entries(&entries);
    for (size_t i = 0; i < entries.keys.count; i++) {
        const char *id = entries.keys.items[i];

        if (strcmp(id, UNMEASURED_ID) != 0 && rule_find(id) == rule_count())
            test_fail(__FILE__, __LINE__, "the manual has %s, which is no rule", id);
    }
    properties_free(&entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_has_an_entry_that_opens_with_its_thresholds),
        cmocka_unit_test(each_entry_has_a_rule),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
