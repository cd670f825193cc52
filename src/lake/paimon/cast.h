/* lake/paimon/cast.h - gives values of an older column type the current one, as Paimon's readers
 * do.
 *
 * Only changes that widen a type are known. What readers make of the others depends on the values,
 * or on their time zone.
 */
#ifndef CDCLAKE_LAKE_PAIMON_CAST_H
#define CDCLAKE_LAKE_PAIMON_CAST_H

#include "row/batch.h"

enum paimon_cast {
    PAIMON_CAST_UNKNOWN,
    PAIMON_CAST_SAME, /* A batch holds both types alike. */
    PAIMON_CAST_SCALE,
    PAIMON_CAST_TO_FLOAT,
    PAIMON_CAST_FLOAT_TO_DOUBLE,
    PAIMON_CAST_TO_TEXT,
    PAIMON_CAST_PAD,
};

/* Ignores whether they are nullable. */
enum paimon_cast paimon_cast_between(const struct field *from, const struct field *to);

/* Fills the values of an empty column that has room for `count` rows, and leaves its NULL marks
 * alone. The cast must be known. */
void paimon_cast_column(const struct field *from, const struct column *in, const struct field *to,
                        struct column *out, size_t count);

#endif
