/* mysql/decimal.h - DECIMAL values as the server stores them and as it prints them.
 *
 * Stored, the digits on each side of the point form big-endian groups of nine, with the short
 * group outermost. The top bit is set for a positive value; a negative one has all bits inverted.
 */
#ifndef CDCLAKE_MYSQL_DECIMAL_H
#define CDCLAKE_MYSQL_DECIMAL_H

#include "base/bytes.h"

#define DECIMAL_MAX_DIGITS 65
#define DECIMAL_GROUP_DIGITS 9
/* Inside JSON, a computed value may have more digits than a column can. */
#define DECIMAL_MAX_GROUPS 11

struct decimal_layout {
    uint8_t digits[DECIMAL_MAX_GROUPS]; /* In each group. */
    uint8_t group_count;
    uint8_t scale;
    uint8_t size; /* In bytes. */
};

extern const uint32_t powers_of_ten[DECIMAL_GROUP_DIGITS + 1];

/* False if there is no such DECIMAL. */
bool decimal_layout_init(struct decimal_layout *layout, unsigned precision, unsigned scale);
/* Appends layout->size stored bytes as text. False if they are not a number. */
MUST_CHECK bool decimal_append_stored(const struct decimal_layout *layout, const uint8_t *data,
                                      bool zerofill, struct buf *out);
/* Appends the server's text. False if it holds anything but a sign, digits and a point. */
MUST_CHECK bool decimal_append_printed(struct span text, struct buf *out);

static inline unsigned decimal_group_size(unsigned digits)
{
    return digits == DECIMAL_GROUP_DIGITS ? 4 : (digits + 1) / 2;
}

static inline bool decimal_is_negative(const uint8_t *data)
{
    return data[0] < 0x80;
}

/* The digits of the group at *at, which moves past it. `data` is the start of the value. */
static inline uint32_t decimal_next_group(const uint8_t *data, const uint8_t **at, unsigned digits)
{
    unsigned size = decimal_group_size(digits);
    uint32_t top_bit = UINT32_C(1) << (8 * size - 1);
    uint32_t group = size == 4   ? (uint32_t)load_be(*at, 4)
                     : size == 1 ? **at
                     : size == 2 ? (uint32_t)load_be(*at, 2)
                                 : (uint32_t)load_be(*at, 2) << 8 | (*at)[2];

    group ^= *at == data ? top_bit : 0;
    group ^= decimal_is_negative(data) ? top_bit * 2 - 1 : 0;
    *at += size;
    return group;
}

#endif
