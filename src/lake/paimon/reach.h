/* lake/paimon/reach.h - names the files that snapshots, tags and branches need.
 *
 * Expiry and orphan removal both keep what this names. It reads only files, so it is safe beside
 * commits and beside expiry.
 */
#ifndef CDCLAKE_LAKE_PAIMON_REACH_H
#define CDCLAKE_LAKE_PAIMON_REACH_H

#include "lake/name_set.h"
#include "lake/paimon/manifest.h"
#include "lake/paimon/tags.h"
#include "lake/upkeep.h"

struct paimon_reach {
    struct paimon_root root;
    struct task_control *control;
    /* `folder` is NULL for a file in a bucket. A name may come more than once. */
    void (*visit)(const char *folder, const char *name, void *context);
    void *context;
    /* Also opens manifests, and names every file that they add, even if another deletes it. */
    bool names_data;
    /* These two start as zero. The caller frees the set. */
    struct name_set opened;
    bool is_in_branch;
};

/* ERROR_TRANSIENT once the task is cancelled. */
MUST_CHECK bool paimon_reach_check_wanted(const struct paimon_reach *reach, struct error *err);

/* A data file and those that go with it. */
void paimon_reach_file(const struct paimon_reach *reach, const struct paimon_file *file);
MUST_CHECK bool paimon_reach_snapshot(struct paimon_reach *reach,
                                      const struct paimon_snapshot *snapshot, struct error *err);
/* Every snapshot and tag of the table itself, or of all its other branches. */
MUST_CHECK bool paimon_reach_main(struct paimon_reach *reach, struct error *err);
MUST_CHECK bool paimon_reach_branches(struct paimon_reach *reach, struct error *err);

#endif
