#include "lake/set_aside.h"

#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/sink_internal.h"

bool iceberg_set_aside(void *self, const char *database, const char *name, struct buf *where,
                       struct error *err)
{
    struct iceberg_catalog *catalog = ((struct iceberg_lake *)self)->catalog;
    struct iceberg_table table = iceberg_table_named(catalog, database, name);
    struct strings folders = {0};
    bool ok;

    table.location = catalog_default_location(catalog, database, name);
    if (catalog->kind->location_follows_name) {
        strings_add(&folders, "metadata");
        strings_add(&folders, "data");
        ok = set_aside_folders(catalog->store, table.location, &folders, where, err);
    } else {
        /* Its folder may be another table's too, so only the catalog lets go of it. */
        buf_append_text(where, "its folder");
        ok = catalog->kind->forget(&table, err);
    }
    strings_free(&folders);
    free(table.location);
    return ok;
}
