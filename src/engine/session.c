#include "engine/session.h"

#include "base/clock.h"
#include "base/log.h"

#define FIRST_BACK_OFF_MS 250
#define LONGEST_BACK_OFF_MS 15000

bool session_read_end(struct session *session, struct connection *connection, struct place *end,
                      struct error *err)
{
    if (!server_read_end(connection, end, err))
        return false;
    if (server_check_same(&session->plan->server, end, err))
        return true;
    pthread_mutex_lock(&session->lock);
    session_restart(session, err);
    pthread_mutex_unlock(&session->lock);
    return false;
}

bool session_connect(struct session *session, struct interrupter *link, int failures,
                     struct error *err)
{
    const struct source_config *source = &session->pipeline->source;
    /* A silent link and a slow query look alike, so wait longer each time. */
    int64_t timeout_ms =
        MAX(source->server.connect_timeout_ms, MISSED_HEARTBEATS * source->heartbeat_ms)
        << MIN(failures, 6);
    struct connection *connection;
    struct place end;

    if (link->connection)
        return true;
    if (!connection_open(&source->server, timeout_ms, &connection, err))
        return false;
    interrupter_replace(link, connection);
    return session_read_end(session, connection, &end, err);
}

void session_fail(struct session *session, const struct error *err)
{
    if (!session->has_failed)
        session->reason = *err;
    session->has_failed = true;
}

void session_restart(struct session *session, const struct error *why)
{
    if (!session->has_failed && !session->wants_restart)
        session->reason = *why;
    session->wants_restart = true;
}

int64_t back_off_ms(int attempt)
{
    return MIN((int64_t)FIRST_BACK_OFF_MS << MIN(attempt - 1, 16), LONGEST_BACK_OFF_MS);
}

bool session_back_off(struct session *session, int attempt, const struct error *err)
{
    if (session->phase != SESSION_RUNNING)
        return false;
    if (err->kind != ERROR_TRANSIENT ||
        (session->is_finite && attempt > session->pipeline->source.connect_retries)) {
        session_fail(session, err);
        return false;
    }
    log_warning("%s; trying again", err->message);

    int64_t deadline = clock_steady_ms() + back_off_ms(attempt);

    while (session->phase == SESSION_RUNNING && clock_steady_ms() < deadline)
        clock_wait_ms(&session->changed, &session->lock, deadline - clock_steady_ms());
    return session->phase == SESSION_RUNNING;
}
