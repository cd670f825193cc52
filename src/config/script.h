/* config/script.h - a Flink SQL script, as settings, routes and transforms of a pipeline.
 *
 * Errors are ERROR_CONFIG and name the line. They never show an option's value unless it is known
 * not to be a secret. cdclake.sql(5) describes the language.
 */
#ifndef CDCLAKE_CONFIG_SCRIPT_H
#define CDCLAKE_CONFIG_SCRIPT_H

#include "base/buf.h"
#include "config/pipeline.h"

#define MAX_SCRIPT_BYTES (4 * MIB)

/* By the name's ending or else, as for a pipe, by a start that no pipeline YAML file has. */
bool script_is_one(const char *path, const char *text);
/* Fills the pipeline's written settings, routes, transforms and notes. With `source_only` it takes
 * every mysql-cdc table, and passes over the statements that it cannot read. */
MUST_CHECK bool script_read(struct span text, bool source_only, struct pipeline *pipeline,
                            struct error *err);

#endif
