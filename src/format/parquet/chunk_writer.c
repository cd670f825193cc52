#include "format/parquet/chunk_writer.h"

#include "base/alloc.h"
#include "base/checksum.h"
#include "format/parquet/encoder.h"
#include "format/parquet/hybrid.h"
#include "format/parquet/layout.h"
#include "format/parquet/packing.h"
#include "format/thrift.h"

#define PAGE_ROWS 20000
/* Small enough to share out among threads. It is also as far as zstd's quick level looks back. */
#define PAGE_BYTES (512 * KIB)
#define BULKY_BYTES (2 * PAGE_BYTES)
#define LONGEST_VALUE GIB
#define UPLOAD_BYTES (64 * KIB)
#define TRIAL_VALUES 512
#define TRIAL_BYTES (16 * KIB)
/* With this many values to each distinct one, a dictionary is taken without a trial. */
#define AMPLE_REPEATS 256
/* On fewer values, trials would take longer than the writing, to save a few bytes. */
#define SMALLEST_TRIED (2 * TRIAL_VALUES)
#define FEWEST_REPEATS 3
#define SMALL_AMPLE_REPEATS 8

/* Where a page begins. */
struct page_start {
    size_t row;
    size_t value;
};

/* The column chunk that is being written. */
struct chunk {
    struct chunk_writer *writer;
    const struct chunk_source *source;
    struct page_stream *out;
    struct written_chunk *written;
    struct physical physical;
    struct values values;
    enum encoding encoding;
    struct page_start *starts; /* Of each data page, and then the end. */
};

static void compress_page(const struct chunk *chunk, struct page_buffers *page, size_t head)
{
    enum codec codec = chunk->writer->options->codec;
    int level = chunk->writer->options->level;

    page->compressed.len = 0;
    if (page->encoding == ENCODING_PLAIN && chunk->physical.width > 0)
        codec_compress(codec, level, buf_span(&page->raw), &page->compressed);
    else
        codec_compress_sampled(codec, level, buf_span(&page->raw), head, &page->compressed);
}

/* Empty if the values there are so long that their encoding does not matter. */
static struct values trial_sample(struct values values)
{
    size_t count = MIN(values.count, TRIAL_VALUES);
    size_t first = (values.count - count) / 2;

    while (values_bytes(values, first, count).len > TRIAL_BYTES)
        count = count * 3 / 4;
    return values_slice(values, first, count);
}

static size_t trial_bytes(const struct chunk *chunk, enum encoding encoding, struct values sample)
{
    struct page_buffers *page = chunk->writer->pages;
    size_t head;

    page->raw.len = 0;
    page->encoding = encode_values(encoding, chunk->physical, sample, &page->raw, &head);
    compress_page(chunk, page, head);
    return page->compressed.len;
}

static enum encoding fastest_encoding(const struct chunk *chunk)
{
    if (chunk->writer->options->no_delta_encodings)
        return ENCODING_PLAIN;
    if (chunk->physical.type == PHYSICAL_BYTE_ARRAY)
        return chunk->writer->options->no_delta_strings ? ENCODING_PLAIN
                                                        : ENCODING_DELTA_BYTE_ARRAY;
    return physical_is_integer(chunk->physical) ? ENCODING_DELTA_BINARY_PACKED : ENCODING_PLAIN;
}

/* Takes the fastest encoding, unless a sample compresses clearly better as PLAIN. Gives the bits
 * that a value then needs. */
static double choose_by_trial(struct chunk *chunk)
{
    struct values sample = trial_sample(chunk->values);

    chunk->encoding = fastest_encoding(chunk);
    if (sample.count == 0)
        return 8.0 * TRIAL_BYTES;

    size_t bytes = trial_bytes(chunk, chunk->encoding, sample);
    size_t plain =
        chunk->encoding == ENCODING_PLAIN ? bytes : trial_bytes(chunk, ENCODING_PLAIN, sample);

    if (plain < bytes - bytes / 32) {
        chunk->encoding = ENCODING_PLAIN;
        bytes = plain;
    }
    return 8.0 * (double)bytes / (double)sample.count;
}

