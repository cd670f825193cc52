/* mysql/statement.h - which tables a statement in the binlog may have changed.
 *
 * When in doubt it names too many. A statement's text may hold secrets, so none of it is kept.
 */
#ifndef CDCLAKE_MYSQL_STATEMENT_H
#define CDCLAKE_MYSQL_STATEMENT_H

#include "base/strings.h"
#include "mysql/event.h"

enum statement_kind {
    STATEMENT_HARMLESS,
    STATEMENT_DDL,   /* Changes a definition, or removes rows without logging them. */
    STATEMENT_WRITE, /* Logged in statement format. */
};

struct statement {
    enum statement_kind kind;
    const char *verb; /* Such as "ALTER TABLE". */
    struct strings databases;
    struct strings tables; /* At the same index. An empty name stands for any. */
    bool names_are_utf8;
};

void statement_read(const struct query *query, struct statement *statement);
/* From now on it names every table in the databases of those that it named. */
void statement_widen_to_databases(struct statement *statement);
void statement_free(struct statement *statement);
bool statement_names(const struct statement *statement, const char *database, const char *table,
                     bool ignore_case);

#endif
