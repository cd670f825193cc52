/* format/parquet/packing.h - integers packed into a fixed number of bits, lowest bit first.
 *
 * Both directions move whole words, so they touch up to PACKING_SLACK bytes past the packed data.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_PACKING_H
#define CDCLAKE_FORMAT_PARQUET_PACKING_H

#include "base/bytes.h"

#define PACKING_SLACK 16
/* The widest value that fits in one word wherever in a byte it starts. */
#define PACKING_WORD_WIDTH 56

static inline unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline size_t packed_bytes(size_t count, unsigned width)
{
    return (count * width + 7) / 8;
}

/* Appends `count` unsigned values of `size` bytes each in `width` <= PACKING_WORD_WIDTH bits. */
static ALWAYS_INLINE void pack_bits(struct buf *out, const void *values, size_t size, size_t count,
                                    unsigned width)
{
    uint8_t *to = buf_reserve(out, packed_bytes(count, width) + PACKING_SLACK);
    uint64_t word = 0;
    unsigned filled = 0;

    for (size_t i = 0; width > 0 && i < count; i++) {
        word |= load_le((const uint8_t *)values + i * size, size) << filled;
        filled += width;
        memcpy(to, &word, sizeof word);
        to += filled / 8;
        word >>= filled & ~7U;
        filled &= 7;
    }
    out->len += packed_bytes(count, width);
}

/* Gives values [first, first + count) of up to 64 bits each. */
static inline void unpack_bits(const uint8_t *packed, unsigned width, size_t first, size_t count,
                               uint64_t *out)
{
    uint64_t mask = width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX;
    size_t bit = first * width;

    if (width == 0) {
        memset(out, 0, count * sizeof *out);
    } else if (width <= PACKING_WORD_WIDTH) {
        for (size_t i = 0; i < count; i++, bit += width)
            out[i] = load_le(packed + bit / 8, 8) >> bit % 8 & mask;
    } else {
        for (size_t i = 0; i < count; i++, bit += width) {
            uint128 words;

            memcpy(&words, packed + bit / 8, sizeof words);
            out[i] = (uint64_t)(words >> bit % 8) & mask;
        }
    }
}

#endif
