/* engine/conductor.h - runs one session on the main thread: starts the other threads, publishes
 * loads, commits at each checkpoint, and brings it all to an orderly end. */
#ifndef CDCLAKE_ENGINE_CONDUCTOR_H
#define CDCLAKE_ENGINE_CONDUCTOR_H

#include "engine/metrics/recorder.h"
#include "engine/session.h"
#include "state/requests.h"

struct conductor_options {
    const struct pipeline *pipeline;
    struct recorder *recorder;
    struct requests *requests;
    struct controls *controls;
    bool is_finite;
    /* Asked now and then, without the session's lock. If true, the session ends as for a stop. */
    bool (*has_new_pipeline)(void *context);
    /* Asked once, with the lock, if the session fails: whether another is to follow it. */
    bool (*survives)(void *context, const struct error *failure);
    void *context;
};

struct session_outcome {
    bool wants_restart; /* The error says why. */
    struct place renewed_file;
    bool has_streamed;
    bool is_survived; /* It failed, and another is to follow. */
    bool is_stuck;    /* A thread is still connecting, so the plan must not be freed. */
};

/* Takes the plan's tables. Unless the session fails, all that was read up to a boundary is
 * committed. A table that is left blocked makes this fail too. */
MUST_CHECK bool conduct_session(const struct conductor_options *options, struct plan *plan,
                                struct session_outcome *outcome, struct error *err);

#endif
