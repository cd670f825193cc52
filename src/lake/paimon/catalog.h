/* lake/paimon/catalog.h - Paimon's catalogs: a table is the folder WAREHOUSE/db.db/table, unless a
 * Hive metastore lists it elsewhere.
 *
 * Safe from any thread. It holds nothing for each table.
 */
#ifndef CDCLAKE_LAKE_PAIMON_CATALOG_H
#define CDCLAKE_LAKE_PAIMON_CATALOG_H

#include "config/pipeline.h"
#include "store/store.h"

struct paimon_catalog {
    char *warehouse;
    struct store *store;
    bool read_only;                /* Commits are refused. */
    struct hive_client *metastore; /* NULL for the filesystem catalog. */
    bool locks;
};

/* Touches no file. On failure there is nothing to free. */
MUST_CHECK bool paimon_catalog_open(struct paimon_catalog *catalog, const char *warehouse,
                                    bool read_only, struct error *err);
/* Call it before the catalog is used. Borrows the settings. */
MUST_CHECK bool paimon_catalog_configure(struct paimon_catalog *catalog,
                                         const struct sink_config *config, struct error *err);
/* Accepts a zeroed catalog. */
void paimon_catalog_free(struct paimon_catalog *catalog);

/* Checks that tables could be written, and leaves nothing behind. Also works when read-only. */
MUST_CHECK bool paimon_catalog_check_writable(const struct paimon_catalog *catalog,
                                              struct error *err);
/* Adds each table's database and name, at the same index of the two lists, in no order. */
MUST_CHECK bool paimon_catalog_list(const struct paimon_catalog *catalog, struct strings *databases,
                                    struct strings *tables, struct error *err);
/* The table's folder. The caller frees it. */
char *paimon_catalog_location(const struct paimon_catalog *catalog, const char *database,
                              const char *table);

#endif
