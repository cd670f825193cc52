/* mysql/cells.h - cuts a row into cells: a span for each value, with no data for NULL.
 *
 * Binlog images and result rows both are a NULL bitmap followed by the other values. Every cell
 * lies inside the row, so what reads a cell of a fixed size needs no further check.
 */
#ifndef CDCLAKE_MYSQL_CELLS_H
#define CDCLAKE_MYSQL_CELLS_H

#include "base/bytes.h"

#define PREFIX_PACKED 0xff

struct cell_layout {
    uint8_t
        prefix; /* Bytes of the length before the value, PREFIX_PACKED, or 0 for a fixed size. */
    uint8_t size;
};

/* The protocol's length-encoded integer. */
static inline uint64_t cursor_packed(struct cursor *cursor)
{
    uint64_t first = cursor_le(cursor, 1);

    if (first < 0xfb)
        return first;
    cursor->overrun |= first == 0xfb || first == 0xff;
    return first == 0xfc   ? cursor_le(cursor, 2)
           : first == 0xfd ? cursor_le(cursor, 3)
                           : cursor_le(cursor, 8);
}

static inline bool bit_is_set(const uint8_t *bitmap, size_t index)
{
    return bitmap[index / 8] >> index % 8 & 1;
}

/* The rare prefixes. Gives where the value starts, or NULL. */
const uint8_t *cells_read_length(const uint8_t *at, const uint8_t *end, unsigned prefix,
                                 uint64_t *len);

/* `first_bit` is the first cell's place in the bitmap. Gives the end of the row, or NULL if it is
 * cut short. */
static ALWAYS_INLINE const uint8_t *cells_cut(const uint8_t *at, const uint8_t *end,
                                              const struct cell_layout *layouts, size_t count,
                                              size_t first_bit, struct span *restrict cells)
{
    const uint8_t *nulls = at;
    size_t bitmap_size = (first_bit + count + 7) / 8;

    if ((size_t)(end - at) < bitmap_size)
        return NULL;
    at += bitmap_size;
    for (size_t i = 0; i < count; i++) {
        unsigned prefix = layouts[i].prefix;
        uint64_t len = layouts[i].size;

        if (bit_is_set(nulls, first_bit + i)) {
            cells[i] = (struct span){0};
            continue;
        }
        if (prefix != 0) {
            if (at < end && (prefix == 1 || (prefix == PREFIX_PACKED && *at < 0xfb))) {
                len = *at++;
            } else if (prefix == 2 && end - at >= 2) {
                len = load_le(at, 2);
                at += 2;
            } else {
                uint64_t long_len; /* Apart from len, which so stays in a register. */

                if (!(at = cells_read_length(at, end, prefix, &long_len)))
                    return NULL;
                len = long_len;
            }
        }
        if (len > (size_t)(end - at))
            return NULL;
        cells[i] = (struct span){at, len};
        at += len;
    }
    return at;
}

#endif
