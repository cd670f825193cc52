/* lake/paimon/binary_row.h - Paimon's BinaryRow, byte for byte as Java lays it out.
 *
 * Rows are in the form that manifests hold: the field count comes first. Two rows of equal values
 * have equal bytes, but the order of the bytes is not that of the values. Throughout, `fields`
 * lists the row's fields, and a batch holds each of them under the same field id.
 */
#ifndef CDCLAKE_LAKE_PAIMON_BINARY_ROW_H
#define CDCLAKE_LAKE_PAIMON_BINARY_ROW_H

#include "row/batch.h"

/* As a column batch holds it: the bytes of one fixed-width value, or those of a string. */
struct paimon_value {
    bool is_null;
    struct span bytes;
};

static inline struct paimon_value paimon_value_at(const struct column *column, size_t row)
{
    struct paimon_value value = {.is_null = column_is_null(column, row)};

    if (column->width > 0)
        value.bytes =
            (struct span){(const uint8_t *)column->values + row * column->width, column->width};
    else
        value.bytes = column_span(column, row);
    return value;
}

/* Both append to `out`. With no fields, as for an unpartitioned table, the batch may be NULL. */
void paimon_row_encode(const struct schema *fields, const struct batch *batch, size_t row,
                       struct buf *out);
void paimon_row_encode_values(const struct schema *fields, const struct paimon_value *values,
                              struct buf *out);
/* Appends one row to a batch whose schema is the row's fields. Gives false, and appends nothing, if
 * the row is damaged. */
MUST_CHECK bool paimon_row_decode(struct span row, struct batch *batch);

#endif
