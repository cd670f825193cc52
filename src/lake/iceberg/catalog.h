/* lake/iceberg/catalog.h - finds Iceberg tables by name, and decides which of two commits wins.
 *
 * Safe from any thread. For each table it holds only the few bytes of its upkeep schedule.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_CATALOG_H
#define CDCLAKE_LAKE_ICEBERG_CATALOG_H

#include "config/pipeline.h"
#include "store/store.h"

struct iceberg_catalog;

/* Borrows the configuration. A read-only catalog creates nothing, is empty if it does not exist,
 * and refuses commits. */
MUST_CHECK bool iceberg_catalog_open(const struct sink_config *config, bool read_only,
                                     struct iceberg_catalog **catalog, struct error *err);
/* Accepts NULL. */
void iceberg_catalog_free(struct iceberg_catalog *catalog);

/* Owned by the catalog. */
struct store *iceberg_catalog_store(const struct iceberg_catalog *catalog);
/* Checks that tables could be written, and leaves nothing behind. Also works when read-only. */
MUST_CHECK bool iceberg_catalog_check_writable(struct iceberg_catalog *catalog, struct error *err);
/* Adds each table's database and name, at the same index of the two lists, in no order. */
MUST_CHECK bool iceberg_catalog_list(struct iceberg_catalog *catalog, struct strings *databases,
                                     struct strings *tables, struct error *err);

#endif
