/* state/metrics.h - the engine's figures over time, at two resolutions. */
#ifndef CDCLAKE_STATE_METRICS_H
#define CDCLAKE_STATE_METRICS_H

#include "base/macros.h"

#define RECENT_STEP_MS 1000
#define RECENT_SPAN_MS (INT64_C(10) * 60 * 1000)
#define HISTORY_STEP_MS 30000
#define HISTORY_SPAN_MS (INT64_C(48) * 3600 * 1000)

/* Stored in this order, so add only at the end. Over a longer step, a rate is the mean and any
 * other figure the highest. */
enum metric {
    METRIC_ROWS_PER_SECOND, /* Loaded. */
    METRIC_CHANGES_PER_SECOND,
    METRIC_READ_BYTES_PER_SECOND, /* Of the binlog. */
    METRIC_COMMITS_PER_SECOND,
    METRIC_LAG_MS,
    METRIC_TABLES_LOADING,
    METRIC_TABLES_BLOCKED,
    METRIC_TABLES_BACKLOGGED, /* Their writes wait for compaction. */
    METRIC_JOBS,
    METRIC_DATA_FILES, /* Of all tables, like the next two. */
    METRIC_DELETE_FILES,
    METRIC_LAKE_BYTES,
    METRIC_MEMORY_BYTES, /* Resident. */
    METRIC_COUNT,
};

#define METRIC_RATE_COUNT METRIC_LAG_MS

struct metric_sample {
    int64_t at_ms;               /* The end of its step. */
    double values[METRIC_COUNT]; /* Negative where unknown, as the lag is with no connection. */
};

/* Oldest first. While no engine ran there are no samples. Starts as {0}. */
struct metric_series {
    struct metric_sample *samples;
    size_t count;
};

#endif
