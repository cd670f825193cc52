#include "engine/stream/stream.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/memory.h"
#include "engine/mender/cascades.h"
#include "engine/stream/router.h"

struct stream {
    struct session *session;
    struct routes *routes;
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

static bool wants_more(const struct session *session)
{
    return session->phase != SESSION_CLOSED && !session->has_failed && !session->wants_restart &&
           !session->controls->is_paused;
}

static bool take_step(struct stream *stream, const struct transaction *transaction,
                      struct error *err)
{
    struct session *session = stream->session;

    if (session->lag_ms < 0)
        note_connected(session);
    if (!router_apply(stream->router, transaction, err))
        return false;
    if (transaction->is_heartbeat || transaction->step.id != STEP_NO_TRANSACTION) {
        /* Timestamps are cut down to the second. */
        int64_t age_ms = clock_wall_ms() - ((int64_t)transaction->timestamp + 1) * 1000;

        session->lag_ms = transaction->is_heartbeat ? 0 : MAX(age_ms, 0);
        session->has_streamed = true;
        stream->failures = 0;
    }
    return true;
}

/* Gives true if the session wants no more for now. */
static bool follow(struct stream *stream, struct error *err)
{
    struct session *session = stream->session;
    const struct transaction *transaction;
    bool goes_on = true;
    /* Only this thread changes the position, so it may read it without the lock. */
    bool ok = binlog_open(stream->binlog, &session->position, err);

    while (ok && goes_on && (ok = binlog_next(stream->binlog, &transaction, err))) {
        pthread_mutex_lock(&session->lock);
        ok = !wants_more(session) || take_step(stream, transaction, err);
        goes_on = wants_more(session);
        pthread_mutex_unlock(&session->lock);
    }
    return ok;
}

/* Needs the lock. Gives false if the stream is to end. */
static bool wait_while_paused(struct session *session)
{
    while (session->controls->is_paused && session->phase == SESSION_RUNNING)
        pthread_cond_wait(&session->changed, &session->lock);
    return wants_more(session);
}

static void *run(void *argument)
{
    struct stream *stream = argument;
    struct session *session = stream->session;
    struct error err;

    pthread_mutex_lock(&session->lock);
    for (bool again = true; again && wait_while_paused(session);) {
        pthread_mutex_unlock(&session->lock);

        bool ok = follow(stream, &err);

        binlog_close(stream->binlog);
        pthread_mutex_lock(&session->lock);
        if (!ok || session->controls->is_paused)
            session->lag_ms = -1;
        if (ok || session->phase == SESSION_CLOSED)
            continue;
        if (binlog_lost_track(stream->binlog))
            session_restart(session, &err);
        else if (err.kind != ERROR_TRANSIENT)
            session_fail(session, &err);
        else
            again = session_back_off(session, ++stream->failures, &err);
    }
    pthread_mutex_unlock(&session->lock);
    return NULL;
}

struct stream *stream_start(struct session *session)
{
    const struct pipeline *pipeline = session->pipeline;
    struct stream *stream = xcalloc(1, sizeof *stream);

    stream->session = session;
    stream->routes = routes_new(session);
    stream->router = router_new(session, stream->routes);
    stream->binlog = binlog_new(&(struct binlog_options){
        .source = &pipeline->source,
        .server = &session->plan->server,
        .server_id = (uint32_t)pipeline->source.server_id,
        .assembler = {.spill_folder = pipeline->state_dir,
                      .memory_limit = memory_for_open_transaction(pipeline),
                      .find_table = routes_find_wanted,
                      .context = stream->routes}});
    stream->thread = thread_start("stream", run, stream);
    return stream;
}

bool stream_stop(struct stream *stream, int64_t patience_ms)
{
    binlog_interrupt(stream->binlog);
    cascades_interrupt(stream->session->cascades);
    if (!thread_join_within(stream->thread, patience_ms))
        return false;
    binlog_free(stream->binlog);
    router_free(stream->router);
    routes_free(stream->routes);
    free(stream);
    return true;
}
