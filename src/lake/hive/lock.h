/* lake/hive/lock.h - the exclusive table lock that Iceberg's and Paimon's writers take to commit.
 *
 * A thread sends heartbeats for as long as it is held or waited for. Many metastores never remove
 * the lock of a killed program, so a waiter removes one of cdclake's own that has gone silent.
 */
#ifndef CDCLAKE_LAKE_HIVE_LOCK_H
#define CDCLAKE_LAKE_HIVE_LOCK_H

#include "lake/hive/table.h"

struct hive_lock;

/* Waits for three minutes at most. */
MUST_CHECK bool hive_lock_take(const struct hive_name *name, struct hive_lock **lock,
                               struct error *err);
/* Fails if it has been taken away. Both accept NULL. */
MUST_CHECK bool hive_lock_confirm(const struct hive_lock *lock, struct error *err);
void hive_lock_release(struct hive_lock *lock);

#endif
