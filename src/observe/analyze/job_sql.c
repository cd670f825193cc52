/* The recommended job as a Flink SQL script, with a source, a lake table and an INSERT for each
 * table. */
#include <inttypes.h>

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "mysql/connection.h"
#include "observe/analyze/job.h"

#define CATALOG "lake"
#define FIRST_SERVER_ID 5400

static void append_quoted(struct buf *out, const char *text)
{
    buf_append_byte(out, '\'');
    for (; *text; text++)
        buf_append(out, *text == '\'' ? "''" : text, *text == '\'' ? 2 : 1);
    buf_append_byte(out, '\'');
}

/* Frees the options. */
static void append_with(struct buf *out, struct properties *options)
{
    for (size_t i = 0; i < options->keys.count; i++) {
        buf_append_text(out, i == 0 ? " WITH (\n  " : ",\n  ");
        append_quoted(out, options->keys.items[i]);
        buf_append_text(out, " = ");
        append_quoted(out, options->values.items[i]);
    }
    buf_append_text(out, options->keys.count > 0 ? "\n);\n" : ";\n");
    properties_free(options);
}

/* Copies the file's keys that start with the prefix, without the first `dropped` letters. */
static void add_written(const struct analysis *analysis, const char *prefix, size_t dropped,
                        struct properties *options, struct buf *out)
{
    const struct settings *written = &analysis->subject.pipeline.written;

    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];

        if (setting->shape != SETTING_SINGLE || !text_after(setting->key, prefix))
            continue;
        if (!job_is_secret(setting))
            properties_set(options, setting->key + dropped, setting->values.items[0]);
        else
            job_append_comment(out, "--", "Copy %s from line %zu of your file.",
                               setting->key + dropped, setting->line);
    }
}

static void append_catalog(struct buf *out, const struct analysis *analysis)
{
    const struct sink_config *sink = &analysis->subject.pipeline.sink;
    const char *prefix = "sink.catalog.properties.";
    struct properties options = {0};
    struct properties written = {0};
    char *warehouse = job_warehouse(analysis);
    char *uri = xasprintf("%s%s", *warehouse == '/' ? "file://" : "", warehouse);

    properties_set(&options, "type", analysis_format_name(sink->type));
    if (sink->type == SINK_ICEBERG && sink->catalog_type == CATALOG_HADOOP)
        properties_set(&options, "catalog-type", "hadoop");
    add_written(analysis, prefix, strlen(prefix), &written, out);
    for (size_t i = 0; i < written.keys.count; i++) {
        const char *key = written.keys.items[i];
        bool is_type = strcmp(key, "type") == 0;

        if (strcmp(key, "name") != 0 && !(is_type && sink->catalog_type == CATALOG_JDBC))
            properties_set(&options, is_type ? "catalog-type" : key, written.values.items[i]);
    }
    if (sink->catalog_uri) {
        properties_set(&options, sink->type == SINK_PAIMON ? "metastore" : "catalog-type",
                       sink->catalog_type == CATALOG_REST ? "rest" : "hive");
        properties_set(&options, "uri", sink->catalog_uri);
    }
    if ((analysis->subject.has_lake || !properties_get(&options, "warehouse")) &&
        (sink->catalog_type != CATALOG_REST ||
         properties_get(&sink->catalog_properties, "warehouse")))
        properties_set(&options, "warehouse", uri);
    if (sink->catalog_type == CATALOG_JDBC && sink->catalog_file) {
        free(uri);
        uri = xasprintf("jdbc:sqlite:%s", sink->catalog_file);
        properties_set(&options, "catalog-impl", "org.apache.iceberg.jdbc.JdbcCatalog");
        properties_set(&options, "uri", uri);
    }
    buf_append_text(out, "\nCREATE CATALOG ");
    sql_append_name(out, sink->catalog_type == CATALOG_JDBC ? sink->catalog_name : CATALOG);
    append_with(out, &options);
    properties_free(&written);
    free(warehouse);
    free(uri);
}

static void append_names(struct buf *out, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        buf_append_text(out, i == 0 ? "(" : ", ");
        sql_append_name(out, names->items[i]);
    }
    buf_append_byte(out, ')');
}

static void append_columns(struct buf *out, const struct table_advice *table,
                           const struct strings *key)
{
    buf_append_text(out, " (\n");
    for (size_t i = 0; i < table->column_names.count; i++) {
        buf_append_text(out, "  ");
        sql_append_name(out, table->column_names.items[i]);
        buf_printf(out, " %s,\n", table->flink_types.items[i]);
    }
    buf_append_text(out, "  PRIMARY KEY ");
    append_names(out, key);
    buf_append_text(out, " NOT ENFORCED\n)");
}

static void set_name_pattern(struct properties *options, const char *key, const char *name)
{
    struct buf pattern = {0};

    table_pattern_append_name(&pattern, name);
    properties_set(options, key, buf_text(&pattern));
    buf_free(&pattern);
}

/* Each reader of each source is a replica to the server, and needs an id of its own. */
static void append_source(struct buf *out, const struct analysis *analysis,
                          const struct table_advice *table, int64_t first_id)
{
    struct properties options = {0};
    char *ids = xasprintf("%" PRId64 "-%" PRId64, first_id,
                          first_id + analysis->facts->advice->parallelism);

    properties_set(&options, "connector", "mysql-cdc");
    job_add_connection(analysis, &options);
    set_name_pattern(&options, "database-name", table->database);
    set_name_pattern(&options, "table-name", table->name);
    properties_set(&options, "server-id", ids);
    if (analysis->facts->advice->time_zone)
        properties_set(&options, "server-time-zone", analysis->facts->advice->time_zone);
    add_written(analysis, "source.server-time-zone", strlen("source."), &options, out);
    add_written(analysis, "source.scan.startup.", strlen("source."), &options, out);
    add_written(analysis, "source.jdbc.properties.", strlen("source."), &options, out);
    if (strings_find(&table->flink_types, "TINYINT") < table->flink_types.count)
        properties_set(&options, "jdbc.properties.tinyInt1isBit", "false");
    job_add_source_settings(analysis, table, &options);
    buf_append_text(out, "\nCREATE TEMPORARY TABLE ");
    sql_append_table(out, table->database, table->name);
    append_columns(out, table, &table->key_columns);
    append_with(out, &options);
    free(ids);
}

