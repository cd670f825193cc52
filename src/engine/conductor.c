#include "engine/conductor.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/control/orders.h"
#include "engine/evolve/shadows.h"
#include "engine/load/carry.h"
#include "engine/load/loader.h"
#include "engine/load/publish.h"
#include "engine/load/segment.h"
#include "engine/memory.h"
#include "engine/mender/cascades.h"
#include "engine/mender/mender.h"
#include "engine/merge/landing.h"
#include "engine/metrics/meter.h"
#include "engine/metrics/sampler.h"
#include "engine/process.h"
#include "engine/roster.h"
#include "engine/stream/stream.h"
#include "engine/table.h"

#define BUSY_TICK_MS 4
#define IDLE_TICK_MS 100
#define LOAD_PROBATION_MS 60000
#define UPKEEP_ROUND_MS 60000
/* How long a stop waits for chunks that are being read, and then for threads to leave. */
#define WIND_DOWN_MS 5000
#define STOP_PATIENCE_MS 1000
#define RESTART_PATIENCE_MS 3600000

struct conductor {
    const struct conductor_options *options;
    struct session session;
    struct loaders *loaders;
    struct mender *mender;
    struct orders *orders;
    struct meter meter;
    struct sampler sampler;
    int64_t began_at_ms;
    int64_t checkpoint_at_ms;
    int64_t upkeep_at_ms;
    bool has_checkpointed; /* Since it began to stream. */
    bool has_new_pipeline;
    int64_t wind_down_until_ms;
};

/* All but conduct_session need the session's lock. */

static void take_failures(struct session *session)
{
    struct lane *lane;
    struct error err;

    while (writer_take_failure(session->writer, &lane, &err)) {
        struct table **table = session->tables;

        while ((*table)->lane != lane)
            table++;
        table_fail(session, *table, &err);
    }
    for (struct strings shards = {0};
         landing_take_refusal(session->plan->lake, session->pipeline, &shards, &err);
         strings_free(&shards)) {
        for (size_t i = 0; i < session->table_count; i++) {
            if (strings_have(&shards, session->tables[i]->planned->label))
                table_block(session, session->tables[i], &err);
        }
    }
    if (!session->has_failed && !landing_check(session->plan->lake, session->pipeline, &err))
        session_fail(session, &err);
}

static void checkpoint(struct session *session, bool is_last)
{
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if (!is_last)
            shadows_forget_old(session, table);
        /* A slow lake gets fewer commits, not a queue of them. */
        if (is_last || (table->lane && !writer_has_commit_waiting(table->lane)))
            table_checkpoint(session, table);
    }
}

/* Until the stream is open, a place from the lake has not been checked against the binlog. */
static bool has_reached_goal(const struct session *session)
{
    return session->is_finite && session->has_checked_file &&
           place_compare(&session->position.place, &session->plan->server.end) >= 0;
}

/* The last commits may yet find a value that the lake cannot hold, so they come first. */
static bool is_caught_up(struct session *session)
{
    if (!has_reached_goal(session) || session->segment_count > 0 || !mender_finish(session))
        return false;
    checkpoint(session, true);
    return session->segment_count == 0 && !session->needs_tending;
}

static bool is_all_blocked(const struct session *session)
{
    for (size_t i = 0; i < session->table_count; i++) {
        const struct table *table = session->tables[i];

        if (table->state != TABLE_BLOCKED || table->needs_standing_stored ||
            table->may_be_unblocked)
            return false;
    }
    return session->table_count > 0;
}

static bool is_over(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    if (session->has_failed || session->wants_restart || is_all_blocked(session) ||
        is_caught_up(session))
        return true;
    if (!process_is_asked_to_stop() && !conductor->has_new_pipeline)
        return false;
    if (session->phase == SESSION_RUNNING) {
        if (!conductor->has_new_pipeline)
            log_info("stopping: committing what has been read");
        session->phase = SESSION_WINDING_DOWN;
        conductor->wind_down_until_ms = clock_steady_ms() + WIND_DOWN_MS;
        pthread_cond_broadcast(&session->changed);
    }
    return (!loaders_are_reading(conductor->loaders) && session->segments_read == 0 &&
            mender_finish(session)) ||
           clock_steady_ms() >= conductor->wind_down_until_ms;
}

