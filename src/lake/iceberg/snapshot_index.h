/* lake/iceberg/snapshot_index.h - finds the snapshots of a metadata document by id. */
#ifndef CDCLAKE_LAKE_ICEBERG_SNAPSHOT_INDEX_H
#define CDCLAKE_LAKE_ICEBERG_SNAPSHOT_INDEX_H

#include "lake/json.h"

struct indexed_snapshot {
    int64_t id;
    const json_t *json;
};

struct snapshot_index {
    struct indexed_snapshot *items; /* In order of id. */
    size_t count;
};

/* Borrows from the document. The caller frees the items. */
struct snapshot_index snapshot_index_of(const json_t *document);
/* Both give NULL if there is no such snapshot. The second takes the id from a member. */
struct indexed_snapshot *snapshot_index_find(const struct snapshot_index *index, int64_t id);
struct indexed_snapshot *snapshot_index_named(const struct snapshot_index *index,
                                              const json_t *object, const char *key);

#endif
