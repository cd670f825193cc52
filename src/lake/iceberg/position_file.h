/* lake/iceberg/position_file.h - writes and reads the rows of position delete files. */
#ifndef CDCLAKE_LAKE_ICEBERG_POSITION_FILE_H
#define CDCLAKE_LAKE_ICEBERG_POSITION_FILE_H

#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/inventory.h"

struct position_writer {
    const struct layout *layout;
    struct file_writer file; /* Opened for the first row. */
    struct batch pending;
    struct delete_file described; /* Only its targets, so far. */
};

void position_writer_init(struct position_writer *writer, const struct layout *layout);
/* Removes an unfinished file. */
void position_writer_free(struct position_writer *writer);

/* A file's targets must be of one partition and come in the order of their paths. */
MUST_CHECK bool position_writer_add_bitmap(struct position_writer *writer,
                                           const struct data_file *target, const uint64_t *bitmap,
                                           struct error *err);
/* Appends the file, uncommitted and counted, unless it got no row. Another may follow. */
MUST_CHECK bool position_writer_finish(struct position_writer *writer, struct delete_files *files,
                                       struct error *err);

/* Sets the rows that it deletes in the bitmaps of `files`, which are sorted by path. */
MUST_CHECK bool position_file_mark(struct store *store, const struct iceberg_file *deletes,
                                   struct data_files files, struct error *err);
/* Learns its targets, unless they are known. */
MUST_CHECK bool position_file_count(struct store *store, struct delete_file *deletes,
                                    struct error *err);

#endif
