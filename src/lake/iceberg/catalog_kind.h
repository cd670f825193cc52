/* lake/iceberg/catalog_kind.h - what each kind of catalog must do, for the table and commit code.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_CATALOG_KIND_H
#define CDCLAKE_LAKE_ICEBERG_CATALOG_KIND_H

#include "lake/folder_name.h"
#include "lake/iceberg/table.h"
#include "lake/json.h"

/* The version after a base, on its way to the catalog. */
struct catalog_version {
    const struct iceberg_table *table;
    json_t *document;
    json_t *before; /* The base's document, if it exists and the kind keeps the metadata. */

    char *location;   /* Stays NULL if another commit came first. */
    json_t *accepted; /* What a kind that keeps the metadata made of it. */
};

/* Every function but `open` and `close` is safe from any thread. */
struct catalog_kind {
    /* Whether a table lives where its name says, whatever location its metadata claims. */
    bool location_follows_name;
    /* Whether it places tables, and writes and removes their metadata files, by itself. */
    bool keeps_metadata;
    const char *database_suffix; /* Of a database's folder. May be NULL. */

    /* These three may be NULL. `close` also follows a failed `open`. */
    bool (*open)(struct iceberg_catalog *catalog, struct error *err);
    void (*close)(struct iceberg_catalog *catalog);
    bool (*check_writable)(struct iceberg_catalog *catalog, struct error *err);

    bool (*list)(struct iceberg_catalog *catalog, struct strings *databases, struct strings *tables,
                 struct error *err);
    /* Gives the metadata file that is now current for the table's name, or NULL. */
    bool (*find)(const struct iceberg_table *table, char **metadata_location, struct error *err);
    /* Durably stores the version after `base`, with every finished upload, and makes it current.
     * Gives its location, or NULL, having changed nothing, if another commit came first. */
    bool (*publish)(const struct iceberg_table *base, struct span metadata,
                    char **metadata_location, struct error *err);
    /* In place of `publish`, for a kind that needs more than the text. */
    bool (*submit)(const struct iceberg_table *base, struct catalog_version *version,
                   struct error *err);
    /* Gives a table that does not exist its location and UUID. May be NULL. */
    bool (*place)(struct iceberg_table *table, const struct schema *schema, struct error *err);
    /* Makes the table's name free. Its files may stay. */
    bool (*forget)(const struct iceberg_table *table, struct error *err);
};

struct iceberg_catalog {
    const struct catalog_kind *kind;
    const struct sink_config *config;
    bool read_only;
    struct store *store;
    struct iceberg_histories *histories;
    void *state; /* The kind's own. */
};

extern const struct catalog_kind hadoop_catalog;
extern const struct catalog_kind jdbc_catalog;
extern const struct catalog_kind rest_catalog;
extern const struct catalog_kind hive_catalog;

/* Where a new table goes. The caller frees it. */
char *catalog_default_location(const struct iceberg_catalog *catalog, const char *database,
                               const char *table);
/* A new name for the metadata file that follows that of `base`. The caller frees it. */
char *catalog_next_metadata_path(const struct iceberg_table *base);

#endif
