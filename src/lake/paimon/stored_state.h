/* lake/paimon/stored_state.h - where a table keeps the engine's state.
 *
 * The progress is a property of the snapshot it belongs to. The definition is too large for that,
 * so the snapshot names a file that holds it, which goes with the last snapshot or tag to name it.
 * The newest always stays. Each bears the number of its first snapshot, which tells a table whose
 * state has expired from one that never had any.
 */
#ifndef CDCLAKE_LAKE_PAIMON_STORED_STATE_H
#define CDCLAKE_LAKE_PAIMON_STORED_STATE_H

#include "lake/paimon/snapshot.h"

/* Starts as {0}. The texts are NULL if there is no state. */
struct paimon_stored_state {
    char *progress;
    char *definition;
    char *definition_file;
    int64_t snapshot_id; /* The newest that holds it. */
    int64_t schema_id;   /* That snapshot's. */
    bool is_lost;
    bool is_superseded; /* A streaming job has added rows since. */
};

/* Fills a zeroed state by searching back from snapshot `latest`. */
MUST_CHECK bool paimon_state_find(struct paimon_root root, int64_t latest,
                                  struct paimon_stored_state *state, struct error *err);
/* Takes on the snapshot's state, if it has one. A failure changes nothing. */
MUST_CHECK bool paimon_state_follow(struct paimon_root root, const struct paimon_snapshot *snapshot,
                                    struct paimon_stored_state *state, struct error *err);
/* The same, for a snapshot whose definition is at hand. */
void paimon_state_set(struct paimon_stored_state *state, const struct paimon_snapshot *snapshot,
                      const char *definition);
/* The file stays pending in the store. The caller frees its name. */
MUST_CHECK bool paimon_state_write_definition(struct paimon_root root, int64_t snapshot_id,
                                              const char *definition, char **name,
                                              struct error *err);
/* Adds the name of the newest definition file, if there is one. */
MUST_CHECK bool paimon_state_name_newest(struct paimon_root root, struct strings *names,
                                         struct error *err);
void paimon_state_free(struct paimon_stored_state *state);

#endif
