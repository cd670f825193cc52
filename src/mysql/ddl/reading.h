/* mysql/ddl/reading.h - cuts one statement into steps. */
#ifndef CDCLAKE_MYSQL_DDL_READING_H
#define CDCLAKE_MYSQL_DDL_READING_H

#include "mysql/ddl/syntax.h"

struct reading {
    struct parser parser;
    struct ddl *ddl;
    uint32_t timestamp;
    bool replaces;           /* CREATE OR REPLACE. */
    bool ignores;            /* ALTER IGNORE. */
    struct index_spec index; /* The kind that CREATE INDEX names. */
    struct table_name table;
    struct table_name other;
};

/* Takes what follows a statement's first words. Gives false if it cannot even tell the names. */
typedef bool statement_reader(struct reading *reading);

statement_reader read_create_table;
statement_reader read_temporary_table;
statement_reader read_alter_table;
statement_reader read_create_index;
statement_reader read_drop_index;
statement_reader read_drop_tables;
statement_reader read_renames;
statement_reader read_truncate;
statement_reader read_repair;
statement_reader read_trigger;
statement_reader read_create_database;
statement_reader read_alter_database;
statement_reader read_drop_database;

/* Copies the names; `other` may be NULL. The result lasts until the next step is added. */
struct ddl_step *reading_add_step(struct reading *reading, enum ddl_action action,
                                  const struct table_name *table, const struct table_name *other);

#endif
