/* format/parquet/column_reader.h - reads a column's chunks into a batch, holding one page. */
#ifndef CDCLAKE_FORMAT_PARQUET_COLUMN_READER_H
#define CDCLAKE_FORMAT_PARQUET_COLUMN_READER_H

#include "format/parquet/decoder.h"
#include "row/batch.h"

struct column_reader {
    const struct element *element;
    struct type type;
    struct page_reader pages;
    uint64_t later_rows; /* In the chunk, after the page. */
    size_t rows_left;    /* In the page. */
    struct hybrid_decoder levels;
    struct page_decoder decoder;
    struct buf stored; /* Decimals or timestamps that the file holds as bytes. */
};

/* Borrows the download and the element. */
void column_reader_init(struct column_reader *reader, struct download *download,
                        const struct element *element, struct type type);
void column_reader_seek(struct column_reader *reader, const struct stored_chunk *chunk,
                        uint64_t rows);
/* Loads a page if need be, and lowers `rows` to what one read can take, which is at least 1. */
MUST_CHECK bool column_reader_prepare(struct column_reader *reader, size_t *rows,
                                      struct error *err);
/* Fills rows [first, first + rows), for which the column has room. */
MUST_CHECK bool column_reader_read(struct column_reader *reader, struct column *column,
                                   size_t first, size_t rows, struct error *err);
void column_reader_free(struct column_reader *reader);

#endif
