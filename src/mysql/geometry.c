#include "mysql/geometry.h"

#include "base/bytes.h"

#define WORD_BYTES 4
#define WKB_LITTLE_ENDIAN 1
#define EWKB_HAS_SRID 0x20000000U

/* Between a word's number and its bytes read as little-endian, either way. */
static uint32_t in_order(uint64_t word, uint64_t order)
{
    return order == WKB_LITTLE_ENDIAN ? (uint32_t)word : __builtin_bswap32((uint32_t)word);
}

bool geometry_to_ewkb(struct span stored, struct buf *out)
{
    struct cursor rest = cursor_of(stored);
    uint64_t srid = cursor_le(&rest, WORD_BYTES);
    uint64_t order = cursor_le(&rest, 1);
    uint32_t type = in_order(cursor_le(&rest, WORD_BYTES), order);

    if (rest.overrun)
        return stored.len == 0;
    buf_append_byte(out, (uint8_t)order);
    buf_append_le(out, in_order(srid != 0 ? type | EWKB_HAS_SRID : type, order), WORD_BYTES);
    if (srid != 0)
        buf_append_le(out, in_order(srid, order), WORD_BYTES);
    buf_append(out, rest.at, rest.left);
    return true;
}

bool geometry_from_ewkb(struct span ewkb, struct buf *out)
{
    struct cursor rest = cursor_of(ewkb);
    uint64_t order = cursor_le(&rest, 1);
    uint32_t type = in_order(cursor_le(&rest, WORD_BYTES), order);
    uint32_t srid = type & EWKB_HAS_SRID ? in_order(cursor_le(&rest, WORD_BYTES), order) : 0;

    if (rest.overrun)
        return ewkb.len == 0;
    buf_append_le(out, srid, WORD_BYTES);
    buf_append_byte(out, (uint8_t)order);
    buf_append_le(out, in_order(type & ~EWKB_HAS_SRID, order), WORD_BYTES);
    buf_append(out, rest.at, rest.left);
    return true;
}
