/* engine/engine.h - `cdclake run`. */
#ifndef CDCLAKE_ENGINE_ENGINE_H
#define CDCLAKE_ENGINE_ENGINE_H

#include "config/pipeline.h"

/* Runs until SIGTERM or SIGINT, or until caught up, and commits before it returns. A table that is
 * left blocked makes it fail. It takes over the process's signals. */
MUST_CHECK bool engine_run(const struct pipeline *pipeline, bool until_caught_up,
                           struct error *err);

#endif
