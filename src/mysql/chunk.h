/* mysql/chunk.h - reads a table in chunks of equal row count, in the order of one of its indexes.
 *
 * Each chunk starts after the last key of the one before, so no key is computed or compared here:
 * only the server knows its collations. Each is one statement, and leaves no lock behind.
 */
#ifndef CDCLAKE_MYSQL_CHUNK_H
#define CDCLAKE_MYSQL_CHUNK_H

#include "mysql/decoder.h"

/* Each bound has SQL literals for the first columns of the order; none means unbounded. */
struct chunk_range {
    struct strings after;
    struct strings through;
};

/* Borrows all that it points to. Zero the rest, and free it with chunk_reader_free. */
struct chunk_reader {
    struct connection *connection;
    const struct table_definition *definition;
    const struct source_index *order; /* Its columns are NOT NULL and together unique. */
    struct decoder *decoder;
    struct batch *rows;
    /* Called whenever `rows` has reached this size, to empty it. */
    size_t rows_limit_bytes;
    bool (*flush)(void *context, struct error *err);
    void *context;

    uint64_t chunk_bytes; /* Of the rows that were last read, as they were sent. */
    struct buf sql;
    struct buf block;
};

void chunk_range_copy(struct chunk_range *to, const struct chunk_range *from);
void chunk_range_free(struct chunk_range *range);

/* Reads about `size` rows from the start of the range, and moves that start past them. */
MUST_CHECK bool chunk_read(struct chunk_reader *reader, struct chunk_range *range, uint64_t size,
                           uint64_t *row_count, bool *range_done, struct error *err);
/* Reads the rows that meet an SQL condition, in no order. It does not use `order`. */
MUST_CHECK bool chunk_read_where(struct chunk_reader *reader, struct span condition,
                                 uint64_t *row_count, struct error *err);
/* Finds a bound with at least a chunk on either side of it, or leaves `middle` empty. */
MUST_CHECK bool chunk_find_middle(struct chunk_reader *reader, const struct chunk_range *range,
                                  uint64_t size, struct strings *middle, struct error *err);
void chunk_reader_free(struct chunk_reader *reader);

#endif
