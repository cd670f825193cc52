/* lake/paimon/entry.h - what manifests say of a data file or of a hash index file.
 *
 * Each struct starts as {0} and owns all that it points to.
 */
#ifndef CDCLAKE_LAKE_PAIMON_ENTRY_H
#define CDCLAKE_LAKE_PAIMON_ENTRY_H

#include "lake/paimon/stats.h"

enum paimon_file_source {
    PAIMON_SOURCE_UNKNOWN = PAIMON_UNKNOWN,
    PAIMON_SOURCE_APPEND,
    PAIMON_SOURCE_COMPACT,
};

struct paimon_file {
    char *name; /* Within its bucket's folder. */
    int64_t bytes;
    int64_t row_count;
    int64_t delete_row_count; /* Its -U and -D rows, or PAIMON_UNKNOWN. */
    struct buf min_key;       /* BinaryRows of the schema's `key`. */
    struct buf max_key;
    struct paimon_stats key_stats;
    struct paimon_stats value_stats;
    int64_t min_sequence;
    int64_t max_sequence;
    int64_t schema_id;
    int32_t level;
    int64_t created_ms; /* Java gives its local wall clock. Or PAIMON_UNKNOWN. */
    enum paimon_file_source source;

    /* Only in others' files, and kept because a delete or a promotion must repeat them. */
    struct strings extra_files;
    bool has_embedded_index;
    struct buf embedded_index;
    bool has_stats_columns; /* The value stats cover just these. */
    struct strings stats_columns;
};

/* A promotion is a delete of a file and an add of its copy at another level. */
struct paimon_entry {
    bool is_delete;
    struct buf partition; /* A BinaryRow, also in an unpartitioned table. */
    int32_t bucket;
    int32_t total_buckets; /* The option `bucket` that the partition was written under. */
    struct paimon_file file;
};

struct paimon_entries {
    struct paimon_entry *items;
    size_t count;
};

struct paimon_index_file {
    char *name; /* Within the table's index folder; NULL for none. */
    int64_t bytes;
    int64_t hash_count;
};

struct paimon_index_entry {
    struct buf partition;
    int32_t bucket;
    struct paimon_index_file file;
};

struct paimon_index_entries {
    struct paimon_index_entry *items;
    size_t count;
};

void paimon_file_copy(struct paimon_file *to, const struct paimon_file *from);
void paimon_file_free(struct paimon_file *file);
bool paimon_file_is_parquet(const struct paimon_file *file);

/* Appends an add of a copy of the file, and gives it; set is_delete to make it a delete. */
struct paimon_entry *paimon_entries_add(struct paimon_entries *entries, struct span partition,
                                        int32_t bucket, int32_t total_buckets,
                                        const struct paimon_file *file);
struct paimon_entry *paimon_entries_add_copy(struct paimon_entries *entries,
                                             const struct paimon_entry *entry);
/* The rows added less those deleted, modulo 2^64. */
uint64_t paimon_entries_net_rows(const struct paimon_entries *entries);
/* By the partition's bytes, then bucket. */
int paimon_compare_buckets(const struct paimon_entry *a, const struct paimon_entry *b);
void paimon_entry_free(struct paimon_entry *entry);
void paimon_entries_free(struct paimon_entries *entries);

/* Copies what it is given. */
void paimon_index_entries_add(struct paimon_index_entries *entries, struct span partition,
                              int32_t bucket, const struct paimon_index_file *file);
void paimon_index_entries_free(struct paimon_index_entries *entries);

#endif
