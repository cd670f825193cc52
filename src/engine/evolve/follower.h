/* engine/evolve/follower.h - hands each step of a DDL statement to the tables and shadows that it
 * concerns. */
#ifndef CDCLAKE_ENGINE_EVOLVE_FOLLOWER_H
#define CDCLAKE_ENGINE_EVOLVE_FOLLOWER_H

#include "engine/evolve/shadows.h"

/* Needs the session's lock. At a transaction boundary it may release that while loaders leave a
 * table, and gives false, having changed nothing, if the session ends meanwhile. */
MUST_CHECK bool follower_take(const struct ddl_event *event, bool is_at_boundary,
                              struct error *err);

#endif
