/* format/parquet/page_reader.h - fetches and decompresses the pages of a column chunk in turn. */
#ifndef CDCLAKE_FORMAT_PARQUET_PAGE_READER_H
#define CDCLAKE_FORMAT_PARQUET_PAGE_READER_H

#include "format/parquet/footer.h"

/* Valid until the next page is read. PACKING_SLACK bytes may be read past either span. */
struct page {
    bool is_dictionary;
    size_t count; /* Of entries, or of rows. */
    int32_t encoding;
    struct span levels; /* Definition levels, if the column is optional. */
    struct span values;
};

/* The caller sets the first three members, and the rest start as zero. */
struct page_reader {
    struct download *download;
    struct download_window *window;
    bool optional;
    struct stored_chunk rest; /* What is left of the chunk. */
    struct buf stored;
    struct buf raw;
};

/* It is damage if the chunk has no more pages. */
MUST_CHECK bool page_reader_next(struct page_reader *reader, struct page *page, struct error *err);
void page_reader_free(struct page_reader *reader);

#endif
