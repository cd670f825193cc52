/* lake/hive/table.h - the entries of tables in a Hive metastore. Safe from any thread.
 *
 * The metastore puts names in lower case. An entry of ours keeps them as they were, so that two
 * source tables that differ only in case cannot share it.
 */
#ifndef CDCLAKE_LAKE_HIVE_TABLE_H
#define CDCLAKE_LAKE_HIVE_TABLE_H

#include "lake/hive/client.h"
#include "row/schema.h"

/* Longer values do not fit the column that older metastores keep them in. */
#define HIVE_MAX_PARAMETER 4000

#define HIVE_EXACT_DATABASE "cdclake.database"
#define HIVE_EXACT_TABLE "cdclake.table"

/* Field ids of Table and StorageDescriptor in the metastore's Thrift definition. */
enum {
    HIVE_STORAGE = 7,
    HIVE_PARTITION_KEYS = 8,
    HIVE_PARAMETERS = 9
};
enum {
    HIVE_COLUMNS = 1,
    HIVE_LOCATION,
    HIVE_INPUT_FORMAT,
    HIVE_OUTPUT_FORMAT,
    HIVE_SERDE = 7
};

struct hive_name {
    struct hive_client *client;
    char *database; /* In lower case, as is the table. */
    char *table;
    char *exact_database;
    char *exact_table;
};

struct hive_name hive_name_of(struct hive_client *client, const char *database, const char *table);
void hive_name_free(struct hive_name *name);

/* An entry as it was read. Starts as {0}. */
struct hive_table {
    bool exists;
    struct properties parameters;
    char *location;
    char *input_format;
    struct hive_call call; /* Holds the rest. */
};

/* How the entries of one table format are told from others. */
struct hive_kind {
    const char *noun; /* Such as "a Paimon table". */
    bool (*matches)(const struct hive_table *table);
};

/* Free the table in any case. An entry of another kind, or of a name in other letter case, is an
 * ERROR_TABLE. */
MUST_CHECK bool hive_table_get(const struct hive_name *name, const struct hive_kind *kind,
                               struct hive_table *table, struct error *err);
void hive_table_free(struct hive_table *table);
MUST_CHECK bool hive_table_drop(const struct hive_name *name, struct error *err);
/* Adds the database and name of each table of that kind. */
MUST_CHECK bool hive_list(struct hive_client *client, const struct hive_kind *kind,
                          struct strings *databases, struct strings *tables, struct error *err);
/* Only shows that the metastore answers. */
MUST_CHECK bool hive_check(struct hive_client *client, struct error *err);

struct hive_formats {
    const char *input;
    const char *output;
    const char *serde;
};

/* What we decide of an entry. All else stays as others have set it. */
struct hive_design {
    const char *warehouse; /* A new database goes into DATABASE.db below it. */
    const char *location;
    const char *table_type;
    const struct schema *columns;
    bool has_narrow_types; /* Whether TINYINT, SMALLINT, CHAR and VARCHAR keep their names. */
    struct hive_formats formats;
    bool replaces_formats;
    const struct properties *set;
    const struct strings *remove; /* May be NULL, as may the next. */
    /* A metastore from 2.3.10 or 4.0 on refuses the change if this parameter has changed. */
    const char *guard;
};

/* Creates the entry, and its database, or changes `old`. It is sent once, and a failure may come
 * after it has taken effect: read the entry again. */
MUST_CHECK bool hive_table_put(const struct hive_name *name, const struct hive_table *old,
                               const struct hive_design *design, struct error *err);

#endif
