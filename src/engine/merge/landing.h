/* engine/merge/landing.h - the part of engine/outlet.h that follows the pipeline's routes.
 *
 * A lake table that has another name than its source says in its progress whose rows it holds, so
 * no change of the rules can make one table resume from another's position.
 */
#ifndef CDCLAKE_ENGINE_MERGE_LANDING_H
#define CDCLAKE_ENGINE_MERGE_LANDING_H

#include "lake/sink.h"

MUST_CHECK bool landing_open(struct lake *lake, const struct pipeline *pipeline,
                             const char *database, const char *table, struct sink **sink,
                             struct error *err);
MUST_CHECK bool landing_list(struct lake *lake, const struct pipeline *pipeline,
                             struct strings *databases, struct strings *tables, struct error *err);
/* From now on each merged table is read only once, however many of its shards are opened. */
void landing_read_once(struct lake *lake);
/* After that: those with no open shard are read once more. */
void landing_read_again(struct lake *lake);

/* A shard's commit reaches the lake a moment after it returns. This fails once one has not. */
MUST_CHECK bool landing_check(struct lake *lake, const struct pipeline *pipeline,
                              struct error *err);
/* But an ERROR_TABLE comes this way, once for each merged table, with the labels of its shards. */
bool landing_take_refusal(struct lake *lake, const struct pipeline *pipeline,
                          struct strings *labels, struct error *err);
/* Whether the lake still lacks a commit of the source table with this label. */
bool landing_is_behind(struct lake *lake, const struct pipeline *pipeline, const char *label);
/* Makes those commits now, and gives whether any table is merged. */
bool landing_settle(struct lake *lake, const struct pipeline *pipeline);

#endif
