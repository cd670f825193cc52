#include "format/parquet/delta.h"

#include "format/parquet/packing.h"

#define MINIBLOCKS 4
#define MINIBLOCK_SIZE 32
#define BLOCK_SIZE (MINIBLOCKS * MINIBLOCK_SIZE)
#define LARGEST_BLOCK (1 << 24)

static ALWAYS_INLINE int64_t sign_extend(uint64_t value, size_t size)
{
    return size == 4 ? (int32_t)value : (int64_t)value;
}

/* Encodes the `count` values after the one at `values`. */
static ALWAYS_INLINE bool encode_block(const uint8_t *values, size_t size, size_t count,
                                       unsigned widest, struct buf *out)
{
    uint64_t deltas[BLOCK_SIZE];
    int64_t least = INT64_MAX;

    for (size_t i = 0; i < count; i++) {
        int64_t delta = sign_extend(
            load_le(values + (i + 1) * size, size) - load_le(values + i * size, size), size);

        deltas[i] = (uint64_t)delta;
        least = MIN(least, delta);
    }
    for (size_t i = count; i < BLOCK_SIZE; i++)
        deltas[i] = (uint64_t)least;
    buf_append_varint(out, zigzag_encode(least));

    size_t widths_at = out->len;

    buf_append_le(out, 0, MINIBLOCKS);
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        uint64_t *miniblock = deltas + m * MINIBLOCK_SIZE;
        uint64_t bits = 0;

        for (size_t i = 0; i < MINIBLOCK_SIZE; i++) {
            miniblock[i] -= (uint64_t)least;
            bits |= miniblock[i];
        }

        unsigned width = bit_width(bits);

        if (width > widest)
            return false;
        out->data[widths_at + m] = (uint8_t)width;
        pack_bits(out, miniblock, sizeof *miniblock, MINIBLOCK_SIZE, width);
    }
    return true;
}

bool delta_encode(const void *values, size_t size, size_t count, unsigned widest, struct buf *out)
{
    size_t start = out->len;

    buf_append_varint(out, BLOCK_SIZE);
    buf_append_varint(out, MINIBLOCKS);
    buf_append_varint(out, count);
    buf_append_varint(out, zigzag_encode(sign_extend(load_le(values, size), size)));
    for (size_t at = 0; at + 1 < count; at += BLOCK_SIZE) {
        const uint8_t *block = (const uint8_t *)values + at * size;
        size_t length = MIN(count - 1 - at, BLOCK_SIZE);

        if (size == 4 ? !encode_block(block, 4, length, widest, out)
                      : !encode_block(block, 8, length, widest, out)) {
            out->len = start;
            return false;
        }
    }
    return true;
}

bool delta_start(struct delta_decoder *decoder, struct cursor in)
{
    uint64_t block_size = cursor_varint(&in);
    uint64_t miniblocks = cursor_varint(&in);
    uint64_t count = cursor_varint(&in);
    uint64_t first = (uint64_t)zigzag_decode(cursor_varint(&in));

    if (in.overrun || block_size > LARGEST_BLOCK || miniblocks == 0 || miniblocks > block_size ||
        block_size % (miniblocks * 8) != 0)
        return false;
    /* The first value is served as a miniblock that holds one difference of zero. */
    *decoder = (struct delta_decoder){
        .in = in,
        .miniblocks_per_block = miniblocks,
        .miniblock_size = block_size / miniblocks,
        .unopened = count - (count > 0),
        .last = first,
        .length = count > 0,
    };
    return true;
}

static bool open_miniblock(struct delta_decoder *decoder)
{
    if (decoder->widths.len == 0) {
        decoder->least_delta = (uint64_t)zigzag_decode(cursor_varint(&decoder->in));
        decoder->widths = cursor_take(&decoder->in, decoder->miniblocks_per_block);
    }
    if (decoder->in.overrun || decoder->unopened == 0)
        return false;
    decoder->width = *decoder->widths.data++;
    decoder->widths.len--;
    decoder->length = MIN(decoder->unopened, decoder->miniblock_size);
    decoder->unopened -= decoder->length;
    decoder->used = 0;

    /* Some writers leave out the padding of the last miniblock. */
    size_t padded = packed_bytes(decoder->miniblock_size, decoder->width);
    struct span bytes = cursor_take(&decoder->in, MIN(padded, decoder->in.left));

    decoder->packed = bytes.data;
    return decoder->width <= 64 && bytes.len >= packed_bytes(decoder->length, decoder->width);
}

bool delta_decode(struct delta_decoder *decoder, size_t count, uint64_t *out)
{
    while (count > 0) {
        if (decoder->used == decoder->length && !open_miniblock(decoder))
            return false;

        size_t step = MIN(count, decoder->length - decoder->used);
        uint64_t last = decoder->last;
        uint64_t least_delta = decoder->least_delta;

        if (decoder->width == 0) {
            for (size_t i = 0; i < step; i++)
                out[i] = last += least_delta;
        } else {
            unpack_bits(decoder->packed, decoder->width, decoder->used, step, out);
            for (size_t i = 0; i < step; i++)
                out[i] = last += out[i] + least_delta;
        }
        decoder->last = last;
        decoder->used += step;
        out += step;
        count -= step;
    }
    return true;
}

bool delta_rest(struct delta_decoder decoder, struct cursor *rest)
{
    while (decoder.unopened > 0) {
        if (!open_miniblock(&decoder))
            return false;
    }
    *rest = decoder.in;
    return true;
}
