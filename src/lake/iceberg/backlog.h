/* lake/iceberg/backlog.h - the part of applying changes that waits, so as to be done in bulk.
 *
 * Finding the rows that changes replace takes a scan of the table's keys. A scan for each batch
 * would make a catch-up's time grow with the square of its size. So the batches' sorted keys are
 * merged when they are settled, and each pass looks up one range of them, which bounds then confine
 * to a few row groups. The batches' own files are not scanned: the merge shows which of their rows
 * were replaced.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_BACKLOG_H
#define CDCLAKE_LAKE_ICEBERG_BACKLOG_H

#include "lake/iceberg/inventory.h"
#include "lake/sink.h"
#include "row/key_runs.h"
#include "row/reduce.h"
#include "row/shelf.h"

struct backlog {
    struct file_inventory *inventory;
    struct key_log *log; /* It must keep the runs until they are settled. */
    size_t memory_bytes;
    struct key_run *runs;
    size_t run_count;
    size_t key_count;
    struct shelf shelf; /* By partition. A row's tag is the number of its key in the runs. */
    struct data_files written;
    struct spool tags; /* A record for each of those files. */
};

void backlog_init(struct backlog *backlog, struct file_inventory *inventory, struct key_log *log,
                  const struct lake_options *options);
/* Forgets all that is not settled. The backlog can be used again. */
void backlog_clear(struct backlog *backlog);

/* Logs the keys, and writes or shelves the rows. The inventory must be loaded. */
MUST_CHECK bool backlog_add(struct backlog *backlog, const struct changes *changes,
                            const struct change_slice *slice, struct error *err);
/* Whether it should be settled before more is added. */
bool backlog_is_full(const struct backlog *backlog);

/* These two settle it, in this order. The second may be tried again once the inventory has been
 * loaded again. */
MUST_CHECK bool backlog_write_rows(struct backlog *backlog, struct error *err);
MUST_CHECK bool backlog_write_deletes(struct backlog *backlog, struct error *err);

#endif
