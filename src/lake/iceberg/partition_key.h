/* lake/iceberg/partition_key.h - the partition spec that a pipeline's `partition.key` asks for. */
#ifndef CDCLAKE_LAKE_ICEBERG_PARTITION_KEY_H
#define CDCLAKE_LAKE_ICEBERG_PARTITION_KEY_H

#include "base/error.h"
#include "base/strings.h"
#include "lake/iceberg/spec.h"

/* Takes terms such as "region", "day(created_at)" and "bucket[16](id)"; NULL means none. Errors
 * are ERROR_CONFIG. The caller frees the spec, which starts as {0}, after a failure too. */
MUST_CHECK bool partition_key_parse(const struct strings *terms, const struct schema *schema,
                                    struct iceberg_spec *spec, struct error *err);
/* Whether both put rows in the same partitions, whatever their ids and names. */
bool partition_key_equal(const struct iceberg_spec *a, const struct iceberg_spec *b);
/* Both give the terms that would give the spec; nothing if it has no partitions. */
void partition_key_list(struct strings *terms, const struct iceberg_spec *spec,
                        const struct schema *schema);
void partition_key_describe(struct buf *out, const struct iceberg_spec *spec,
                            const struct schema *schema);

#endif
