/* Converters for integers, floating-point numbers, DECIMAL and booleans. */
#include "mysql/convert.h"

#define YEAR_BASE 1900

/* Lake integers and decimals are 4, 8 or 16 bytes wide. */
static ALWAYS_INLINE bool convert_whole(struct conversion *job, fixed_reader *read)
{
    if (job->out->width == 8)
        return convert_fixed(job, read, 8);
    return job->out->width == 4 ? convert_fixed(job, read, 4) : convert_fixed(job, read, 16);
}

/* For a lake decimal that has more digits after the point than the column. */
static bool raise_scale(struct conversion *job)
{
    unsigned extra = job->plan->type.scale - job->plan->source->parsed.scale;
    size_t end = job->first_row + job->count;

    for (; extra > 0; extra--) {
        for (size_t row = job->first_row; job->out->width == 8 && row < end; row++)
            ((uint64_t *)job->out->values)[row] *= 10;
        for (size_t row = job->first_row; job->out->width == 16 && row < end; row++)
            ((uint128 *)job->out->values)[row] *= 10;
    }
    return true;
}

static ALWAYS_INLINE enum outcome widen(const struct conversion *job, uint64_t bits, size_t size,
                                        int128 *value)
{
    uint64_t sign = (uint64_t)!job->plan->source->parsed.is_unsigned << (8 * size - 1);

    *value = (int128)(bits ^ sign) - sign;
    return OUTCOME_VALUE;
}

static inline enum outcome read_int8(struct conversion *job, struct span cell, int128 *value)
{
    return widen(job, cell.data[0], 1, value);
}

static inline enum outcome read_int16(struct conversion *job, struct span cell, int128 *value)
{
    return widen(job, load_le(cell.data, 2), 2, value);
}

/* A result has a fourth byte, which only repeats the sign. */
static inline enum outcome read_int24(struct conversion *job, struct span cell, int128 *value)
{
    return widen(job, load_le(cell.data, 2) | (uint64_t)cell.data[2] << 16, 3, value);
}

static inline enum outcome read_int32(struct conversion *job, struct span cell, int128 *value)
{
    return widen(job, load_le(cell.data, 4), 4, value);
}

static inline enum outcome read_int64(struct conversion *job, struct span cell, int128 *value)
{
    return widen(job, load_le(cell.data, 8), 8, value);
}

static inline enum outcome read_logged_year(struct conversion *job, struct span cell, int128 *value)
{
    (void)job;
    *value = cell.data[0] == 0 ? 0 : YEAR_BASE + cell.data[0];
    return OUTCOME_VALUE;
}

static inline enum outcome read_boolean(struct conversion *job, struct span cell, int128 *value)
{
    if (cell.len != 1)
        return conversion_refuse_damaged(job);
    if (cell.data[0] > 1 && job->plan->is_key)
        return conversion_refuse_ambiguous(job, "a number other than 0 or 1",
                                           "turn off source.treat-tinyint1-as-boolean.enabled and "
                                           "move the lake table away");
    *value = cell.data[0] != 0;
    return OUTCOME_VALUE;
}

static inline enum outcome read_float_as_double(struct conversion *job, struct span cell,
                                                int128 *value)
{
    float narrow;
    uint64_t bits;

    (void)job;
    memcpy(&narrow, cell.data, sizeof narrow);
    memcpy(&bits, &(double){narrow}, sizeof bits);
    *value = bits;
    return OUTCOME_VALUE;
}

/* Where the lake's type is 8 bytes wide, the compiler drops the upper half of these sums. */
static inline enum outcome read_stored_decimal(struct conversion *job, struct span cell,
                                               int128 *value)
{
    const struct decimal_layout *layout = &job->plan->decimal;
    const uint8_t *at = cell.data;
    uint128 sum = 0;

    for (size_t i = 0; i < layout->group_count; i++) {
        uint32_t limit = powers_of_ten[layout->digits[i]];
        uint32_t group = decimal_next_group(cell.data, &at, layout->digits[i]);

        if (group >= limit)
            return conversion_refuse_damaged(job);
        sum = sum * limit + group;
    }
    *value = (int128)(decimal_is_negative(cell.data) ? -sum : sum);
    return OUTCOME_VALUE;
}

