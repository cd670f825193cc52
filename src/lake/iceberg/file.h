/* lake/iceberg/file.h - what a manifest says about one data or delete file. */
#ifndef CDCLAKE_LAKE_ICEBERG_FILE_H
#define CDCLAKE_LAKE_ICEBERG_FILE_H

#include "format/parquet.h"

/* The two columns of a position delete file: `file_path`, a string, and `pos`, a long. */
#define ICEBERG_FILE_PATH_FIELD_ID 2147483546
#define ICEBERG_POS_FIELD_ID 2147483545

/* With the numbers that manifests store. */
enum iceberg_content {
    CONTENT_DATA = 0,
    CONTENT_POSITION_DELETES = 1,
    CONTENT_EQUALITY_DELETES = 2,
};

/* Starts as {0} and owns all that it points to. */
struct iceberg_file {
    enum iceberg_content content;
    char *path;
    int32_t spec_id;
    struct buf partition; /* A tuple, as lake/iceberg/spec.h lays it out. */
    uint64_t record_count;
    uint64_t bytes;
    int64_t sequence_number; /* The data sequence number; a commit sets that of its files. */
    int32_t *equality_ids;
    size_t equality_id_count;
    /* The one data file that all position deletes point to, or NULL if that is not known. */
    char *referenced_path;
    /* One for each field that iceberg_table_files was asked about. Not used by commits. */
    struct column_bounds *bounds;
    size_t bound_count;
    /* A new file's column statistics and split offsets, packed for its manifest. */
    struct buf metrics;
};

/* Starts as {0}; grows by ARRAY_PUSH. */
struct iceberg_files {
    struct iceberg_file *items;
    size_t count;
};

struct iceberg_totals {
    uint64_t data_files;
    uint64_t delete_files;
    uint64_t bytes;
    uint64_t records; /* In data files, deleted or not. */
    uint64_t position_deletes;
    uint64_t equality_deletes;
};

/* Describes a finished Parquet file, written with `schema`, for a commit. Copies what it needs.
 * The equality ids of an equality delete file are those of the schema's key. A position delete
 * file gets its referenced_path if the bounds of `file_path` are equal. Safe from any thread. */
void iceberg_file_describe(struct iceberg_file *file, enum iceberg_content content,
                           const char *path, int32_t spec_id, struct span partition,
                           const struct schema *schema, const struct parquet_summary *summary);
/* Without bounds and metrics. */
struct iceberg_file iceberg_file_copy(const struct iceberg_file *from);
void iceberg_file_free(struct iceberg_file *file);
void iceberg_files_free(struct iceberg_files *files);

/* The path that the bounds of `file_path` leave as the only one, or NULL. The caller frees it. */
char *iceberg_file_sole_target(const struct column_bounds *paths);
void iceberg_totals_add(struct iceberg_totals *totals, const struct iceberg_file *file);

#endif
