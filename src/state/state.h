/* state/state.h - the state folder: the lock that admits one engine, and a SQLite cache of what
 * that engine is doing. The lake holds all that resuming needs, so losing the folder loses nothing.
 */
#ifndef CDCLAKE_STATE_STATE_H
#define CDCLAKE_STATE_STATE_H

#include "base/error.h"
#include "base/strings.h"

struct state;

/* What the engine last saved. Starts as {0}. */
struct state_snapshot {
    bool running;
    int64_t saved_at_ms; /* 0 if it never did. */
    int64_t lag_ms;      /* Negative while it has no binlog connection. */
    struct strings databases;
    struct strings tables; /* At the same index, like the progress. */
    struct strings progress;
};

/* Takes the lock, and starts the cache afresh. */
MUST_CHECK bool state_open(const char *folder, struct state **state, struct error *err);
void state_free(struct state *state);
/* Stores the snapshot's figures, and its tables over those of the same name. One with an empty
 * progress is forgotten. */
MUST_CHECK bool state_save(struct state *state, const struct state_snapshot *snapshot,
                           struct error *err);

/* Whether an engine holds the folder. */
bool state_is_locked(const char *folder);
/* For other processes. A cache that is missing or damaged reads as empty. */
void state_read(const char *folder, struct state_snapshot *snapshot);
void state_snapshot_add(struct state_snapshot *snapshot, const char *database, const char *table,
                        const char *progress);
void state_snapshot_free(struct state_snapshot *snapshot);

#endif
