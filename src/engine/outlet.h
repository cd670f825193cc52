/* engine/outlet.h - where a source table's rows go: the one way from its name to a sink.
 *
 * Whatever the pipeline does between a source table and the lake is a sink that wraps a sink, so
 * the engine and the tools see each source table as if it had a lake table of its own. With no such
 * rule, these are sink_open and lake_list.
 */
#ifndef CDCLAKE_ENGINE_OUTLET_H
#define CDCLAKE_ENGINE_OUTLET_H

#include "lake/sink.h"

struct progress;

/* As sink_open, for a source table's name. The sink borrows the pipeline. */
MUST_CHECK bool outlet_open(struct lake *lake, const struct pipeline *pipeline,
                            const char *database, const char *table, struct sink **sink,
                            struct error *err);
/* Whether it shares its lake table. If not, its sink can be opened and started beside others. */
bool outlet_is_shared(const struct pipeline *pipeline, const char *database, const char *table);
/* As lake_list, but gives the names of the source tables that the lake holds, in no order. */
MUST_CHECK bool outlet_list(struct lake *lake, const struct pipeline *pipeline,
                            struct strings *databases, struct strings *tables, struct error *err);
/* That of the table's last commit, if it can be read. It starts as {0}, and the caller frees it. */
bool outlet_read_progress(struct lake *lake, const struct pipeline *pipeline, const char *database,
                          const char *table, struct progress *progress);

#endif
