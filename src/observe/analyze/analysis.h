/* observe/analyze/analysis.h - one run of cdclake-analyze: what was asked, found and judged. */
#ifndef CDCLAKE_OBSERVE_ANALYZE_ANALYSIS_H
#define CDCLAKE_OBSERVE_ANALYZE_ANALYSIS_H

#include "config/tool_options.h"
#include "observe/rules.h"

enum analysis_output {
    OUTPUT_REPORT,
    OUTPUT_YAML,
    OUTPUT_FLINK_SQL,
};

struct analysis_options {
    struct advice_options advice;
    enum analysis_output output;
    bool json;
    bool shows_all;
    bool has_sink_type;
    enum sink_type sink_type;
};

/* Starts as {0}. */
struct analysis {
    struct analysis_options options;
    struct tool_options subject;
    struct facts *facts;
    struct assessment assessment;
    const struct table_facts **tables; /* All of the facts', the worst first. */
};

/* The caller frees the analysis even if these fail. */
MUST_CHECK bool analysis_read_arguments(int argc, char **argv, struct analysis *analysis,
                                        struct error *err);
MUST_CHECK bool analysis_run(struct analysis *analysis, struct error *err);
void analysis_free(struct analysis *analysis);

enum severity analysis_severity(const struct analysis *analysis, const struct table_facts *table);

void analysis_append_text(const struct analysis *analysis, struct buf *out);
void analysis_append_json(const struct analysis *analysis, struct buf *out);
void analysis_append_yaml(const struct analysis *analysis, struct buf *out);
void analysis_append_flink_sql(const struct analysis *analysis, struct buf *out);

#endif