/* The most entries with which a dictionary beats an encoding that takes `bits` a value. */
static size_t worthwhile_entries(size_t count, struct variety variety, double bits)
{
    double index_bits = bit_width(variety.distinct - 1);
    double all_indexes = MIN((double)count * index_bits, (double)variety.runs * (index_bits + 24));
    /* Runs make the values look cheap, but an entry stands for a whole run. */
    double entry_bits = bits * (double)count / (double)variety.runs;

    size_t entries = (size_t)(MAX(0.95 * bits * (double)count - all_indexes, 0) / entry_bits);

    /* With fewer repeats it saves little, and takes longer to build than the values to write. */
    return MIN(entries, count / FEWEST_REPEATS);
}

static void choose_encoding(struct chunk *chunk)
{
    size_t count = chunk->values.count;

    chunk->encoding = ENCODING_PLAIN;
    if (count == 0 || chunk->physical.type == PHYSICAL_BOOLEAN)
        return;

    struct dictionary *dictionary = &chunk->writer->dictionary;
    struct variety variety = variety_estimate(chunk->values);
    bool is_small = count < SMALLEST_TRIED;
    size_t entries = count / (is_small ? SMALL_AMPLE_REPEATS : AMPLE_REPEATS);

    if (variety.distinct > entries || !dictionary_build(dictionary, chunk->values, 2 * entries)) {
        if (is_small) {
            chunk->encoding = fastest_encoding(chunk);
            return;
        }
        entries = worthwhile_entries(count, variety, choose_by_trial(chunk));
        if (variety.distinct > entries || !dictionary_build(dictionary, chunk->values, entries))
            return;
    }
    chunk->encoding = ENCODING_PLAIN_DICTIONARY;
}

static void put_page_header(struct buf *out, int type, size_t count,
                            const struct page_buffers *page)
{
    struct thrift_writer header = {.out = out};

    thrift_put_i32(&header, HEADER_TYPE, type);
    thrift_put_i32(&header, HEADER_RAW_BYTES, (int32_t)page->raw.len);
    thrift_put_i32(&header, HEADER_BYTES, (int32_t)page->compressed.len);
    thrift_put_i32(&header, HEADER_CRC, (int32_t)checksum_crc32(buf_span(&page->compressed)));

    struct thrift_writer details =
        thrift_put_struct(&header, type == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY);

    thrift_put_i32(&details, DATA_COUNT, (int32_t)count);
    thrift_put_i32(&details, DATA_ENCODING, page->encoding);
    if (type == PAGE_DATA) {
        thrift_put_i32(&details, DATA_DEFINITION_ENCODING, ENCODING_RLE);
        thrift_put_i32(&details, DATA_REPETITION_ENCODING, ENCODING_RLE);
    }
    thrift_end(&details);
    thrift_end(&header);
}

static bool emit_page(struct chunk *chunk, int type, size_t count, const struct page_buffers *page,
                      struct error *err)
{
    struct buf *pending = &chunk->out->pending;
    size_t header_at = pending->len;

    put_page_header(pending, type, count, page);
    chunk->written->bytes += pending->len - header_at + page->compressed.len;
    chunk->written->raw_bytes += pending->len - header_at + page->raw.len;
    chunk->written->encodings |= 1U << page->encoding;
    return page_stream_add(chunk->out, buf_span(&page->compressed), err);
}

static bool write_dictionary_page(struct chunk *chunk, struct error *err)
{
    struct page_buffers *page = chunk->writer->pages;
    struct values entries = chunk->writer->dictionary.entries;

    page->raw.len = 0;
    page->encoding = ENCODING_PLAIN;
    encode_plain(chunk->physical, entries, &page->raw);
    compress_page(chunk, page, 0);
    page->encoding = chunk->encoding;
    return emit_page(chunk, PAGE_DICTIONARY, entries.count, page, err);
}

