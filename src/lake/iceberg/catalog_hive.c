/* The catalog in a Hive metastore. Whoever moves an entry's metadata_location from the old file to
 * a new one, while holding the table's lock, has committed. */
#include "lake/iceberg/catalog_kind.h"

#include <strings.h>

#include "base/alloc.h"
#include "lake/hive/lock.h"
#include "lake/iceberg/options.h"
#include "lake/iceberg/summary.h"
#include "store/patience.h"

#define POINTER "metadata_location"
#define PREVIOUS_POINTER "previous_metadata_location"

static const struct hive_formats plain_formats = {
    .input = "org.apache.hadoop.mapred.FileInputFormat",
    .output = "org.apache.hadoop.mapred.FileOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
};

static const struct hive_formats engine_formats = {
    .input = "org.apache.iceberg.mr.hive.HiveIcebergInputFormat",
    .output = "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
    .serde = "org.apache.iceberg.mr.hive.HiveIcebergSerDe",
};

struct swap {
    const struct iceberg_table *base;
    const char *path;
    struct hive_name name;
    struct hive_design design;
    struct hive_lock *lock;
    bool has_won;
};

static bool open_catalog(struct iceberg_catalog *catalog, struct error *err)
{
    struct hive_client *client = NULL;
    bool ok = hive_client_open(catalog->config->catalog_uri, &client, err);

    catalog->state = client;
    return ok;
}

static void close_catalog(struct iceberg_catalog *catalog)
{
    hive_client_free(catalog->state);
}

static bool check_writable(struct iceberg_catalog *catalog, struct error *err)
{
    return hive_check(catalog->state, err);
}

static bool is_iceberg(const struct hive_table *entry)
{
    const char *type = properties_get(&entry->parameters, "table_type");

    return type && strcasecmp(type, "ICEBERG") == 0 && properties_get(&entry->parameters, POINTER);
}

static const struct hive_kind entry_kind = {.noun = "an Iceberg table", .matches = is_iceberg};

static bool list(struct iceberg_catalog *catalog, struct strings *databases, struct strings *tables,
                 struct error *err)
{
    return hive_list(catalog->state, &entry_kind, databases, tables, err);
}

static struct hive_name name_of(const struct iceberg_table *table)
{
    return hive_name_of(table->catalog->state, table->database, table->name);
}

static bool find(const struct iceberg_table *table, char **metadata_location, struct error *err)
{
    struct hive_name name = name_of(table);
    struct hive_table entry;
    bool ok = hive_table_get(&name, &entry_kind, &entry, err);

    *metadata_location =
        ok && entry.exists ? xstrdup(properties_get(&entry.parameters, POINTER)) : NULL;
    hive_table_free(&entry);
    hive_name_free(&name);
    return ok;
}

static const char *parameter_of(const char *property)
{
    return strcmp(property, "gc.enabled") == 0 ? "external.table.purge" : property;
}

static void describe(const struct swap *swap, const struct iceberg_table *next,
                     struct properties *set, struct strings *remove)
{
    /* Java's copies of the metadata, which would go stale. */
    static const char *const copies[] = {"current-schema", "current-snapshot-summary",
                                         "default-partition-spec", "default-sort-order"};
    const struct properties *properties = &next->properties;

    for (size_t i = 0; i < COUNT_OF(copies); i++)
        strings_add(remove, copies[i]);
    for (size_t i = 0; i < swap->base->properties.keys.count; i++)
        strings_add(remove, parameter_of(swap->base->properties.keys.items[i]));
    for (size_t i = 0; i < properties->keys.count; i++) {
        const char *key = properties->keys.items[i];

        if (strncmp(key, "cdclake.", 8) != 0 &&
            strlen(properties->values.items[i]) <= HIVE_MAX_PARAMETER)
            properties_set(set, parameter_of(key), properties->values.items[i]);
    }
    properties_set(set, "EXTERNAL", "TRUE");
    properties_set(set, "table_type", "ICEBERG");
    properties_set(set, "uuid", next->uuid);
    properties_set(set, POINTER, swap->path);
    if (swap->base->exists)
        properties_set(set, PREVIOUS_POINTER, swap->base->metadata_location);
    if (swap->design.replaces_formats)
        properties_set(set, "storage_handler",
                       "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler");
    summary_set_number(set, "snapshot-count", (int64_t)next->snapshot_count);
    summary_set_number(set, "numFiles", (int64_t)next->totals.data_files);
    summary_set_number(set, "totalSize", (int64_t)next->totals.bytes);
    if (next->current) {
        const char *rows = properties_get(&next->current->summary, "total-records");

        if (rows)
            properties_set(set, "numRows", rows);
        summary_set_number(set, "current-snapshot-id", next->current->id);
        summary_set_number(set, "current-snapshot-timestamp-ms", next->current->timestamp_ms);
    }
}

