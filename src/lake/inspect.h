/* lake/inspect.h - how a lake table's files lie, from its metadata alone, whoever wrote it. */
#ifndef CDCLAKE_LAKE_INSPECT_H
#define CDCLAKE_LAKE_INSPECT_H

#include "lake/sink.h"

#define SIZE_CLASSES 12 /* Class i holds files under 256 KiB << i; the last has no limit. */

/* A Paimon bucket of one partition, or an Iceberg partition. */
struct file_group {
    char *partition; /* Such as "day=2024-01-31", in UTF-8; empty if there are none. */
    int32_t bucket;  /* -1 for Iceberg. */
    uint64_t rows;   /* In data files, so with those that were since deleted or replaced. */
    uint64_t bytes;  /* Of data files. */
    uint64_t data_files;
    uint64_t small_files; /* Those that compaction would merge for their size. */
    uint64_t files_by_size[SIZE_CLASSES];

    uint64_t sorted_runs; /* Paimon. */
    uint64_t level0_files;
    uint64_t level0_bytes;

    uint64_t position_delete_files; /* Iceberg. */
    uint64_t equality_delete_files;
    uint64_t delete_rows;
    uint64_t delete_bytes;
};

/* Starts as {0}. Times are 0 where there is no such snapshot. */
struct inspection {
    struct strings partition_terms;
    bool has_key;
    uint64_t target_file_bytes;
    int32_t bucket_count; /* Paimon: -1 for dynamic buckets. 0 for Iceberg. */
    int64_t dynamic_bucket_rows;
    uint32_t compaction_trigger; /* Paimon, in sorted runs. */
    uint32_t stop_trigger;
    bool is_write_only; /* Paimon's writers leave compaction to another job. */

    struct file_group *groups; /* By partition, then by bucket. */
    size_t group_count;

    /* From the newest snapshots, at most about 20: */
    int64_t last_write_ms;  /* The last that was not upkeep. */
    int64_t last_change_ms; /* The last of those that was not empty. */
    int64_t last_compaction_ms;
    int64_t oldest_seen_ms;
    int64_t write_interval_ms; /* The median; 0 with fewer than three writes. */
    uint64_t writes_seen;
    bool is_written_by_flink;

    struct strings tags;
};

/* A call on a sink, which need not have been started, for its last commit. The caller frees the
 * result even if this fails. */
MUST_CHECK bool sink_inspect(struct sink *sink, struct inspection *inspection, struct error *err);
void inspection_free(struct inspection *inspection);

#endif
