/* engine/plan.h - which tables a pipeline syncs, and where each of them starts.
 *
 * Making a plan checks the source and the lake, and writes to neither. What is wrong with one table
 * blocks that table; anything else fails the plan.
 */
#ifndef CDCLAKE_ENGINE_PLAN_H
#define CDCLAKE_ENGINE_PLAN_H

#include "engine/progress.h"
#include "lake/sink.h"
#include "mysql/binlog.h"
#include "mysql/foreign_keys.h"

/* Ends the reason of a block that only a new load can lift. */
#define RELOAD_REMEDY "; move its lake table away, and the next run loads it afresh"

/* A blocked table may have no more than its names and its reason. */
struct planned_table {
    char *database;
    char *name;
    char *label; /* database.name */
    struct sink *sink;
    bool is_new; /* The lake has no commit of ours. */
    struct progress progress;
    struct table_definition definition;
    struct schema schema;
    struct size_estimate size; /* Of a new table. */
    struct cascade *cascades;
    size_t cascade_count;
};

/* Starts as {0}. */
struct plan {
    struct server server;
    char *cipher;
    struct lake *lake;
    struct charsets *charsets;
    struct foreign_keys *foreign_keys;
    struct planned_table *tables; /* Sorted by name. */
    size_t table_count;
    struct strings unused_settings; /* Each as "why; remedy". */
};

/* A dry run may share the source with a running engine, and opens the lake read-only. The caller
 * frees the plan even if this fails. */
MUST_CHECK bool plan_make(const struct pipeline *pipeline, bool dry_run, struct plan *plan,
                          struct error *err);
void plan_free(struct plan *plan);

#endif
