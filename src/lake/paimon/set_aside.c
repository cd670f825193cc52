#include "lake/set_aside.h"

#include "lake/paimon/metastore.h"
#include "lake/paimon/sink_internal.h"
#include "lake/paimon/table_internal.h"

static enum walk_step list_folder(const struct store_entry *entry, void *names)
{
    if (entry->is_folder && entry->name[0] != '.' && strcmp(entry->name, PAIMON_SNAPSHOTS) != 0)
        strings_add(names, entry->name);
    return WALK_SKIP;
}

bool paimon_set_aside(void *self, const char *database, const char *name, struct buf *where,
                      struct error *err)
{
    const struct paimon_catalog *catalog = &((struct paimon_lake *)self)->catalog;
    struct paimon_table *table = paimon_table_new(catalog, database, name);
    struct strings folders = {0};

    strings_add(&folders, PAIMON_SNAPSHOTS); /* Without these, the table is empty. */

    bool ok = paimon_metastore_attach(table, catalog, database, name, err) &&
              store_walk(table->store, table->location, list_folder, &folders, err) &&
              set_aside_folders(table->store, table->location, &folders, where, err);

    strings_free(&folders);
    paimon_table_free(table);
    return ok;
}
