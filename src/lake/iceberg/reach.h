/* lake/iceberg/reach.h - names the files that the newest version of a table still needs.
 *
 * Others may commit and expire meanwhile. If a file vanishes for that reason, the search goes on in
 * the version that is newest by then, and reads nothing twice.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_REACH_H
#define CDCLAKE_LAKE_ICEBERG_REACH_H

#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/metadata.h"
#include "lake/upkeep.h"

/* The caller sets the members down to `context`, and leaves the rest zero. */
struct iceberg_reach {
    struct task_control *control;
    void (*keep)(const char *path, void *context);
    /* These two may be NULL. They say what need not be read; its own path is kept even so. */
    bool (*skips_snapshot)(const struct iceberg_snapshot *snapshot, bool has_parent, void *context);
    bool (*skips_manifest)(const struct iceberg_snapshot *snapshot, const char *path,
                           void *context);
    void *context;

    /* The version in which the search ended. */
    struct iceberg_table *table;
    json_t *document;
    json_t *read; /* The lists and manifests that are done, as the keys of an object. */
};

/* A copy of the names and the UUID, which a task can keep while its sink moves on. */
struct iceberg_table *iceberg_reach_subject(const struct iceberg_table *table);

/* Loads the table that `like` is a subject of, and keeps its metadata files, its statistics, and
 * the lists, manifests and live files of all its snapshots. Being cancelled is an ERROR_TRANSIENT,
 * as is a table that is gone or was replaced. */
MUST_CHECK bool iceberg_reach_run(struct iceberg_reach *reach, const struct iceberg_table *like,
                                  struct error *err);
MUST_CHECK bool iceberg_reach_check_wanted(const struct iceberg_reach *reach, struct error *err);
void iceberg_reach_free(struct iceberg_reach *reach);

#endif
