/* lake/iceberg/equality_deletes.h - deletes rows by naming their keys, without reading any file. */
#ifndef CDCLAKE_LAKE_ICEBERG_EQUALITY_DELETES_H
#define CDCLAKE_LAKE_ICEBERG_EQUALITY_DELETES_H

#include "lake/iceberg/inventory.h"
#include "row/reduce.h"

/* They miss the files of their own commit, and those of other partition specs. */
bool equality_deletes_reach(const struct layout *layout, const struct iceberg_file *file);

/* Adds files to the inventory that delete each key from every partition that one of its images
 * lies in. The first image finds the old row; the others do when changes are applied again. */
MUST_CHECK bool equality_deletes_write(struct file_inventory *inventory,
                                       const struct changes *changes,
                                       const struct change_slice *slice, struct error *err);

#endif
