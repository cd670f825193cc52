#include "lake/paimon/catalog.h"

#include "base/alloc.h"
#include "lake/folder_name.h"
#include "lake/folder_tables.h"
#include "lake/hive/table.h"
#include "lake/paimon/folders.h"
#include "lake/paimon/metastore.h"

#define DATABASE_SUFFIX ".db"
/* Paimon takes what follows it in a table's name for a branch or a system table. */
#define DOLLAR "$"
#define ESCAPED_DOLLAR "@24"

bool paimon_catalog_open(struct paimon_catalog *catalog, const char *warehouse, bool read_only,
                         struct error *err)
{
    *catalog = (struct paimon_catalog){.read_only = read_only};
    if (!store_open(warehouse, &catalog->store, err))
        return false;
    catalog->warehouse = xstrdup(warehouse);
    return true;
}

bool paimon_catalog_configure(struct paimon_catalog *catalog, const struct sink_config *config,
                              struct error *err)
{
    const char *locks = properties_get(&config->catalog_properties, "lock.enabled");

    store_configure(catalog->store, &config->store);
    catalog->locks = !locks || strcmp(locks, "true") == 0;
    return config->catalog_type != CATALOG_HIVE ||
           hive_client_open(config->catalog_uri, &catalog->metastore, err);
}

void paimon_catalog_free(struct paimon_catalog *catalog)
{
    hive_client_free(catalog->metastore);
    store_free(catalog->store);
    free(catalog->warehouse);
    *catalog = (struct paimon_catalog){0};
}

bool paimon_catalog_check_writable(const struct paimon_catalog *catalog, struct error *err)
{
    return store_check_writable(catalog->store, catalog->warehouse, err) &&
           (!catalog->metastore || hive_check(catalog->metastore, err));
}

static char *replace_all(const char *text, const char *from, const char *to)
{
    struct buf out = {0};

    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        buf_append(&out, text, (size_t)(found - text));
        buf_append_text(&out, to);
    }
    buf_append_text(&out, text);
    return buf_take_text(&out);
}

static char *folder_of_table(const char *table)
{
    char *escaped = catalog_folder_name(table);
    char *folder = replace_all(escaped, DOLLAR, ESCAPED_DOLLAR);

    free(escaped);
    return folder;
}

/* NULL if no name gives this folder. */
static char *table_of_folder(const char *folder)
{
    char *escaped = replace_all(folder, ESCAPED_DOLLAR, DOLLAR);
    char *table = strstr(folder, DOLLAR) ? NULL : catalog_name_of_folder(escaped);

    free(escaped);
    return table;
}

static char *database_of_folder(const char *folder)
{
    const char *suffix = strrchr(folder, '.');

    if (!suffix || suffix == folder || strcmp(suffix, DATABASE_SUFFIX) != 0)
        return NULL;

    char *stem = xstrndup(folder, (size_t)(suffix - folder));
    char *database = catalog_name_of_folder(stem);

    free(stem);
    return database;
}

char *paimon_catalog_location(const struct paimon_catalog *catalog, const char *database,
                              const char *table)
{
    char *outer = catalog_folder_name(database);
    char *inner = folder_of_table(table);
    char *location = xasprintf("%s/%s" DATABASE_SUFFIX "/%s", catalog->warehouse, outer, inner);

    free(inner);
    free(outer);
    return location;
}

static bool has_schema(const void *self, const char *database, const char *table, bool *found,
                       struct error *err)
{
    const struct paimon_catalog *catalog = self;
    char *location = paimon_catalog_location(catalog, database, table);
    struct paimon_id_range schemas;
    bool ok = paimon_find_id_range((struct paimon_root){catalog->store, location}, PAIMON_SCHEMAS,
                                   &schemas, err);

    *found = ok && schemas.found;
    free(location);
    return ok;
}

static bool list_database(const struct paimon_catalog *catalog, const char *database,
                          struct strings *databases, struct strings *tables, struct error *err)
{
    char *folder = paimon_catalog_location(catalog, database, "");
    struct strings entries = {0};
    struct strings names = {0};
    bool ok = store_list(catalog->store, folder, &entries, err);

    for (size_t i = 0; i < entries.count; i++) {
        char *table = table_of_folder(entries.items[i]);

        if (table)
            strings_adopt(&names, table);
    }
    ok = ok && folder_tables_add(catalog, has_schema, database, &names, databases, tables, err);
    strings_free(&names);
    strings_free(&entries);
    free(folder);
    return ok;
}

bool paimon_catalog_list(const struct paimon_catalog *catalog, struct strings *databases,
                         struct strings *tables, struct error *err)
{
    if (catalog->metastore)
        return paimon_metastore_list(catalog, databases, tables, err);

    struct strings entries = {0};
    bool ok = store_list(catalog->store, catalog->warehouse, &entries, err);

    for (size_t i = 0; ok && i < entries.count; i++) {
        char *database = database_of_folder(entries.items[i]);

        ok = !database || list_database(catalog, database, databases, tables, err);
        free(database);
    }
    strings_free(&entries);
    return ok;
}
