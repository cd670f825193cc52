#include "format/parquet/hybrid.h"

#include "format/parquet/packing.h"

#define GROUP 8
/* Shorter runs save little, and break up the packed bytes that compression works on. */
#define SHORTEST_RUN_BITS 128

static size_t run_length(const uint32_t *values, size_t count)
{
    size_t length = 0;

    for (; length + GROUP <= count; length += GROUP) {
        uint32_t differences = 0;

        for (size_t i = 0; i < GROUP; i++)
            differences |= values[length + i] ^ values[0];
        if (differences)
            break;
    }
    while (length > 0 && length < count && values[length] == values[0])
        length++;
    return length;
}

static void put_packed(const uint32_t *values, size_t count, unsigned width, struct buf *out)
{
    size_t groups = (count + GROUP - 1) / GROUP;
    size_t padding = groups * width - packed_bytes(count, width);

    if (count == 0)
        return;
    buf_append_varint(out, groups << 1 | 1);
    pack_bits(out, values, sizeof *values, count, width);
    memset(buf_reserve(out, padding), 0, padding);
    out->len += padding;
}

/* Only the last packed run may be padded, so repeats are looked for at whole groups from its start.
 */
void hybrid_encode(const uint32_t *values, size_t count, unsigned width, struct buf *out)
{
    size_t written = 0;

    for (size_t at = 0; at < count;) {
        size_t length = run_length(values + at, count - at);

        if (length * width < SHORTEST_RUN_BITS) {
            at += MAX(length / GROUP, 1) * GROUP;
            continue;
        }
        put_packed(values + written, at - written, width, out);
        buf_append_varint(out, length << 1);
        buf_append_le(out, values[at], packed_bytes(1, width));
        written = at += length;
    }
    put_packed(values + written, count - written, width, out);
}

static bool start_run(struct hybrid_decoder *decoder)
{
    uint64_t header = cursor_varint(&decoder->in);
    size_t length = (uint32_t)header >> 1;

    decoder->run_used = 0;
    if (header & 1 && decoder->width > 0) {
        /* Some writers leave out the padding of the last group. */
        struct span bytes =
            cursor_take(&decoder->in, MIN(length * decoder->width, decoder->in.left));

        decoder->packed = bytes.data;
        decoder->run_length = bytes.len * 8 / decoder->width;
    } else {
        decoder->packed = NULL;
        decoder->value = cursor_le(&decoder->in, packed_bytes(1, decoder->width));
        decoder->run_length = header & 1 ? length * GROUP : length;
    }
    return !decoder->in.overrun && header <= UINT32_MAX && decoder->value >> decoder->width == 0;
}

bool hybrid_decode(struct hybrid_decoder *decoder, size_t count, uint64_t *out)
{
    while (count > 0) {
        if (decoder->run_used == decoder->run_length && !start_run(decoder))
            return false;

        size_t step = MIN(count, decoder->run_length - decoder->run_used);
        uint64_t value = decoder->value;

        if (decoder->packed) {
            unpack_bits(decoder->packed, decoder->width, decoder->run_used, step, out);
        } else {
            for (size_t i = 0; i < step; i++)
                out[i] = value;
        }
        decoder->run_used += step;
        out += step;
        count -= step;
    }
    return true;
}
