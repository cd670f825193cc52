#include "format/parquet/decoder.h"

#include "format/parquet/packing.h"

static bool plain_words(struct page_decoder *decoder, size_t count, uint64_t *out)
{
    size_t width = decoder->physical.width;

    if (decoder->physical.type == PHYSICAL_BOOLEAN) {
        if (packed_bytes(decoder->booleans_used + count, 1) > decoder->in.left)
            return false;
        unpack_bits(decoder->in.at, 1, decoder->booleans_used, count, out);
        decoder->booleans_used += count;
        return true;
    }

    struct span bytes = cursor_take(&decoder->in, count * width);

    if (width == sizeof *out) {
        memcpy(out, bytes.data, bytes.len);
    } else {
        for (size_t i = 0; i < bytes.len / sizeof(uint32_t); i++)
            out[i] = load_le(bytes.data + i * sizeof(uint32_t), sizeof(uint32_t));
    }
    return !decoder->in.overrun;
}

static bool plain_bytes(struct page_decoder *decoder, size_t count, struct buf *out, uint32_t *ends)
{
    size_t width = decoder->physical.width;

    for (size_t i = 0; i < count; i++) {
        struct span value = cursor_take(
            &decoder->in, width > 0 ? width : cursor_le(&decoder->in, sizeof(uint32_t)));

        buf_append(out, value.data, value.len);
        ends[i] = (uint32_t)out->len;
    }
    return !decoder->in.overrun;
}

static bool decode_indexes(struct page_decoder *decoder, size_t count, uint64_t *out)
{
    size_t entry_count = decoder->entry_count;
    bool outside = false;

    if (!hybrid_decode(&decoder->runs, count, out))
        return false;
    for (size_t i = 0; i < count; i++)
        outside |= out[i] >= entry_count;
    return !outside;
}

static bool dictionary_words(struct page_decoder *decoder, size_t count, uint64_t *out)
{
    const uint64_t *entries = (void *)decoder->entries.data;

    if (!decode_indexes(decoder, count, out))
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = entries[out[i]];
    return true;
}

static bool dictionary_bytes(struct page_decoder *decoder, size_t count, struct buf *out,
                             uint32_t *ends)
{
    const uint32_t *offsets = (void *)decoder->entry_offsets.data;
    uint64_t indexes[DECODER_STEP];

    if (!decode_indexes(decoder, count, indexes))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *entry = offsets + indexes[i];

        buf_append(out, decoder->entries.data + entry[0], entry[1] - entry[0]);
        ends[i] = (uint32_t)out->len;
    }
    return true;
}

static bool delta_length_bytes(struct page_decoder *decoder, size_t count, struct buf *out,
                               uint32_t *ends)
{
    uint64_t lengths[DECODER_STEP];
    size_t total = 0;

    if (!delta_decode(&decoder->deltas, count, lengths))
        return false;
    for (size_t i = 0; i < count; i++) {
        total += (uint32_t)lengths[i];
        ends[i] = (uint32_t)(out->len + total);
    }

    struct span bytes = cursor_take(&decoder->in, total);

    buf_append(out, bytes.data, bytes.len);
    return !decoder->in.overrun;
}

static bool delta_string_bytes(struct page_decoder *decoder, size_t count, struct buf *out,
                               uint32_t *ends)
{
    uint64_t prefixes[DECODER_STEP];
    uint64_t lengths[DECODER_STEP];
    struct buf *value = &decoder->previous;

    if (!delta_decode(&decoder->prefixes, count, prefixes) ||
        !delta_decode(&decoder->deltas, count, lengths))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct span suffix = cursor_take(&decoder->in, (uint32_t)lengths[i]);

        if ((uint32_t)prefixes[i] > value->len)
            return false;
        value->len = (uint32_t)prefixes[i];
        buf_append(value, suffix.data, suffix.len);
        buf_append(out, value->data, value->len);
        ends[i] = (uint32_t)out->len;
    }
    return !decoder->in.overrun;
}

bool page_decoder_words(struct page_decoder *decoder, size_t count, uint64_t *out)
{
    switch (decoder->encoding) {
    case ENCODING_RLE_DICTIONARY:
        return dictionary_words(decoder, count, out);
    case ENCODING_RLE:
        return hybrid_decode(&decoder->runs, count, out);
    case ENCODING_DELTA_BINARY_PACKED:
        return delta_decode(&decoder->deltas, count, out);
    default:
        return plain_words(decoder, count, out);
    }
}

bool page_decoder_bytes(struct page_decoder *decoder, size_t count, struct buf *out, uint32_t *ends)
{
    switch (decoder->encoding) {
    case ENCODING_RLE_DICTIONARY:
        return dictionary_bytes(decoder, count, out, ends);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return delta_length_bytes(decoder, count, out, ends);
    case ENCODING_DELTA_BYTE_ARRAY:
        return delta_string_bytes(decoder, count, out, ends);
    default:
        return plain_bytes(decoder, count, out, ends);
    }
}

size_t page_decoder_longest_repeat(const struct page_decoder *decoder)
{
    if (decoder->encoding == ENCODING_DELTA_BYTE_ARRAY)
        return decoder->longest_prefix;
    return decoder->encoding == ENCODING_RLE_DICTIONARY ? decoder->longest_entry : 0;
}

