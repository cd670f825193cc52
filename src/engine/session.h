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

#include "base/rate.h"
#include "engine/plan/plan.h"
#include "engine/upkeep/keeper.h"
#include "mysql/interrupter.h"

enum segment_kind {
    SEGMENT_ROWS,  /* A range of keys that no commit holds yet. */
    SEGMENT_CARRY, /* Rows from the lake itself. The table's other segments wait for it. */
    SEGMENT_PROBE, /* The definition that a load will start from. */
};

enum segment_state {
    SEGMENT_UNREAD,
    SEGMENT_READING,
    SEGMENT_READ, /* What it gave waits for the stream to pass `high`. */
};

/* One piece of work for a loader. */
struct segment {
    TAILQ_ENTRY(segment) link;
    TAILQ_ENTRY(segment) queue_link; /* While it is unread. */
    struct table *table;
    enum segment_kind kind;
    enum segment_state state;
    bool is_orphan; /* Its table let go of it while it was being read; the loader frees it. */
    int64_t not_before_ms;
    struct chunk_range range;
    struct tally tally;
    struct sink_load *load;
    struct carry *carry;
    struct table_probe *probe;
    /* DDL before `high` may explain it, so it counts only once the stream is there. */
    struct error *failure;
    struct place high;
};

TAILQ_HEAD(segment_list, segment);

/* Where a table's changes stood before the transaction in hand. */
struct undo_mark {
    uint64_t step_number;
    bool is_lost; /* Part of the transaction has gone to the sink. */
    size_t added;
    size_t removed;
    size_t steps;
    struct tally tally;
};

enum table_state {
    TABLE_WAITING, /* For a probe, and then a load from scratch. Its rows are passed over. */
    TABLE_LIVE,
    TABLE_BLOCKED,
    TABLE_GONE, /* About to leave the session. */
};

/* How often it has been reloaded of late, beyond what its history says. */
struct reload_pace {
    int attempts;        /* Since the last one that was finished. */
    int64_t began_at_ms; /* By the steady clock. */
    int64_t took_ms;
};

/* What the sampler remembers of a table. */
struct table_trace {
    struct rate rows;
    struct rate changes;
    struct ward_figures lake;
    uint64_t commits; /* Since the last sample. */
    int64_t waiting_since_ms;
};

struct table {
    struct planned_table *planned; /* Its position is that of the last commit, or the start. */
    enum table_state state;
    struct segment_list segments;
    size_t readers; /* Loaders and menders that are using its shape and its sink. */

    /* While it is attached to its sink: */
    struct lane *lane;
    struct ward *ward;
    struct decoder *decoder;
    const struct schema *removed_schema;
    struct schema removed_decoded;
    struct fill *removed_fills;
    struct changes *changes; /* As decoded. NULL while there are none. */
    size_t changes_bytes;
    struct undo_mark undo;
    struct doubts *doubts; /* NULL unless it holds its changes back for the mender. */
    struct kept_values *kept;
    struct shadow_reader *shadow_readers[MAX_SHADOWS];

    char *dossier_text; /* NULL after a change of the dossier. */
    char *news;         /* For the log, once the next commit stands. */
    struct reload_pace pace;
    struct table_trace trace;
    int64_t mend_not_before_ms;
    unsigned mended_in_phase; /* One more than the session's phase at its last round, or 0. */
    bool has_commit;
    bool holds_commits; /* Its sink has half of a swap, or of a change that is not proven yet. */
    bool needs_commit;
    bool needs_commit_at_once; /* When the transaction in hand ends. */
    bool needs_saving;         /* In the state folder. */
    bool needs_standing_stored;
    bool is_as_probed;     /* No DDL has come since this session read its definition. */
    bool may_be_unblocked; /* By DDL. */
    bool was_a_shadow;     /* Its lake table is to be removed. */
};

enum session_phase {
    SESSION_RUNNING,
    SESSION_WINDING_DOWN, /* Loaders hand in what they have read. */
    SESSION_CLOSED,       /* The other threads may touch nothing. */
};

/* What outlasts a session: an operator's wishes, and what has gone wrong. */
struct controls {
    bool is_paused;
    int64_t rows_per_second;
    int outages; /* That have ended sessions since commits last stood. */
    struct salvage *salvage;
};

struct session {
    const struct pipeline *pipeline;
    struct plan *plan;
    bool is_finite; /* It ends once caught up, and does not wait for ever for a server. */
    struct writer *writer;
    struct keeper *keeper;
    struct cascades *cascades;

    pthread_mutex_t lock;
    pthread_cond_t changed;    /* Segments, the controls, or the phase. */
    pthread_cond_t has_doubts; /* A table wants the mender. */
    struct controls *controls;
    enum session_phase phase;
    struct position position;
    uint64_t step_number;  /* Of the transaction in hand, or else of the next. */
    int64_t lag_ms;        /* Negative while there is no binlog connection. */
    uint64_t binlog_bytes; /* That the position has moved over. */
    bool has_checked_file; /* The stream has seen which file it is in. */
    bool has_streamed;
    size_t changes_bytes;

    struct table **tables; /* Sorted by name. */
    size_t table_count;
    /* These two may be read without the lock. The first counts changes of whose rows matter. */
    atomic_uint_fast64_t roster_version;
    atomic_size_t probes_begun;
    bool has_lost_tables; /* The state folder is to forget them. */
    bool needs_tending;   /* Some table may be ready for its next step. */

    struct segment_list urgent; /* Unread probes and carries. */
    struct segment_list unread;
    size_t segment_count;
    size_t segments_read;
    bool holds_loads; /* The stream waits for loaders to leave a table. */

    bool wants_restart;
    struct place renewed_file; /* As in struct plan_options. */
    bool has_failed;
    bool is_at_boundary; /* In spite of its failure, so all may be committed. */
    struct error reason;
};

/* These two are called without the lock, and restart the session if another server answers. */

/* Does nothing if the link has a connection. `failures` is how many came before, in a row. */
MUST_CHECK bool session_connect(struct session *session, struct interrupter *link, int failures,
                                struct error *err);
MUST_CHECK bool session_read_end(struct session *session, struct connection *connection,
                                 struct place *end, struct error *err);

/* The rest need the lock. */

/* Ends the session with this error, or has another follow it. The first cause wins. */
void session_fail(struct session *session, const struct error *err);
void session_restart(struct session *session, const struct error *why);
/* After the `attempt`th failure in a row: logs it and waits, with the lock released meanwhile.
 * Gives false if the caller should give up. */
bool session_back_off(struct session *session, int attempt, const struct error *err);
int64_t back_off_ms(int attempt);

#endif
