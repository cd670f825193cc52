/* format/parquet/statistics.h - the bounds of a column's values. NaN is counted, never a bound. */
#ifndef CDCLAKE_FORMAT_PARQUET_STATISTICS_H
#define CDCLAKE_FORMAT_PARQUET_STATISTICS_H

#include "format/parquet.h"
#include "format/parquet/values.h"

struct statistics {
    struct column_bounds bounds;
    bool lower_is_cut;
    bool upper_is_cut;
};

uint64_t count_nans(struct type type, struct values values);
/* Fills zeroed statistics. Strings keep `longest` code points, and binaries as many bytes. */
void statistics_compute(struct statistics *statistics, struct type type, struct values values,
                        size_t longest);
/* Widens `bounds` to cover `more` as well. */
void bounds_merge(struct column_bounds *bounds, struct type type, const struct column_bounds *more);
/* For floating point: drops bounds of which one is NaN, and makes a zero cover both signs. */
void bounds_settle_floats(struct column_bounds *bounds, struct type type);

#endif