static bool load_entries(struct page_decoder *decoder, size_t count)
{
    size_t least_width = decoder->physical.width > 0 ? decoder->physical.width : sizeof(uint32_t);

    if (count > decoder->in.left / least_width)
        return false;
    decoder->entries.len = 0;
    decoder->longest_entry = 0;
    if (!physical_is_bytes(decoder->physical))
        return plain_words(decoder, count,
                           (void *)buf_reserve(&decoder->entries, count * sizeof(uint64_t)));

    uint32_t *offsets = (void *)buf_reserve(&decoder->entry_offsets, (count + 1) * sizeof *offsets);

    offsets[0] = 0;
    buf_reserve(&decoder->entries, decoder->in.left);
    if (!plain_bytes(decoder, count, &decoder->entries, offsets + 1))
        return false;
    for (size_t i = 0; i < count; i++)
        decoder->longest_entry = MAX(decoder->longest_entry, offsets[i + 1] - offsets[i]);
    return true;
}

bool page_decoder_load_dictionary(struct page_decoder *decoder, const struct page *page,
                                  struct error *err)
{
    decoder->entry_count = 0;
    decoder->in = cursor_of(page->values);
    if ((page->encoding != ENCODING_PLAIN && page->encoding != ENCODING_PLAIN_DICTIONARY) ||
        !load_entries(decoder, page->count))
        return parquet_damaged(err, "a dictionary");
    decoder->entry_count = page->count;
    return true;
}

static bool suits(int32_t encoding, struct physical physical)
{
    switch (encoding) {
    case ENCODING_PLAIN:
    case ENCODING_PLAIN_DICTIONARY:
    case ENCODING_RLE_DICTIONARY:
        return true;
    case ENCODING_RLE:
        return physical.type == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED:
        return physical_is_integer(physical);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY:
        return physical_is_bytes(physical);
    case ENCODING_BYTE_STREAM_SPLIT:
        return physical.width > 0;
    default:
        return false;
    }
}

static bool join_streams(struct page_decoder *decoder)
{
    struct span streams = cursor_rest(&decoder->in);
    size_t width = decoder->physical.width;
    size_t count = streams.len / width;
    uint8_t *plain = buf_reserve(&decoder->joined, streams.len);

    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < width; byte++)
            plain[i * width + byte] = streams.data[byte * count + i];
    }
    decoder->in = cursor_of((struct span){plain, streams.len});
    return streams.len % width == 0;
}

/* Leaves the input at what follows the lengths. */
static bool start_lengths(struct delta_decoder *lengths, struct cursor *in)
{
    return delta_start(lengths, *in) && delta_rest(*lengths, in);
}

/* A page that shares no prefixes is read the faster way. */
static bool start_prefixes(struct page_decoder *decoder, size_t rows)
{
    if (!start_lengths(&decoder->prefixes, &decoder->in) || delta_left(&decoder->prefixes) > rows)
        return false;

    uint64_t prefixes[DECODER_STEP];
    uint32_t longest = 0;

    for (struct delta_decoder ahead = decoder->prefixes; delta_left(&ahead) > 0;) {
        size_t count = MIN(delta_left(&ahead), DECODER_STEP);

        if (!delta_decode(&ahead, count, prefixes))
            return false;
        for (size_t i = 0; i < count; i++)
            longest = MAX(longest, (uint32_t)prefixes[i]);
    }
    decoder->previous.len = 0;
    decoder->longest_prefix = longest;
    if (longest == 0)
        decoder->encoding = ENCODING_DELTA_LENGTH_BYTE_ARRAY;
    return true;
}

static bool start_encoding(struct page_decoder *decoder, size_t rows)
{
    struct cursor *in = &decoder->in;
    unsigned width;

    switch (decoder->encoding) {
    case ENCODING_PLAIN:
        decoder->booleans_used = 0;
        return true;
    case ENCODING_PLAIN_DICTIONARY:
    case ENCODING_RLE_DICTIONARY:
        decoder->encoding = ENCODING_RLE_DICTIONARY;
        width = (unsigned)cursor_le(in, 1);
        decoder->runs = (struct hybrid_decoder){.in = *in, .width = width};
        return width <= HYBRID_MAX_WIDTH;
    case ENCODING_RLE:
        decoder->runs = (struct hybrid_decoder){
            .in = cursor_of(cursor_take(in, cursor_le(in, sizeof(uint32_t)))), .width = 1};
        return !in->overrun;
    case ENCODING_DELTA_BINARY_PACKED:
        return delta_start(&decoder->deltas, *in);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return start_lengths(&decoder->deltas, in);
    case ENCODING_DELTA_BYTE_ARRAY:
        return start_prefixes(decoder, rows) && start_lengths(&decoder->deltas, in);
    case ENCODING_BYTE_STREAM_SPLIT:
        return join_streams(decoder);
    }
    return false;
}

bool page_decoder_start(struct page_decoder *decoder, const struct page *page, struct error *err)
{
    if (!suits(page->encoding, decoder->physical))
        return parquet_unsupported(err, "it uses encoding number %d", page->encoding);
    /* A page of NULLs may lack even its encoding's header. */
    decoder->encoding = page->values.len > 0 ? (enum encoding)page->encoding : ENCODING_PLAIN;
    decoder->in = cursor_of(page->values);
    return start_encoding(decoder, page->count) || parquet_damaged(err, "a page");
}

void page_decoder_free(struct page_decoder *decoder)
{
    buf_free(&decoder->previous);
    buf_free(&decoder->joined);
    buf_free(&decoder->entries);
    buf_free(&decoder->entry_offsets);
}
