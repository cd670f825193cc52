/* row/cast.h - converts values between lake types, exactly or not at all.
 *
 * Numbers, dates and timestamps become text, and are read from text, as MySQL prints them in UTC.
 * Text gives the nearest float or double, and NULL for a zero date, as the decoder does. A double
 * equals the decimal that it prints as.
 */
#ifndef CDCLAKE_ROW_CAST_H
#define CDCLAKE_ROW_CAST_H

#include "base/error.h"
#include "row/batch.h"

/* Whether some values of one type have an equal in the other. */
bool cast_exists(struct type from, struct type to);
/* Whether a batch holds every value of one field just as it would for the other. Ignores NULL. */
bool cast_is_needless(const struct field *from, const struct field *to);

/* Fills one column of `to`, which has room reserved, from row to->count on, with all rows of one
 * column of `from`. A value with no equal that keeps the field's limits, a NULL for a field that is
 * not nullable included, is an ERROR_TABLE that names the field. */
MUST_CHECK bool cast_column(const struct batch *from, size_t from_field, struct batch *to,
                            size_t to_field, struct error *err);
/* The same for `count` copies of one value. A binary is its bytes, and a boolean 0 or 1. */
MUST_CHECK bool cast_text(struct span text, size_t count, struct batch *to, size_t to_field,
                          struct error *err);
/* The same for `count` NULLs. */
MUST_CHECK bool cast_nulls(size_t count, struct batch *to, size_t to_field, struct error *err);

#endif
