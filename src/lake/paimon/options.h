/* lake/paimon/options.h - the table options that we honour, with Paimon's defaults.
 *
 * An option that changes what a table's files mean, and that we do not implement, is refused by
 * name. One that only tunes another engine is left alone.
 */
#ifndef CDCLAKE_LAKE_PAIMON_OPTIONS_H
#define CDCLAKE_LAKE_PAIMON_OPTIONS_H

#include "base/strings.h"
#include "format/codec.h"

#define PAIMON_DYNAMIC_BUCKETS (-1)
#define PAIMON_POSTPONED_BUCKETS (-2) /* Which we do not write. */
#define PAIMON_MAX_DYNAMIC_BUCKETS 32767

enum paimon_stats_kind {
    PAIMON_STATS_NONE,
    PAIMON_STATS_COUNTS,
    PAIMON_STATS_BOUNDS,
};

struct paimon_stats_mode {
    enum paimon_stats_kind kind;
    size_t length; /* Characters of a string that a bound keeps; SIZE_MAX for all. */
};

/* The texts are borrowed from the map that was parsed. */
struct paimon_options {
    int64_t bucket;                  /* A count, or PAIMON_DYNAMIC_BUCKETS. */
    int64_t dynamic_target_rows;     /* dynamic-bucket.target-row-num */
    int64_t dynamic_initial_buckets; /* 0 if it is not set. */
    int64_t dynamic_max_buckets;     /* -1 if it is not set. */

    bool write_only; /* Writers leave compaction and expiry to another job. */
    int64_t compaction_trigger;
    int64_t stop_trigger;
    int64_t level_count; /* The top level is one less. */
    int64_t max_size_amplification_percent;
    int64_t size_ratio; /* In percent. */
    int64_t target_file_bytes;

    enum codec file_codec;
    int64_t file_codec_level; /* As codec_compress takes it. */
    int64_t row_group_bytes;  /* file.block-size or parquet.block.size */
    bool thin_mode;           /* Data files need no _KEY_ columns. */
    const char *data_file_prefix;
    struct paimon_stats_mode stats_mode;

    enum codec manifest_codec;
    int64_t manifest_target_bytes;
    int64_t manifest_merge_min_count;
    int64_t manifest_full_compaction_bytes;

    int64_t snapshots_retained_min;
    int64_t snapshots_retained_max;
    int64_t snapshot_retention_ms;
    int64_t snapshot_expire_limit;
    int64_t consumer_expiration_ms; /* 0 is never. */

    const char *default_partition_name;
    bool legacy_partition_names;
};

/* Errors are ERROR_TABLE and name the option. */
MUST_CHECK bool paimon_options_parse(struct paimon_options *options, const struct properties *map,
                                     struct error *err);
/* For a table that is only looked at: takes the default for any value that we do not support. */
void paimon_options_survey(struct paimon_options *options, const struct properties *map);

#endif
