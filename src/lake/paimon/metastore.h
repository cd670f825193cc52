/* lake/paimon/metastore.h - a table's entry in a Hive metastore.
 *
 * The entry only points at the table's folder and shows its columns; the files decide. So it is
 * written after them, and made good when a sink starts. Without a metastore these do nothing.
 */
#ifndef CDCLAKE_LAKE_PAIMON_METASTORE_H
#define CDCLAKE_LAKE_PAIMON_METASTORE_H

#include "lake/paimon/table.h"

/* Gives a table that is being opened the location that its entry has, if there is one. */
MUST_CHECK bool paimon_metastore_attach(struct paimon_table *table,
                                        const struct paimon_catalog *catalog, const char *database,
                                        const char *name, struct error *err);
void paimon_metastore_detach(struct paimon_table *table);

/* As store_create, under the table's lock: Java only looks before it writes. */
MUST_CHECK bool paimon_metastore_create_file(const struct paimon_table *table, const char *path,
                                             const char *text, bool *created, struct error *err);
/* Makes the entry show the schema that is in force. Cheap if it did so the last time. */
MUST_CHECK bool paimon_metastore_update(const struct paimon_table *table, struct error *err);
MUST_CHECK bool paimon_metastore_drop(const struct paimon_table *table, struct error *err);

MUST_CHECK bool paimon_metastore_list(const struct paimon_catalog *catalog,
                                      struct strings *databases, struct strings *tables,
                                      struct error *err);

#endif
