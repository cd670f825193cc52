/* engine/landing.h - the part of engine/outlet.h that follows the pipeline's routes. */
#ifndef CDCLAKE_ENGINE_LANDING_H
#define CDCLAKE_ENGINE_LANDING_H

#include "lake/sink.h"

MUST_CHECK bool landing_open(struct lake *lake, const struct pipeline *pipeline,
                             const char *database, const char *table, struct sink **sink,
                             struct error *err);
MUST_CHECK bool landing_list(struct lake *lake, const struct pipeline *pipeline,
                             struct strings *databases, struct strings *tables, struct error *err);

#endif
