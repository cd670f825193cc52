#include "base/alloc.h"
#include "lake/iceberg/partition_key.h"
#include "lake/iceberg/sink_internal.h"

/* A bit for each row, against the tens of bytes of a key. */
#define BITMAP_SHARE 4

bool lake_open(const struct lake_options *options, struct lake **lake, struct error *err)
{
    size_t bitmap_bytes = options->cache_bytes / BITMAP_SHARE;
    struct iceberg_catalog *catalog;

    if (!iceberg_catalog_open(options->config, options->read_only, &catalog, err))
        return false;
    *lake = xcalloc(1, sizeof **lake);
    (*lake)->options = *options;
    (*lake)->catalog = catalog;
    atomic_init(&(*lake)->budgets.bitmaps.left, bitmap_bytes);
    atomic_init(&(*lake)->budgets.keys.left, options->cache_bytes - bitmap_bytes);
    return true;
}

bool lake_check_writable(struct lake *lake, struct error *err)
{
    return iceberg_catalog_check_writable(lake->catalog, err);
}

bool lake_check_table(struct lake *lake, const char *database, const char *table,
                      const struct schema *schema, struct error *err)
{
    const struct sink_config *config = lake->options.config;
    const struct strings *terms = column_rules_find(&config->partition_keys, database, table);
    struct iceberg_spec spec = {0};
    bool ok = write_settings_check(&config->table_properties, err) &&
              partition_key_parse(terms, schema, &spec, err);

    iceberg_spec_free(&spec);
    return ok;
}

bool lake_list(struct lake *lake, struct strings *databases, struct strings *tables,
               struct error *err)
{
    return iceberg_catalog_list(lake->catalog, databases, tables, err);
}

void lake_free(struct lake *lake)
{
    if (!lake)
        return;
    iceberg_catalog_free(lake->catalog);
    free(lake);
}
