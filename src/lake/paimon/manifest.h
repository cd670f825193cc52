/* lake/paimon/manifest.h - manifests, manifest lists and index manifests.
 *
 * Safe from any thread. A damaged file is an ERROR_TABLE, and no name that is read can lead out of
 * its folder. New files stay pending in the store.
 */
#ifndef CDCLAKE_LAKE_PAIMON_MANIFEST_H
#define CDCLAKE_LAKE_PAIMON_MANIFEST_H

#include "lake/paimon/folders.h"
#include "lake/paimon/live_files.h"
#include "lake/paimon/schema.h"

/* What a list says of a manifest. */
struct paimon_manifest {
    char *name;
    int64_t bytes;
    int64_t added;
    int64_t deleted;
    struct paimon_stats partition_stats;
    int64_t schema_id;
    int64_t min_bucket; /* These four may be PAIMON_UNKNOWN. */
    int64_t max_bucket;
    int64_t min_level;
    int64_t max_level;
    struct strings extra_files; /* Others' indexes of the manifest, which our lists leave out. */
};

/* Starts as {0}. */
struct paimon_manifests {
    struct paimon_manifest *items;
    size_t count;
};

/* Appends copies. */
void paimon_manifests_add(struct paimon_manifests *to, const struct paimon_manifest *from,
                          size_t count);
void paimon_manifests_free(struct paimon_manifests *manifests);

/* The entry lasts for this call. */
typedef bool paimon_entry_visitor(const struct paimon_entry *entry, void *context,
                                  struct error *err);

/* The readers append to what they are given, also when they fail. `bytes` is 0 if it is unknown. */
MUST_CHECK bool paimon_list_read(struct paimon_root root, const char *name, int64_t bytes,
                                 struct paimon_manifests *manifests, struct error *err);
MUST_CHECK bool paimon_manifest_read(struct paimon_root root,
                                     const struct paimon_manifest *manifest,
                                     paimon_entry_visitor *visit, void *context, struct error *err);
/* The same, but it also takes postponed files and those outside the table, whose entries can then
 * only be counted. */
MUST_CHECK bool paimon_manifest_survey(struct paimon_root root,
                                       const struct paimon_manifest *manifest,
                                       paimon_entry_visitor *visit, void *context,
                                       struct error *err);
/* Refuses any index but that of hashes. */
MUST_CHECK bool paimon_index_manifest_read(struct paimon_root root, const char *name,
                                           struct paimon_index_entries *entries, struct error *err);
/* Applies the manifests' entries to `live`. Deletes of files that none of them adds go to
 * `unmatched`, unless that is NULL. */
MUST_CHECK bool paimon_manifests_apply(struct paimon_root root,
                                       const struct paimon_manifest *manifests, size_t count,
                                       struct paimon_live_files *live,
                                       struct paimon_entries *unmatched, struct error *err);
/* The same, by way of paimon_manifest_survey. */
MUST_CHECK bool paimon_manifests_survey(struct paimon_root root,
                                        const struct paimon_manifests *manifests,
                                        struct paimon_live_files *live, struct error *err);

/* Writes the entries and then an add of each live file, either of which may be NULL, into manifests
 * of the target size. Appends those that it wrote to `manifests`, also when it fails. */
MUST_CHECK bool paimon_manifests_write(struct paimon_root root, const struct paimon_schema *schema,
                                       const struct paimon_entries *entries,
                                       const struct paimon_live_files *live,
                                       struct paimon_manifests *manifests, struct error *err);
/* The caller frees the names. */
MUST_CHECK bool paimon_list_write(struct paimon_root root, const struct paimon_manifests *manifests,
                                  enum codec codec, char **name, int64_t *bytes, struct error *err);
MUST_CHECK bool paimon_index_manifest_write(struct paimon_root root,
                                            const struct paimon_index_entries *entries,
                                            enum codec codec, char **name, struct error *err);

#endif
