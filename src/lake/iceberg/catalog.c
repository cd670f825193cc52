#include "lake/iceberg/catalog_kind.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/utf8.h"
#include "lake/iceberg/history.h"

bool iceberg_catalog_open(const struct sink_config *config, bool read_only,
                          struct iceberg_catalog **catalog, struct error *err)
{
    static const struct catalog_kind *const kinds[] = {[CATALOG_HADOOP] = &hadoop_catalog,
                                                       [CATALOG_JDBC] = &jdbc_catalog,
                                                       [CATALOG_REST] = &rest_catalog,
                                                       [CATALOG_HIVE] = &hive_catalog};
    struct iceberg_catalog *opened = xcalloc(1, sizeof *opened);

    opened->kind = kinds[config->catalog_type];
    opened->config = config;
    opened->read_only = read_only;
    opened->histories = iceberg_histories_new();

    bool ok =
        store_open(opened->kind->keeps_metadata ? NULL : config->warehouse, &opened->store, err);

    if (ok)
        store_configure(opened->store, &config->store);
    if (!ok || (opened->kind->open && !opened->kind->open(opened, err))) {
        iceberg_catalog_free(opened);
        return false;
    }
    *catalog = opened;
    return true;
}

void iceberg_catalog_free(struct iceberg_catalog *catalog)
{
    if (!catalog)
        return;
    if (catalog->kind->close)
        catalog->kind->close(catalog);
    store_free(catalog->store);
    iceberg_histories_free(catalog->histories);
    free(catalog);
}

struct store *iceberg_catalog_store(const struct iceberg_catalog *catalog)
{
    return catalog->store;
}

bool iceberg_catalog_check_writable(struct iceberg_catalog *catalog, struct error *err)
{
    const char *warehouse = catalog->config->warehouse;

    /* It has answered already, and gives access to files only with a table. */
    if (catalog->kind->keeps_metadata)
        return true;
    if (!utf8_is_valid(span_of_text(warehouse)))
        return error_set(err, ERROR_CONFIG,
                         "the path of warehouse %s is not valid UTF-8; choose another folder",
                         warehouse);
    return store_check_writable(catalog->store, warehouse, err) &&
           (!catalog->kind->check_writable || catalog->kind->check_writable(catalog, err));
}

bool iceberg_catalog_list(struct iceberg_catalog *catalog, struct strings *databases,
                          struct strings *tables, struct error *err)
{
    return catalog->kind->list(catalog, databases, tables, err);
}

char *catalog_default_location(const struct iceberg_catalog *catalog, const char *database,
                               const char *table)
{
    char *outer = catalog_folder_name(database);
    char *inner = catalog_folder_name(table);
    const char *suffix = catalog->kind->database_suffix;
    const char *warehouse = catalog->config->warehouse;
    size_t len = strlen(warehouse);
    char *location = xasprintf("%.*s/%s%s/%s", (int)(len - (len > 1 && warehouse[len - 1] == '/')),
                               warehouse, outer, suffix ? suffix : "", inner);

    free(inner);
    free(outer);
    return location;
}

/* Metadata files are named VERSION-UUID, from version 0 on. */
static long next_version(const struct iceberg_table *base)
{
    const char *slash = base->exists ? strrchr(base->metadata_location, '/') : NULL;
    char *end;

    if (!slash)
        return 0;

    long version = strtol(slash + 1, &end, 10);

    return *end == '-' && version >= 0 && version < INT32_MAX ? version + 1 : 0;
}

char *catalog_next_metadata_path(const struct iceberg_table *base)
{
    char *uuid = random_uuid();
    char *path =
        xasprintf("%s/metadata/%05ld-%s.metadata.json", base->location, next_version(base), uuid);

    free(uuid);
    return path;
}
