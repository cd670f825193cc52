/* The table that an INSERT writes and its catalog, as the sink of a pipeline. */
#include "base/alloc.h"
#include "config/options.h"
#include "config/sql/model.h"
#include "config/text.h"

#define CATALOG_PREFIX "sink.catalog.properties."
#define TABLE_DEFAULT "table-default."

/* A table of the iceberg connector has its catalog's options among its own. */
static bool is_table_property(const char *key)
{
    static const char *const groups[] = {"format-version", "write.",   "write-", "read.",
                                         "commit.",        "history.", "gc.",    "location"};

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (text_after(key, groups[i]))
            return true;
    }
    return false;
}

static bool is_one_of(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

bool lake_is_catalog(const struct script_catalog *catalog)
{
    return with_says(&catalog->options, "type", "iceberg") ||
           with_says(&catalog->options, "type", "paimon");
}

static bool is_jdbc(const struct settings *options)
{
    return with_says(options, "catalog-type", "jdbc") ||
           with_says(options, "catalog-impl", "org.apache.iceberg.jdbc.JdbcCatalog");
}

/* The options are a catalog's or, with `of_table`, those of a table of the iceberg connector. */
static bool translate_catalog(const struct script_catalog *catalog, bool of_table,
                              struct settings *sink, struct error *err)
{
    static const char *const read_elsewhere[] = {"type",
                                                 "default-database",
                                                 "connector",
                                                 "catalog-name",
                                                 "catalog-database",
                                                 "catalog-table",
                                                 NULL};
    const struct settings *options = &catalog->options;
    bool is_iceberg = of_table || with_says(options, "type", "iceberg");
    size_t line = catalog->place.line;

    with_set(sink, "sink.", "type", is_iceberg ? "iceberg" : "paimon", line);
    /* That is Flink's default, unlike a pipeline file's. */
    if (is_iceberg && !with_find(options, "catalog-impl"))
        with_set(sink, CATALOG_PREFIX, "type", "hive", line);
    if (is_jdbc(options))
        with_set(sink, CATALOG_PREFIX, "name", catalog->name, line);
    for (size_t i = 0; i < options->count; i++) {
        const struct setting *option = &options->items[i];
        const char *key = strcmp(option->key, "catalog-type") == 0 ? "type" : option->key;
        const char *property = text_after(key, TABLE_DEFAULT);

        if (strcmp(key, "base-namespace") == 0 || text_after(key, "table-override."))
            return with_error(option, "is not supported; remove it", err);
        if (property)
            with_set(sink, "sink." TABLE_PROPERTY_PREFIX, property, with_value(option),
                     option->line);
        else if (!is_one_of(option->key, read_elsewhere) && !(of_table && is_table_property(key)))
            with_set(sink, CATALOG_PREFIX, key, with_value(option), option->line);
    }
    if (!with_find(options, "uri") && with_says(sink, CATALOG_PREFIX "type", "hive"))
        return place_error(err, catalog->place,
                           "a Hive catalog, which is Flink's default, needs 'uri'; add it, or "
                           "'catalog-type' = 'hadoop'");
    return with_find(options, "warehouse") || with_find(options, "uri") ||
           place_error(err, catalog->place, "the option 'warehouse' is missing; add it to WITH");
}

static bool are_equal(const struct settings *a, const struct settings *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const struct setting *other = with_find(b, a->items[i].key);

        if (!other || !strings_equal(&other->values, &a->items[i].values))
            return false;
    }
    return a->count == b->count;
}

static bool join_catalog(struct script *script, const struct script_catalog *catalog, bool of_table,
                         struct text_place insert, struct error *err)
{
    struct settings sink = {0};
    bool ok = translate_catalog(catalog, of_table, &sink, err);

    if (script->lake.count == 0)
        with_merge(&script->lake, &sink);
    ok = ok && (are_equal(&sink, &script->lake) ||
                place_error(err, insert,
                            "this writes to another catalog than the first INSERT, and a pipeline "
                            "has one; move it into a script of its own"));
    settings_free(&sink);
    return ok;
}

static bool find_by_connector(struct script *script, const struct script_insert *insert,
                              struct destination *destination, struct error *err)
{
    const struct settings *options = &insert->target_options;
    const struct setting *name = with_find(options, "catalog-name");
    struct script_catalog catalog = {.place = insert->target->place, .options = *options};

