/* A checkup as the Monitoring Plugins print one: a summary, performance data, and details. */
#include <math.h>

#include "base/utf8.h"
#include "observe/check/checkup.h"

#define SUMMARY_CHARACTERS 240
#define LISTED_FINDINGS 40

/* A bar would start the performance data. */
static void append_without_bars(struct buf *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '|')
            buf_append_text(out, "\\x7c");
        else
            buf_append_byte(out, text.data[i]);
    }
}

static void append_finding(struct buf *out, const struct finding *finding)
{
    struct buf raw = {0}, printable = {0};

    if (strcmp(finding->id, UNMEASURED_ID) != 0)
        buf_printf(&raw, "%s: ", finding->id);
    if (finding->table)
        buf_printf(&raw, "%s: ", finding->table);
    buf_append_text(&raw, finding->evidence);
    utf8_append_printable(&printable, buf_span(&raw));

    struct span start = utf8_prefix(buf_span(&printable), SUMMARY_CHARACTERS);

    append_without_bars(out, start);
    buf_append_text(out, start.len < printable.len ? "..." : "");
    buf_free(&raw);
    buf_free(&printable);
}

static size_t count_problems(const struct findings *findings)
{
    size_t count = 0;

    while (count < findings->count && findings->items[count].severity > SEVERITY_NOTE)
        count++;
    return count;
}

static void append_all_is_well(const struct checkup *checkup, struct buf *out)
{
    const struct facts *facts = checkup->facts;
    size_t checks = 0;

    for (size_t i = 0; i < rule_count(); i++)
        checks += checkup->options->assessment.outcomes[i].has_run;
    buf_printf(out, "%zu check%s passed on ", checks, checks == 1 ? "" : "s");
    if (facts->flink)
        buf_append_text(out, facts->source ? "the Flink job and "
                                           : "the Flink job (with no server, a stall cannot show)");
    if (!facts->flink || facts->source)
        buf_printf(out, "%zu table%s", facts->table_count, facts->table_count == 1 ? "" : "s");
    if (facts->lag_ms != TIME_UNKNOWN)
        buf_printf(out, ", lag %s", figure_duration(facts->lag_ms).text);
    if (facts->needed.kind == STANDING_RETAINED && facts->needed.loss_in_ms != TIME_UNKNOWN &&
        facts->needed.loss_in_ms != TIME_NEVER)
        buf_printf(out, ", binlog safe for %s%s", figure_duration(facts->needed.loss_in_ms).text,
                   facts->flink && facts->needed.is_estimate ? " (an estimate)" : "");
}

void checkup_append_summary(const struct checkup *checkup, struct buf *out)
{
    const struct findings *findings = &checkup->options->assessment.findings;
    size_t problems = count_problems(findings);

    buf_printf(out, "CDCLAKE %s - ", plugin_state_name(findings_worst(findings)));
    if (problems == 0)
        append_all_is_well(checkup, out);
    else
        append_finding(out, &findings->items[0]);
    if (problems > 1)
        buf_printf(out, " (and %zu more)", problems - 1);
}

/* Performance data has no exponents. */
static void append_number(struct buf *out, double value)
{
    buf_printf(out, "%.3f", value);
    while (out->data[out->len - 1] == '0')
        out->len--;
    out->len -= out->data[out->len - 1] == '.';
}

static void append_range(struct buf *out, const struct rule *rule, double limit)
{
    buf_append_byte(out, ';');
    if (isnan(limit))
        return;
    append_number(out, limit);
    buf_append_text(out, rule->low_is_bad ? ":" : "");
}

static void append_performance(const struct outcome *outcome, struct buf *out)
{
    const struct rule *rule = outcome->rule;

    if (outcome->has_value ? isinf(outcome->value)
                           : !outcome->unknown_because || rule->unit == MEASURE_NONE)
        return;
    buf_printf(out, " %s=", rule->id);
    if (outcome->has_value) {
        append_number(out, outcome->value);
        buf_append_text(out, rule->unit == MEASURE_SECONDS ? "s"
                             : rule->unit == MEASURE_BYTES ? "B"
                                                           : "");
    } else {
        buf_append_byte(out, 'U');
    }
    append_range(out, rule, outcome->thresholds.warning);
    append_range(out, rule, outcome->thresholds.critical);
    buf_append_text(out, ";0");
}

static void append_details(const struct findings *findings, struct buf *out)
{
    struct buf lines = {0};

    for (size_t i = 0; i < MIN(findings->count, LISTED_FINDINGS); i++) {
        buf_printf(&lines, "[%s] ", findings->items[i].id);
        findings_append_text(&(struct findings){&findings->items[i], 1}, &lines);
    }
    if (findings->count > LISTED_FINDINGS)
        buf_printf(&lines, "and %zu more, which --json lists\n", findings->count - LISTED_FINDINGS);
    append_without_bars(out, buf_span(&lines));
    buf_free(&lines);
}

void checkup_append_text(const struct checkup *checkup, struct buf *out)
{
    const struct assessment *assessment = &checkup->options->assessment;

    checkup_append_summary(checkup, out);
    if (checkup->facts) {
        buf_append_text(out, " |");
        for (size_t i = 0; i < rule_count(); i++)
            append_performance(&assessment->outcomes[i], out);
        buf_printf(out, " time=%.3fs;;;0", (double)checkup->elapsed_ms / 1000);
    }
    buf_append_byte(out, '\n');
    if (checkup->facts || (assessment->findings.count > 0 && assessment->findings.items[0].fix))
        append_details(&assessment->findings, out);
}

static void append_limit(struct buf *out, const struct rule *rule, double limit)
{
    struct buf text = {0};

    if (rule->unit == MEASURE_NONE || isnan(limit))
        buf_append_byte(&text, '-');
    else
        buf_append_text(&text, rule->low_is_bad ? "< " : "> ");
    if (text.len > 1 && rule->unit == MEASURE_SECONDS && limit < (double)INT32_MAX)
        buf_append_text(&text, figure_duration(llround(limit * 1000)).text);
    else if (text.len > 1 && rule->unit == MEASURE_BYTES && limit < (double)INT64_MAX)
        buf_append_text(&text, figure_bytes((uint64_t)limit).text);
    else if (text.len > 1)
        append_number(&text, limit);
    buf_printf(out, "%-11s ", buf_text(&text));
    buf_free(&text);
}

void checkup_append_list(const struct checkup *checkup, struct buf *out)
{
    buf_printf(out, "%-22s %-11s %-11s %s\n", "CHECK", "WARNING", "CRITICAL", "MEASURES");
    for (size_t i = 0; i < rule_count(); i++) {
        const struct outcome *outcome = &checkup->options->assessment.outcomes[i];

        if (!outcome->is_chosen)
            continue;
        buf_printf(out, "%-22s ", outcome->rule->id);
        append_limit(out, outcome->rule, outcome->thresholds.warning);
        append_limit(out, outcome->rule, outcome->thresholds.critical);
        buf_printf(out, "%s\n", outcome->rule->title);
    }
}
