/* row/value_text.h - numbers, dates and timestamps as MySQL prints them in UTC, and back. */
#ifndef CDCLAKE_ROW_VALUE_TEXT_H
#define CDCLAKE_ROW_VALUE_TEXT_H

#include "row/batch.h"

enum moment_reading {
    MOMENT_VALID,
    MOMENT_UNREAL, /* Well formed, but zero, partly zero or not in the calendar. */
    MOMENT_MALFORMED,
};

/* A boolean, integer, unscaled decimal, date or timestamp. */
static ALWAYS_INLINE int128 column_integer(const struct column *column, size_t row)
{
    if (column->width == sizeof(int32_t))
        return ((const int32_t *)column->values)[row];
    if (column->width == sizeof(int64_t))
        return ((const int64_t *)column->values)[row];
    if (column->width == sizeof(uint8_t))
        return ((const uint8_t *)column->values)[row];
    return ((const int128 *)column->values)[row];
}

static ALWAYS_INLINE double column_real(const struct column *column, size_t row)
{
    return column->width == sizeof(float) ? ((const float *)column->values)[row]
                                          : ((const double *)column->values)[row];
}

/* Up to DECIMAL_MAX_PRECISION. */
int128 power_of_ten(unsigned exponent);

void value_text_append_number(int128 unscaled, unsigned scale, struct buf *out);
/* Any value that is not NULL; a string or binary as its bytes. Gives false if the text would not
 * read back as the value, as when a float needs more than the six digits that MySQL prints. */
bool value_text_append(const struct field *field, const struct column *column, size_t row,
                       struct buf *out);

/* Both take a sign, digits, a point and an exponent, and nothing else. This one fails unless the
 * number is exact at that scale and has at most DECIMAL_MAX_PRECISION digits. */
MUST_CHECK bool value_text_read_number(struct span text, unsigned scale, int128 *unscaled);
/* Gives the nearest double, and fails if that is not finite. */
MUST_CHECK bool value_text_read_real(struct span text, double *value);
/* A date, with or without a time of day. */
enum moment_reading value_text_read_moment(struct span text, int64_t *micros);

#endif
