#include "observe/report/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json_text.h"
#include "observe/rules.h"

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

static json_t *happenings_to_json(const struct table_facts *table)
{
    const struct repairs *repairs = &table->repairs;

    return json_pack("{s:I, s:o?, s:I, s:o?, s:o}", "reloads", (json_int_t)repairs->reloads,
                     "reload_reason", json_of_text(table->reload_reason), "reread_keys",
                     (json_int_t)repairs->reread_keys, "reread_reason",
                     json_of_text(repairs->reread_reason), "history",
                     table->lake ? history_to_json(&table->lake->dossier.history) : json_array());
}

void report_add_table(struct report *report, const struct table_facts *facts)
{
    struct reported_table *table = ARRAY_PUSH(report->tables, report->table_count);

    *table = (struct reported_table){.name = xstrdup(facts->label),
                                     .phase = facts->phase,
                                     .reason = copy_or_null(facts->reason),
                                     .location =
                                         copy_or_null(facts->lake ? facts->lake->location : NULL),
                                     .rows_expected = facts->rows_expected,
                                     .tally = facts->tally,
                                     .happenings = happenings_to_json(facts)};
    if (facts->lake && facts->position) {
        struct buf position = {0};

        position_append_text(facts->position, &position);
        table->position = buf_take_text(&position);
        table->lake = facts->lake->stats;
    }
}

void report_add_assessment(struct report *report, const struct facts *facts)
{
    struct assessment assessment;

    assessment_init(&assessment, FOR_STATUS);
    assessment_run(&assessment, facts);
    for (size_t i = 0; i < assessment.findings.count; i++)
        *ARRAY_PUSH(report->findings.items, report->findings.count) = assessment.findings.items[i];
    assessment.findings.count = 0;
    assessment_free(&assessment);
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
        json_decref(report->tables[i].happenings);
    }
    free(report->tables);
    findings_free(&report->findings);
    strings_free(&report->headlines);
    json_decref(report->subjects);
    *report = (struct report){0};
}
