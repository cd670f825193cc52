/* engine/control/control.h - what an operator's program asks of a pipeline, and waits for.
 *
 * Each call blocks until the work is done, and appends printable lines on it to `answer`. Calls are
 * safe from any thread, and unless `may_run_engine` is set they log nothing and leave signals
 * alone. Tables are named as database.table.
 */
#ifndef CDCLAKE_ENGINE_CONTROL_CONTROL_H
#define CDCLAKE_ENGINE_CONTROL_CONTROL_H

#include <stdatomic.h>

#include "config/pipeline.h"
#include "state/requests.h"

#define NO_SUCH_TABLE                                                                              \
    "this pipeline has no table %s; write it as database.table, as `cdclake status` lists it"

/* Borrows all that it points to. */
struct control {
    const struct pipeline *pipeline;
    /* May be NULL. Once it is set, calls soon fail; work that the engine has begun goes on. */
    const atomic_bool *cancelled;
    int64_t patience_ms; /* The same after so long a wait for the engine, unless it is 0. */
    /* For the main thread of a command: with no engine running, one in this process repairs. */
    bool may_run_engine;
};

bool control_engine_runs(const struct control *control);
/* Gives false, with an error, once it is cancelled. */
MUST_CHECK bool control_goes_on(const struct control *control, struct error *err);

MUST_CHECK bool control_pause(const struct control *control, struct buf *answer, struct error *err);
MUST_CHECK bool control_resume(const struct control *control, struct buf *answer,
                               struct error *err);
/* The load's speed until the engine ends; 0 for no limit. */
MUST_CHECK bool control_limit(const struct control *control, int64_t rows_per_second,
                              struct buf *answer, struct error *err);
/* With no tables, or NULL, it takes them all. */
MUST_CHECK bool control_compact(const struct control *control, const struct strings *tables,
                                struct buf *answer, struct error *err);
MUST_CHECK bool control_resync(const struct control *control, const struct strings *tables,
                               struct buf *answer, struct error *err);
/* With no tables, or NULL, it takes them all. It needs no engine, and fails unless all are equal.
 * engine/verify/verify.h gives the details. */
MUST_CHECK bool control_verify(const struct control *control, const struct strings *tables,
                               struct buf *answer, struct error *err);

/* Sends them all, then waits for them all. `answers` may be NULL; it gets the engine's words on
 * each, as far as any came, and "" for one that failed. ERROR_TRANSIENT means that no engine took a
 * request. */
MUST_CHECK bool control_ask(const struct control *control, struct request *requests, size_t count,
                            struct strings *answers, struct error *err);

#endif