static void append_lake_name(struct buf *out, const struct analysis *analysis,
                             const struct table_advice *table, bool with_table)
{
    const struct sink_config *sink = &analysis->subject.pipeline.sink;

    sql_append_table(out, sink->catalog_type == CATALOG_JDBC ? sink->catalog_name : CATALOG,
                     table->database);
    if (with_table) {
        buf_append_byte(out, '.');
        sql_append_name(out, table->name);
    }
}

/* Partition columns join the key, as in a pipeline, since both formats upsert within a partition.
 */
static void choose_partitions(const struct table_advice *table, struct strings *partitions,
                              struct strings *key, struct buf *out)
{
    const char *terms = table->lake.partition_by;

    strings_copy(key, &table->key_columns);
    if (terms && strchr(terms, '('))
        job_append_comment(out, "--", "Flink SQL partitions only by columns, not by %s.", terms);
    else if (terms)
        text_split(terms, ",", partitions);
    if (partitions->count > 0)
        job_append_comment(out, "--", "An update of %s would leave the old row behind.", terms);
    for (size_t i = 0; i < partitions->count; i++) {
        if (strings_find(key, partitions->items[i]) == key->count)
            strings_add(key, partitions->items[i]);
    }
}

static void append_lake_table(struct buf *out, const struct analysis *analysis,
                              const struct table_advice *table)
{
    const char *prefix = "sink.table.properties.";
    const struct lake_forecast *lake = &table->lake;
    struct properties options = {0};
    struct strings partitions = {0};
    struct strings key = {0};

    buf_append_byte(out, '\n');
    add_written(analysis, prefix, strlen(prefix), &options, out);
    if (analysis->subject.pipeline.sink.type == SINK_ICEBERG) {
        properties_set(&options, "format-version", "2");
        properties_set(&options, "write.upsert.enabled", "true");
    } else if (lake->is_known) {
        char *parallelism = xasprintf("%d", lake->sink_parallelism);

        job_add_buckets("", lake->buckets, lake->dynamic_bucket_rows, &options);
        properties_set(&options, "sink.parallelism", parallelism);
        free(parallelism);
    }
    choose_partitions(table, &partitions, &key, out);
    buf_append_text(out, "CREATE TABLE IF NOT EXISTS ");
    append_lake_name(out, analysis, table, true);
    append_columns(out, table, &key);
    if (partitions.count > 0) {
        buf_append_text(out, " PARTITIONED BY ");
        append_names(out, &partitions);
    }
    append_with(out, &options);
    strings_free(&partitions);
    strings_free(&key);
}

static void append_settings(struct buf *out, const struct analysis *analysis)
{
    struct properties settings = {0};

    job_add_checkpoint_interval(analysis, &settings);
    buf_printf(out,
               "\nSET '" CHECKPOINT_KEY "' = '%s';\nSET 'parallelism.default' = '%d';\n"
               "SET 'pipeline.object-reuse' = 'true';\n"
               "SET 'table.exec.sink.upsert-materialize' = 'NONE';\n",
               settings.values.items[0], analysis->facts->advice->parallelism);
    properties_free(&settings);
}

void analysis_append_flink_sql(const struct analysis *analysis, struct buf *out)
{
    const struct advice *advice = analysis->facts->advice;
    const struct settings *written = &analysis->subject.pipeline.written;
    int64_t configured_id = analysis->subject.pipeline.source.server_id;
    int64_t id = configured_id > 0 ? configured_id : FIRST_SERVER_ID;
    const char *database = NULL;
    struct buf inserts = {0};

    job_append_comment(out, "--",
                       "Written by cdclake-analyze. Fill in the password (envsubst does), "
                       "and run it with sql-client.sh -f.");
    job_append_caveats(analysis, "--", out);
    for (size_t i = 0; i < written->count; i++) {
        if (written->items[i].shape == SETTING_RECORDS)
            job_append_comment(out, "--", "The file's %s is NOT carried over.",
                               written->items[i].key);
    }
    append_settings(out, analysis);
    append_catalog(out, analysis);
    for (const struct table_advice *table = advice->tables;
         table < advice->tables + advice->table_count; table++) {
        if (job_obstacle(table))
            continue;
        if (!database || strcmp(database, table->database) != 0) {
            buf_append_text(out, "\nCREATE DATABASE IF NOT EXISTS ");
            sql_append_name(out, database = table->database);
            buf_append_text(out, ";\nCREATE DATABASE IF NOT EXISTS ");
            append_lake_name(out, analysis, table, false);
            buf_append_text(out, ";\n");
        }
        append_source(out, analysis, table, id);
        append_lake_table(out, analysis, table);
        id += advice->parallelism + 1;
        buf_append_text(&inserts, "  INSERT INTO ");
        append_lake_name(&inserts, analysis, table, true);
        buf_append_text(&inserts, " SELECT * FROM ");
        sql_append_table(&inserts, table->database, table->name);
        buf_append_text(&inserts, ";\n");
    }
    buf_printf(out, "\nEXECUTE STATEMENT SET BEGIN\n%sEND;\n", buf_text(&inserts));
    buf_free(&inserts);
}