static ALWAYS_INLINE bool add_digits(const uint8_t *at, const uint8_t *end, uint128 *sum)
{
    for (; at < end; at++) {
        unsigned digit = *at - (unsigned)'0';

        if (digit > 9)
            return false;
        *sum = *sum * 10 + digit;
    }
    return true;
}

/* The server prints every digit of the scale, which puts the point at a known place. */
static inline enum outcome read_printed_decimal(struct conversion *job, struct span cell,
                                                int128 *value)
{
    size_t scale = job->plan->decimal.scale;
    size_t tail = scale + (scale > 0);
    const uint8_t *end = cell.data + cell.len;
    uint128 sum = 0;

    if (cell.len <= scale || (scale > 0 && *(end - tail) != '.'))
        return conversion_refuse_damaged(job);

    bool negative = cell.data[0] == '-';

    if (!add_digits(cell.data + negative, end - tail, &sum) || !add_digits(end - scale, end, &sum))
        return conversion_refuse_damaged(job);
    *value = (int128)(negative ? -sum : sum);
    return OUTCOME_VALUE;
}

static inline bool print_stored_decimal(struct conversion *job, struct span cell, struct buf *out)
{
    return decimal_append_stored(&job->plan->decimal, cell.data,
                                 job->plan->source->parsed.is_zerofill, out) ||
           conversion_refuse_damaged(job);
}

static inline bool copy_printed_decimal(struct conversion *job, struct span cell, struct buf *out)
{
    return decimal_append_printed(cell, out) || conversion_refuse_damaged(job);
}

static bool convert_int8(struct conversion *job)
{
    return convert_whole(job, read_int8) && raise_scale(job);
}

static bool convert_int16(struct conversion *job)
{
    return convert_whole(job, read_int16) && raise_scale(job);
}

static bool convert_int24(struct conversion *job)
{
    return convert_whole(job, read_int24) && raise_scale(job);
}

static bool convert_int32(struct conversion *job)
{
    return convert_whole(job, read_int32) && raise_scale(job);
}

static bool convert_int64(struct conversion *job)
{
    return convert_whole(job, read_int64) && raise_scale(job);
}

static bool convert_logged_year(struct conversion *job)
{
    return convert_whole(job, read_logged_year) && raise_scale(job);
}

static bool convert_boolean(struct conversion *job)
{
    return convert_fixed(job, read_boolean, 1);
}

static bool convert_float(struct conversion *job)
{
    return job->out->width == 4 ? convert_fixed(job, read_int32, 4)
                                : convert_fixed(job, read_float_as_double, 8);
}

static bool copy_8_bytes(struct conversion *job)
{
    return convert_fixed(job, read_int64, 8);
}

static bool convert_stored_decimal(struct conversion *job)
{
    if (job->out->width == 0)
        return convert_bytes(job, print_stored_decimal);
    return convert_whole(job, read_stored_decimal) && raise_scale(job);
}

static bool convert_printed_decimal(struct conversion *job)
{
    if (job->out->width == 0)
        return convert_bytes(job, copy_printed_decimal);
    return convert_whole(job, read_printed_decimal) && raise_scale(job);
}

converter *number_converter(const struct column_plan *plan, enum origin origin)
{
    static converter *const integers[] = {[1] = convert_int8,
                                          [2] = convert_int16,
                                          [3] = convert_int24,
                                          [4] = convert_int32,
                                          [8] = convert_int64};
    const struct column_type *type = &plan->source->parsed;

    if (plan->type.id == TYPE_BOOLEAN)
        return convert_boolean;
    if (type->kind == COLUMN_DOUBLE || (type->size == 8 && plan->type.id == TYPE_LONG))
        return copy_8_bytes;
    if (type->kind == COLUMN_FLOAT)
        return convert_float;
    if (type->kind == COLUMN_DECIMAL)
        return origin == FROM_BINLOG ? convert_stored_decimal : convert_printed_decimal;
    if (type->kind == COLUMN_YEAR && origin == FROM_BINLOG)
        return convert_logged_year;
    return integers[type->size];
}
