#include "observe/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void report_add_finding(struct report *report, const char *id, enum severity severity,
                        const char *table, const char *format, ...)
{
    char message[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    findings_add_message(&report->findings, id, severity, table, message);
}

void report_add_table(struct report *report, const char *name, const struct progress *progress,
                      const struct sink *sink)
{
    struct reported_table *table = ARRAY_PUSH(report->tables, report->table_count);

    *table =
        (struct reported_table){.name = xstrdup(name),
                                .phase = progress_phase(progress),
                                .reason = copy_or_null(progress->blocked_reason),
                                .location = copy_or_null(sink ? sink_facts(sink).location : NULL),
                                .rows_expected = progress->rows_expected,
                                .tally = progress->tally};
    if (sink && sink_facts(sink).committed.progress) {
        struct buf position = {0};

        position_append_text(&progress->position, &position);
        table->position = buf_take_text(&position);
        table->lake = sink_facts(sink).stats;
    }
    if (table->reason)
        report_add_finding(report, "table-blocked", SEVERITY_CRITICAL, name, "%s", table->reason);
    if (table->tally.zero_dates > 0)
        report_add_finding(report, "zero-dates", SEVERITY_WARNING, name,
                           "%" PRIu64 " zero or impossible dates were written as NULL; to keep "
                           "them, name the columns in source.dates-as-string.columns and load the "
                           "table afresh",
                           table->tally.zero_dates);
}

bool report_has_critical(const struct report *report)
{
    return findings_worst(&report->findings) == SEVERITY_CRITICAL;
}

void report_free(struct report *report)
{
    for (size_t i = 0; i < report->table_count; i++) {
        free(report->tables[i].name);
        free(report->tables[i].reason);
        free(report->tables[i].position);
        free(report->tables[i].location);
    }
    free(report->tables);
    findings_free(&report->findings);
    strings_free(&report->headlines);
    json_decref(report->subjects);
    *report = (struct report){0};
}
