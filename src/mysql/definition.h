/* mysql/definition.h - a source table's columns and keys, and the lake schema that they map to. */
#ifndef CDCLAKE_MYSQL_DEFINITION_H
#define CDCLAKE_MYSQL_DEFINITION_H

#include <jansson.h>

#include "mysql/column_type.h"
#include "mysql/connection.h"
#include "row/schema.h"

/* Ends the message for rows that do not fit the definition. */
#define DEFINITION_CHANGED ", so the table must have been altered"

/* The column of an index part that holds an expression. */
#define PART_EXPRESSION ((size_t)-1)

enum generation {
    GENERATED_NEVER,
    GENERATED_VIRTUAL,
    GENERATED_STORED,
};

struct source_column {
    char *name;
    char *type;    /* As information_schema.COLUMNS.COLUMN_TYPE spells it. */
    char *charset; /* NULL unless the column holds text, like the collation. */
    char *collation;
    bool nullable;
    struct strings labels;     /* Of an ENUM or SET, in UTF-8. */
    struct column_type parsed; /* What `type` says. */
    bool auto_increment;
    enum generation generation;
    struct strings expression; /* The tokens that generate it; see clause_take_expression. */
};

struct index_part {
    size_t column;
    bool descending;
    bool is_prefix;         /* The index holds only the start, or a hash, of each value. */
    uint32_t prefix_length; /* In characters; 0 if it is made from whole values. */
};

enum index_kind {
    INDEX_SORTED,
    INDEX_HASH,
    INDEX_FULLTEXT,
    INDEX_SPATIAL,
    INDEX_VECTOR,
};

struct source_index {
    char *name;
    struct index_part *parts;
    size_t part_count;
    bool unique;
    enum index_kind kind;
    /* Made for a foreign key, so it goes when another index serves that. Only DDL tells this. */
    bool is_implicit;
};

enum referential_action {
    ACTION_RESTRICT,
    ACTION_CASCADE,
    ACTION_SET_NULL,
};

struct foreign_key {
    char *name;
    struct strings columns;
    char *parent_database;
    char *parent_table;
    struct strings parent_columns;
    enum referential_action on_delete;
    enum referential_action on_update;
};

/* Starts as {0}. */
struct table_definition {
    char *database;
    char *name;
    struct source_column *columns; /* In the binlog's order, invisible ones included. */
    size_t column_count;
    /* At most so many columns that serve an index follow them in the binlog. */
    size_t hidden_count;
    /* The primary key, or else a unique key on NOT NULL columns. It has no parts if there is none.
     */
    struct source_index key;
    /* Kept by an older cdclake: it lacks all that follows, and how columns are generated. */
    bool is_partial;
    struct source_index *indexes; /* In the server's order, the key among them. */
    size_t index_count;
    struct foreign_key *foreign_keys; /* By name. */
    size_t foreign_key_count;
    char *collation;    /* The default for new columns; NULL if it is not known. */
    char *engine;       /* In lower case. */
    bool is_compressed; /* ROW_FORMAT=COMPRESSED. */
};

/* A table that cannot be mirrored, for another reason than its key, is an ERROR_TABLE whose
 * message gives the remedy. A user who may not read all of its columns gets an ERROR_CONFIG. */
MUST_CHECK bool definition_read(struct connection *connection, const char *database,
                                const char *name, struct table_definition *definition,
                                struct error *err);
/* A view exists too. A table that this user has no grant on does not. */
MUST_CHECK bool definition_exists(struct connection *connection, const char *database,
                                  const char *name, bool *exists, struct error *err);
/* A table with no usable key is an ERROR_TABLE whose message gives the ALTER that adds one. */
MUST_CHECK bool definition_check_key(const struct table_definition *definition, struct error *err);
/* Sets the key and hidden_count from the indexes. */
void definition_choose_key(struct table_definition *definition);
void definition_sort_foreign_keys(struct table_definition *definition);
/* Overwrites `to` without freeing it, as do the other copies. */
void definition_copy(struct table_definition *to, const struct table_definition *from);
void definition_free(struct table_definition *definition);
/* Fills in a partial definition if its columns and key agree with the source's current ones.
 * Gives whether it did. */
bool definition_complete(struct table_definition *stored, const struct table_definition *current);

/* Whether the server takes two names of columns or indexes for the same. */
bool definition_same_name(const char *a, const char *b);
/* As a server that folds table names stores it. The caller frees it. */
char *definition_lower_name(const char *name);
/* Either may be NULL, for binary. */
bool definition_same_charset(const char *a, const char *b);
/* Gives column_count if there is none. */
size_t definition_find(const struct table_definition *definition, const char *column);
/* Compares names, types, character sets, labels, nullability and order. */
bool definition_same_columns(const struct table_definition *a, const struct table_definition *b);
/* Whether the keys are on the same columns, by position and in order. */
bool definition_same_key(const struct table_definition *a, const struct table_definition *b);

/* Compares types, character sets and labels. */
bool source_column_same_type(const struct source_column *a, const struct source_column *b);
bool source_column_same_collation(const struct source_column *a, const struct source_column *b);
void source_column_copy(struct source_column *to, const struct source_column *from);
void foreign_key_copy(struct foreign_key *to, const struct foreign_key *from);
void foreign_key_free(struct foreign_key *key);

/* The order to load a table in: that of an index on NOT NULL columns which starts with `column`,
 * or else, and if that is NULL, that of the key. */
MUST_CHECK bool definition_read_order(struct connection *connection,
                                      const struct table_definition *definition, const char *column,
                                      struct source_index *order, struct error *err);
void source_index_copy(struct source_index *to, const struct source_index *from);
bool source_index_has(const struct source_index *index, size_t column);
bool source_index_has_prefix(const struct source_index *index);
/* Whether all its parts are NOT NULL columns. */
bool source_index_is_required(const struct source_index *index,
                              const struct table_definition *definition);
void source_index_free(struct source_index *index);
json_t *source_index_to_json(const struct source_index *index);
/* The caller frees the index even if this fails. */
MUST_CHECK bool source_index_from_json(json_t *json, struct source_index *index);
bool source_index_fits(const struct source_index *index, const struct table_definition *definition);

bool definition_is_key(const struct table_definition *definition, size_t column);

json_t *definition_to_json(const struct table_definition *definition);
/* Ignores members that it does not know. On failure there is nothing to free. */
MUST_CHECK bool definition_from_json(json_t *json, struct table_definition *definition);

/* Fills `schema` with one field for each column, in order. Where the lake table exists, pass its
 * schema as `existing`: its fields keep their ids and types. Otherwise ids count from 1. */
MUST_CHECK bool definition_map(const struct table_definition *definition,
                               const struct source_config *config, const struct schema *existing,
                               struct schema *schema, struct error *err);
/* As schema_find, or failing that as definition_same_name compares. */
size_t definition_find_field(const struct schema *schema, const char *name);

#endif
