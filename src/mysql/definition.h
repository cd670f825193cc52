/* mysql/definition.h - a source table's columns and key, and the lake schema that they map to. */
#ifndef CDCLAKE_MYSQL_DEFINITION_H
#define CDCLAKE_MYSQL_DEFINITION_H

#include <jansson.h>

#include "mysql/column_type.h"
#include "mysql/connection.h"
#include "row/schema.h"

/* Ends the message for rows that do not fit the definition. */
#define DEFINITION_CHANGED ", so the table must have been altered"

struct source_column {
    char *name;
    char *type;    /* As information_schema.COLUMNS.COLUMN_TYPE spells it. */
    char *charset; /* NULL unless the column holds text, like the collation. */
    char *collation;
    bool nullable;
    struct strings labels;     /* Of an ENUM or SET, in UTF-8. */
    struct column_type parsed; /* What `type` says. */
};

struct index_part {
    size_t column;
    bool descending;
    bool is_prefix; /* The index holds only the start, or a hash, of each value. */
};

struct source_index {
    char *name;
    struct index_part *parts;
    size_t part_count;
};

/* Starts as {0}. */
struct table_definition {
    char *database;
    char *name;
    struct source_column *columns; /* In the binlog's order, invisible ones included. */
    size_t column_count;
    size_t
        hidden_count; /* At most so many columns that serve an index follow them in the binlog. */
    struct source_index key; /* The primary key, or else a unique key on NOT NULL columns. */
};

/* A table that cannot be mirrored is an ERROR_TABLE whose message gives the remedy. A user who may
 * not read all of its columns gets an ERROR_CONFIG. */
MUST_CHECK bool definition_read(struct connection *connection, const char *database,
                                const char *name, struct table_definition *definition,
                                struct error *err);
void definition_free(struct table_definition *definition);

/* The order to load a table in: that of an index on NOT NULL columns which starts with `column`,
 * or else, and if that is NULL, that of the key. */
MUST_CHECK bool definition_read_order(struct connection *connection,
                                      const struct table_definition *definition, const char *column,
                                      struct source_index *order, struct error *err);
void source_index_free(struct source_index *index);
json_t *source_index_to_json(const struct source_index *index);
/* The caller frees the index even if this fails. */
MUST_CHECK bool source_index_from_json(json_t *json, struct source_index *index);
bool source_index_fits(const struct source_index *index, const struct table_definition *definition);

bool definition_is_key(const struct table_definition *definition, size_t column);

/* The form kept in the lake: JSON, and the same text for the same definition. The caller frees it.
 */
char *definition_to_text(const struct table_definition *definition);
MUST_CHECK bool definition_from_text(const char *text, struct table_definition *definition,
                                     struct error *err);

/* Fills `schema` with one field for each column, in order. Where the lake table exists, pass its
 * schema as `existing`: its fields keep their ids and types. Otherwise ids count from 1. */
MUST_CHECK bool definition_map(const struct table_definition *definition,
                               const struct source_config *config, const struct schema *existing,
                               struct schema *schema, struct error *err);

#endif
