/* lake/orphans.h - removes the files in a table's folders that no version of the table names.
 *
 * A sweep first notes the files that are old enough and not pending in the store. Only then does
 * the format load the table afresh and name all that it reaches, so a file that is committed
 * meanwhile is safe. What was noted and not named is removed.
 *
 * Files are matched by the last part of their path. No scheme, link or escaped folder name can thus
 * hide a live file; at worst an orphan stays because a live file shares its name. Links, hidden
 * files other than checksums and our temporary ones, and folders that hold another table are left
 * alone. A sweep takes at most 64 bytes of memory for each file.
 */
#ifndef CDCLAKE_LAKE_ORPHANS_H
#define CDCLAKE_LAKE_ORPHANS_H

#include "lake/task.h"
#include "store/store.h"

#define LAST_SWEEP_FILE ".cdclake-swept"
#define ORPHANS_MIN_AGE "cdclake.orphan-files.min-age"

struct orphan_sweep;

/* All that it points to must last as long as the context, and be safe from the task's thread. */
struct orphan_scope {
    struct store *store;
    const char *location; /* Of the table, with no slash at the end. */
    /* Whether a file may be an orphan, or a folder may hold some. `path` is relative to the table's
     * location, such as "data" or "data/a.parquet". */
    bool (*covers)(const char *path, bool is_folder, void *context);
    /* Loads the table and calls orphans_keep for every file that it reaches. If this fails, nothing
     * is removed. */
    bool (*name_reachable)(struct orphan_sweep *sweep, const struct orphan_scope *scope,
                           struct task_control *control, struct error *err);
    void *context;
    void (*release)(void *context); /* May be NULL. */
};

/* What is remembered of a table between plans. Starts as {0}. */
struct orphan_schedule {
    int64_t last_sweep_ms;
    bool was_requested;
    bool is_sweeping; /* Its task is open. */
};

/* The table property ORPHANS_MIN_AGE, a duration such as "12h"; 3 days if it is not
 * set. Anything else is an ERROR_TABLE. */
MUST_CHECK bool orphans_min_age(const struct properties *table_properties, int64_t *ms,
                                struct error *err);

/* Plans a sweep if one is due, and takes over the scope's context in any case. A routine one is due
 * a day after the last, by any process, or sooner if the minimum age is shorter: each leaves its
 * time in LAST_SWEEP_FILE. Under the other goals one is due until it has been planned. The task
 * borrows the schedule. */
MUST_CHECK bool orphans_plan(struct orphan_schedule *schedule, struct orphan_scope scope,
                             const struct properties *table_properties, enum upkeep_goal goal,
                             struct task *planned, struct error *err);

/* Takes a location, a relative path or a bare name. */
void orphans_keep(struct orphan_sweep *sweep, const char *file);
/* Keeps everything, for a table that was moved or shares its folder. */
void orphans_keep_all(struct orphan_sweep *sweep);

#endif
