/* engine/transform/transformer.h - the part of engine/outlet.h that follows the pipeline's
 * transforms.
 *
 * A transformed table's sink takes rows in the source table's shape, and shows the engine the
 * schema that the lake table would have with no transform. Where the lake cannot give the source's
 * rows back, a scan is an ERROR_TABLE, and so the table is reloaded.
 */
#ifndef CDCLAKE_ENGINE_TRANSFORM_TRANSFORMER_H
#define CDCLAKE_ENGINE_TRANSFORM_TRANSFORMER_H

#include "lake/sink.h"
#include "row/projection.h"

struct recipe;
struct table_definition;

/* Takes over `inner`, even if it fails. Gives that itself if the table has no transform, and never
 * had one. */
MUST_CHECK bool transformer_wrap(struct sink *inner, const struct pipeline *pipeline,
                                 const char *database, const char *table, struct sink **sink,
                                 struct error *err);

/* The rest accept any sink. */

bool transformer_is_in(const struct sink *sink);
/* Whether the lake's rows were made by another rule than today's, so that they must be replaced. */
bool transformer_is_outdated(const struct sink *sink);
/* Whether its rule suits a source table of this schema. */
MUST_CHECK bool transformer_check(const struct sink *sink, const struct schema *source,
                                  struct error *err);
/* The same for one that has a transform. Gives the recipe, which the caller frees in any case. */
MUST_CHECK bool transformer_recipe(const struct sink *sink, const struct schema *source,
                                   struct recipe **recipe, struct error *err);
/* As pitfalls_add, for today's rule. */
void transformer_add_pitfalls(const struct sink *sink, const struct table_definition *definition,
                              struct strings *pitfalls);
/* Whether the next commit must wait for the last row of a reload. */
bool transformer_holds_commits(const struct sink *sink);

/* These two are for one that has been started. */

/* The source's columns that it computes with or finds rows by, or NULL. */
const struct strings *transformer_pivotal_columns(const struct sink *sink);
/* Whether it reads none of the fields that these fills give other values than they had. */
bool transformer_ignores(const struct sink *sink, const struct schema *next,
                         const struct fill *fills);

/* For one that has a transform and a commit, and is not outdated: gives the recipe of its rows,
 * which the caller frees, and the sink of the lake table, which stays its own. */
MUST_CHECK bool transformer_reveal(const struct sink *sink, struct recipe **recipe,
                                   struct sink **inner, struct error *err);

#endif
