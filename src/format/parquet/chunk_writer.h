/* format/parquet/chunk_writer.h - writes column chunks as pages, each chunk in the encoding that a
 * sample of it favours.
 *
 * Pages are of version 1, which every reader knows. A chunk uses its dictionary in all of its
 * pages or in none.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_CHUNK_WRITER_H
#define CDCLAKE_FORMAT_PARQUET_CHUNK_WRITER_H

#include "format/parquet/dictionary.h"
#include "format/parquet/spec.h"
#include "format/parquet/statistics.h"

/* Serves one row group. The first three members are set by the caller, the rest start as zero. */
struct chunk_writer {
    struct upload *upload;
    const struct parquet_options *options;
    uint64_t offset;    /* In the file, of the next page. */
    struct buf pending; /* Pages that are not yet uploaded. */
    struct buf page;
    struct buf compressed;
    struct buf levels;
    struct buf present;
    struct buf millis;
    struct dictionary dictionary;
};

struct chunk_source {
    const struct field *field;
    const struct column *column;
    size_t first;
    size_t rows;
    size_t longest_bound; /* As statistics_compute takes it. */
};

struct written_chunk {
    uint64_t offset;
    uint64_t data_offset; /* Past `offset` if there is a dictionary. */
    uint64_t bytes;
    uint64_t raw_bytes;
    uint32_t encodings; /* One bit for each. */
    uint64_t null_count;
    uint64_t nan_count;
    struct statistics statistics; /* Timestamps are in the unit that is stored. */
};

/* The caller frees the bounds in `written`, even after a failure. */
MUST_CHECK bool chunk_writer_write(struct chunk_writer *writer, const struct chunk_source *source,
                                   struct written_chunk *written, struct error *err);
MUST_CHECK bool chunk_writer_flush(struct chunk_writer *writer, struct error *err);
void chunk_writer_free(struct chunk_writer *writer);

#endif
