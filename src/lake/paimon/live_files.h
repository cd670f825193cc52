/* lake/paimon/live_files.h - the files of one snapshot, by partition and bucket. */
#ifndef CDCLAKE_LAKE_PAIMON_LIVE_FILES_H
#define CDCLAKE_LAKE_PAIMON_LIVE_FILES_H

#include "lake/paimon/entry.h"

/* It has files or an index. */
struct paimon_bucket {
    struct buf partition;
    int32_t number;
    int32_t total_buckets;      /* As its files' entries give it; 0 without files. */
    struct paimon_file **files; /* By name, then level. */
    size_t file_count;
    struct paimon_index_file index;
};

/* Starts as {0}. Any change ends the life of pointers into it. */
struct paimon_live_files {
    struct paimon_bucket **buckets; /* By the partition's bytes, then number. */
    size_t bucket_count;
    uint64_t file_count;
    uint64_t bytes;
    uint64_t row_count;
};

/* NULL if it has neither files nor an index. */
const struct paimon_bucket *paimon_live_bucket(const struct paimon_live_files *live,
                                               struct span partition, int32_t number);
/* Gives the number of the partition's buckets, which start at live->buckets[*first]. */
size_t paimon_live_partition(const struct paimon_live_files *live, struct span partition,
                             size_t *first);
/* Both accept a NULL bucket. Without files the highest sequence number is -1. */
const struct paimon_file *paimon_bucket_file(const struct paimon_bucket *bucket, const char *name,
                                             int32_t level);
int64_t paimon_bucket_max_sequence(const struct paimon_bucket *bucket);

/* Gives false, and changes nothing, for a delete of a file that is not live. */
bool paimon_live_apply(struct paimon_live_files *live, const struct paimon_entry *entry);
void paimon_live_set_index(struct paimon_live_files *live, const struct paimon_index_entry *entry);
/* Appends copies of all the buckets' indexes. */
void paimon_live_list_indexes(const struct paimon_live_files *live,
                              struct paimon_index_entries *entries);
void paimon_live_free(struct paimon_live_files *live);

#endif
