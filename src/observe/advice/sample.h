/* observe/advice/sample.h - a few runs of a table's rows, spread evenly over it, decoded as the
 * engine would. Runs keep what neighbouring rows have in common, which Parquet's size depends on.
 */
#ifndef CDCLAKE_OBSERVE_ADVICE_SAMPLE_H
#define CDCLAKE_OBSERVE_ADVICE_SAMPLE_H

#include "mysql/charsets.h"
#include "observe/advice/chunking.h"
#include "row/batch.h"

/* Starts as {0}. */
struct sample {
    struct schema schema;
    struct batch rows;
    struct sample_run {
        size_t first;
        double rows_before; /* In the table. */
    } * runs;
    size_t run_count;
    uint64_t zero_dates;
};

/* The caller frees the sample even if this fails. */
MUST_CHECK bool sample_take(struct key_studies *keys, const struct source_config *config,
                            struct charsets *charsets, struct sample *sample, struct error *err);
void sample_free(struct sample *sample);

static inline size_t sample_run_end(const struct sample *sample, size_t run)
{
    return run + 1 < sample->run_count ? sample->runs[run + 1].first : sample->rows.count;
}

/* The different labels among the sample's rows. */
struct variety_count {
    double *rows; /* For each label. The caller frees them. */
    size_t seen;
    double unseen; /* How many more the table seems to have, from those seen in few runs. */
    size_t seen_once;
};

struct variety_count sample_count_labels(const struct sample *sample, const uint64_t *labels);

#endif
