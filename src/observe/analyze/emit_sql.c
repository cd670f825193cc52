/* The recommended job as a Flink SQL script, with a source, a lake table and an INSERT for each
 * table. */
#include "base/alloc.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "mysql/column_type.h"
#include "observe/analyze/emit.h"
#include "observe/job/sql.h"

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
    const char *prefix = "sink.catalog.properties.";
    struct properties written = {0};
    char *warehouse = emit_warehouse(analysis);

    add_written(analysis, prefix, strlen(prefix), &written, out);
    job_sql_append_catalog(
        out, &analysis->subject.pipeline.sink, &written,
        analysis->subject.has_lake || !properties_get(&written, "warehouse") ? warehouse : NULL);
    properties_free(&written);
    free(warehouse);
}

static bool is_geometry(const struct table_advice *table, size_t column)
{
    struct column_type type;

    return column_type_parse(table->column_types.items[column], &type, &(struct error){0}) &&
           type.kind == COLUMN_GEOMETRY;
}

/* Gives the SELECT list, which the caller frees. Declared as STRING, geometry would be JSON. */
static char *declare_source(const struct table_advice *table, struct strings *declarations)
{
    const struct strings *names = &table->column_names;
    struct buf values = {0};

    for (size_t i = 0; i < names->count; i++) {
        char *value =
            is_geometry(table, i)
                ? job_sql_declare_restored(declarations, names->items[i], RESTORING_GEOMETRY, 0,
                                           names)
                : job_sql_declare(declarations, names->items[i], table->flink_types.items[i]);

        buf_printf(&values, "%s%s", i > 0 ? ", " : "", value);
        free(value);
    }
    if (declarations->count > names->count)
        return buf_take_text(&values);
    buf_free(&values);
    return xstrdup("*");
}

static void set_name_pattern(struct properties *options, const char *key, const char *name)
{
    struct buf pattern = {0};

    table_pattern_append_name(&pattern, name);
    properties_set(options, key, buf_text(&pattern));
    buf_free(&pattern);
}

static void append_source(struct buf *out, const struct analysis *analysis,
                          const struct table_advice *table, const struct strings *declarations,
                          size_t number)
{
    const struct source_config *source = &analysis->subject.pipeline.source;
    const struct advice *advice = analysis->facts->advice;
    struct properties options = {0};
    char *password = emit_password(analysis);

    properties_set(&options, "connector", "mysql-cdc");
    job_add_connection(&source->server, advice, password, &options);
    set_name_pattern(&options, "database-name", table->database);
    set_name_pattern(&options, "table-name", table->name);
    job_add_server_ids(source, advice, number, &options);
    if (advice->time_zone)
        properties_set(&options, "server-time-zone", advice->time_zone);
    add_written(analysis, "source.server-time-zone", strlen("source."), &options, out);
    add_written(analysis, "source.scan.startup.", strlen("source."), &options, out);
    add_written(analysis, "source.jdbc.properties.", strlen("source."), &options, out);
    if (strings_have(&table->flink_types, "TINYINT"))
        properties_set(&options, "jdbc.properties.tinyInt1isBit", "false");
    job_add_source_settings(advice, table, &options);
    buf_append_text(out, "\nCREATE TEMPORARY TABLE ");
    sql_append_table(out, table->database, table->name);
    job_sql_append_table(out, declarations, &table->key_columns, &(struct strings){0}, &options);
    free(password);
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
    for (size_t i = 0; i < partitions->count; i++)
        strings_add_once(key, partitions->items[i]);
}

static void append_lake_table(struct buf *out, const struct analysis *analysis,
                              const struct table_advice *table)
{
    const char *prefix = "sink.table.properties.";
    const struct lake_forecast *lake = &table->lake;
    struct properties options = {0};
    struct strings partitions = {0};
    struct strings key = {0};
    struct strings declarations = {0};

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
    job_sql_append_lake_name(out, &analysis->subject.pipeline.sink, table->database, table->name);
    for (size_t i = 0; i < table->column_names.count; i++)
        free(job_sql_declare(&declarations, table->column_names.items[i],
                             is_geometry(table, i) ? "BYTES" : table->flink_types.items[i]));
    job_sql_append_table(out, &declarations, &key, &partitions, &options);
    strings_free(&declarations);
    strings_free(&partitions);
    strings_free(&key);
}

static void append_table(struct buf *out, const struct analysis *analysis,
                         const struct table_advice *table, size_t number, struct buf *inserts)
{
    struct strings declarations = {0};
    char *values = declare_source(table, &declarations);

    append_source(out, analysis, table, &declarations, number);
    append_lake_table(out, analysis, table);
    buf_append_text(inserts, "  INSERT INTO ");
    job_sql_append_lake_name(inserts, &analysis->subject.pipeline.sink, table->database,
                             table->name);
    buf_printf(inserts, " SELECT %s FROM ", values);
    sql_append_table(inserts, table->database, table->name);
    buf_append_text(inserts, ";\n");
    strings_free(&declarations);
    free(values);
}

void analysis_append_flink_sql(const struct analysis *analysis, struct buf *out)
{
    const struct advice *advice = analysis->facts->advice;
    const struct settings *written = &analysis->subject.pipeline.written;
    size_t number = 0;
    const char *database = NULL;
    struct buf inserts = {0};

    job_append_comment(out, "--",
                       "Written by cdclake-analyze. Fill in the password (envsubst does), "
                       "and run it with sql-client.sh -f.");
    emit_append_caveats(analysis, "--", out);
    for (size_t i = 0; i < written->count; i++) {
        if (written->items[i].shape == SETTING_RECORDS)
            job_append_comment(out, "--", "The file's %s is NOT carried over.",
                               written->items[i].key);
    }
    job_sql_append_settings(out, advice, &(struct properties){0});
    append_catalog(out, analysis);
    for (const struct table_advice *table = advice->tables;
         table < advice->tables + advice->table_count; table++) {
        if (job_obstacle(table))
            continue;
        if (!database || strcmp(database, table->database) != 0) {
            buf_append_text(out, "\nCREATE DATABASE IF NOT EXISTS ");
            sql_append_name(out, database = table->database);
            buf_append_text(out, ";\nCREATE DATABASE IF NOT EXISTS ");
            job_sql_append_lake_name(out, &analysis->subject.pipeline.sink, database, NULL);
            buf_append_text(out, ";\n");
        }
        append_table(out, analysis, table, number++, &inserts);
    }
    buf_printf(out, "\nEXECUTE STATEMENT SET BEGIN\n%sEND;\n", buf_text(&inserts));
    buf_free(&inserts);
}
