/* lake/iceberg/rest_tables.h - asks a REST catalog for tables, and hands the access to S3 that
 * comes with them to the store, which renews it the same way. Safe from any thread. */
#ifndef CDCLAKE_LAKE_ICEBERG_REST_TABLES_H
#define CDCLAKE_LAKE_ICEBERG_REST_TABLES_H

#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/rest_client.h"

/* "namespaces/DATABASE/tables/NAME" and then `query`. Without a name, it ends after "tables".
 * The caller frees it. */
char *rest_table_path(const char *database, const char *name, const char *query);

/* Gives the LoadTableResult, which the caller releases, or NULL if there is no such table. */
MUST_CHECK bool rest_table_load(const struct iceberg_table *table, bool with_history,
                                json_t **result, struct error *err);
/* The same for a table that is yet to be created by its first commit. Makes its namespace. */
MUST_CHECK bool rest_table_stage(const struct iceberg_table *table, const struct schema *schema,
                                 json_t **result, struct error *err);

#endif
