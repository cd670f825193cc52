/* engine/engine.h - `cdclake run`. */
#ifndef CDCLAKE_ENGINE_ENGINE_H
#define CDCLAKE_ENGINE_ENGINE_H

#include "config/pipeline.h"

struct engine_options {
    const char *pipeline_path; /* Read again on SIGHUP, unless it is NULL. */
    bool until_caught_up;
    bool standby; /* Waits for the state folder's lock instead of failing. */
    enum adoption_way adopt;
    const struct strings *only_tables; /* As database.name. NULL or empty for all. */
    int stop_status; /* Of the process, if a signal comes while there is nothing to commit. */
};

/* Runs until SIGTERM or SIGINT, or until caught up, and commits before it returns. A table that is
 * left blocked makes it fail. It takes over the process's signals. */
MUST_CHECK bool engine_run(const struct pipeline *pipeline, const struct engine_options *options,
                           struct error *err);

#endif
