/* base/digits.h - decimal digits, without the cost of printf. */
#ifndef CDCLAKE_BASE_DIGITS_H
#define CDCLAKE_BASE_DIGITS_H

#include "base/buf.h"

/* Writes the last `count` digits, with leading zeros, and gives their end. */
static inline uint8_t *digits_put(uint8_t *to, uint64_t value, size_t count)
{
    for (size_t i = count; i > 0; i--, value /= 10)
        to[i - 1] = (uint8_t)('0' + value % 10);
    return to + count;
}

static inline size_t digits_count(uint64_t value)
{
    size_t count = 1;

    for (; value >= 10; value /= 10)
        count++;
    return count;
}

static inline void digits_append(struct buf *out, uint64_t value)
{
    size_t count = digits_count(value);

    digits_put(buf_reserve(out, count), value, count);
    out->len += count;
}

/* The signed number in the low `size` bytes. */
static inline int64_t sign_extend(uint64_t bits, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);

    return (int64_t)((bits ^ sign) - sign);
}

static inline void digits_append_signed(struct buf *out, int64_t value)
{
    if (value < 0)
        buf_append_byte(out, '-');
    digits_append(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

#endif
