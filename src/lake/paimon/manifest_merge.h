/* lake/paimon/manifest_merge.h - keeps the number of a snapshot's manifests small.
 *
 * Once manifest.merge-min-count small ones have gathered, the newest are merged. Unlike Java, this
 * leaves older ones alone until the new are as large, so that each entry is rewritten only a few
 * times however many files the table has.
 */
#ifndef CDCLAKE_LAKE_PAIMON_MANIFEST_MERGE_H
#define CDCLAKE_LAKE_PAIMON_MANIFEST_MERGE_H

#include "lake/paimon/manifest.h"

/* `live` is what the manifests add up to. So do the first `kept` of them followed by `merged`, to
 * which it appends what it writes, also when it fails. */
MUST_CHECK bool paimon_manifests_merge(struct paimon_root root, const struct paimon_schema *schema,
                                       const struct paimon_manifests *manifests,
                                       const struct paimon_live_files *live, size_t *kept,
                                       struct paimon_manifests *merged, struct error *err);

#endif
