/* lake/paimon/cleanup.h - the tasks that remove files: expiry and orphan removal.
 *
 * None takes a file that a snapshot, a tag or a branch needs. Expiry also stops at a consumer's
 * next snapshot, and at the last one that holds the engine's state. A table that is `write-only`
 * gets them only on request.
 */
#ifndef CDCLAKE_LAKE_PAIMON_CLEANUP_H
#define CDCLAKE_LAKE_PAIMON_CLEANUP_H

#include "lake/format.h"

task_planner paimon_plan_expiry;
task_planner paimon_plan_tag_expiry; /* Only of our own tags. */
task_planner paimon_plan_orphan_sweep;

#endif
