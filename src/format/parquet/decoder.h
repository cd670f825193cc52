/* format/parquet/decoder.h - the values of a page in any encoding, a few at a time.
 *
 * Values come out in their physical type: byte arrays as they are, and all else as 64-bit words
 * whose low bytes hold the value. A false result means damage.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_DECODER_H
#define CDCLAKE_FORMAT_PARQUET_DECODER_H

#include "format/parquet/delta.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/page_reader.h"

/* The most values that one call decodes. */
#define DECODER_STEP 1024

/* Starts as {.physical = physical}. */
struct page_decoder {
    struct physical physical;
    enum encoding encoding;
    struct cursor in;
    size_t booleans_used;
    struct hybrid_decoder runs;
    struct delta_decoder deltas; /* Numbers, or the lengths of byte arrays. */
    struct delta_decoder prefixes;
    size_t longest_prefix;
    struct buf previous; /* The value that the next prefix refers to. */
    struct buf joined;   /* A BYTE_STREAM_SPLIT page, made plain. */
    /* The dictionary: words, or bytes with 32-bit offsets. */
    size_t entry_count;
    struct buf entries;
    struct buf entry_offsets;
    size_t longest_entry;
};

MUST_CHECK bool page_decoder_load_dictionary(struct page_decoder *decoder, const struct page *page,
                                             struct error *err);
/* Borrows the page's bytes. */
MUST_CHECK bool page_decoder_start(struct page_decoder *decoder, const struct page *page,
                                   struct error *err);
/* The most bytes that a value takes from outside its own place in the page. */
size_t page_decoder_longest_repeat(const struct page_decoder *decoder);
MUST_CHECK bool page_decoder_words(struct page_decoder *decoder, size_t count, uint64_t *out);
/* Appends the values to `out`, and notes in `ends` where in it each one ends. */
MUST_CHECK bool page_decoder_bytes(struct page_decoder *decoder, size_t count, struct buf *out,
                                   uint32_t *ends);
void page_decoder_free(struct page_decoder *decoder);

#endif
