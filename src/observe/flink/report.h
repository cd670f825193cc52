/* observe/flink/report.h - a Flink job's figures, as every report gives them. All of this is for
 * facts that have a job. */
#ifndef CDCLAKE_OBSERVE_FLINK_REPORT_H
#define CDCLAKE_OBSERVE_FLINK_REPORT_H

#include "observe/facts.h"

struct flink_figure {
    const char *name;
    const char *help;
    double value; /* NAN if it is unknown. */
    bool is_in_ms;
};

typedef void flink_figure_taker(void *context, const struct flink_figure *figure);

void flink_list_figures(const struct facts *facts, flink_figure_taker *take, void *context);
/* What is not known is null. */
json_t *flink_to_json(const struct facts *facts);
/* A sentence on its state and its settings. The caller frees it. */
char *flink_describe(const struct flink_job *job);

#endif
