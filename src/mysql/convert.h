/* mysql/convert.h - turns one column of a block of cells into lake values.
 *
 * A converter is chosen once for a column and a source of rows. Each is one of the two loops below
 * with a reader compiled into it, so nothing is dispatched per value.
 */
#ifndef CDCLAKE_MYSQL_CONVERT_H
#define CDCLAKE_MYSQL_CONVERT_H

#include "mysql/charsets.h"
#include "mysql/decimal.h"
#include "mysql/moment.h"
#include "row/batch.h"

/* What holds for a column whichever way its values come. */
struct column_plan {
    const struct source_column *source;
    const struct charset *charset; /* NULL for bytes. */
    struct type type;              /* In the lake. */
    bool is_key;
    struct decimal_layout decimal;
    struct json_dialect json_dialect;
};

struct conversion {
    const struct column_plan *plan;
    const struct span *cells; /* The first row's; the next row's is `stride` further on. */
    size_t stride;
    size_t count;
    struct column *out; /* With room for `count` rows from `first_row` on. */
    size_t first_row;
    uint64_t zero_dates;
    struct buf scratch;
    struct error *err;
};

typedef bool converter(struct conversion *job);

enum origin {
    FROM_RESULT,
    FROM_BINLOG,
};

/* The caller has checked that cells of this wire type suit the column. */
converter *number_converter(const struct column_plan *plan, enum origin origin);
converter *time_converter(const struct column_plan *plan, enum origin origin, uint8_t wire);
converter *string_converter(const struct column_plan *plan, enum origin origin);

/* From a cell of a result row. */
struct moment moment_of_result(struct span cell, enum column_kind kind);

/* These set the error and give false. */
bool conversion_refuse_damaged(struct conversion *job);
bool conversion_refuse_null(struct conversion *job);
bool conversion_refuse_ambiguous(struct conversion *job, const char *value, const char *remedy);

enum outcome {
    OUTCOME_FAILED, /* With the error set. */
    OUTCOME_VALUE,
    OUTCOME_NULL,
};

/* Neither kind of reader is called for NULL. A floating-point value is given as its bits. */
typedef enum outcome fixed_reader(struct conversion *job, struct span cell, int128 *value);
typedef bool bytes_reader(struct conversion *job, struct span cell, struct buf *out);

static ALWAYS_INLINE bool convert_fixed(struct conversion *job, fixed_reader *read, size_t width)
{
    const struct span *cell = job->cells;
    uint8_t *restrict nulls = job->out->nulls ? job->out->nulls + job->first_row : NULL;
    uint8_t *restrict values = (uint8_t *)job->out->values + job->first_row * width;

    for (size_t row = 0, count = job->count, stride = job->stride; row < count; row++) {
        int128 value = 0;
        enum outcome outcome =
            cell[row * stride].data ? read(job, cell[row * stride], &value) : OUTCOME_NULL;

        if (outcome == OUTCOME_FAILED)
            return false;
        if (nulls)
            nulls[row] = outcome == OUTCOME_NULL;
        else if (outcome == OUTCOME_NULL)
            return conversion_refuse_null(job);
        memcpy(values + row * width, &value, width);
    }
    return true;
}

static ALWAYS_INLINE bool convert_bytes(struct conversion *job, bytes_reader *read)
{
    const struct span *cell = job->cells;
    struct buf *bytes = &job->out->bytes;
    uint8_t *restrict nulls = job->out->nulls ? job->out->nulls + job->first_row : NULL;
    uint32_t *restrict ends = job->out->offsets + job->first_row + 1;

    for (size_t row = 0, count = job->count, stride = job->stride; row < count; row++) {
        bool is_null = !cell[row * stride].data;

        if (nulls)
            nulls[row] = is_null;
        else if (is_null)
            return conversion_refuse_null(job);
        if (!is_null && !read(job, cell[row * stride], bytes))
            return false;
        ends[row] = (uint32_t)bytes->len;
    }
    return bytes->len <= UINT32_MAX ||
           error_set(job->err, ERROR_TABLE, "a few rows hold over 4 GiB in it; store less in them");
}

#endif
