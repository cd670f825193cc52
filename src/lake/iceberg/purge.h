/* lake/iceberg/purge.h - removes the files that only expired snapshots reached.
 *
 * It judges by the table as it is when it runs, removes nothing outside the table's location, and
 * may stop at any point: what is left are orphans. In a history that cdclake wrote, it reads only
 * what has changed between the expired snapshots and the oldest one that is kept.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_PURGE_H
#define CDCLAKE_LAKE_ICEBERG_PURGE_H

#include "lake/iceberg/retention.h"
#include "lake/iceberg/table.h"
#include "lake/upkeep.h"

/* `like` may be from iceberg_reach_subject. Safe beside commits, from any thread. */
MUST_CHECK bool iceberg_purge(const struct iceberg_table *like,
                              const struct expired_history *expired, struct task_control *control,
                              struct error *err);

#endif