/* An outage is over once the commits of a checkpoint stand. Those may hold nothing of a load that
 * is about to fill the disk again, so a load is given time to do so. */
static void review_outage(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    if (session->segment_count > 0 &&
        clock_steady_ms() - conductor->began_at_ms < LOAD_PROBATION_MS)
        return;
    for (size_t i = 0; i < session->table_count; i++) {
        struct lane *lane = session->tables[i]->lane;

        if (session->tables[i]->state == TABLE_LIVE && lane &&
            (writer_has_commit_waiting(lane) || writer_has_failed(lane)))
            return;
    }
    log_info("commits reach the lake again");
    session->controls->outages = 0;
    recorder_set_outage(conductor->options->recorder, false);
}

static void tick(struct conductor *conductor)
{
    struct session *session = &conductor->session;
    int64_t now = clock_steady_ms();

    take_failures(session);
    if (session->has_failed) /* The tables may hold half a transaction. */
        return;
    for (size_t i = 0; session->segments_read > 0 && i < session->table_count; i++)
        publish_segments(session, session->tables[i]);
    /* A run that is about to end cannot wait and see whether a new table is a shadow. */
    for (size_t i = 0;
         !TAILQ_EMPTY(&session->urgent) && has_reached_goal(session) && i < session->table_count;
         i++) {
        if (roster_is_newcomer(session->tables[i]))
            roster_hasten(session, session->tables[i], 0);
    }
    if (session->needs_tending)
        roster_tend(session);
    if (session->controls->outages > 0 && conductor->has_checkpointed)
        review_outage(conductor);
    if (now >= conductor->checkpoint_at_ms) {
        conductor->has_checkpointed = session->has_streamed;
        checkpoint(session, false);
        conductor->checkpoint_at_ms =
            MAX(conductor->checkpoint_at_ms + session->pipeline->checkpoint_interval_ms, now);
    }
    if (now >= conductor->upkeep_at_ms) {
        keeper_look_again(session->keeper);
        conductor->upkeep_at_ms = now + UPKEEP_ROUND_MS;
    }
    meter_update(&conductor->meter, session);
    orders_serve(conductor->orders);
    sampler_update(&conductor->sampler, session);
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
    int64_t wait_ms = IDLE_TICK_MS;
    bool is_busy =
        !session->controls->is_paused &&
        (session->is_finite || session->segments_read > 0 ||
         loaders_are_reading(conductor->loaders) || segment_find_ready(session, false, &wait_ms));
    int64_t until_checkpoint = MAX(conductor->checkpoint_at_ms - clock_steady_ms(), 1);

    pthread_mutex_unlock(&session->lock);
    clock_sleep_ms(MIN(is_busy ? BUSY_TICK_MS : IDLE_TICK_MS, until_checkpoint));
    if (!conductor->has_new_pipeline)
        conductor->has_new_pipeline =
            conductor->options->has_new_pipeline(conductor->options->context);
    do
        cancel_upkeep_on_stop(session);
    while (!thread_lock_within(&session->lock, IDLE_TICK_MS));
}

static void wait_until_idle(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    while (!writer_wait_until_idle(session->writer, IDLE_TICK_MS) ||
           !keeper_wait_until_idle(session->keeper, IDLE_TICK_MS)) {
        cancel_upkeep_on_stop(session);
        meter_update(&conductor->meter, session);
        sampler_update(&conductor->sampler, session);
    }
}

static void close_session(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    session->phase = SESSION_CLOSED;
    pthread_cond_broadcast(&session->changed);
    /* A short run must finish its upkeep, or a table that only cron writes would never get any. */
    if (session->is_finite && !session->has_failed && !session->wants_restart &&
        !conductor->has_new_pipeline)
        keeper_wind_down(session->keeper);
    else
        keeper_cancel(session->keeper);
    if (!session->has_failed || session->is_at_boundary)
        checkpoint(session, true);
    for (size_t i = 0; i < session->table_count; i++) {
        struct segment *carry = segment_first_of(session->tables[i], SEGMENT_CARRY);

        if (carry)
            carry_cancel(carry->carry);
    }
    wait_until_idle(conductor);
    if (landing_settle(session->plan->lake, session->pipeline)) {
        keeper_look_again(session->keeper);
        wait_until_idle(conductor);
    }
    take_failures(session);
    meter_stop(&conductor->meter);
    orders_answer_settled(conductor->orders);
    sampler_stop(&conductor->sampler, session);
}

