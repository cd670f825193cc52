/* lake/iceberg/partition.h - divides rows among partitions, and names a partition's folder. */
#ifndef CDCLAKE_LAKE_ICEBERG_PARTITION_H
#define CDCLAKE_LAKE_ICEBERG_PARTITION_H

#include "lake/iceberg/spec.h"
#include "row/batch.h"

struct partition {
    struct buf tuple;
    uint32_t *rows; /* Part of the list that was split. */
    size_t row_count;
};

struct partitions {
    struct partition *items; /* None is empty. */
    size_t count;
};

/* Rearranges the list of rows by partition, keeping their order within each. The batch must hold
 * the source of each field that is not `void`. */
void partitions_split(struct partitions *partitions, const struct iceberg_spec *spec,
                      const struct batch *batch, uint32_t *rows, size_t count);
void partitions_free(struct partitions *partitions);

/* Appends "name=value/" for each field of a tuple that partitions_split made. The folders only help
 * people, so odd characters are escaped and long text is cut: two partitions may share one. */
void partition_append_folder(struct buf *path, const struct iceberg_spec *spec, struct span tuple);
/* Appends "name=value/name=value" for any writer's tuple, as printable text. Void fields are left
 * out. */
void partition_describe(struct buf *out, const struct iceberg_spec *spec, struct span tuple);

#endif
