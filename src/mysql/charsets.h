/* mysql/charsets.h - turns the server's character sets into UTF-8, as that server would. */
#ifndef CDCLAKE_MYSQL_CHARSETS_H
#define CDCLAKE_MYSQL_CHARSETS_H

#include "mysql/definition.h"

struct charsets;

struct charsets *charsets_new(void);
/* Learns the character sets of a table. Once all tables are learnt, any thread may convert. */
MUST_CHECK bool charsets_learn(struct charsets *charsets, struct connection *connection,
                               const struct table_definition *definition, struct error *err);
void charsets_free(struct charsets *charsets);

#endif
