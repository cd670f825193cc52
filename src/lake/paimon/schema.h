/* lake/paimon/schema.h - one version of a primary-key table's columns, keys and options.
 *
 * A schema never changes once it is made, so any thread may read it.
 */
#ifndef CDCLAKE_LAKE_PAIMON_SCHEMA_H
#define CDCLAKE_LAKE_PAIMON_SCHEMA_H

#include "lake/paimon/options.h"
#include "row/schema.h"

#define PAIMON_BUCKET_KEY "bucket-key"

struct json_t;

struct paimon_schema {
    int64_t id;
    struct schema columns; /* Its key is the whole primary key. */
    /* These three hold copies of columns, under the same ids, and all their fields are their key.
     */
    struct schema partition;
    struct schema key;        /* The primary key without the partition columns: the files' order. */
    struct schema bucket_key; /* What is hashed: the option bucket-key, or else `key`. */
    struct properties properties;
    struct paimon_options options; /* Parsed from the properties. */
    int32_t highest_field_id;      /* Also of the columns that were dropped. */
    bool is_provisional;           /* See schema_files.h for both. */
    bool is_pinned;                /* The pin's options are left out of the rest. */
    struct json_t *document;
};

/* What sets a provisional file apart from the schema that it is a copy of. */
struct paimon_provision {
    int64_t id;
    int32_t highest_field_id;
    int64_t pinned_snapshot; /* Or 0. */
};

/* Adds those that it lacks to the key, as Paimon needs. */
void paimon_key_partition_columns(struct schema *columns, const struct strings *partition_keys);

/* Errors are ERROR_TABLE, and on failure there is nothing to free. */

/* Version 0 of a new table, with the columns' field ids. Refuses what Paimon would. */
MUST_CHECK bool paimon_schema_create(struct paimon_schema *schema, const struct schema *columns,
                                     const struct strings *partition_keys,
                                     const struct properties *options, struct error *err);
/* The version after `base`, which differs in one option. */
MUST_CHECK bool paimon_schema_with_option(struct paimon_schema *schema,
                                          const struct paimon_schema *base, const char *key,
                                          const char *value, struct error *err);
/* The same with these in place of its own. A column keeps its comment and default. */
MUST_CHECK bool paimon_schema_with_columns(struct paimon_schema *schema,
                                           const struct paimon_schema *base,
                                           const struct schema *columns,
                                           const struct strings *partition_keys,
                                           const struct properties *options, struct error *err);
/* Reads a schema file. Only a current schema has its options checked and parsed. */
MUST_CHECK bool paimon_schema_parse(struct paimon_schema *schema, struct span text, bool is_current,
                                    struct error *err);
/* The first steps of that, for any table. The caller releases the document. */
MUST_CHECK bool paimon_schema_load(struct span text, struct json_t **document, struct error *err);
MUST_CHECK bool paimon_schema_properties(const struct json_t *document,
                                         struct properties *properties, struct error *err);
/* The text of its schema file. The caller frees it. */
char *paimon_schema_text(const struct paimon_schema *schema);
char *paimon_schema_provisional_text(const struct paimon_schema *schema,
                                     struct paimon_provision provision);
/* Whether they have the same columns, keys and options. */
bool paimon_schemas_agree(const struct paimon_schema *a, const struct paimon_schema *b);
/* Accepts a zeroed schema. */
void paimon_schema_free(struct paimon_schema *schema);

#endif
