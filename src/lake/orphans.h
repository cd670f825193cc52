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

#include "lake/upkeep.h"
#include "store/store.h"

#define LAST_SWEEP_FILE ".cdclake-swept"
#define ORPHANS_MIN_AGE "cdclake.orphan-files.min-age"

struct orphan_sweep;

/* Borrows all that it points to. */
struct orphan_scope {
    struct store *store;
    const char *location; /* Of the table, with no slash at the end. */
    int64_t min_age_ms;
    /* Whether a file may be an orphan, or a folder may hold some. `path` is relative to the table's
     * location, such as "data" or "data/a.parquet". */
    bool (*covers)(const char *path, bool is_folder, void *context);
    /* Loads the table and calls orphans_keep for every file that it reaches. If this fails, nothing
     * is removed. */
    bool (*name_reachable)(struct orphan_sweep *sweep, void *context, struct error *err);
    void *context;
};

/* What is remembered of a table between plans. Starts as {0}. */
struct orphan_schedule {
    int64_t last_sweep_ms;
    bool was_requested;
};

/* The table property ORPHANS_MIN_AGE, a duration such as "12h"; 3 days if it is not
 * set. Anything else is an ERROR_TABLE. */
MUST_CHECK bool orphans_min_age(const struct properties *table_properties, int64_t *ms,
                                struct error *err);

/* Whether to plan a sweep now; if so, the schedule counts it as done. A routine one is due a day
 * after the last, by any process, or sooner if the minimum age is shorter. Under the other goals
 * one is due until it has been planned. Uses only the scope's store, location and age. */
bool orphans_take_turn(struct orphan_schedule *schedule, const struct orphan_scope *scope,
                       enum upkeep_goal goal);

/* The whole work of a task's run; its commit has nothing left to do. Leaves the time in a hidden
 * file in the table's folder. */
MUST_CHECK bool orphans_sweep(const struct orphan_scope *scope, struct task_control *control,
                              struct error *err);
/* Takes a location, a relative path or a bare name. */
void orphans_keep(struct orphan_sweep *sweep, const char *file);
/* Keeps everything, for a table that was moved or shares its folder. */
void orphans_keep_all(struct orphan_sweep *sweep);

#endif
