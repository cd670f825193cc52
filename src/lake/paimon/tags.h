/* lake/paimon/tags.h - tags, which are copies of snapshot files that keep their data from expiry.
 *
 * Safe from any thread.
 */
#ifndef CDCLAKE_LAKE_PAIMON_TAGS_H
#define CDCLAKE_LAKE_PAIMON_TAGS_H

#include "lake/paimon/snapshot.h"

#define PAIMON_TAG_PREFIX "tag-"

/* Starts as {0}. */
struct paimon_tags {
    struct paimon_snapshot *items;
    size_t count;
    struct strings files; /* The name of each in the folder of tags. */
};

/* Appends to `tags`, also when it fails. */
MUST_CHECK bool paimon_tags_read(struct paimon_root root, struct paimon_tags *tags,
                                 struct error *err);
void paimon_tags_free(struct paimon_tags *tags);

/* Does nothing if the name is taken. Paimon's writers drop the tag in time, as we do. */
MUST_CHECK bool paimon_tag_create(struct paimon_root root, int64_t snapshot_id, const char *name,
                                  int64_t keep_ms, struct error *err);

#endif
