/* lake/iceberg/sweep.h - deletes any number of keys from some data files, in bounded memory.
 *
 * Keys outside the files' bounds cost nothing. The rest are gathered, and each time they fill the
 * memory they are deleted in one pass.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_SWEEP_H
#define CDCLAKE_LAKE_ICEBERG_SWEEP_H

#include "lake/iceberg/inventory.h"
#include "row/key_log.h"

struct sweep_sources {
    struct key_log *log;
    const struct key_log_mark *since;
    struct data_files files; /* All their keys, of deleted rows too. None may be a target. */
};

/* After a failure the inventory must be loaded again before it is used. */
MUST_CHECK bool sweep_keys(struct file_inventory *inventory, struct data_files targets,
                           const struct sweep_sources *sources, struct error *err);

#endif
