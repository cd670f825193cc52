/* row/batch.h - rows held column by column.
 *
 * A producer calls batch_reserve, fills every column from row `count` on, then raises `count`.
 * A NULL keeps its slot, which holds zero or the empty string.
 */
#ifndef CDCLAKE_ROW_BATCH_H
#define CDCLAKE_ROW_BATCH_H

#include "base/buf.h"
#include "row/schema.h"

struct column {
    size_t width;      /* As type_width gives it. */
    uint8_t *nulls;    /* One byte a row, 1 for NULL; absent if the field is not nullable. */
    void *values;      /* Fixed-width types. */
    uint32_t *offsets; /* Strings and binaries: row i is bytes[offsets[i], offsets[i + 1]). */
    struct buf bytes;  /* Under 4 GiB: producers hand a batch on long before that. */
};

struct batch {
    const struct schema *schema; /* Borrowed. */
    struct column *columns;      /* One for each field. */
    size_t count;
    size_t capacity;
    size_t row_width; /* Bytes that a row takes besides its strings and binaries. */
};

void batch_init(struct batch *batch, const struct schema *schema);
/* Accepts a zeroed batch. */
void batch_free(struct batch *batch);
/* Makes room for this many more rows. */
void batch_reserve(struct batch *batch, size_t rows);
/* Keeps the first `count` rows, and the memory. Also drops rows that were only partly filled. */
void batch_truncate(struct batch *batch, size_t count);
/* The memory that the rows fill. */
size_t batch_bytes(const struct batch *batch);
/* What one of its rows takes, on average. */
size_t batch_row_bytes(const struct batch *batch);
/* The rows in each part, if so many like those of the batch make even parts below `part_bytes`. */
size_t batch_rows_per_part(const struct batch *batch, size_t count, size_t part_bytes);
/* Appends the listed rows of `from`, which must hold each field of `to` under the same id. */
void batch_gather(struct batch *to, const struct batch *from, const uint32_t *rows, size_t count);
/* The same for all its rows. */
void batch_append(struct batch *to, const struct batch *from);
/* Copies the first `count` values of `from`, of the same width, to the reserved rows from `first`
 * on. Their NULL marks are left to the caller. */
void column_copy_values(struct column *to, size_t first, const struct column *from, size_t count);

static inline bool column_is_null(const struct column *column, size_t row)
{
    return column->nulls && column->nulls[row];
}

static inline struct span column_span(const struct column *column, size_t row)
{
    return (struct span){column->bytes.data + column->offsets[row],
                         column->offsets[row + 1] - column->offsets[row]};
}

/* Ends the value of `row` at whatever has been appended to column->bytes. */
static inline void column_end_value(struct column *column, size_t row)
{
    column->offsets[row + 1] = (uint32_t)column->bytes.len;
}

#endif
