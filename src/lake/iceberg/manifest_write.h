/* lake/iceberg/manifest_write.h - writes the manifests and the manifest list of a new snapshot. */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_WRITE_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_WRITE_H

#include "lake/iceberg/metadata.h"

/* Writes a manifest for each spec and kind of the files, then a list of those and of the table's
 * current manifests, and sets the snapshot's manifest_list. `document` is the table's metadata.
 * Adds each file that it makes to `written`, after a failure too. */
MUST_CHECK bool manifests_write(const struct iceberg_table *table, const json_t *document,
                                struct iceberg_file *const *files, size_t file_count,
                                struct iceberg_snapshot *snapshot, struct strings *written,
                                struct error *err);

#endif
