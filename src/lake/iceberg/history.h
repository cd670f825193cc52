/* lake/iceberg/history.h - the tasks that keep a table's past from growing: expiry, manifest
 * merging on request, and orphan removal.
 *
 * Expiry is two tasks. The first only commits the shorter metadata; the second then removes files
 * in the background. So the stream never waits for a removal, and a crash leaves just orphans.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_HISTORY_H
#define CDCLAKE_LAKE_ICEBERG_HISTORY_H

#include "lake/format.h"
#include "lake/iceberg/retention.h"
#include "lake/iceberg/table.h"
#include "lake/orphans.h"

/* What these tasks remember of a table. Touched only by calls on its sink. */
struct iceberg_history {
    bool is_expiring; /* One of the two tasks is open. */
    bool is_merging;
    struct expired_history unpurged;
    /* When to look for expired snapshots again: at whichever comes first. */
    int64_t next_look_ms;
    uint64_t next_look_snapshots;
    struct orphan_schedule sweeps;
};

/* A catalog holds one for all its tables, so that the schedules outlast a sink. */
struct iceberg_histories *iceberg_histories_new(void);
void iceberg_histories_free(struct iceberg_histories *histories);
/* For a table that exists. It lasts as long as the catalog. */
struct iceberg_history *iceberg_history_of(const struct iceberg_table *table);

task_planner iceberg_plan_expiry;
task_planner iceberg_plan_manifest_merge;
task_planner iceberg_plan_orphan_sweep;

#endif
