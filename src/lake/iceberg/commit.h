/* lake/iceberg/commit.h - adds one snapshot to a table, wholly and durably or not at all.
 *
 * The manifests of earlier snapshots are named again but never read, so the cost of a commit does
 * not depend on how many files the table has.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_COMMIT_H
#define CDCLAKE_LAKE_ICEBERG_COMMIT_H

#include "lake/iceberg/table.h"

/* Borrows all that it points to. Whatever is not needed may be left zero. */
struct iceberg_commit {
    /* These two create the table if it does not exist, and are ignored otherwise. Field ids are
     * kept as given. The spec's id must be 0; no spec means unpartitioned. */
    const struct schema *schema;
    const struct iceberg_spec *spec;

    /* Data and delete files of any of the table's specs, from iceberg_file_describe. */
    struct iceberg_file *const *files;
    size_t file_count;

    const struct properties *summary; /* Beside the operation and the standard counts. */
    const struct properties *set_properties;
    const struct strings *remove_properties;
};

/* On success `*next` is the table with the new snapshot, which the caller frees, and each file has
 * its sequence number. If someone else committed since `base` was loaded, this gives true with
 * `*next` NULL and has changed nothing: load the table again, check, and retry.
 *
 * After a failure the commit may still have taken effect, so the files must not be removed. */
MUST_CHECK bool iceberg_commit(const struct iceberg_table *base,
                               const struct iceberg_commit *commit, struct iceberg_table **next,
                               struct error *err);

#endif
