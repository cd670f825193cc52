/* lake/iceberg/parked_rows.h - holds rows on disk until each partition has enough for a row group.
 *
 * Where rows are scattered over many partitions, a batch brings only a few for each. Written at
 * once they would make tiny row groups and, as few files can stay open, tiny files.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_PARKED_ROWS_H
#define CDCLAKE_LAKE_ICEBERG_PARKED_ROWS_H

#include "lake/iceberg/partition.h"
#include "row/shelf.h"

struct parked_rows {
    struct shelf shelf;
    size_t piece_count;
    struct batch piece;
};

typedef bool group_taker(void *context, struct span tuple, const struct batch *rows,
                         struct error *err);

/* Borrows the schema and the folder. */
void parked_rows_init(struct parked_rows *parked, const struct schema *schema, const char *folder);
MUST_CHECK bool parked_rows_add(struct parked_rows *parked, const struct batch *rows,
                                const struct partition *partition, struct error *err);
bool parked_rows_are_many(const struct parked_rows *parked);
/* Hands over all rows, one partition after another, each in the order in which they came. */
MUST_CHECK bool parked_rows_take(struct parked_rows *parked, group_taker *take, void *context,
                                 struct error *err);
void parked_rows_free(struct parked_rows *parked);

#endif
