/* engine/plan/plan.h - which tables a pipeline syncs, and where each of them starts.
 *
 * Making a plan checks the source and the lake, and writes to neither. What is wrong with one table
 * blocks that table, or has it reloaded; anything else fails the plan.
 */
#ifndef CDCLAKE_ENGINE_PLAN_PLAN_H
#define CDCLAKE_ENGINE_PLAN_PLAN_H

#include "engine/plan/planned_table.h"
#include "mysql/binlog.h"

struct plan_options {
    bool dry_run; /* May share the source with a running engine, and opens the lake read-only. */
    enum adoption_way adopt;
    const struct strings *only_tables; /* As in struct engine_options. */
    struct place renewed_file;         /* A file that was seen to have been begun again, if any. */
};

/* Starts as {0}. */
struct plan {
    struct plan_options options;
    struct server server;
    char *cipher;
    struct lake *lake;
    struct charsets *charsets;
    struct position now;          /* From before the tables were listed. */
    struct planned_table *tables; /* Sorted by name. */
    size_t table_count;
    struct strings left_out;        /* Those that belong to an online schema change. */
    struct strings unused_settings; /* Each as "why; remedy", like the pitfalls. */
    struct strings transform_pitfalls;
};

/* The caller frees the plan even if this fails. */
MUST_CHECK bool plan_make(const struct pipeline *pipeline, const struct plan_options *options,
                          struct plan *plan, struct error *err);
void plan_free(struct plan *plan);

/* Whether the pipeline selects the table, and this run is meant to sync it. */
bool plan_selects(const struct plan *plan, const struct pipeline *pipeline, const char *database,
                  const char *name);

#endif
