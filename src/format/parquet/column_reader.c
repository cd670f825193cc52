#include "format/parquet/column_reader.h"

#include "base/utf8.h"
#include "format/parquet/convert.h"

/* How far one read may expand a dictionary or shared prefixes. */
#define STEP_BYTES (16 * MIB)

void column_reader_init(struct column_reader *reader, struct download *download,
                        const struct element *element, struct type type)
{
    *reader = (struct column_reader){
        .element = element,
        .type = type,
        .pages = {.download = download, .optional = element->repetition == REPETITION_OPTIONAL},
        .decoder = {.physical = element->physical},
    };
}

void column_reader_seek(struct column_reader *reader, const struct stored_chunk *chunk,
                        uint64_t rows)
{
    reader->pages.rest = *chunk;
    reader->later_rows = rows;
    reader->rows_left = 0;
    reader->decoder.entry_count = 0;
}

static bool load_page(struct column_reader *reader, struct error *err)
{
    struct page page;

    if (!page_reader_next(&reader->pages, &page, err))
        return false;
    if (page.is_dictionary)
        return page_decoder_load_dictionary(&reader->decoder, &page, err);
    if (page.count > reader->later_rows)
        return parquet_damaged(err, "a page header");
    reader->later_rows -= page.count;
    if (!page_decoder_start(&reader->decoder, &page, err))
        return false;
    reader->levels = (struct hybrid_decoder){.in = cursor_of(page.levels), .width = 1};
    reader->rows_left = page.count;
    return true;
}

bool column_reader_prepare(struct column_reader *reader, size_t *rows, struct error *err)
{
    while (reader->rows_left == 0) {
        if (!load_page(reader, err))
            return false;
    }

    size_t longest = page_decoder_longest_repeat(&reader->decoder);
    size_t most = MIN(reader->rows_left, DECODER_STEP);

    if (longest * most > STEP_BYTES)
        most = STEP_BYTES / longest + 1;
    *rows = MIN(*rows, most);
    return true;
}

/* Marks the NULLs, and counts the rows that have a value. */
static bool read_nulls(struct column_reader *reader, uint8_t *nulls, size_t rows, size_t *count)
{
    uint64_t levels[DECODER_STEP];
    size_t present = 0;

    if (!reader->pages.optional) {
        memset(nulls, 0, rows);
        *count = rows;
        return true;
    }
    if (!hybrid_decode(&reader->levels, rows, levels))
        return false;
    for (size_t i = 0; i < rows; i++) {
        nulls[i] = (uint8_t)(levels[i] ^ 1);
        present += levels[i];
    }
    *count = present;
    return true;
}

static bool damaged(struct error *err)
{
    return parquet_damaged(err, "a page");
}

static bool unfit(const struct column_reader *reader, struct error *err)
{
    bool is_fine = reader->element->annotation == ANNOTATION_NANOS ||
                   reader->element->physical.type == PHYSICAL_INT96;

    return error_set(err, ERROR_TABLE,
                     "a value does not suit its type%s; rewrite the file with the table's schema",
                     is_fine ? ", which holds no nanoseconds" : "");
}

static bool read_words(struct column_reader *reader, size_t count, size_t width, void *out,
                       struct error *err)
{
    uint64_t words[DECODER_STEP];

    if (words_are_values(reader->element, width))
        return page_decoder_words(&reader->decoder, count, out) || damaged(err);
    if (!page_decoder_words(&reader->decoder, count, words))
        return damaged(err);
    return convert_words(reader->element, words, count, width, out) || unfit(reader, err);
}

static bool read_from_bytes(struct column_reader *reader, size_t count, size_t width, uint8_t *out,
                            struct error *err)
{
    uint32_t ends[DECODER_STEP];

    reader->stored.len = 0;
    buf_reserve(&reader->stored, 0);
    if (!page_decoder_bytes(&reader->decoder, count, &reader->stored, ends))
        return damaged(err);
    for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
        struct span bytes = {reader->stored.data + start, ends[i] - start};

        if (!convert_bytes(reader->element, bytes, width, out + i * width))
            return unfit(reader, err);
    }
    return true;
}

/* Moves `count` values apart, last first, so that each NULL gets its slot. */
static ALWAYS_INLINE void spread_width(uint8_t *values, size_t width, const uint8_t *nulls,
                                       size_t rows, size_t count)
{
    while (rows > count) {
        if (nulls[--rows])
            memset(values + rows * width, 0, width);
        else
            memcpy(values + rows * width, values + --count * width, width);
    }
}

static bool read_fixed(struct column_reader *reader, struct column *column, size_t first,
                       const uint8_t *nulls, size_t rows, size_t count, struct error *err)
{
    size_t width = column->width;
    uint8_t *values = (uint8_t *)column->values + first * width;

    if (physical_is_bytes(reader->element->physical)
            ? !read_from_bytes(reader, count, width, values, err)
            : !read_words(reader, count, width, values, err))
        return false;
    if (width == 8)
        spread_width(values, 8, nulls, rows, count);
    else
        spread_width(values, width, nulls, rows, count);
    return true;
}

/* Values are valid if their bytes are as a whole, and none starts inside a character. */
static bool is_text(const struct buf *bytes, const uint32_t *offsets, size_t count)
{
    for (size_t i = 0; i < count && offsets[i] < bytes->len; i++) {
        if ((bytes->data[offsets[i]] & 0xc0) == 0x80)
            return false;
    }
    return utf8_is_valid((struct span){bytes->data + offsets[0], bytes->len - offsets[0]});
}

static bool read_spans(struct column_reader *reader, struct column *column, size_t first,
                       const uint8_t *nulls, size_t rows, size_t count, struct error *err)
{
    uint32_t *offsets = column->offsets + first;

    if (!page_decoder_bytes(&reader->decoder, count, &column->bytes, offsets + 1))
        return damaged(err);
    if (reader->type.id == TYPE_STRING && !is_text(&column->bytes, offsets, count))
        return unfit(reader, err);
    for (; rows > count; rows--) {
        offsets[rows] = offsets[count];
        count -= !nulls[rows - 1];
    }
    return true;
}

bool column_reader_read(struct column_reader *reader, struct column *column, size_t first,
                        size_t rows, struct error *err)
{
    uint8_t unwanted_nulls[DECODER_STEP];
    uint8_t *nulls = column->nulls ? column->nulls + first : unwanted_nulls;
    size_t count;

    reader->rows_left -= rows;
    if (!read_nulls(reader, nulls, rows, &count))
        return damaged(err);
    if (count < rows && !column->nulls)
        return error_set(err, ERROR_TABLE, "it is required but holds a NULL; load the table again");
    return column->width > 0 ? read_fixed(reader, column, first, nulls, rows, count, err)
                             : read_spans(reader, column, first, nulls, rows, count, err);
}

void column_reader_free(struct column_reader *reader)
{
    page_reader_free(&reader->pages);
    page_decoder_free(&reader->decoder);
    buf_free(&reader->stored);
}
