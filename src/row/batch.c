#include "row/batch.h"

#include "base/alloc.h"
#include "base/crew.h"

/* Rows this far ahead are fetched while one is copied, as gathers jump about in memory. */
#define PREFETCH_ROWS 16

void batch_init(struct batch *batch, const struct schema *schema)
{
    *batch = (struct batch){.schema = schema};
    batch->columns = xcalloc(schema->field_count, sizeof *batch->columns);
    for (size_t i = 0; i < schema->field_count; i++) {
        struct column *column = &batch->columns[i];

        column->width = type_width(schema->fields[i].type);
        if (column->width == 0) {
            column->offsets = xcalloc(1, sizeof *column->offsets);
            buf_reserve(&column->bytes, 0);
        }
        batch->row_width += column->width > 0 ? column->width : sizeof *column->offsets;
        batch->row_width += schema->fields[i].nullable;
    }
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->columns && i < batch->schema->field_count; i++) {
        free(batch->columns[i].nulls);
        free(batch->columns[i].values);
        free(batch->columns[i].offsets);
        buf_free(&batch->columns[i].bytes);
    }
    free(batch->columns);
    *batch = (struct batch){0};
}

void batch_reserve(struct batch *batch, size_t rows)
{
    if (batch->capacity - batch->count >= rows)
        return;
    batch->capacity = MAX(batch->capacity * 2, batch->count + rows);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        struct column *column = &batch->columns[i];

        if (batch->schema->fields[i].nullable)
            column->nulls = xrealloc(column->nulls, batch->capacity);
        if (column->width > 0)
            column->values = xrealloc(column->values, batch->capacity * column->width);
        else
            column->offsets = xrealloc(column->offsets, (batch->capacity + 1) * sizeof(uint32_t));
    }
}

void batch_truncate(struct batch *batch, size_t count)
{
    batch->count = count;
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        if (batch->columns[i].width == 0)
            batch->columns[i].bytes.len = batch->columns[i].offsets[count];
    }
}

size_t batch_bytes(const struct batch *batch)
{
    size_t bytes = batch->count * batch->row_width;

    for (size_t i = 0; i < batch->schema->field_count; i++)
        bytes += batch->columns[i].bytes.len;
    return bytes;
}

size_t batch_row_bytes(const struct batch *batch)
{
    return batch->count > 0 ? batch_bytes(batch) / batch->count : batch->row_width;
}

size_t batch_rows_per_part(const struct batch *batch, size_t count, size_t part_bytes)
{
    size_t parts = count * batch_row_bytes(batch) / part_bytes + 1;

    return (count + parts - 1) / parts;
}

static ALWAYS_INLINE void gather_width(uint8_t *to, const uint8_t *from, size_t width,
                                       const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

static void gather_fixed(uint8_t *to, const uint8_t *from, size_t width, const uint32_t *rows,
                         size_t count)
{
    /* A constant width turns each copy into one move. */
    if (width == 1)
        gather_width(to, from, 1, rows, count);
    else if (width == 4)
        gather_width(to, from, 4, rows, count);
    else if (width == 8)
        gather_width(to, from, 8, rows, count);
    else
        gather_width(to, from, 16, rows, count);
}

static void gather_spans(struct column *to, size_t first, const struct column *from,
                         const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct span value = column_span(from, rows[i]);

        if (i + 2 * PREFETCH_ROWS < count) {
            __builtin_prefetch(&from->offsets[rows[i + 2 * PREFETCH_ROWS]]);
            __builtin_prefetch(from->bytes.data + from->offsets[rows[i + PREFETCH_ROWS]]);
        }
        buf_append(&to->bytes, value.data, value.len);
        column_end_value(to, first + i);
    }
}

static const struct column *source_column(const struct batch *to, const struct batch *from,
                                          size_t field)
{
    return &from->columns[to->schema == from->schema
                              ? field
                              : schema_find_id(from->schema, to->schema->fields[field].id)];
}

struct gathering {
    struct batch *to;
    const struct batch *from;
    const uint32_t *rows;
    size_t count;
};

static void gather_column(void *context, size_t field)
{
    const struct gathering *gathering = context;
    struct batch *to = gathering->to;
    const struct column *source = source_column(to, gathering->from, field);
    struct column column = to->columns[field]; /* Or threads would share its cache line. */

    if (column.nulls)
        gather_fixed(column.nulls + to->count, source->nulls, 1, gathering->rows, gathering->count);
    if (column.width > 0)
        gather_fixed((uint8_t *)column.values + to->count * column.width, source->values,
                     column.width, gathering->rows, gathering->count);
    else
        gather_spans(&column, to->count, source, gathering->rows, gathering->count);
    to->columns[field] = column;
}

void batch_gather(struct batch *to, const struct batch *from, const uint32_t *rows, size_t count)
{
    if (count == 0)
        return;
    batch_reserve(to, count);
    crew_each(to->schema->field_count, gather_column, &(struct gathering){to, from, rows, count},
              count * to->row_width < CREW_WORTHWHILE_BYTES);
    to->count += count;
}

void column_copy_values(struct column *to, size_t first, const struct column *from, size_t count)
{
    if (count == 0)
        return;
    if (from->width > 0) {
        memcpy((uint8_t *)to->values + first * from->width, from->values, count * from->width);
        return;
    }

    uint32_t start = from->offsets[0];
    uint32_t shift = (uint32_t)to->bytes.len - start;

    for (size_t i = 1; i <= count; i++)
        to->offsets[first + i] = from->offsets[i] + shift;
    buf_append(&to->bytes, from->bytes.data + start, from->offsets[count] - start);
}

void batch_append(struct batch *to, const struct batch *from)
{
    if (from->count == 0)
        return;
    batch_reserve(to, from->count);
    for (size_t i = 0; i < to->schema->field_count; i++) {
        const struct column *source = source_column(to, from, i);

        if (to->columns[i].nulls)
            memcpy(to->columns[i].nulls + to->count, source->nulls, from->count);
        column_copy_values(&to->columns[i], to->count, source, from->count);
    }
    to->count += from->count;
}
