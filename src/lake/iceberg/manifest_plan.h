/* lake/iceberg/manifest_plan.h - chooses the manifests that a commit writes again, and with which.
 *
 * Small manifests are merged once there are commit.manifest.min-count-to-merge of one spec and
 * kind. A manifest joins a merge only if it has at most twice the files of the smaller ones in it,
 * so each entry is copied a logarithmic number of times.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_PLAN_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_PLAN_H

#include "lake/iceberg/manifest_read.h"

#define MANIFEST_UNCHANGED SIZE_MAX

/* Starts as {0}. */
struct manifest_plan {
    struct iceberg_manifests manifests; /* Of the current snapshot. */
    /* For each of them, MANIFEST_UNCHANGED, or the index of a manifest of the same spec and kind.
     * Those with the same index become one new manifest. */
    size_t *groups;
    const char **removed; /* The paths, sorted. */
    size_t removed_count;
};

/* Borrows the paths, which may be NULL; one that is not live is an ERROR_TRANSIENT. `eagerly`
 * merges fewer manifests than the table's options would. The caller frees the plan in any case. */
MUST_CHECK bool manifest_plan_make(struct manifest_plan *plan, const struct iceberg_table *table,
                                   const struct strings *removed_paths, bool eagerly,
                                   struct error *err);
/* The same for a commit that removes every file. Its paths are not listed. */
MUST_CHECK bool manifest_plan_make_total(struct manifest_plan *plan,
                                         const struct iceberg_table *table, struct error *err);
bool manifest_plan_removes(const struct manifest_plan *plan, const char *path);
void manifest_plan_free(struct manifest_plan *plan);

#endif
