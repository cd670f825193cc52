/* lake/paimon/row_hash.h - the hash of a BinaryRow, by which keys get their buckets. */
#ifndef CDCLAKE_LAKE_PAIMON_ROW_HASH_H
#define CDCLAKE_LAKE_PAIMON_ROW_HASH_H

#include "row/batch.h"

/* Java's hashCode of each of the rows [first, first + count), into hashes[0, count). The batch
 * holds each of the `fields` under the same id. */
void paimon_hash_rows(const struct schema *fields, const struct batch *batch, size_t first,
                      size_t count, int32_t *hashes);

/* Where a table of fixed buckets keeps a key. */
static inline int32_t paimon_bucket_of_hash(int32_t hash, int32_t bucket_count)
{
    int32_t remainder = hash % bucket_count;

    return remainder < 0 ? -remainder : remainder;
}

#endif
