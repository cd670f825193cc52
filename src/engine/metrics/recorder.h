/* engine/metrics/recorder.h - writes what the engine is doing to its state folder, on a thread of
 * its own, so that no slow disk or reader holds up the sync. It also keeps the log's events. Safe
 * from any thread, and takes no lock but its own.
 */
#ifndef CDCLAKE_ENGINE_METRICS_RECORDER_H
#define CDCLAKE_ENGINE_METRICS_RECORDER_H

#include "state/state.h"

struct recorder;

/* Borrows the state. */
struct recorder *recorder_start(struct state *state);
/* Writes what is left. `failure` is what ended the run, or NULL. */
void recorder_stop(struct recorder *recorder, bool has_finished, const struct error *failure);

/* Whether it has taken up the last news. */
bool recorder_is_ready(struct recorder *recorder);
/* Whether some that it was given are not in the state folder, so that it needs them all. */
bool recorder_lacks_tables(struct recorder *recorder);
void recorder_set_outage(struct recorder *recorder, bool is_in_outage);
/* Takes over a session's activity, its jobs, the tables that changed or else all, and at most one
 * recent sample. It adds the figures of the process itself. */
void recorder_take(struct recorder *recorder, struct saved_state *news, bool has_all_tables);
/* Until the next news, it reports by itself that the engine is alive and not connected. */
void recorder_end_session(struct recorder *recorder);

#endif
