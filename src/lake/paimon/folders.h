/* lake/paimon/folders.h - the metadata folders of a table, and whole files in them.
 *
 * Safe from any thread.
 */
#ifndef CDCLAKE_LAKE_PAIMON_FOLDERS_H
#define CDCLAKE_LAKE_PAIMON_FOLDERS_H

#include "store/store.h"

/* These hold numbered files, such as schema/schema-0. */
#define PAIMON_SCHEMAS "schema"
#define PAIMON_SNAPSHOTS "snapshot"
#define PAIMON_CHANGELOGS "changelog"

#define PAIMON_MANIFESTS "manifest"
#define PAIMON_INDEXES "index"
#define PAIMON_STATISTICS "statistics"
#define PAIMON_TAGS "tag"
#define PAIMON_BRANCHES "branch"
#define PAIMON_CONSUMERS "consumer"
/* Ours alone. Paimon's expiry and orphan removal do not look into it. */
#define PAIMON_DEFINITIONS "cdclake"

/* The folder of a table, or of one of its branches. Borrows both. */
struct paimon_root {
    struct store *store;
    const char *location;
};

/* In rising order. */
struct paimon_ids {
    int64_t *items;
    size_t count;
};

struct paimon_id_range {
    bool found;
    int64_t lowest;
    int64_t highest;
};

/* The caller frees both. */
char *paimon_path(struct paimon_root root, const char *folder, const char *name);
char *paimon_numbered_path(struct paimon_root root, const char *folder, int64_t id);

/* Whether metadata may give this as a file's name: it cannot lead out of its folder. */
bool paimon_is_bare_name(struct span name);
/* Reads the number that starts the text. Gives what follows it, or NULL if there is none. */
const char *paimon_take_id(const char *text, int64_t *id);

/* Adds the names in a folder that start with `prefix`. */
MUST_CHECK bool paimon_list_names(struct paimon_root root, const char *folder, const char *prefix,
                                  struct strings *names, struct error *err);
/* The caller frees ids->items, also after a failure. */
MUST_CHECK bool paimon_list_ids(struct paimon_root root, const char *folder, struct paimon_ids *ids,
                                struct error *err);
MUST_CHECK bool paimon_find_id_range(struct paimon_root root, const char *folder,
                                     struct paimon_id_range *range, struct error *err);
MUST_CHECK bool paimon_numbered_exists(struct paimon_root root, const char *folder, int64_t id,
                                       bool *exists, struct error *err);
/* As store_read, but a file may be absent, or be removed meanwhile. */
MUST_CHECK bool paimon_read_if_present(struct store *store, const char *path, struct buf *out,
                                       bool *present, struct error *err);

/* For a file that keeps others alive: fails if it is still there. */
MUST_CHECK bool paimon_remove_surely(struct store *store, const char *path, struct error *err);

/* Writes a file named PREFIX-UUID-0, which stays pending in the store. The caller frees the name.
 */
MUST_CHECK bool paimon_write_new(struct paimon_root root, const char *folder, const char *prefix,
                                 struct span bytes, char **name, struct error *err);

#endif
