/* state/state.h - the state folder: the lock that admits one engine, and a SQLite cache of what
 * that engine is doing. The lake holds all that resuming needs, so losing the folder loses nothing.
 */
#ifndef CDCLAKE_STATE_STATE_H
#define CDCLAKE_STATE_STATE_H

#include "state/saved.h"

struct state;

/* Takes the lock, and starts the cache afresh but for its events and metrics. */
MUST_CHECK bool state_open(const char *folder, struct state **state, struct error *err);
void state_free(struct state *state);
/* Gives whether the database has been damaged or removed. The next save then begins a new one. */
bool state_close_if_lost(struct state *state);
/* Stores the activity and the jobs in the place of the last, and the tables over those of the same
 * name or, with `has_all_tables`, in the place of all. Adds the events and the samples, and drops
 * those that are too old or too many. One thread at a time. */
MUST_CHECK bool state_save(struct state *state, const struct saved_state *news, bool has_all_tables,
                           struct error *err);

#endif