    if (with_says(options, "connector", SOURCE_CONNECTOR))
        return place_error(err, insert->place,
                           "%s is a MySQL table, which is only read; if it is LIKE one, add "
                           "(EXCLUDING OPTIONS)",
                           names_show(insert->target->name.table).text);
    if (!with_says(options, "connector", "iceberg"))
        return with_error(with_find(options, "connector"),
                          "is not one that can be written; remove it, and create the table in a "
                          "catalog of 'type' = 'iceberg' or 'paimon'",
                          err);
    if (!name)
        return place_error(err, catalog.place,
                           "the option 'catalog-name' is missing; add it to WITH");
    catalog.name = with_value(name);
    return with_expand(options, "catalog-database", &destination->database, err) &&
           with_expand(options, "catalog-table", &destination->table, err) &&
           join_catalog(script, &catalog, true, insert->place, err);
}

static bool find_in_catalog(struct script *script, const struct script_insert *insert,
                            struct error *err)
{
    const struct script_table *table = insert->target;
    const struct script_catalog *catalog = names_find_catalog(script, table->name.catalog);

    if (!catalog || table->is_temporary || !lake_is_catalog(catalog))
        return place_error(err, table->place,
                           "%s is written, but is in no lake; create it, without TEMPORARY, in a "
                           "catalog of 'type' = 'iceberg' or 'paimon'",
                           names_show(table->name.table).text);
    return join_catalog(script, catalog, false, insert->place, err);
}

static bool read_options(const struct script_insert *insert, bool is_paimon,
                         struct transform_rule *rule, struct error *err)
{
    const struct settings *options = &insert->target_options;
    bool has_connector = with_find(options, "connector") != NULL;

    for (size_t i = 0; i < options->count; i++) {
        const char *key = options->items[i].key;
        char *value;

        if (has_connector && !is_table_property(key))
            continue;
        if (strcmp(key, is_paimon ? "path" : "location") == 0)
            return with_error(&options->items[i],
                              "is not supported, since the catalog places each table; remove it",
                              err);
        if (!with_expand(options, key, &value, err))
            return false;
        if (is_paimon && strcmp(key, "primary-key") == 0 && rule->primary_keys.count == 0)
            text_split(value, ",", &rule->primary_keys);
        else if (is_paimon && strcmp(key, "partition") == 0 && rule->partition_keys.count == 0)
            text_split(value, ",", &rule->partition_keys);
        else
            properties_set(&rule->table_options, key, value);
        free(value);
    }
    return true;
}

static bool check_stored(const struct script_table *table, const struct strings *names,
                         struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct script_column *column = script_table_column(table, names->items[i]);

        if (!column || column->kind != COLUMN_PHYSICAL)
            return place_error(err, table->place,
                               "the key or a partition names %s, which the table does not store; "
                               "declare it with a type, and compute it in the SELECT",
                               names_show(names->items[i]).text);
    }
    return true;
}

bool lake_add(struct script *script, const struct script_insert *insert,
              struct transform_rule *rule, struct destination *destination, struct error *err)
{
    const struct script_table *table = insert->target;

    if (!(with_find(&insert->target_options, "connector")
              ? find_by_connector(script, insert, destination, err)
              : find_in_catalog(script, insert, err)))
        return false;
    if (!destination->database)
        destination->database = xstrdup(table->name.database);
    if (!destination->table)
        destination->table = xstrdup(table->name.table);
    if (!*destination->database || !*destination->table)
        return place_error(err, table->place, "the table has an empty name in the lake; give one");
    strings_copy(&rule->primary_keys, &table->key);
    strings_copy(&rule->partition_keys, &table->partitions);
    if (!read_options(insert, with_says(&script->lake, "sink.type", "paimon"), rule, err))
        return false;
    if (rule->primary_keys.count == 0)
        return place_error(err, table->place,
                           "%s has no key to apply updates and deletes by; add PRIMARY KEY (...) "
                           "NOT ENFORCED",
                           names_show(table->name.table).text);
    return check_stored(table, &rule->primary_keys, err) &&
           check_stored(table, &rule->partition_keys, err);
}
