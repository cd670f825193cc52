#include "lake/iceberg/catalog_kind.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "lake/iceberg/history.h"

bool iceberg_catalog_open(const struct sink_config *config, bool read_only,
                          struct iceberg_catalog **catalog, struct error *err)
{
    struct iceberg_catalog *opened = xcalloc(1, sizeof *opened);

    opened->kind = config->catalog_type == CATALOG_JDBC ? &jdbc_catalog : &hadoop_catalog;
    opened->config = config;
    opened->read_only = read_only;
    opened->histories = iceberg_histories_new();

    bool ok = store_open(config->warehouse, &opened->store, err);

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
    char *location = xasprintf("%s/%s/%s", catalog->config->warehouse, outer, inner);

    free(inner);
    free(outer);
    return location;
}
