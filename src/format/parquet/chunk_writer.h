/* format/parquet/chunk_writer.h - writes column chunks as pages, each chunk in the encoding that a
 * sample of it favours.
 *
 * Pages are of version 1, which every reader knows. A chunk uses its dictionary in all of its
 * pages or in none.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_CHUNK_WRITER_H
#define CDCLAKE_FORMAT_PARQUET_CHUNK_WRITER_H

#include "base/crew.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/spec.h"
#include "format/parquet/statistics.h"

/* Where a page is made. */
struct page_buffers {
    struct buf raw;
    struct buf compressed;
    struct buf levels;
    enum encoding encoding;
};

/* Serves one thread. `options` is set by the caller, the rest starts as zero. */
struct chunk_writer {
    const struct parquet_options *options;
    struct page_buffers pages[CREW_MAX_HANDS]; /* By hand; the first also serves trials. */
    struct buf present;
    struct buf millis;
    struct dictionary dictionary;
};

/* Pages on their way to a file. Without an upload they all stay in `pending`. */
struct page_stream {
    struct upload *upload;
    struct buf pending;
};

struct chunk_source {
    const struct field *field;
    const struct column *column;
    size_t first;
    size_t rows;
    size_t longest_bound; /* As statistics_compute takes it. */
};

struct written_chunk {
    uint64_t offset; /* In the file; set by the caller. */
    uint64_t dictionary_bytes;
    uint64_t bytes;
    uint64_t raw_bytes;
    uint32_t encodings; /* One bit for each. */
    uint64_t null_count;
    uint64_t nan_count;
    struct statistics statistics; /* Timestamps are in the unit that is stored. */
};

/* Whether its pages are work enough for several threads, and too large to be held in memory. */
bool chunk_is_bulky(const struct chunk_source *source);
/* The caller frees the bounds in `written`, even after a failure. */
MUST_CHECK bool chunk_writer_write(struct chunk_writer *writer, const struct chunk_source *source,
                                   struct page_stream *out, struct written_chunk *written,
                                   struct error *err);
void chunk_writer_free(struct chunk_writer *writer);

MUST_CHECK bool page_stream_add(struct page_stream *stream, struct span bytes, struct error *err);
MUST_CHECK bool page_stream_flush(struct page_stream *stream, struct error *err);

#endif
