/* lake/iceberg/file_writer.h - writes one data or delete file, and describes it for a commit. */
#ifndef CDCLAKE_LAKE_ICEBERG_FILE_WRITER_H
#define CDCLAKE_LAKE_ICEBERG_FILE_WRITER_H

#include "lake/iceberg/layout.h"

/* Of rows in memory. Larger groups hardly compress better, and bounds prune them less. */
#define ICEBERG_ROW_GROUP_BYTES (4 * MIB)

enum file_kind {
    FILE_LOADED_ROWS,
    FILE_CHANGED_ROWS,
    FILE_CARRIED_ROWS,
    /* These two go straight into the layout's data folder, whatever their partition. */
    FILE_REWRITTEN_LOADS,
    FILE_REWRITTEN_ROWS,
    FILE_POSITION_DELETES,
    FILE_EQUALITY_DELETES,
};

/* Starts as {0}, and is that again once it is finished or freed. */
struct file_writer {
    const struct layout *layout;
    enum file_kind kind;
    int32_t spec_id;
    struct buf partition;
    char *path;
    struct parquet_writer *parquet;
};

extern const struct schema position_delete_schema;

/* Only position deletes and rewritten rows may follow another spec than the layout's. */
MUST_CHECK bool file_writer_open(struct file_writer *writer, const struct layout *layout,
                                 enum file_kind kind, int32_t spec_id, struct span partition,
                                 struct error *err);
/* Writes the listed rows, gathering a bounded number into each row group. With `written`, it stops
 * early once the file is full, and says how many rows it took. */
MUST_CHECK bool file_writer_add_rows(struct file_writer *writer, const struct batch *batch,
                                     const uint32_t *rows, size_t count, size_t *written,
                                     struct error *err);
bool file_writer_is_full(const struct file_writer *writer);
/* Appends the file to `files`. It gets the bounds of the first key field, if it holds one. */
MUST_CHECK bool file_writer_finish(struct file_writer *writer, struct iceberg_files *files,
                                   struct error *err);
/* Removes an unfinished file. */
void file_writer_free(struct file_writer *writer);

/* Whether all rows of a data file came from loads, which its name tells. */
bool file_came_from_load(const struct iceberg_file *file);

#endif
