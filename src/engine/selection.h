/* engine/selection.h - which of the source's tables a command works on. */
#ifndef CDCLAKE_ENGINE_SELECTION_H
#define CDCLAKE_ENGINE_SELECTION_H

#include "config/pipeline.h"
#include "mysql/connection.h"

#define NO_TABLE_MATCHES                                                                           \
    "no table matches source.tables; check the pattern and tables.exclude, and GRANT SELECT on "   \
    "the tables to this user"

/* Whether the pipeline selects the table, and `only` has it as database.name or is NULL or empty.
 */
bool selection_has(const struct pipeline *pipeline, const struct strings *only,
                   const char *database, const char *name);
/* Gives a row of database and name for each table that the user sees, selected or not. */
MUST_CHECK bool selection_list_candidates(struct connection *connection, struct result *found,
                                          struct error *err);

#endif
