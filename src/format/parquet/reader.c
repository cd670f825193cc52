#include "format/parquet.h"

#include "base/alloc.h"
#include "format/parquet/column_reader.h"
#include "format/parquet/convert.h"
#include "format/parquet/statistics.h"

/* A batch ends early past this, whatever the limit on its rows. */
#define BATCH_BYTES (64 * MIB)

struct parquet_reader {
    char *location;
    const struct schema *wanted;
    struct download *download;
    struct footer footer;
    struct column_reader *columns; /* One for each column of the footer. */
    uint64_t rows_left;            /* In the row group. */
};

bool parquet_reader_open(struct store *store, const char *location, const struct schema *wanted,
                         struct parquet_reader **reader, struct error *err)
{
    return parquet_reader_open_matching(store, location, wanted, &(struct parquet_matching){0},
                                        reader, err);
}

bool parquet_reader_open_matching(struct store *store, const char *location,
                                  const struct schema *wanted,
                                  const struct parquet_matching *matching,
                                  struct parquet_reader **reader, struct error *err)
{
    struct download *download = NULL;
    struct footer footer = {0};

    *reader = NULL;
    if (!download_open(store, location, &download, err))
        return false;
    if (!footer_load(&footer, download, wanted, matching, err)) {
        error_prefix(err, "cannot read %s", location);
        footer_free(&footer);
        download_free(download);
        return false;
    }
    *reader = xmalloc(sizeof **reader);
    **reader = (struct parquet_reader){
        .location = xstrdup(location),
        .wanted = wanted,
        .download = download,
        .footer = footer,
        .columns = xcalloc(footer.column_count, sizeof(struct column_reader)),
    };
    for (size_t i = 0; i < footer.column_count; i++) {
        column_reader_init(&(*reader)->columns[i], download, &footer.columns[i].element,
                           wanted->fields[footer.columns[i].field].type);
    }
    if (footer.row_group_count > 0)
        parquet_reader_seek(*reader, 0);
    return true;
}

size_t parquet_reader_row_group_count(const struct parquet_reader *reader)
{
    return reader->footer.row_group_count;
}

uint64_t parquet_reader_row_count(const struct parquet_reader *reader, size_t row_group)
{
    return reader->footer.row_counts[row_group];
}

static const struct stored_chunk *chunk_at(const struct footer *footer, size_t row_group,
                                           size_t column)
{
    return &footer->chunks[row_group * footer->column_count + column];
}

static bool convert_bound(const struct stored_column *column, size_t width, struct span stored,
                          struct buf *bound)
{
    struct physical physical = column->element.physical;

    /* Writers have never agreed on the order of INT96. */
    if (!stored.data || physical.type == PHYSICAL_INT96 ||
        (column_needs_type_order(column) && !column->has_type_order))
        return false;
    if (width == 0) {
        buf_append(bound, stored.data, stored.len);
        return true;
    }

    uint8_t *value = buf_reserve(bound, width);

    bound->len = width;
    if (physical.type != PHYSICAL_BYTE_ARRAY && stored.len != MAX(physical.width, 1))
        return false;
    if (physical_is_bytes(physical))
        return convert_bytes(&column->element, stored, width, value);
    return convert_words(&column->element, &(uint64_t){load_le(stored.data, stored.len)}, 1, width,
                         value);
}

void parquet_reader_bounds(const struct parquet_reader *reader, size_t row_group, size_t field,
                           struct column_bounds *bounds)
{
    const struct footer *footer = &reader->footer;
    struct type type = reader->wanted->fields[field].type;
    size_t index = footer->column_of_field[field];

    bounds->has_lower = bounds->has_upper = false;
    bounds->lower.len = bounds->upper.len = 0;
    if (index == SIZE_MAX)
        return;

    const struct stored_column *column = &footer->columns[index];
    const struct stored_chunk *chunk = chunk_at(footer, row_group, index);

    bounds->has_lower = convert_bound(column, type_width(type), chunk->lower, &bounds->lower);
    bounds->has_upper = convert_bound(column, type_width(type), chunk->upper, &bounds->upper);
    bounds_settle_floats(bounds, type);
}

void parquet_reader_seek(struct parquet_reader *reader, size_t row_group)
{
    reader->rows_left = reader->footer.row_counts[row_group];
    for (size_t i = 0; i < reader->footer.column_count; i++)
        column_reader_seek(&reader->columns[i], chunk_at(&reader->footer, row_group, i),
                           reader->rows_left);
}

static void fill_with_nulls(struct column *column, size_t first, size_t rows)
{
    memset(column->nulls + first, 1, rows);
    if (column->width > 0)
        memset((uint8_t *)column->values + first * column->width, 0, rows * column->width);
    for (size_t i = 0; column->width == 0 && i < rows; i++)
        column_end_value(column, first + i);
}

static bool column_failed(const struct parquet_reader *reader, size_t index, struct error *err)
{
    error_prefix(err, "cannot read %s: column %s", reader->location,
                 reader->wanted->fields[reader->footer.columns[index].field].name);
    return false;
}

/* Appends as many of `rows` as every column can give from the page that it is at. */
static bool read_step(struct parquet_reader *reader, size_t rows, struct batch *batch,
                      struct error *err)
{
    const struct footer *footer = &reader->footer;

    rows = MIN(rows, DECODER_STEP);
    for (size_t i = 0; i < footer->column_count; i++) {
        if (!column_reader_prepare(&reader->columns[i], &rows, err))
            return column_failed(reader, i, err);
    }
    batch_reserve(batch, rows);
    for (size_t field = 0; field < reader->wanted->field_count; field++) {
        struct column *column = &batch->columns[field];
        size_t i = footer->column_of_field[field];

        if (i == SIZE_MAX)
            fill_with_nulls(column, batch->count, rows);
        else if (!column_reader_read(&reader->columns[i], column, batch->count, rows, err))
            return column_failed(reader, i, err);
    }
    batch->count += rows;
    reader->rows_left -= rows;
    return true;
}

bool parquet_reader_next(struct parquet_reader *reader, size_t limit, struct batch *batch,
                         struct error *err)
{
    batch_truncate(batch, 0);
    while (reader->rows_left > 0 && batch->count < limit && batch_bytes(batch) < BATCH_BYTES) {
        if (!read_step(reader, MIN(reader->rows_left, limit - batch->count), batch, err)) {
            batch_truncate(batch, 0);
            return false;
        }
    }
    return true;
}

void parquet_reader_free(struct parquet_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->footer.column_count; i++)
        column_reader_free(&reader->columns[i]);
    free(reader->columns);
    footer_free(&reader->footer);
    download_free(reader->download);
    free(reader->location);
    free(reader);
}