static bool check_none_blocked(const struct session *session, struct error *err)
{
    size_t count = roster_count(session, TABLE_BLOCKED);
    struct table **first = session->tables;

    if (count == 0)
        return true;
    while ((*first)->state != TABLE_BLOCKED)
        first++;
    if (count > 1)
        return error_set(err, ERROR_FAILED,
                         "%s and %zu more of %zu tables are blocked; `cdclake status` says why",
                         (*first)->planned->label, count - 1, session->table_count);
    return error_set(err, ERROR_FAILED, "%s is blocked: %s", (*first)->planned->label,
                     (*first)->planned->progress.blocked_reason);
}

static void free_conductor(struct conductor *conductor)
{
    struct session *session = &conductor->session;

    orders_free(conductor->orders);
    roster_free(session);
    cascades_free(session->cascades);
    keeper_free(session->keeper);
    writer_stop(session->writer);
    position_free(&session->position);
    free(conductor);
}

bool conduct_session(const struct conductor_options *options, struct plan *plan,
                     struct session_outcome *outcome, struct error *err)
{
    const struct pipeline *pipeline = options->pipeline;
    /* On the heap, since a stuck thread outlives this call. */
    struct conductor *conductor = xcalloc(1, sizeof *conductor);
    struct session *session = &conductor->session;

    process_fit_to(pipeline);
    conductor->options = options;
    conductor->began_at_ms = clock_steady_ms();
    conductor->checkpoint_at_ms = clock_steady_ms() + pipeline->checkpoint_interval_ms;
    conductor->upkeep_at_ms = clock_steady_ms() + UPKEEP_ROUND_MS;
    *session = (struct session){
        .pipeline = pipeline,
        .plan = plan,
        .is_finite = options->is_finite,
        .writer = writer_start((size_t)pipeline->parallelism, memory_allows_committers(pipeline),
                               memory_for_changes(pipeline)),
        .keeper = keeper_start((struct upkeep_request){.memory_bytes = memory_for_upkeep(pipeline)},
                               (size_t)pipeline->parallelism),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .has_doubts = PTHREAD_COND_INITIALIZER,
        .controls = options->controls,
        .step_number = 1,
        .lag_ms = -1};
    TAILQ_INIT(&session->urgent);
    TAILQ_INIT(&session->unread);
    session->cascades = cascades_new(session);
    conductor->orders = orders_new(session, options->requests);
    pthread_mutex_lock(&session->lock);
    roster_start(session);
    meter_start(&conductor->meter, session);
    sampler_start(&conductor->sampler, options->recorder, session);
    orders_serve(conductor->orders); /* A resync may give a blocked table a use for the stream. */

    struct stream *stream = is_all_blocked(session) ? NULL : stream_start(session);

    conductor->loaders = loaders_start(session);
    conductor->mender = mender_start(session);
    for (tick(conductor); !is_over(conductor); tick(conductor))
        pause_until_next_tick(conductor);
    close_session(conductor);
    *err = session->reason;
    *outcome = (struct session_outcome){
        .wants_restart = (session->wants_restart || conductor->has_new_pipeline) &&
                         !session->has_failed && !process_is_asked_to_stop(),
        .renewed_file = session->renewed_file,
        .has_streamed = session->has_streamed,
        .is_survived = session->has_failed && !process_is_asked_to_stop() &&
                       options->survives(options->context, err)};

    bool ok = !session->has_failed && (outcome->wants_restart || check_none_blocked(session, err));
    int64_t patience_ms =
        outcome->wants_restart || outcome->is_survived ? RESTART_PATIENCE_MS : STOP_PATIENCE_MS;

    pthread_mutex_unlock(&session->lock);
    outcome->is_stuck = (stream && !stream_stop(stream, patience_ms)) ||
                        !loaders_stop(conductor->loaders, patience_ms) ||
                        !mender_stop(conductor->mender, patience_ms);
    if (!outcome->is_stuck)
        free_conductor(conductor);
    return ok;
}
