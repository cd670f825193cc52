#include "lake/paimon/metastore.h"

#include "base/alloc.h"
#include "lake/hive/lock.h"
#include "lake/paimon/table_internal.h"
#include "store/location.h"
#include "store/patience.h"

#define NO_SCHEMA (-1)

static const struct hive_formats formats = {
    .input = "org.apache.paimon.hive.mapred.PaimonInputFormat",
    .output = "org.apache.paimon.hive.mapred.PaimonOutputFormat",
    .serde = "org.apache.paimon.hive.PaimonSerDe",
};

struct paimon_listing {
    const struct paimon_catalog *catalog;
    struct hive_name name;
    int64_t shown_schema_id;
};

static bool is_paimon(const struct hive_table *entry)
{
    return strcmp(entry->input_format, formats.input) == 0;
}

static const struct hive_kind entry_kind = {.noun = "a Paimon table", .matches = is_paimon};

/* Java's `location-in-properties` keeps it from a metastore that cannot reach the store. */
static char *location_in(const struct hive_table *entry)
{
    const char *aside = properties_get(&entry->parameters, "paimon_location");
    const char *location = aside ? aside : entry->location;
    const char *path = location_path(location);

    return xstrdup(path ? path : location);
}

bool paimon_metastore_attach(struct paimon_table *table, const struct paimon_catalog *catalog,
                             const char *database, const char *name, struct error *err)
{
    if (!catalog->metastore)
        return true;

    struct paimon_listing *listing = table->internal->listing = xmalloc(sizeof *listing);
    struct hive_table entry;

    *listing = (struct paimon_listing){.catalog = catalog,
                                       .name = hive_name_of(catalog->metastore, database, name),
                                       .shown_schema_id = NO_SCHEMA};

    bool ok = hive_table_get(&listing->name, &entry_kind, &entry, err);

    if (ok && entry.exists) {
        free(table->location);
        table->location = location_in(&entry);
    }
    hive_table_free(&entry);
    return ok;
}

void paimon_metastore_detach(struct paimon_table *table)
{
    if (table->internal->listing)
        hive_name_free(&table->internal->listing->name);
    free(table->internal->listing);
}

bool paimon_metastore_create_file(const struct paimon_table *table, const char *path,
                                  const char *text, bool *created, struct error *err)
{
    const struct paimon_listing *listing = table->internal->listing;
    struct hive_lock *lock = NULL;
    bool ok =
        (!listing || !listing->catalog->locks || hive_lock_take(&listing->name, &lock, err)) &&
        store_create(table->store, path, span_of_text(text), created, err);

    hive_lock_release(lock);
    return ok;
}

static void describe_key(struct properties *parameters, const char *name, const struct schema *of)
{
    struct buf names = {0};

    for (size_t i = 0; i < of->key_count; i++)
        buf_printf(&names, "%s%s", i > 0 ? "," : "", of->fields[of->key[i]].name);
    if (names.len > 0)
        properties_set(parameters, name, buf_text(&names));
    buf_free(&names);
}

static void describe(const struct paimon_schema *schema, struct properties *parameters)
{
    const struct properties *options = &schema->properties;

    for (size_t i = 0; i < options->keys.count; i++) {
        if (strlen(options->values.items[i]) <= HIVE_MAX_PARAMETER)
            properties_set(parameters, options->keys.items[i], options->values.items[i]);
    }
    describe_key(parameters, "primary-key", &schema->columns);
    describe_key(parameters, "partition", &schema->partition);
    properties_set(parameters, "table_type", "PAIMON");
    properties_set(parameters, "storage_handler", "org.apache.paimon.hive.PaimonStorageHandler");
}

/* The entry is the same however often it is written. */
static bool put_entry(const struct hive_name *name, const struct hive_design *design,
                      struct error *err)
{
    for (unsigned sent = 1;; sent++) {
        struct hive_table entry;
        bool is_read = hive_table_get(name, &entry_kind, &entry, err);
        bool ok = is_read && hive_table_put(name, &entry, design, err);

        hive_table_free(&entry);
        if (ok || !is_read || err->kind == ERROR_TABLE || sent == HIVE_ATTEMPTS)
            return ok;
        patience_back_off(sent);
    }
}

bool paimon_metastore_update(const struct paimon_table *table, struct error *err)
{
    struct paimon_listing *listing = table->internal->listing;

    if (!listing || table->internal->read_only || !table->schema ||
        listing->shown_schema_id == table->schema->id)
        return true;

    struct properties parameters = {0};
    /* Managed, as Java makes it, so that dropping the table there removes its files. */
    struct hive_design design = {.warehouse = listing->catalog->warehouse,
                                 .location = table->location,
                                 .table_type = "MANAGED_TABLE",
                                 .columns = &table->schema->columns,
                                 .has_narrow_types = true,
                                 .formats = formats,
                                 .set = &parameters};

    describe(table->schema, &parameters);

    bool ok = put_entry(&listing->name, &design, err);

    if (ok)
        listing->shown_schema_id = table->schema->id;
    properties_free(&parameters);
    return ok;
}

bool paimon_metastore_drop(const struct paimon_table *table, struct error *err)
{
    struct paimon_listing *listing = table->internal->listing;

    if (!listing)
        return true;
    listing->shown_schema_id = NO_SCHEMA;
    return hive_table_drop(&listing->name, err);
}

bool paimon_metastore_list(const struct paimon_catalog *catalog, struct strings *databases,
                           struct strings *tables, struct error *err)
{
    return hive_list(catalog->metastore, &entry_kind, databases, tables, err);
}
