/* lake/iceberg/manifest_read.h - reads manifest lists and manifests, whoever wrote them.
 *
 * One manifest is in memory at a time.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_READ_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_READ_H

#include "format/avro_datum.h"
#include "lake/iceberg/table.h"
#include "lake/manifest_file.h"

/* What a manifest list says about one manifest. */
struct iceberg_manifest {
    char *path;
    uint64_t bytes;
    int32_t spec_id;
    bool holds_deletes;
    int64_t snapshot_id;
    int64_t sequence_number;
    uint64_t live_files;
};

/* Starts as {0}. */
struct iceberg_manifests {
    struct iceberg_manifest *items;
    size_t count;
};

/* A live entry, with what it inherits filled in. It lasts for one visit. */
struct iceberg_entry {
    const struct iceberg_manifest *manifest;
    const char *path;
    int64_t snapshot_id;
    int64_t sequence_number;
    int64_t file_sequence_number; /* -1 if an old writer left it out. */
    struct datum file;
};

typedef bool iceberg_entry_visitor(const struct iceberg_entry *entry, void *context,
                                   struct error *err);

/* Visits the record of each manifest in the list at `location`. */
MUST_CHECK bool manifest_list_read(const struct iceberg_table *table, const char *location,
                                   manifest_visitor *visit, void *context, struct error *err);
/* Appends the list's manifests in its order, also those with no live file. The caller frees them,
 * after a failure too. */
MUST_CHECK bool iceberg_manifests_read(const struct iceberg_table *table, const char *location,
                                       struct iceberg_manifests *manifests, struct error *err);
void iceberg_manifests_free(struct iceberg_manifests *manifests);

MUST_CHECK bool iceberg_manifest_visit(const struct iceberg_table *table,
                                       const struct iceberg_manifest *manifest,
                                       iceberg_entry_visitor *visit, void *context,
                                       struct error *err);
/* Visits the live entries of the current snapshot, if there is one. */
MUST_CHECK bool iceberg_table_visit(const struct iceberg_table *table, iceberg_entry_visitor *visit,
                                    void *context, struct error *err);
/* Fills a zeroed file with all but bounds and metrics. The caller frees it, after a failure too. */
MUST_CHECK bool iceberg_entry_file(const struct iceberg_table *table,
                                   const struct iceberg_entry *entry, struct iceberg_file *file,
                                   struct error *err);

#endif
