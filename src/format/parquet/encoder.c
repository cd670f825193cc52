#include "format/parquet/encoder.h"

#include "base/alloc.h"
#include "format/parquet/delta.h"
#include "format/parquet/packing.h"

/* Wider differences save nothing, and they are where readers have had bugs. */
#define WIDEST_INT32_DELTA 30

static void plain_byte_arrays(struct values values, struct buf *out)
{
    size_t size = values_bytes(values, 0, values.count).len + values.count * sizeof(uint32_t);
    uint8_t *to = buf_reserve(out, size);

    for (size_t i = 0; i < values.count; i++) {
        uint32_t len = values.offsets[i + 1] - values.offsets[i];

        memcpy(to, &len, sizeof len);
        memcpy(to + sizeof len, values.data + values.offsets[i], len);
        to += sizeof len + len;
    }
    out->len += size;
}

static void plain_wide_decimals(struct values values, size_t width, struct buf *out)
{
    uint8_t *to = buf_reserve(out, values.count * width);

    for (size_t i = 0; i < values.count; i++, to += width) {
        const uint8_t *value = values.data + i * sizeof(int128);

        /* The second word overwrites the spare end of the first. */
        store_be(to, load_le(value + width - 8, 8), 8);
        store_be(to + width - 8, load_le(value, 8), 8);
    }
    out->len += values.count * width;
}

static void plain_short_decimals(struct values values, struct buf *out)
{
    uint8_t *to = buf_reserve(out, values.count * sizeof(int32_t));

    for (size_t i = 0; i < values.count; i++)
        memcpy(to + i * sizeof(int32_t), values.data + i * sizeof(int64_t), sizeof(int32_t));
    out->len += values.count * sizeof(int32_t);
}

void encode_plain(struct physical physical, struct values values, struct buf *out)
{
    if (physical.type == PHYSICAL_BOOLEAN)
        pack_bits(out, values.data, 1, values.count, 1);
    else if (physical.type == PHYSICAL_BYTE_ARRAY)
        plain_byte_arrays(values, out);
    else if (values.width == 0)
        buf_append(out, values_bytes(values, 0, 0).data, values.count * physical.width);
    else if (physical.type == PHYSICAL_FIXED)
        plain_wide_decimals(values, physical.width, out);
    else if (physical.width < values.width)
        plain_short_decimals(values, out);
    else
        buf_append(out, values.data, values.count * values.width);
}

/* DELTA_BYTE_ARRAY with every prefix empty: the lengths, then the bytes. Paimon 1.3 returns wrong
 * values both for DELTA_LENGTH_BYTE_ARRAY and for a prefix that is shared across two of its
 * batches. Empty prefixes take next to no room, and compression finds what the values share. */
static void encode_delta_bytes(struct values values, struct buf *out, size_t *head)
{
    uint32_t *lengths = xcalloc(values.count, sizeof *lengths);
    struct span bytes = values_bytes(values, 0, values.count);

    delta_encode(lengths, sizeof *lengths, values.count, 0, out);
    for (size_t i = 0; i < values.count; i++)
        lengths[i] = values.offsets[i + 1] - values.offsets[i];
    delta_encode(lengths, sizeof *lengths, values.count, 32, out);
    *head = out->len;
    buf_append(out, bytes.data, bytes.len);
    free(lengths);
}

enum encoding encode_values(enum encoding encoding, struct physical physical, struct values values,
                            struct buf *out, size_t *head)
{
    /* Decimals of nine digits are held in 64 bits, but their differences fit in 32. */
    unsigned widest = physical.type == PHYSICAL_INT32 ? WIDEST_INT32_DELTA : PACKING_WORD_WIDTH;

    *head = out->len;
    if (values.count > 0 && encoding == ENCODING_DELTA_BYTE_ARRAY) {
        encode_delta_bytes(values, out, head);
        return encoding;
    }
    if (values.count > 0 && encoding == ENCODING_DELTA_BINARY_PACKED &&
        delta_encode(values.data, values.width, values.count, widest, out))
        return encoding;
    encode_plain(physical, values, out);
    return ENCODING_PLAIN;
}
