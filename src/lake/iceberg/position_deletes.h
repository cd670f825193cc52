/* lake/iceberg/position_deletes.h - deletes rows by finding where their keys lie.
 *
 * Rows are first doomed, in a bitmap of their file, so that many passes share one delete file in
 * each partition. After a failure the inventory must be loaded again before it is used.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_POSITION_DELETES_H
#define CDCLAKE_LAKE_ICEBERG_POSITION_DELETES_H

#include "lake/iceberg/inventory.h"

/* One pass, which dooms the live rows of these keys. They are sorted, and no two are equal. If the
 * bitmaps outgrow a few megabytes, it writes what was doomed so far. */
MUST_CHECK bool position_deletes_find(struct file_inventory *inventory, struct data_files targets,
                                      const struct keys *keys, struct error *err);
/* Unless the file's bitmap of deleted rows has it, the file must have none loaded. */
void position_deletes_doom(struct file_inventory *inventory, struct data_file *file, uint64_t row);
/* Adds one sorted delete file to the inventory for each partition that has doomed rows. */
MUST_CHECK bool position_deletes_write(struct file_inventory *inventory, struct error *err);

#endif