static bool points_at(const struct hive_table *entry, const char *key, const char *location)
{
    const char *value = properties_get(&entry->parameters, key);

    return value && location ? strcmp(value, location) == 0 : value == location;
}

/* The entry has left the base: for our file, or for another's. */
static bool judge(struct swap *swap, const struct hive_table *entry, bool has_sent,
                  struct error *err)
{
    swap->has_won =
        points_at(entry, POINTER, swap->path) || points_at(entry, PREVIOUS_POINTER, swap->path);
    return swap->has_won || !has_sent ||
           points_at(entry, PREVIOUS_POINTER, swap->base->metadata_location) ||
           error_outage(
               err, OUTAGE_SERVICE,
               "cannot tell whether the Hive metastore took a commit to %s.%s; start again "
               "to resume from what it holds",
               swap->name.database, swap->name.table);
}

static bool swap_pointer(struct swap *swap, struct error *err)
{
    struct error failure = {0};

    for (unsigned failures = 0;; failures++) {
        struct hive_table entry;
        bool ok = hive_table_get(&swap->name, &entry_kind, &entry, err);

        if (ok && !points_at(&entry, POINTER, swap->base->metadata_location)) {
            ok = judge(swap, &entry, failures > 0, err);
            hive_table_free(&entry);
            return ok;
        }
        if (ok && (failures == HIVE_ATTEMPTS || failure.kind == ERROR_TABLE)) {
            *err = failure;
            ok = false;
        }
        ok = ok && hive_lock_confirm(swap->lock, err);
        swap->has_won = ok && hive_table_put(&swap->name, &entry, &swap->design, &failure);
        hive_table_free(&entry);
        if (!ok || swap->has_won)
            return ok;
        patience_back_off(failures + 1);
    }
}

static bool submit(const struct iceberg_table *base, struct catalog_version *version,
                   struct error *err)
{
    const struct iceberg_table *next = version->table;
    bool serves_hive = iceberg_option_flag(&next->properties, "engine.hive.enabled", false);
    /* As in Java, the version that is being replaced decides. */
    bool locks = iceberg_option_flag(&(base->exists ? base : next)->properties,
                                     "engine.hive.lock-enabled", true);
    char *path = catalog_next_metadata_path(base);
    char *text = json_file_text(version->document);
    struct properties set = {0};
    struct strings remove = {0};
    struct swap swap = {
        .base = base,
        .path = path,
        .name = name_of(base),
        .design = {.warehouse = base->catalog->config->warehouse,
                   .location = base->location,
                   .table_type = "EXTERNAL_TABLE",
                   .columns = &next->schema,
                   .formats = serves_hive ? engine_formats : plain_formats,
                   .replaces_formats = serves_hive,
                   .set = &set,
                   .remove = &remove,
                   .guard = POINTER},
    };
    bool created = false;

    describe(&swap, next, &set, &remove);

    bool ok = store_create(base->catalog->store, path, span_of_text(text), &created, err) &&
              (!created || ((!locks || hive_lock_take(&swap.name, &swap.lock, err)) &&
                            swap_pointer(&swap, err)));

    hive_lock_release(swap.lock);
    if (ok && created && !swap.has_won)
        store_discard(base->catalog->store, path);
    version->location = swap.has_won ? xstrdup(path) : NULL;
    hive_name_free(&swap.name);
    strings_free(&remove);
    properties_free(&set);
    free(text);
    free(path);
    return ok;
}

static bool forget(const struct iceberg_table *table, struct error *err)
{
    struct hive_name name = name_of(table);
    bool ok = hive_table_drop(&name, err);

    hive_name_free(&name);
    return ok;
}

const struct catalog_kind hive_catalog = {
    .database_suffix = ".db",
    .open = open_catalog,
    .close = close_catalog,
    .check_writable = check_writable,
    .list = list,
    .find = find,
    .submit = submit,
    .forget = forget,
};
