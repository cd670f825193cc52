/* lake/iceberg/manifest_write.h - writes the manifests and the manifest list of a new snapshot. */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_WRITE_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_WRITE_H

#include "lake/iceberg/commit.h"
#include "lake/iceberg/summary.h"

/* Starts as {0}; the caller frees the list. */
struct manifests_outcome {
    struct strings written; /* Every file that was made, after a failure too. */
    struct file_tally removed;
};

/* Writes a manifest for each spec and kind of the commit's files, writes again those that lose
 * files or are due to be merged, lists them all, and sets the snapshot's manifest_list. `document`
 * is the table's metadata. */
MUST_CHECK bool manifests_write(const struct iceberg_table *table, const json_t *document,
                                const struct iceberg_commit *commit,
                                struct iceberg_snapshot *snapshot,
                                struct manifests_outcome *outcome, struct error *err);

/* The data sequence number that a file of the commit gets in the snapshot. */
int64_t manifests_sequence_number(const struct iceberg_commit *commit,
                                  const struct iceberg_file *file,
                                  const struct iceberg_snapshot *snapshot);

#endif
