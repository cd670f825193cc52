/* engine/conductor.h - runs one session on the main thread: starts the other threads, publishes
 * loads, commits at each checkpoint, and brings it all to an orderly end. */
#ifndef CDCLAKE_ENGINE_CONDUCTOR_H
#define CDCLAKE_ENGINE_CONDUCTOR_H

#include "engine/plan.h"
#include "state/state.h"

struct conductor_options {
    const struct pipeline *pipeline;
    struct state *state;
    bool is_finite;
};

struct session_outcome {
    bool wants_restart; /* The error says why. */
    bool has_streamed;
    bool is_stuck; /* A thread is still connecting, so the plan must not be freed. */
};

/* Unless it fails, all that was read up to a boundary is committed. The plan's tables have their
 * final progress. */
MUST_CHECK bool conduct_session(const struct conductor_options *options, struct plan *plan,
                                struct session_outcome *outcome, struct error *err);

#endif
