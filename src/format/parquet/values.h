/* format/parquet/values.h - the values of a column without its NULLs, which is what pages hold. */
#ifndef CDCLAKE_FORMAT_PARQUET_VALUES_H
#define CDCLAKE_FORMAT_PARQUET_VALUES_H

#include "base/bytes.h"
#include "row/batch.h"

/* A view. Values are held as a column batch holds them. */
struct values {
    size_t count;
    size_t width;
    const uint8_t *data;
    const uint32_t *offsets; /* Into data, where the width is 0. */
};

size_t count_nulls(const struct column *column, size_t first, size_t rows);
/* Points into the column where it can, and else into `scratch`, which it overwrites. */
struct values values_of_column(const struct column *column, size_t first, size_t rows,
                               struct buf *scratch);
/* Turns microseconds into milliseconds, held in `scratch`. Gives false if that loses digits. */
bool values_to_millis(struct values *values, struct buf *scratch);
/* Whether all strings or binaries have this length. */
bool values_have_length(struct values values, size_t len);

static inline struct values values_slice(struct values values, size_t first, size_t count)
{
    if (values.width > 0)
        values.data += first * values.width;
    else
        values.offsets += first;
    values.count = count;
    return values;
}

/* The bytes of `count` values, which lie side by side. */
static inline struct span values_bytes(struct values values, size_t first, size_t count)
{
    if (values.width > 0)
        return (struct span){values.data + first * values.width, count * values.width};
    return (struct span){values.data + values.offsets[first],
                         values.offsets[first + count] - values.offsets[first]};
}

static inline const uint8_t *values_end(struct values values)
{
    return values_bytes(values, values.count, 0).data;
}

/* Eight bytes of `value` from `at` (0 or 8) on, padded with zeros; memory up to `end` may be read.
 * It does not branch on the length, which in most columns cannot be predicted. */
static ALWAYS_INLINE uint64_t load_padded(struct span value, size_t at, const uint8_t *end)
{
    static const uint8_t masks[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    size_t len = MIN(value.len, 16);

    if (end - value.data < 16)
        return len > at ? load_le(value.data + at, MIN(len - at, 8)) : 0;
    return load_le(value.data + at, 8) & load_le(masks + 16 - len + at, 8);
}

#endif
