/* mysql/ddl.h - follows table definitions through the DDL in the binlog.
 *
 * The outcome of a statement is what definition_read would give right after it. Nothing is guessed:
 * what cannot be worked out is an ERROR_TABLE, or is marked unknown. ERROR_TRANSIENT means that the
 * source could not be asked. One thread at a time.
 *
 * Nothing recurses, so brackets may nest to any depth. A statement with more columns, indexes or
 * labels than a server allows is not understood.
 */
#ifndef CDCLAKE_MYSQL_DDL_H
#define CDCLAKE_MYSQL_DDL_H

#include "mysql/charsets.h"
#include "mysql/event.h"
#include "mysql/server.h"

/* What statements depend on besides their text: the server's kind, collations and defaults. */
struct dialect;
struct ddl_detail;

enum ddl_action {
    DDL_CREATE,   /* `other`, if set, is the table after LIKE. */
    DDL_ALTER,    /* Also CREATE INDEX and DROP INDEX. */
    DDL_RENAME,   /* To `other`. An ALTER that also renames gives two steps. */
    DDL_DROP,     /* For DROP DATABASE, the table's name is NULL. */
    DDL_TRUNCATE, /* Of the whole table. */
    DDL_TRIGGER,  /* A new trigger on the table, whose body writes to `other`. */
    DDL_OPAQUE,   /* Its rows or definition may have changed in any way. */
};

/* In UTF-8, and in lower case where the server stores names so. */
struct table_name {
    char *database;
    char *name;
};

struct ddl_step {
    enum ddl_action action;
    struct table_name table;
    struct table_name other;
    /* CREATE TABLE IF NOT EXISTS, which MySQL also logs when the table was there already. */
    bool may_do_nothing;
    struct ddl_detail *detail;
};

/* Starts as {0}. */
struct ddl {
    struct ddl_step *steps; /* In the order in which they take effect. */
    size_t step_count;
    bool is_from_gh_ost; /* It has that tool's comment. */
    bool is_from_pt_osc; /* It makes a trigger with that tool's name. */
};

#define ORIGIN_NONE ((size_t)-1)

/* What the rows that were there before an ALTER hold in a column after it. It speaks of the usual
 * lake types: a TINYINT(1) kept as a boolean, or a date kept as a string, may fare otherwise. */
enum old_values {
    VALUES_KEPT, /* Those of its origin, converted as row/cast.h converts between lake types. */
    VALUES_NULL, /* As the lake sees them, so zero dates too. */
    VALUES_CONSTANT,
    VALUES_UNKNOWN, /* Only the source can tell. */
};

struct lineage {
    size_t origin; /* Its index before the ALTER, or ORIGIN_NONE for an added column. */
    enum old_values values;
    struct buf constant; /* In the form that cast_text takes for the column's usual lake type. */
};

/* Starts as {0}. */
struct alteration {
    struct lineage *columns; /* One for each column after the ALTER. */
    size_t column_count;
    const char *rows_changed_by; /* Such as "DROP PARTITION"; NULL if no row came or went. */
    bool could_be_instant;       /* This server would have taken ALGORITHM=INSTANT. */
};

/* Borrows its arguments. It connects only when it has to ask something. */
struct dialect *dialect_new(const struct server_config *config, const struct server *server,
                            struct charsets *charsets);
void dialect_free(struct dialect *dialect);
/* Has the charsets learn those of a definition. */
MUST_CHECK bool dialect_learn_charsets(struct dialect *dialect,
                                       const struct table_definition *definition,
                                       struct error *err);

/* For every statement outside a row transaction; most give no steps. One that names tables but is
 * not understood gives DDL_OPAQUE for each. The query must outlive the result. */
MUST_CHECK bool ddl_parse(struct dialect *dialect, const struct query *query, uint32_t timestamp,
                          struct ddl *ddl, struct error *err);
void ddl_free(struct ddl *ddl);

/* `like` is the definition of step->other, if there is one. In both functions the result may have
 * no key, and on failure there is nothing to free. */
MUST_CHECK bool ddl_create(struct dialect *dialect, const struct ddl_step *step,
                           const struct table_definition *like, struct table_definition *created,
                           struct error *err);
MUST_CHECK bool ddl_alter(struct dialect *dialect, const struct ddl_step *step,
                          const struct table_definition *before, struct table_definition *after,
                          struct alteration *alteration, struct error *err);
void alteration_free(struct alteration *alteration);

/* For a DDL_RENAME: takes the new name if it is this table's, and updates the foreign keys that
 * refer to the renamed table. Gives whether anything changed. */
bool ddl_follow_rename(const struct dialect *dialect, const struct ddl_step *step,
                       struct table_definition *definition);
/* For a DDL_ALTER of another table: updates the foreign keys that refer to the columns that it
 * renames. Gives whether anything changed. */
bool ddl_follow_parent(const struct dialect *dialect, const struct ddl_step *step,
                       struct table_definition *definition);

#endif
