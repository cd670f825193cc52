/* lake/single_value.h - one value as a column batch holds it, and as manifests store it.
 *
 * Values need not be aligned.
 */
#ifndef CDCLAKE_LAKE_SINGLE_VALUE_H
#define CDCLAKE_LAKE_SINGLE_VALUE_H

#include "base/buf.h"
#include "row/schema.h"

/* For two's complement of 1 to 16 bytes, the least significant first. */
int128 single_value_integer(struct span value);
/* For a float or a double. */
double single_value_real(struct span value);
bool single_value_is_nan(struct type type, struct span value);
/* In the lake's order, where -0 comes before 0. Not for NaN. */
int single_value_compare(struct type type, struct span a, struct span b);

/* Appends the form that bounds take. */
void single_value_encode(struct type type, struct span value, struct buf *out);
/* The inverse. Also takes what was stored before the type was promoted, and a decimal with padding.
 * Gives false, and appends nothing, if the bytes are no value of the type. */
MUST_CHECK bool single_value_decode(struct type type, struct span stored, struct buf *out);

/* Appends the number in `width` bytes, the most significant first, if it fits. */
MUST_CHECK bool single_value_append_fixed(int128 number, size_t width, struct buf *out);

#endif
