/* state/saved.h - what an engine has saved in its state folder, for any process to read. */
#ifndef CDCLAKE_STATE_SAVED_H
#define CDCLAKE_STATE_SAVED_H

#include "base/error.h"
#include "state/activity.h"
#include "state/metrics.h"

#define STATE_LOCK_FILE "engine.lock"
/* The engine locks the whole file, but lets go of this byte in an outage. That needs no disk space.
 */
#define STATE_HEALTHY_BYTE 1
#define STATE_DATABASE_FILE "state.db"
#define STATE_BUSY_TIMEOUT_MS 2000

struct saved_table {
    char *database;
    char *name;
    char *progress;
    struct table_activity activity;
};

/* Starts as {0}. */
struct saved_state {
    bool is_running;
    struct engine_activity activity;
    struct saved_table *tables; /* Sorted by database and name. */
    size_t table_count;
    struct job *jobs;
    size_t job_count;
    struct engine_event *events;
    size_t event_count;
    struct metric_series recent;
    struct metric_series history;
};

/* Whether an engine holds the folder. */
bool state_is_locked(const char *folder);
/* Writes nothing. What is missing or damaged reads as empty, but a folder that we may not read is
 * an error. `earlier`, which may be NULL, saves reading its samples again. The caller frees the
 * result even if this fails. */
MUST_CHECK bool saved_state_read(const char *folder, const struct saved_state *earlier,
                                 struct saved_state *saved, struct error *err);
void saved_table_free(struct saved_table *table);
void saved_state_free(struct saved_state *saved);

#endif