static void put_levels(struct page_buffers *page, const uint8_t *nulls, size_t rows)
{
    uint32_t *levels = (void *)buf_reserve(&page->levels, rows * sizeof *levels);
    uint32_t len = 0;

    for (size_t i = 0; i < rows; i++)
        levels[i] = nulls[i] ^ 1U;
    buf_append(&page->raw, &len, sizeof len);
    hybrid_encode(levels, rows, 1, &page->raw);
    len = (uint32_t)(page->raw.len - sizeof len);
    memcpy(page->raw.data, &len, sizeof len);
}

static void put_indexes(const struct chunk_writer *writer, size_t first, size_t count,
                        struct buf *out)
{
    const uint32_t *indexes = writer->dictionary.indexes + first;
    uint32_t bits = 1; /* Some readers fail on a width of zero. */

    for (size_t i = 0; i < count; i++)
        bits |= indexes[i];

    unsigned width = bit_width(bits);

    /* zstd codes whole bytes, so it sees how often each index occurs only if none straddles two. */
    if (writer->options->codec == CODEC_ZSTD && width < 8)
        width = 1U << bit_width(width - 1);
    buf_append_byte(out, (uint8_t)width);
    hybrid_encode(indexes, count, width, out);
}

/* A value that is longer than PAGE_BYTES gets a page to itself. */
static size_t rows_of_page(const struct chunk *chunk, size_t row, size_t rows_left)
{
    const uint32_t *offsets = chunk->source->column->offsets;
    size_t fits = 1;
    size_t most = MIN(rows_left, PAGE_ROWS);

    if (!offsets || chunk->encoding == ENCODING_PLAIN_DICTIONARY)
        return most;
    while (fits < most) {
        size_t middle = (fits + most + 1) / 2;

        if (offsets[row + middle] - offsets[row] <= PAGE_BYTES)
            fits = middle;
        else
            most = middle - 1;
    }
    return fits;
}

static bool make_data_page(void *context, size_t number, size_t hand, struct error *err)
{
    const struct chunk *chunk = context;
    struct page_buffers *page = &chunk->writer->pages[hand];
    struct page_start start = chunk->starts[number], end = chunk->starts[number + 1];
    struct values values = values_slice(chunk->values, start.value, end.value - start.value);

    if (values_bytes(values, 0, values.count).len > LONGEST_VALUE && end.row - start.row == 1)
        return error_set(err, ERROR_TABLE,
                         "column %s has a value of over 1 GiB; shorten it at the source",
                         chunk->source->field->name);
    page->raw.len = 0;
    if (chunk->source->field->nullable)
        put_levels(page, chunk->source->column->nulls + start.row, end.row - start.row);

    size_t head = page->raw.len;

    page->encoding = chunk->encoding;
    if (page->encoding == ENCODING_PLAIN_DICTIONARY)
        put_indexes(chunk->writer, start.value, values.count, &page->raw);
    else
        page->encoding = encode_values(page->encoding, chunk->physical, values, &page->raw, &head);
    compress_page(chunk, page, head);
    return true;
}

static bool emit_data_page(void *context, size_t number, size_t hand, struct error *err)
{
    struct chunk *chunk = context;

    return emit_page(chunk, PAGE_DATA, chunk->starts[number + 1].row - chunk->starts[number].row,
                     &chunk->writer->pages[hand], err);
}

