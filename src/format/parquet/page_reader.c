#include "format/parquet/page_reader.h"

#include "base/checksum.h"
#include "format/parquet/packing.h"
#include "format/thrift.h"

#define USUAL_HEADER 256
#define LARGEST_HEADER (16 * MIB) /* Old writers put whole values in it as statistics. */

struct header {
    int32_t type;
    int32_t raw_bytes;
    int32_t bytes;
    bool has_crc;
    int32_t crc;
    int32_t count;
    int32_t encoding;
    int32_t level_encoding;
    /* Version 2 keeps its levels in front of what is compressed. */
    int32_t definition_bytes;
    int32_t repetition_bytes;
    bool is_compressed;
};

static void parse_details(struct thrift_field field, bool has_levels, struct header *header)
{
    while (thrift_next(&field)) {
        if (field.id == DATA_COUNT)
            header->count = thrift_i32(&field);
        else if (field.id == DATA_ENCODING)
            header->encoding = thrift_i32(&field);
        else if (field.id == DATA_DEFINITION_ENCODING && has_levels)
            header->level_encoding = thrift_i32(&field);
    }
}

static void parse_details_v2(struct thrift_field field, struct header *header)
{
    while (thrift_next(&field)) {
        if (field.id == DATA_V2_COUNT)
            header->count = thrift_i32(&field);
        else if (field.id == DATA_V2_ENCODING)
            header->encoding = thrift_i32(&field);
        else if (field.id == DATA_V2_DEFINITION_BYTES)
            header->definition_bytes = thrift_i32(&field);
        else if (field.id == DATA_V2_REPETITION_BYTES)
            header->repetition_bytes = thrift_i32(&field);
        else if (field.id == DATA_V2_IS_COMPRESSED)
            header->is_compressed = thrift_bool(&field);
    }
}

static struct header parse_header(struct cursor *in)
{
    struct header header = {.type = -1, .level_encoding = ENCODING_RLE, .is_compressed = true};

    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        switch (field.id) {
        case HEADER_TYPE:
            header.type = thrift_i32(&field);
            break;
        case HEADER_RAW_BYTES:
            header.raw_bytes = thrift_i32(&field);
            break;
        case HEADER_BYTES:
            header.bytes = thrift_i32(&field);
            break;
        case HEADER_CRC:
            header.has_crc = true;
            header.crc = thrift_i32(&field);
            break;
        case HEADER_DATA:
        case HEADER_DICTIONARY:
            parse_details(thrift_struct(&field), field.id == HEADER_DATA, &header);
            break;
        case HEADER_DATA_V2:
            parse_details_v2(thrift_struct(&field), &header);
            break;
        }
    }
    return header;
}

static void add_slack(struct buf *buf)
{
    memset(buf_reserve(buf, PACKING_SLACK), 0, PACKING_SLACK);
}

/* Fills `stored` with the start of what is left. */
static bool peek(struct page_reader *reader, size_t len, struct error *err)
{
    reader->stored.len = 0;
    if (!download_read_toward(reader->download, &reader->window,
                              reader->rest.offset + reader->rest.bytes, reader->rest.offset,
                              buf_reserve(&reader->stored, len + PACKING_SLACK), len, err))
        return false;
    reader->stored.len = len;
    add_slack(&reader->stored);
    return true;
}

static void advance(struct page_reader *reader, size_t len)
{
    reader->rest.offset += len;
    reader->rest.bytes -= len;
}

static bool is_sane(const struct header *header, uint64_t bytes_left)
{
    int64_t level_bytes = (int64_t)header->definition_bytes + header->repetition_bytes;

    return header->type >= PAGE_DATA && header->type <= PAGE_DATA_V2 && header->count >= 0 &&
           header->definition_bytes >= 0 && header->repetition_bytes >= 0 &&
           level_bytes <= MIN(header->bytes, header->raw_bytes) &&
           (uint64_t)header->bytes <= bytes_left;
}

/* A header does not say how long it is. */
static bool read_header(struct page_reader *reader, struct header *header, struct error *err)
{
    size_t most = MIN(reader->rest.bytes, LARGEST_HEADER);

    for (size_t len = MIN(most, USUAL_HEADER);; len = MIN(most, 16 * len)) {
        if (!peek(reader, len, err))
            return false;

        struct cursor in = cursor_of(buf_span(&reader->stored));

        *header = parse_header(&in);
        if (!in.overrun) {
            advance(reader, len - in.left);
            return is_sane(header, reader->rest.bytes) || parquet_damaged(err, "a page header");
        }
        if (len == most)
            return parquet_damaged(err, "a page header");
    }
}

/* Replaces `body` with what it decompresses to. */
static bool expand(struct page_reader *reader, size_t raw_bytes, struct span *body)
{
    struct error ignored;

    reader->raw.len = 0;
    if (!codec_decompress(reader->rest.codec, *body, raw_bytes, &reader->raw, &ignored))
        return false;
    add_slack(&reader->raw);
    *body = buf_span(&reader->raw);
    return true;
}

static bool split_page(struct page_reader *reader, const struct header *header, struct page *page)
{
    struct cursor in = cursor_of(buf_span(&reader->stored));

    cursor_take(&in, (size_t)header->repetition_bytes);
    page->levels = cursor_take(&in, (size_t)header->definition_bytes);

    size_t raw_bytes = (size_t)header->raw_bytes - (reader->stored.len - in.left);

    page->values = cursor_rest(&in);
    if (header->is_compressed && reader->rest.codec != CODEC_NONE && page->values.len > 0 &&
        !expand(reader, raw_bytes, &page->values))
        return false;
    if (page->values.len != raw_bytes)
        return false;
    if (header->type == PAGE_DATA && reader->optional) {
        in = cursor_of(page->values);
        page->levels = cursor_take(&in, cursor_le(&in, sizeof(uint32_t)));
        page->values = cursor_rest(&in);
    }
    return !in.overrun;
}

bool page_reader_next(struct page_reader *reader, struct page *page, struct error *err)
{
    struct header header;

    do {
        if (!read_header(reader, &header, err) || !peek(reader, (size_t)header.bytes, err))
            return false;
        advance(reader, reader->stored.len);
    } while (header.type == PAGE_INDEX);
    if (header.has_crc && checksum_crc32(buf_span(&reader->stored)) != (uint32_t)header.crc)
        return parquet_damaged(err, "by its checksum, a page");
    if (reader->optional && header.level_encoding != ENCODING_RLE)
        return parquet_unsupported(err, "it marks NULLs in %s", "the BIT_PACKED encoding");
    *page = (struct page){
        .is_dictionary = header.type == PAGE_DICTIONARY,
        .count = (size_t)header.count,
        .encoding = header.encoding,
    };
    return split_page(reader, &header, page) || parquet_damaged(err, "a page");
}

void page_reader_free(struct page_reader *reader)
{
    download_window_free(reader->window);
    buf_free(&reader->stored);
    buf_free(&reader->raw);
}
