/* format/parquet/delta.h - DELTA_BINARY_PACKED: integers as bit-packed differences. */
#ifndef CDCLAKE_FORMAT_PARQUET_DELTA_H
#define CDCLAKE_FORMAT_PARQUET_DELTA_H

#include "base/bytes.h"

/* Appends one or more signed values of `size` 4 or 8 bytes, whose differences wrap at that size.
 * Gives up, and leaves `out` as it was, if a difference would take more than `widest` bits;
 * `widest` is at most PACKING_WORD_WIDTH. */
bool delta_encode(const void *values, size_t size, size_t count, unsigned widest, struct buf *out);

struct delta_decoder {
    struct cursor in;
    size_t miniblocks_per_block;
    size_t miniblock_size;
    uint64_t unopened; /* Values in the miniblocks that follow the current one. */
    uint64_t last;
    uint64_t least_delta;
    struct span widths; /* Of the block's remaining miniblocks. */
    const uint8_t *packed;
    unsigned width;
    size_t length; /* Of the current miniblock. */
    size_t used;
};

static inline uint64_t delta_left(const struct delta_decoder *decoder)
{
    return decoder->unopened + (decoder->length - decoder->used);
}

/* Each gives false if the input is damaged. PACKING_SLACK bytes must follow it. */
MUST_CHECK bool delta_start(struct delta_decoder *decoder, struct cursor in);
/* Sums wrap at 64 bits, so the low half is right for 32-bit values. */
MUST_CHECK bool delta_decode(struct delta_decoder *decoder, size_t count, uint64_t *out);
/* Gives the bytes that follow the last value. */
MUST_CHECK bool delta_rest(struct delta_decoder decoder, struct cursor *rest);

#endif