static bool write_data_pages(struct chunk *chunk, struct error *err)
{
    const struct chunk_source *source = chunk->source;
    struct page_start at = {source->first, 0};
    size_t end = source->first + source->rows;
    size_t count = 0;
    bool has_huge_page = false;

    *ARRAY_PUSH(chunk->starts, count) = at;
    while (at.row < end) {
        size_t rows = rows_of_page(chunk, at.row, end - at.row);
        size_t values = rows - count_nulls(source->column, at.row, rows);

        has_huge_page |= values_bytes(chunk->values, at.value, values).len > BULKY_BYTES;
        at = (struct page_start){at.row + rows, at.value + values};
        *ARRAY_PUSH(chunk->starts, count) = at;
    }

    /* Each hand would hold two copies of a huge value. */
    bool ok = crew_do((struct chores){count - 1, make_data_page, emit_data_page, chunk,
                                      has_huge_page || !chunk_is_bulky(source)},
                      err);

    free(chunk->starts);
    return ok;
}

/* Gives the values the form in which they are stored, unless that would change one. */
static bool prepare_values(struct chunk *chunk, struct error *err)
{
    const struct field *field = chunk->source->field;

    if (layout_holds_millis(chunk->writer->options->layout, field) &&
        !values_to_millis(&chunk->values, &chunk->writer->millis))
        return error_set(err, ERROR_TABLE,
                         "column %s has a value with more digits than its %u after the second; "
                         "raise its precision in the lake table",
                         field->name, field_time_precision(field));
    if (chunk->values.width == 0 && chunk->physical.width > 0 &&
        !values_have_length(chunk->values, chunk->physical.width))
        return error_set(err, ERROR_TABLE,
                         "column %s has a value that is not %zu bytes long, as its type demands; "
                         "correct the value",
                         field->name, chunk->physical.width);
    return true;
}

bool chunk_is_bulky(const struct chunk_source *source)
{
    const struct column *column = source->column;

    return column->offsets &&
           column->offsets[source->first + source->rows] - column->offsets[source->first] >
               BULKY_BYTES;
}

bool chunk_writer_write(struct chunk_writer *writer, const struct chunk_source *source,
                        struct page_stream *out, struct written_chunk *written, struct error *err)
{
    struct type type = source->field->type;
    struct chunk chunk = {
        .writer = writer,
        .source = source,
        .out = out,
        .written = written,
        .physical = physical_of_field(source->field),
        .values = values_of_column(source->column, source->first, source->rows, &writer->present),
    };

    *written = (struct written_chunk){
        .encodings = 1U << ENCODING_RLE,
        .null_count = source->rows - chunk.values.count,
        .nan_count = count_nans(type, chunk.values),
    };
    if (!prepare_values(&chunk, err))
        return false;
    choose_encoding(&chunk);

    bool has_dictionary = chunk.encoding == ENCODING_PLAIN_DICTIONARY;

    statistics_compute(&written->statistics, type,
                       has_dictionary ? writer->dictionary.entries : chunk.values,
                       source->longest_bound);
    if (has_dictionary && !write_dictionary_page(&chunk, err))
        return false;
    written->dictionary_bytes = written->bytes;
    return write_data_pages(&chunk, err);
}

void chunk_writer_free(struct chunk_writer *writer)
{
    for (size_t i = 0; i < COUNT_OF(writer->pages); i++) {
        buf_free(&writer->pages[i].raw);
        buf_free(&writer->pages[i].compressed);
        buf_free(&writer->pages[i].levels);
    }
    buf_free(&writer->present);
    buf_free(&writer->millis);
    dictionary_free(&writer->dictionary);
}

bool page_stream_add(struct page_stream *stream, struct span bytes, struct error *err)
{
    if (!stream->upload || stream->pending.len + bytes.len < UPLOAD_BYTES) {
        buf_append(&stream->pending, bytes.data, bytes.len);
        return true;
    }
    return page_stream_flush(stream, err) && upload_write(stream->upload, bytes, err);
}

bool page_stream_flush(struct page_stream *stream, struct error *err)
{
    struct span pages = buf_span(&stream->pending);

    stream->pending.len = 0;
    return pages.len == 0 || !stream->upload || upload_write(stream->upload, pages, err);
}
