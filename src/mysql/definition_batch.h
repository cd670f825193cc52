/* mysql/definition_batch.h - reads the definitions of several tables of one database, with one
 * statement for them all where each would take its own. MySQL 8 spends a millisecond on planning
 * any look-up in information_schema. */
#ifndef CDCLAKE_MYSQL_DEFINITION_BATCH_H
#define CDCLAKE_MYSQL_DEFINITION_BATCH_H

#include "mysql/definition.h"

/* Fill in the names, and zero the rest. */
struct definition_batch {
    const char *database; /* Borrowed. */
    struct strings names;
    struct strings selections;
    struct result *results; /* One for each selection. */
};

bool definition_batch_has(const struct definition_batch *batch, const char *database,
                          const char *name);
/* As definition_read, for one of the batch's tables. */
MUST_CHECK bool definition_read_in(struct connection *connection, struct definition_batch *batch,
                                   const char *name, struct table_definition *definition,
                                   struct error *err);
/* For that: one table's rows of "SELECT TABLE_SCHEMA, TABLE_NAME, selection WHERE ... order". */
MUST_CHECK bool definition_batch_look_up(struct connection *connection,
                                         struct definition_batch *batch, const char *name,
                                         const char *selection, const char *order,
                                         struct result *result, struct error *err);
void definition_batch_free(struct definition_batch *batch);

#endif
