/* lake/paimon/row_layout.h - where a BinaryRow holds each value, for binary_row.c and row_hash.c.
 *
 * A row is a header of null bits, an 8-byte slot for each field, then the values that fit no slot
 * (their tails), each padded with zeros to a multiple of 8 bytes.
 */
#ifndef CDCLAKE_LAKE_PAIMON_ROW_LAYOUT_H
#define CDCLAKE_LAKE_PAIMON_ROW_LAYOUT_H

#include "base/bytes.h"
#include "base/calendar.h"
#include "lake/paimon/binary_row.h"

#define WORD 8
#define KIND_BITS 8 /* The header starts with the row's kind, which is 0. */
#define INLINE_MARK 0x80
#define MICROS_PER_MILLI 1000
#define NANOS_PER_MICRO 1000

enum layout {
    LAYOUT_1,
    LAYOUT_2,
    LAYOUT_4,
    LAYOUT_8,
    LAYOUT_MILLIS,
    LAYOUT_FINE_TIME,    /* Nanoseconds in the slot, milliseconds in the tail. */
    LAYOUT_WIDE_DECIMAL, /* The shortest big-endian form, in a tail of 16 bytes. */
    LAYOUT_BYTES,
};

static inline enum layout layout_of(const struct field *field)
{
    size_t width = type_width(field->type);

    if (field->type.id == TYPE_TIMESTAMP || field->type.id == TYPE_TIMESTAMPTZ)
        return field_time_precision(field) <= MILLIS_PRECISION ? LAYOUT_MILLIS : LAYOUT_FINE_TIME;
    if (width == 1 || field->detail.form == FORM_TINYINT)
        return LAYOUT_1;
    if (field->detail.form == FORM_SMALLINT)
        return LAYOUT_2;
    if (width == 0)
        return LAYOUT_BYTES;
    if (width == sizeof(int128))
        return LAYOUT_WIDE_DECIMAL;
    return width == sizeof(int32_t) ? LAYOUT_4 : LAYOUT_8;
}

static inline size_t header_bytes(size_t field_count)
{
    return (field_count + KIND_BITS + 63) / 64 * WORD;
}

static inline size_t fixed_bytes(size_t field_count)
{
    return header_bytes(field_count) + field_count * WORD;
}

static inline size_t padded(size_t len)
{
    return (len + WORD - 1) / WORD * WORD;
}

/* A null reads as zero. */
static ALWAYS_INLINE uint64_t bits_of(struct paimon_value value, size_t width)
{
    return value.is_null ? 0 : load_le(value.bytes.data, width);
}

static ALWAYS_INLINE int64_t millis_of(struct paimon_value value)
{
    return floor_divide((int64_t)bits_of(value, WORD), MICROS_PER_MILLI);
}

static ALWAYS_INLINE size_t decimal_length(struct paimon_value value)
{
    int128 number;

    if (value.is_null)
        return 0;
    memcpy(&number, value.bytes.data, sizeof number);

    uint128 magnitude = (uint128)(number < 0 ? ~number : number);
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits =
        high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);

    return (size_t)bits / 8 + 1;
}

/* Loads under 8 bytes without a call to memcpy. */
static ALWAYS_INLINE uint64_t load_short(const uint8_t *data, size_t len)
{
    if (len >= 4)
        return load_le(data, 4) | load_le(data + len - 4, 4) << 8 * (len - 4);
    if (len == 0)
        return 0;
    return data[0] | (uint64_t)data[len / 2] << 8 * (len / 2) |
           (uint64_t)data[len - 1] << 8 * (len - 1);
}

/* The slot of a value whose tail of `room` bytes goes at the row's end. */
static ALWAYS_INLINE uint64_t place_tail(uint32_t *row_end, size_t room, uint64_t low_half)
{
    uint64_t slot = (uint64_t)*row_end << 32 | low_half;

    *row_end += (uint32_t)room;
    return slot;
}

static ALWAYS_INLINE uint64_t slot_of(enum layout layout, struct paimon_value value,
                                      uint32_t *row_end)
{
    size_t len = value.bytes.len;

    switch (layout) {
    case LAYOUT_1:
    case LAYOUT_2:
    case LAYOUT_4:
    case LAYOUT_8:
        return bits_of(value, (size_t)1 << layout);
    case LAYOUT_MILLIS:
        return (uint64_t)millis_of(value);
    case LAYOUT_FINE_TIME:
        return place_tail(row_end, WORD,
                          (bits_of(value, WORD) - (uint64_t)millis_of(value) * MICROS_PER_MILLI) *
                              NANOS_PER_MICRO);
    case LAYOUT_WIDE_DECIMAL:
        return place_tail(row_end, sizeof(int128), decimal_length(value));
    case LAYOUT_BYTES:
        break;
    }
    if (value.is_null)
        return 0;
    if (len >= WORD)
        return place_tail(row_end, padded(len), len);
    return load_short(value.bytes.data, len) | (uint64_t)(INLINE_MARK | len) << 56;
}

/* Before its padding. It may lie in `scratch`. */
static ALWAYS_INLINE struct span tail_of(enum layout layout, struct paimon_value value,
                                         uint8_t scratch[sizeof(int128)])
{
    if (layout == LAYOUT_FINE_TIME) {
        int64_t millis = millis_of(value);

        memcpy(scratch, &millis, WORD);
        return (struct span){scratch, WORD};
    }
    if (layout == LAYOUT_WIDE_DECIMAL) {
        size_t len = decimal_length(value);

        for (size_t i = 0; i < sizeof(int128); i++)
            scratch[i] = i < len ? value.bytes.data[len - 1 - i] : 0;
        return (struct span){scratch, sizeof(int128)};
    }
    if (layout == LAYOUT_BYTES && !value.is_null && value.bytes.len >= WORD)
        return value.bytes;
    return (struct span){scratch, 0};
}

static inline const struct column *column_for(const struct batch *batch, const struct field *field)
{
    return &batch->columns[schema_find_id(batch->schema, field->id)];
}

#endif
