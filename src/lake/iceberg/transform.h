/* lake/iceberg/transform.h - the partition transforms of the Iceberg specification. */
#ifndef CDCLAKE_LAKE_ICEBERG_TRANSFORM_H
#define CDCLAKE_LAKE_ICEBERG_TRANSFORM_H

#include "lake/iceberg/spec.h"
#include "row/batch.h"

bool transform_fits(enum iceberg_transform transform, struct type source);

/* Fills the first `count` rows of `to`, an empty column of the field's type with room for them and
 * as nullable as `from`. The transform must fit, and must not be `void`. */
void transform_column(const struct iceberg_partition_field *field, struct type source,
                      const struct column *from, size_t count, struct column *to);

#endif
