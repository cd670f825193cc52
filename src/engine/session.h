/* engine/session.h - what the engine's threads share while they follow one server.
 *
 * One thread streams, some load, the writer's threads write, and the main thread commits. The
 * stream holds `lock` while it hands a transaction to the tables, so whoever else holds it stands
 * at a transaction boundary: `position` and all the tables' changes agree. That is what makes each
 * commit exact. The lock guards everything here that changes.
 *
 * When the server behind the address changes, the session ends and another starts from the lake,
 * so a failover takes the same path as a restart.
 */
#ifndef CDCLAKE_ENGINE_SESSION_H
#define CDCLAKE_ENGINE_SESSION_H

#include <pthread.h>
#include <sys/queue.h>

#include "engine/keeper.h"
#include "engine/plan.h"

enum segment_state {
    SEGMENT_UNREAD,
    SEGMENT_READING,
    SEGMENT_READ, /* Its rows are in `load`, and wait for the stream to pass `high`. */
};

/* A range of keys that no commit holds yet. */
struct segment {
    TAILQ_ENTRY(segment) link;
    struct table *table;
    enum segment_state state;
    struct chunk_range range;
    struct tally tally;
    struct sink_load *load;
    struct place high;
};

/* Where a table's changes stood before the transaction in hand. */
struct undo_mark {
    uint64_t step_number;
    bool is_lost; /* Part of the transaction has gone to the sink. */
    size_t added;
    size_t removed;
    size_t steps;
    struct tally tally;
};

struct table {
    struct planned_table *planned; /* Its position is that of the last commit, or the start. */
    struct lane *lane;
    struct decoder *decoder;
    const struct schema *removed_schema;
    struct changes *changes; /* NULL while there are none. */
    size_t changes_bytes;
    struct undo_mark undo;
    TAILQ_HEAD(, segment) segments;
    bool has_commit;
    bool needs_commit;
    bool needs_saving; /* In the state folder. */
    char *news;        /* For the log, once the next commit stands. */
};

enum session_phase {
    SESSION_RUNNING,
    SESSION_WINDING_DOWN, /* Loaders hand in what they have read. */
    SESSION_CLOSED,       /* The other threads may touch nothing. */
};

struct session {
    const struct pipeline *pipeline;
    struct plan *plan;
    bool is_finite; /* It ends once caught up, and does not wait for ever for a server. */
    struct writer *writer;
    struct keeper *keeper;
    struct table *tables; /* As in the plan. */

    pthread_mutex_t lock;
    pthread_cond_t changed; /* Segments, or the phase. */
    enum session_phase phase;
    struct position position;
    uint64_t step_number;
    int64_t lag_ms;        /* Negative while there is no binlog connection. */
    bool has_checked_file; /* The stream has seen which file it is in. */
    bool has_streamed;
    size_t changes_bytes;
    size_t active_tables; /* Not blocked. */
    size_t segment_count;
    size_t segments_read;

    bool wants_restart;
    bool has_failed;
    struct error reason; /* For either. */
};

/* All of these need the lock. */

static inline bool table_is_blocked(const struct table *table)
{
    return table->planned->progress.blocked_reason != NULL;
}

/* Ends the session with this error, or has another follow it. The first cause wins. */
void session_fail(struct session *session, const struct error *err);
void session_restart(struct session *session, const struct error *why);
/* After the `attempt`th failure in a row: logs it and waits, with the lock released meanwhile.
 * Gives false if the caller should give up. */
bool session_back_off(struct session *session, int attempt, const struct error *err);
int64_t back_off_ms(int attempt);

#endif
