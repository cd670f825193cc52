/* lake/iceberg/position_deletes.h - deletes rows by finding where their keys lie.
 *
 * Each pass adds one sorted position delete file to the inventory for each partition in which it
 * finds live rows. After a failure the inventory must be loaded again before it is used.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_POSITION_DELETES_H
#define CDCLAKE_LAKE_ICEBERG_POSITION_DELETES_H

#include "lake/iceberg/inventory.h"

/* One pass. The keys are sorted, and no two are equal. */
MUST_CHECK bool position_deletes_write(struct file_inventory *inventory, struct data_files targets,
                                       const struct keys *keys, struct error *err);

#endif
