/* lake/iceberg/catalog_kind.h - what each kind of catalog must do, for the table and commit code.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_CATALOG_KIND_H
#define CDCLAKE_LAKE_ICEBERG_CATALOG_KIND_H

#include "lake/folder_name.h"
#include "lake/iceberg/table.h"

/* Every function but `open` and `close` is safe from any thread. */
struct catalog_kind {
    /* Whether a table lives where its name says, whatever location its metadata claims. */
    bool location_follows_name;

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

/* Where a new table goes. The caller frees it. */
char *catalog_default_location(const struct iceberg_catalog *catalog, const char *database,
                               const char *table);

#endif
