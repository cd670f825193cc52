/* lake/iceberg/key_scan.h - goes through the keys of a data file, deleted rows included.
 *
 * Row groups are cached as they are first read, until the budget is spent. Nothing is evicted: each
 * batch of changes scans the same files in turn, which would defeat any policy that evicts.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_KEY_SCAN_H
#define CDCLAKE_LAKE_ICEBERG_KEY_SCAN_H

#include "lake/iceberg/inventory.h"

#define KEY_SCAN_SLICE_ROWS 4096

struct key_visitor {
    /* Whether a row group with these bounds is worth reading. */
    bool (*wants)(void *context, const struct key_range *range);
    /* Gets up to KEY_SCAN_SLICE_ROWS keys of consecutive rows, in the order of the file. */
    bool (*visit)(void *context, const struct keys *keys, uint64_t first_row, struct error *err);
    void *context;
    /* Several threads may call these at once, each with other row groups. */
    bool is_concurrent;
};

MUST_CHECK bool key_scan(const struct file_inventory *inventory, struct data_file *file,
                         const struct key_visitor *visitor, struct error *err);

#endif
