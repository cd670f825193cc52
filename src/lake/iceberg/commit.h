/* lake/iceberg/commit.h - adds one snapshot to a table, wholly and durably or not at all.
 *
 * A commit that only adds files names the large manifests again without reading them, and merges
 * small ones now and then, so its cost depends neither on the table's files nor on its history.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_COMMIT_H
#define CDCLAKE_LAKE_ICEBERG_COMMIT_H

#include "lake/iceberg/table.h"
#include "lake/json.h"

/* Borrows all that it points to. Whatever is not needed may be left zero. */
struct iceberg_commit {
    /* These two create the table if it does not exist. Field ids are kept as given. The spec's id
     * must then be 0; no spec means unpartitioned. */
    const struct schema *schema;
    const struct iceberg_spec *spec;
    bool changes_schema; /* To those two, in a table that exists. */
    bool removes_all;    /* Only the commit's own files stay. */

    /* Data and delete files of any of the table's specs, from iceberg_file_describe. */
    struct iceberg_file *const *files;
    size_t file_count;

    /* Makes it a "replace" snapshot, which changes no row and carries the engine's stored state
     * forward by itself. Each added file then keeps its sequence_number as its data sequence
     * number, unless that is above the table's last one, in which case it takes the commit's. */
    bool is_rewrite;
    /* For a rewrite: the data and delete files that leave the table, each named once, exactly as
     * its manifest names it. Only the manifests that hold them are written again. */
    const struct strings *removed_paths;
    bool merges_eagerly; /* Also merges manifests that are too few to be due. */

    const struct properties *summary; /* Beside the operation and the standard counts. */
    const struct properties *set_properties;
};

/* On success `*next` is the table with the new snapshot, which the caller frees, and each file has
 * its sequence number. If someone else committed since `base` was loaded, this gives true with
 * `*next` NULL and has changed nothing: load the table again, check, and retry.
 *
 * A removed file that is not live is an ERROR_TRANSIENT, and that kind always means that nothing
 * has changed. After another failure the commit may still have taken effect, so the files must not
 * be removed. */
MUST_CHECK bool iceberg_commit(const struct iceberg_table *base,
                               const struct iceberg_commit *commit, struct iceberg_table **next,
                               struct error *err);

typedef bool iceberg_editor(const struct iceberg_table *base, json_t *document, void *context,
                            struct error *err);

/* As iceberg_commit, but adds no snapshot: `edit` changes the metadata of an existing table. */
MUST_CHECK bool iceberg_commit_edit(const struct iceberg_table *base, iceberg_editor *edit,
                                    void *context, struct iceberg_table **next, struct error *err);

#endif
