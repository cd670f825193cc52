#include "engine/conductor.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/loader.h"
#include "engine/memory.h"
#include "engine/meter.h"
#include "engine/process.h"
#include "engine/stream.h"
#include "engine/table.h"

#define BUSY_TICK_MS 4
#define IDLE_TICK_MS 100
#define UPKEEP_ROUND_MS 60000
#define SAVE_MS 500
#define IDLE_SAVE_MS 5000
/* How long a stop waits for chunks that are being read, and then for threads to leave. */
#define WIND_DOWN_MS 5000
#define STOP_PATIENCE_MS 1000
#define RESTART_PATIENCE_MS 3600000

struct conductor {
    const struct conductor_options *options;
    struct session session;
    struct loaders *loaders;
    struct meter meter;
    int64_t checkpoint_at_ms;
    int64_t upkeep_at_ms;
    int64_t saved_at_ms;
    int64_t saved_lag_ms;
    bool save_has_failed;
    int64_t wind_down_until_ms;
};

/* All but conduct_session need the session's lock. */

static void start_tables(struct session *session)
{
    struct plan *plan = session->plan;

    session->tables = xcalloc(plan->table_count, sizeof *session->tables);
    for (size_t i = 0; i < plan->table_count; i++) {
        struct planned_table *planned = &plan->tables[i];

        table_start(session, &session->tables[i], planned);
        if (table_is_blocked(&session->tables[i]))
            continue;

        if (session->active_tables == 1)
            position_copy(&session->position, &planned->progress.position);
        else
            position_take_earlier(&session->position, &planned->progress.position);
    }
}

/* A table with nothing to load must have its start on record before a crash can lose it. */
static void commit_new_starts(struct session *session)
{
    for (size_t i = 0; i < session->plan->table_count; i++) {
        struct table *table = &session->tables[i];

        if (!table->has_commit && TAILQ_EMPTY(&table->segments)) {
            table->needs_commit = true;
            table_checkpoint(session, table);
        }
    }
}

static void take_failures(struct session *session)
{
    struct lane *lane;
    struct error err;

    while (writer_take_failure(session->writer, &lane, &err)) {
        struct table *table = session->tables;

        while (table->lane != lane)
            table++;
        if (err.kind == ERROR_TABLE) {
            table_block_for_now(session, table, err.message);
        } else {
            error_prefix(&err, "%s", table->planned->label);
            session_fail(session, &err);
        }
    }
}

static void checkpoint(struct session *session, bool is_last)
{
    for (size_t i = 0; i < session->plan->table_count; i++) {
        struct table *table = &session->tables[i];

        /* A slow lake gets fewer commits, not a queue of them. */
        if (is_last || (table->lane && !writer_has_commit_waiting(table->lane)))
            table_checkpoint(session, table);
    }
}

static void save_state(struct conductor *conductor, bool is_last)
{
    struct session *session = &conductor->session;
    struct state_snapshot snapshot = {.saved_at_ms = clock_wall_ms(), .lag_ms = session->lag_ms};
    int64_t since_ms = clock_steady_ms() - conductor->saved_at_ms;
    struct error err;

    if (!is_last && since_ms < SAVE_MS)
        return;
    for (size_t i = 0; i < session->plan->table_count; i++) {
        struct table *table = &session->tables[i];
        char *text =
            table->needs_saving ? table_progress_text(table, table_live_tally(table)) : NULL;

        if (text)
            state_snapshot_add(&snapshot, table->planned->database, table->planned->name, text);
        table->needs_saving = false;
        free(text);
    }
    if (snapshot.tables.count == 0 && snapshot.lag_ms == conductor->saved_lag_ms &&
        since_ms < IDLE_SAVE_MS)
        return;
    pthread_mutex_unlock(&session->lock);
    if (!state_save(conductor->options->state, &snapshot, &err) && !conductor->save_has_failed) {
        log_warning("`cdclake status` will show only what is committed: %s", err.message);
        conductor->save_has_failed = true;
    }
    pthread_mutex_lock(&session->lock);
    conductor->saved_at_ms = clock_steady_ms();
    conductor->saved_lag_ms = snapshot.lag_ms;
    state_snapshot_free(&snapshot);
}

static bool is_caught_up(const struct session *session)
{
    const struct place *goal = &session->plan->server.end;

    /* Until the stream is open, a place from the lake has not been checked against the binlog. */
    return session->segment_count == 0 && session->has_checked_file &&

           place_compare(&session->position.place, goal) >= 0;
}

static bool is_over(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    if (session->has_failed || session->wants_restart || session->active_tables == 0 ||
        (session->is_finite && is_caught_up(session)))
        return true;
    if (!process_is_asked_to_stop())
        return false;
    if (session->phase == SESSION_RUNNING) {
        log_info("stopping: committing what has been read");
        session->phase = SESSION_WINDING_DOWN;
        conductor->wind_down_until_ms = clock_steady_ms() + WIND_DOWN_MS;
        pthread_cond_broadcast(&session->changed);
    }
    return (!loaders_are_reading(conductor->loaders) && session->segments_read == 0) ||
           clock_steady_ms() >= conductor->wind_down_until_ms;
}

