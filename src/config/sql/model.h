/* config/sql/model.h - what the statements of a script have declared so far.
 *
 * Statements take effect in order, as in Flink's SQL client: each INSERT adds its route and its
 * transform to the pipeline at once. Names that are const are borrowed from the tokens.
 */
#ifndef CDCLAKE_CONFIG_SQL_MODEL_H
#define CDCLAKE_CONFIG_SQL_MODEL_H

#include <stdlib.h>

#include "config/pipeline.h"
#include "config/sql/with.h"
#include "expr/tokens.h"

#define SOURCE_CONNECTOR "mysql-cdc"

/* Indexes of tokens. */
struct token_range {
    size_t first;
    size_t end;
};

struct script_name {
    const char *catalog;
    const char *database;
    const char *table;
};

struct script_catalog {
    const char *name;
    char *default_database;
    struct text_place place;
    struct settings options;
};

enum column_kind {
    COLUMN_PHYSICAL,
    COLUMN_METADATA,
    COLUMN_COMPUTED,
};

struct script_column {
    enum column_kind kind;
    const char *name;
    struct text_place place;
    struct field type;             /* Not of a computed column. */
    const char *metadata_key;      /* Of a metadata column. */
    struct token_range expression; /* Of a computed one. It is parsed only if it is read. */
};

struct script_table {
    struct script_name name;
    struct text_place place;
    bool is_temporary;
    bool is_dropped;
    bool has_flow;
    struct script_column *columns;
    size_t column_count;
    struct strings key;
    struct strings partitions;
    struct settings options;
    size_t weight; /* The bytes that declare it, with those of the table that it is LIKE. */
};

/* The MySQL tables that one INSERT reads. */
struct script_source {
    char *pattern;  /* As table_pattern_compile takes it. */
    char *database; /* With `table`, if the pattern is one plain name; else NULL. */
    char *table;
    char *chunk_key;
};

struct script_insert {
    struct text_place place;
    const struct script_table *target;
    const struct script_table *source;
    struct settings target_options; /* The tables' own, and those of their hints. */
    struct settings source_options;
    struct strings columns; /* Empty if the statement lists none. */
    struct token_range projection;
    struct token_range filter;
};

struct script {
    struct span text;
    struct sql_tokens tokens;
    bool source_only;
    struct pipeline *pipeline;
    struct script_name current;
    bool is_beyond_reading; /* Even with `source_only`, the last failure stands. */
    bool in_statement_set;
    size_t job;    /* Counts the statements outside statement sets, and the sets. */
    size_t weight; /* Of every use of a table. */
    struct script_catalog *catalogs;
    size_t catalog_count;
    struct script_table *tables;
    size_t table_count;
    struct script_source *sources;
    size_t source_count;
    struct settings session; /* From SET, under Flink's keys. */
    struct settings server;  /* What all sources share, under the option table's keys. */
    struct settings lake;    /* The same for the catalog that is written to. */
};

/* statements.c */
MUST_CHECK bool statements_read(struct script *script, struct error *err);

/* names.c */
/* NULL if there is none. */
const struct script_catalog *names_find_catalog(const struct script *script, const char *name);
struct script_table *names_find_table(const struct script *script, struct script_name name,
                                      bool is_temporary);
/* Reads [[catalog.]database.]table or, without `of_table`, [catalog.]database. */
MUST_CHECK bool names_read(struct script *script, bool of_table, struct script_name *name,
                           struct error *err);
/* Reads the name of a table that has been declared. */
MUST_CHECK bool names_read_table(struct script *script, const struct script_table **table,
                                 struct error *err);
/* Reads (a, b, c). */
MUST_CHECK bool names_read_list(struct sql_tokens *tokens, struct strings *names,
                                struct error *err);
/* Moves past an expression, to the first comma, closing bracket or token that `ends` it outside
 * any brackets. `ends` may be NULL. */
struct token_range names_skip_expression(struct sql_tokens *tokens,
                                         bool (*ends)(const struct sql_token *token));

struct shown {
    char text[200];
};

/* A name, fit for a message. */
struct shown names_show(const char *name);

/* create_table.c: the cursor is after TABLE. */
MUST_CHECK bool create_table_read(struct script *script, bool is_temporary, struct error *err);
/* NULL if there is none. */
const struct script_column *script_table_column(const struct script_table *table, const char *name);
void script_table_free(struct script_table *table);

/* restoring.c */
/* Moves past the type that Flink CDC gives geometry, if it comes next. */
bool restoring_accept_geometry(struct sql_tokens *tokens);
/* If it is one of config/sql/restoring.h's, leaves just its column, and gives that our type. */
void restoring_simplify(const struct sql_tokens *tokens, struct script_table *table,
                        struct token_range *expression);

/* insert.c: the cursor is after INSERT. */
MUST_CHECK bool insert_read(struct script *script, struct error *err);

/* outline.c */
/* `is_mirror` tells that all of the statement was read. Otherwise its tables may be NULL. */
MUST_CHECK bool outline_add_insert(struct script *script, const struct script_insert *insert,
                                   bool is_mirror, struct error *err);
/* With `source_only`: those that joins, views and subqueries read. */
MUST_CHECK bool outline_add_other_sources(struct script *script, struct error *err);

/* select.c */
/* Whether the token is the FROM that follows a SELECT list. */
bool select_ends_at(const struct sql_token *token);
/* Fills the rule's declared columns and its expressions. */
MUST_CHECK bool select_fill_rule(const struct script *script, const struct script_insert *insert,
                                 struct transform_rule *rule, struct error *err);

/* source.c */
/* Adds to script->sources and script->server. */
MUST_CHECK bool source_add(struct script *script, const struct script_table *table,
                           const struct settings *options, struct error *err);
/* The caller frees the name even after a failure. */
MUST_CHECK bool source_read_zone(const struct settings *options, char **name, struct error *err);
void source_write_settings(const struct script *script);
void script_source_free(struct script_source *source);

/* lake.c */
bool lake_is_catalog(const struct script_catalog *catalog);
/* Settles script->lake, and fills the rule's keys and options and the table's lake name. */
MUST_CHECK bool lake_add(struct script *script, const struct script_insert *insert,
                         struct transform_rule *rule, struct destination *destination,
                         struct error *err);

/* session.c: the cursor is after SET or RESET. */
MUST_CHECK bool session_read_set(struct script *script, struct error *err);
MUST_CHECK bool session_read_reset(struct script *script, struct error *err);
MUST_CHECK bool session_write_settings(struct script *script, struct error *err);

#endif
