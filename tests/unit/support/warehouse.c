#include "support/warehouse.h"

#include <stdio.h>

#include "base/alloc.h"

static int setup(void **state, enum catalog_type type)
{
    struct warehouse *warehouse = xcalloc(1, sizeof *warehouse);
    struct error err;

    *state = warehouse;
    assert_int_equal(test_folder_setup(&warehouse->folder), 0);
    warehouse->config = (struct sink_config){
        .catalog_type = type,
        .warehouse = xasprintf("%s/lake", (char *)warehouse->folder),
        .catalog_file = xasprintf("%s/catalog/catalog.db", (char *)warehouse->folder),
        .catalog_name = "test",
    };
    schema_add_field(
        &warehouse->schema,
        (struct field){.id = 1, .name = "id", .type = {.id = TYPE_LONG}, .nullable = false});
    schema_add_field(
        &warehouse->schema,
        (struct field){.id = 2, .name = "note", .type = {.id = TYPE_STRING}, .nullable = true});
    schema_add_key(&warehouse->schema, 0);
    assert_ok(iceberg_catalog_open(&warehouse->config, false, &warehouse->catalog, &err));
    return 0;
}

int warehouse_setup_hadoop(void **state)
{
    return setup(state, CATALOG_HADOOP);
}

int warehouse_setup_jdbc(void **state)
{
    return setup(state, CATALOG_JDBC);
}

int warehouse_teardown(void **state)
{
    struct warehouse *warehouse = *state;

    iceberg_catalog_free(warehouse->catalog);

    int status = test_folder_teardown(&warehouse->folder);

    schema_free(&warehouse->schema);
    free(warehouse->config.warehouse);
    free(warehouse->config.catalog_file);
    free(warehouse);
    return status;
}

struct iceberg_table *warehouse_load(const struct warehouse *warehouse)
{
    struct iceberg_table *table;
    struct error err;

    assert_ok(iceberg_table_load(warehouse->catalog, "shop", "orders", &table, &err));
    return table;
}

void warehouse_commit(struct iceberg_table **table, struct iceberg_commit commit)
{
    struct iceberg_table *next;
    struct error err;

    assert_ok(iceberg_commit(*table, &commit, &next, &err));
    if (!next)
        test_fail(__FILE__, __LINE__, "the commit met a conflict");
    iceberg_table_free(*table);
    *table = next;
}

struct iceberg_table *warehouse_advance(const struct warehouse *warehouse, int commits)
{
    struct iceberg_table *table = warehouse_load(warehouse);

    while (commits-- > 0)
        warehouse_commit(&table, (struct iceberg_commit){.schema = &warehouse->schema});
    return table;
}

struct iceberg_file warehouse_file(const struct warehouse *warehouse, enum iceberg_content content,
                                   const char *path)
{
    struct parquet_column_summary columns[2] = {0};
    struct parquet_summary summary = {.bytes = 100, .row_count = 10, .columns = columns};
    struct iceberg_file file;

    iceberg_file_describe(&file, content, path, 0, (struct span){0}, &warehouse->schema, &summary);
    return file;
}

size_t warehouse_count_entries(const struct warehouse *warehouse, const char *folder)
{
    char *path = xasprintf("%s/%s", (char *)warehouse->folder, folder);
    struct strings names = {0};
    struct error err;

    assert_ok(store_list(iceberg_catalog_store(warehouse->catalog), path, &names, &err));

    size_t count = names.count;

    strings_free(&names);
    free(path);
    return count;
}

void overwrite_file(const char *path, struct span bytes)
{
    /* Some file systems flush a file that was truncated, which would slow the fuzz tests. */
    remove(path);

    FILE *file = fopen(path, "w");

    if (!file)
        test_fail(__FILE__, __LINE__, "cannot create %s", path);
    assert_int_equal(fwrite(bytes.data, 1, bytes.len, file), bytes.len);
    assert_int_equal(fclose(file), 0);
}

void patch_metadata(const struct iceberg_table *table, const char *members)
{
    json_t *document = json_load_file(table->metadata_location, 0, NULL);
    char *text = xstrdup(members);

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(json_object_update_new(document, json_loads(text, 0, NULL)), 0);
    assert_int_equal(json_dump_file(document, table->metadata_location, 0), 0);
    json_decref(document);
    free(text);
}
