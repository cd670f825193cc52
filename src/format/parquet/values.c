#include "format/parquet/values.h"

#include "format/parquet/spec.h"

size_t count_nulls(const struct column *column, size_t first, size_t rows)
{
    size_t count = 0;
    size_t i = 0;

    if (!column->nulls)
        return 0;
    /* The product sums eight flags in its top byte. */
    for (; i + 8 <= rows; i += 8)
        count += load_le(column->nulls + first + i, 8) * 0x0101010101010101 >> 56;
    for (; i < rows; i++)
        count += column->nulls[first + i];
    return count;
}

static ALWAYS_INLINE void compact_width(uint8_t *to, const uint8_t *from, size_t width,
                                        const uint8_t *nulls, size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        memcpy(to, from + i * width, width);
        to += (nulls[i] ^ 1U) * width;
    }
}

/* Writes one slot past the values that it keeps. */
static void compact(uint8_t *to, const void *from, size_t width, const uint8_t *nulls, size_t rows)
{
    if (width == 1)
        compact_width(to, from, 1, nulls, rows);
    else if (width == 4)
        compact_width(to, from, 4, nulls, rows);
    else if (width == 8)
        compact_width(to, from, 8, nulls, rows);
    else
        compact_width(to, from, 16, nulls, rows);
}

struct values values_of_column(const struct column *column, size_t first, size_t rows,
                               struct buf *scratch)
{
    struct values values = {
        .width = column->width,
        .data = column->width > 0 ? column->values : column->bytes.data,
        .offsets = column->offsets,
    };

    values = values_slice(values, first, rows - count_nulls(column, first, rows));
    if (values.count == rows)
        return values;
    scratch->len = 0;
    if (values.width > 0) {
        uint8_t *data = buf_reserve(scratch, (values.count + 1) * values.width);

        compact(data, values.data, values.width, column->nulls + first, rows);
        values.data = data;
    } else {
        /* A NULL takes no bytes, so only its offset has to go. */
        void *memory = buf_reserve(scratch, (values.count + 1) * sizeof(uint32_t));
        uint32_t *offsets = memory;

        compact(memory, values.offsets, sizeof *offsets, column->nulls + first, rows);
        offsets[values.count] = values.offsets[rows];
        values.offsets = offsets;
    }
    return values;
}

bool values_to_millis(struct values *values, struct buf *scratch)
{
    const int64_t *micros = (const void *)values->data;
    int64_t *millis = (void *)buf_reserve(scratch, values->count * sizeof *millis);
    size_t count = values->count;
    bool exact = true;

    for (size_t i = 0; i < count; i++) {
        exact &= micros[i] % MICROS_PER_MILLI == 0;
        millis[i] = micros[i] / MICROS_PER_MILLI;
    }
    values->data = scratch->data;
    return exact;
}

bool values_have_length(struct values values, size_t len)
{
    bool all = true;

    for (size_t i = 0; i < values.count; i++)
        all &= values_bytes(values, i, 1).len == len;
    return all;
}