static void tick(struct conductor *conductor)
{
    struct session *session = &conductor->session;
    int64_t now = clock_steady_ms();

    take_failures(session);
    if (session->has_failed) /* The tables may hold half a transaction. */
        return;
    for (size_t i = 0; session->segments_read > 0 && i < session->plan->table_count; i++)
        table_publish_segments(session, &session->tables[i]);
    if (now >= conductor->checkpoint_at_ms) {
        checkpoint(session, false);
        conductor->checkpoint_at_ms =
            MAX(conductor->checkpoint_at_ms + session->pipeline->checkpoint_interval_ms, now);
    }
    if (now >= conductor->upkeep_at_ms) {
        keeper_look_again(session->keeper);
        conductor->upkeep_at_ms = now + UPKEEP_ROUND_MS;
    }
    meter_update(&conductor->meter, session);
    save_state(conductor, false);
}

/* The stream may hold the lock while it waits for a backlogged table, so do this without it. */
static void cancel_upkeep_on_stop(struct session *session)
{
    if (process_is_asked_to_stop())
        keeper_cancel(session->keeper);
}

static void pause_until_next_tick(struct conductor *conductor)
{
    struct session *session = &conductor->session;
    bool is_busy = session->is_finite || session->segment_count > 0;
    int64_t until_checkpoint = MAX(conductor->checkpoint_at_ms - clock_steady_ms(), 1);

    pthread_mutex_unlock(&session->lock);
    clock_sleep_ms(MIN(is_busy ? BUSY_TICK_MS : IDLE_TICK_MS, until_checkpoint));
    do
        cancel_upkeep_on_stop(session);
    while (!thread_lock_within(&session->lock, IDLE_TICK_MS));
}

static void close_session(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    session->phase = SESSION_CLOSED;
    pthread_cond_broadcast(&session->changed);
    /* A short run must finish its upkeep, or a table that only cron writes would never get any. */
    if (session->is_finite && !session->has_failed && !session->wants_restart)
        keeper_wind_down(session->keeper);
    else
        keeper_cancel(session->keeper);
    if (!session->has_failed)
        checkpoint(session, true);
    while (!writer_wait_until_idle(session->writer, IDLE_TICK_MS) ||
           !keeper_wait_until_idle(session->keeper, IDLE_TICK_MS)) {
        cancel_upkeep_on_stop(session);
        meter_update(&conductor->meter, session);
    }
    take_failures(session);
    meter_stop(&conductor->meter);
    save_state(conductor, true);
}

static void free_session(struct session *session)
{
    keeper_free(session->keeper);
    writer_stop(session->writer);
    for (size_t i = 0; i < session->plan->table_count; i++)
        table_free(session, &session->tables[i]);
    free(session->tables);
    position_free(&session->position);
}

bool conduct_session(const struct conductor_options *options, struct plan *plan,
                     struct session_outcome *outcome, struct error *err)
{
    const struct pipeline *pipeline = options->pipeline;
    /* On the heap, since a stuck thread outlives this call. */
    struct conductor *conductor = xcalloc(1, sizeof *conductor);
    struct session *session = &conductor->session;

    conductor->options = options;
    conductor->checkpoint_at_ms = clock_steady_ms() + pipeline->checkpoint_interval_ms;
    conductor->upkeep_at_ms = clock_steady_ms() + UPKEEP_ROUND_MS;
    *session = (struct session){
        .pipeline = pipeline,
        .plan = plan,
        .is_finite = options->is_finite,
        .writer = writer_start((size_t)pipeline->parallelism, memory_for_changes(pipeline)),
        .keeper = keeper_start((struct upkeep_request){.memory_bytes = memory_for_upkeep(pipeline)},
                               (size_t)pipeline->parallelism),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .lag_ms = -1};
    pthread_mutex_lock(&session->lock);
    start_tables(session);
    commit_new_starts(session);
    meter_start(&conductor->meter, session);

    struct stream *stream = session->active_tables > 0 ? stream_start(session) : NULL;

    conductor->loaders = loaders_start(session);
    for (tick(conductor); !is_over(conductor); tick(conductor))
        pause_until_next_tick(conductor);
    close_session(conductor);
    *err = session->reason;
    *outcome =
        (struct session_outcome){.wants_restart = session->wants_restart && !session->has_failed &&
                                                  !process_is_asked_to_stop(),
                                 .has_streamed = session->has_streamed};

    bool ok = !session->has_failed;
    int64_t patience_ms = outcome->wants_restart ? RESTART_PATIENCE_MS : STOP_PATIENCE_MS;

    pthread_mutex_unlock(&session->lock);
    outcome->is_stuck = (stream && !stream_stop(stream, patience_ms)) ||
                        !loaders_stop(conductor->loaders, patience_ms);
    if (!outcome->is_stuck) {
        free_session(session);
        free(conductor);
    }
    return ok;
}
