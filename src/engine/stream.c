#include "engine/stream.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/memory.h"
#include "engine/router.h"

struct stream {
    struct session *session;
    struct router *router;
    struct binlog *binlog;
    pthread_t thread;
    int failures; /* In a row. */
};

/* This and the next need the lock. */
static void note_connected(struct session *session)
{
    struct buf text = {0};

    position_append_text(&session->position, &text);
    log_info("streaming from %s", buf_text(&text));
    buf_free(&text);
    session->lag_ms = 0;
    pthread_cond_broadcast(&session->changed);
}

static bool take_step(struct stream *stream, const struct transaction *transaction)
{
    struct session *session = stream->session;
    struct error err;

    if (session->phase == SESSION_CLOSED)
        return false;
    if (session->lag_ms < 0)
        note_connected(session);
    if (!router_apply(stream->router, transaction, &err)) {
        session_fail(session, &err);
        return false;
    }
    if (transaction->is_heartbeat || transaction->step.id != STEP_NO_TRANSACTION) {
        /* Timestamps are cut down to the second. */
        int64_t age_ms = clock_wall_ms() - ((int64_t)transaction->timestamp + 1) * 1000;

        session->lag_ms = transaction->is_heartbeat ? 0 : MAX(age_ms, 0);
        session->has_streamed = true;
        stream->failures = 0;
    }
    return !session->wants_restart;
}

/* Gives false if the connection fails, and true if the session wants no more. */
static bool follow(struct stream *stream, struct error *err)
{
    struct session *session = stream->session;
    const struct transaction *transaction;
    bool goes_on = true;

    /* Only this thread changes the position, so it may read it without the lock. */
    if (!binlog_open(stream->binlog, &session->position, err))
        return false;
    while (goes_on && binlog_next(stream->binlog, &transaction, err)) {
        pthread_mutex_lock(&session->lock);
        goes_on = take_step(stream, transaction);
        pthread_mutex_unlock(&session->lock);
    }
    return !goes_on;
}

static void *run(void *argument)
{
    struct stream *stream = argument;
    struct session *session = stream->session;
    struct error err;

    for (bool again = true; again && !follow(stream, &err);) {
        pthread_mutex_lock(&session->lock);
        session->lag_ms = -1;
        again = !binlog_lost_track(stream->binlog);
        if (again)
            again = session_back_off(session, ++stream->failures, &err);
        else
            session_restart(session, &err);
        pthread_mutex_unlock(&session->lock);
    }
    return NULL;
}

struct stream *stream_start(struct session *session)
{
    const struct pipeline *pipeline = session->pipeline;
    struct stream *stream = xcalloc(1, sizeof *stream);

    stream->session = session;
    stream->router = router_new(session);
    stream->binlog = binlog_new(&(struct binlog_options){
        .source = &pipeline->source,
        .server = &session->plan->server,
        .server_id = (uint32_t)pipeline->source.server_id,
        .assembler = {.spill_folder = pipeline->state_dir,
                      .memory_limit = memory_for_open_transaction(pipeline),
                      .find_table = router_find_table,
                      .context = stream->router}});
    stream->thread = thread_start("stream", run, stream);
    return stream;
}

bool stream_stop(struct stream *stream, int64_t patience_ms)
{
    binlog_interrupt(stream->binlog);
    if (!thread_join_within(stream->thread, patience_ms))
        return false;
    binlog_free(stream->binlog);
    router_free(stream->router);
    free(stream);
    return true;
}
