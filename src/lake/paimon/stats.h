/* lake/paimon/stats.h - the bounds and null counts by which readers skip files and manifests. */
#ifndef CDCLAKE_LAKE_PAIMON_STATS_H
#define CDCLAKE_LAKE_PAIMON_STATS_H

#include "format/parquet.h"
#include "lake/paimon/options.h"

#define PAIMON_UNKNOWN (-1)

/* Starts as {0}. */
struct paimon_stats {
    struct buf min; /* A BinaryRow, null where a bound is unknown. */
    struct buf max;
    int64_t *null_counts; /* Each may be PAIMON_UNKNOWN; NULL if none is known. */
    size_t count;
};

/* Both fill empty stats. `columns` points at the summaries of `fields`, in their order. */
void paimon_stats_of_columns(struct paimon_stats *stats, const struct schema *fields,
                             const struct parquet_column_summary *columns,
                             struct paimon_stats_mode mode);
/* Exact, over all the rows of a small batch. */
void paimon_stats_of_batch(struct paimon_stats *stats, const struct batch *batch);

/* What key stats take, whatever the table's mode. */
#define PAIMON_KEY_STATS_MODE ((struct paimon_stats_mode){PAIMON_STATS_BOUNDS, 128})

void paimon_stats_copy(struct paimon_stats *to, const struct paimon_stats *from);
void paimon_stats_free(struct paimon_stats *stats);

#endif
