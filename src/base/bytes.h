/* base/bytes.h - integers in byte strings, and a cursor that cannot read past its end.
 *
 * A read that does not fit gives zero and sets `overrun` for good, so a parser reads a whole
 * structure and checks once.
 */
#ifndef CDCLAKE_BASE_BYTES_H
#define CDCLAKE_BASE_BYTES_H

#include "base/buf.h"

/* Widths are 1 to 8 bytes. */
static inline uint64_t load_le(const uint8_t *data, size_t width)
{
    uint64_t value = 0;

    memcpy(&value, data, width);
    return value;
}

static inline uint64_t load_be(const uint8_t *data, size_t width)
{
    return __builtin_bswap64(load_le(data, width)) >> (64 - 8 * width);
}

static inline void store_be(uint8_t *data, uint64_t value, size_t width)
{
    value = __builtin_bswap64(value << (64 - 8 * width));
    memcpy(data, &value, width);
}

static inline void buf_append_le(struct buf *buf, uint64_t value, size_t width)
{
    buf_append(buf, &value, width);
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ -(value & 1));
}

/* Unsigned LEB128, as Thrift, Avro and Parquet use it. */
static inline void buf_append_varint(struct buf *buf, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buf_append_byte(buf, (uint8_t)(value | 0x80));
    buf_append_byte(buf, (uint8_t)value);
}

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_of(struct span bytes)
{
    return (struct cursor){.at = bytes.data, .left = bytes.len};
}

/* Gives an empty span if fewer bytes are left. */
static inline struct span cursor_take(struct cursor *cursor, uint64_t len)
{
    struct span taken = {cursor->at, 0};

    if (len > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
    } else if (len > 0) {
        taken.len = len;
        cursor->at += len;
        cursor->left -= len;
    }
    return taken;
}

static inline struct span cursor_rest(struct cursor *cursor)
{
    return cursor_take(cursor, cursor->left);
}

static inline uint64_t cursor_le(struct cursor *cursor, size_t width)
{
    struct span taken = cursor_take(cursor, width);

    return taken.len > 0 ? load_le(taken.data, width) : 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_le(cursor, 1);

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->overrun = true;
    return 0;
}

#endif
