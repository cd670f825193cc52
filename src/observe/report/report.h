/* observe/report/report.h - facts about a pipeline's tables, and findings, as text or as JSON. */
#ifndef CDCLAKE_OBSERVE_REPORT_REPORT_H
#define CDCLAKE_OBSERVE_REPORT_REPORT_H

#include "observe/facts.h"
#include "observe/findings.h"

struct reported_table {
    char *name;
    const char *phase;
    char *reason;
    char *position; /* NULL before the first commit. */
    char *location;
    uint64_t rows_expected;
    struct tally tally;
    struct sink_stats lake;
    json_t *happenings; /* Its repairs and history, as members of the JSON form. */
};

/* Starts as {0}. */
struct report {
    struct strings headlines;
    json_t *subjects; /* More members for the JSON form, such as "engine". */
    struct reported_table *tables;
    size_t table_count;
    struct findings findings;
};

void report_add_table(struct report *report, const struct table_facts *table);
/* Adds the findings of the rules that are FOR_STATUS. */
void report_add_assessment(struct report *report, const struct facts *facts);
/* The message is "evidence; fix", as errors are. */
void report_add_finding(struct report *report, const char *id, enum severity severity,
                        const char *table, const char *format, ...) PRINTF_LIKE(5, 6);
bool report_has_critical(const struct report *report);
void report_free(struct report *report);

void report_append_text(const struct report *report, struct buf *out);
void report_append_json(const struct report *report, struct buf *out);

#endif
