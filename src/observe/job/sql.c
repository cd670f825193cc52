#include "observe/job/sql.h"

#include "base/alloc.h"
#include "observe/facts.h"
#include "observe/job/settings.h"

#define CATALOG "lake"

void job_sql_append_text(struct buf *out, const char *text)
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
        job_sql_append_text(out, options->keys.items[i]);
        buf_append_text(out, " = ");
        job_sql_append_text(out, options->values.items[i]);
    }
    buf_append_text(out, options->keys.count > 0 ? "\n);\n" : ";\n");
    properties_free(options);
}

char *job_sql_declare(struct strings *declarations, const char *name, const char *type)
{
    struct buf quoted = {0};

    sql_append_name(&quoted, name);
    strings_adopt(declarations, xasprintf("%s %s", buf_text(&quoted), type));
    return buf_take_text(&quoted);
}

char *job_sql_declare_restored(struct strings *declarations, const char *name, enum restoring kind,
                               unsigned digits, const struct strings *taken)
{
    char *plain = job_sql_declare(declarations, name, restoring_source_type(kind));
    struct buf computed = {0}, expression = {0};

    buf_printf(&computed, "%s (restored)", name);
    while (strings_have(taken, buf_text(&computed)))
        buf_append_byte(&computed, '_');
    buf_append_text(&expression, "AS ");
    restoring_append(&expression, kind, digits, plain);

    char *value = job_sql_declare(declarations, buf_text(&computed), buf_text(&expression));

    buf_free(&computed);
    buf_free(&expression);
    free(plain);
    return value;
}

static void append_sets(struct buf *out, struct properties *settings)
{
    for (size_t i = 0; i < settings->keys.count; i++) {
        buf_printf(out, "SET '%s' = ", settings->keys.items[i]);
        job_sql_append_text(out, settings->values.items[i]);
        buf_append_text(out, ";\n");
    }
    properties_free(settings);
}

void job_sql_append_settings(struct buf *out, const struct advice *advice,
                             struct properties *settings)
{
    struct properties advised = {0};
    char *parallelism = xasprintf("%d", advice->parallelism);

    job_add_checkpoint_interval(advice, &advised);
    properties_set(&advised, "parallelism.default", parallelism);
    properties_set(&advised, "pipeline.object-reuse", "true");
    properties_set(&advised, "table.exec.sink.upsert-materialize", "NONE");
    buf_append_byte(out, '\n');
    append_sets(out, &advised);
    append_sets(out, settings);
    free(parallelism);
}

/* A JDBC catalog finds its tables by its own name. */
static const char *catalog_name(const struct sink_config *sink)
{
    return sink->catalog_type == CATALOG_JDBC ? sink->catalog_name : CATALOG;
}

void job_sql_append_catalog(struct buf *out, const struct sink_config *sink,
                            const struct properties *written, const char *warehouse)
{
    struct properties options = {0};

    /* Flink takes a kind of catalog or its class, but not both. */
    bool has_class = properties_get(written, "catalog-impl") != NULL;

    properties_set(&options, "type", sink_type_name(sink->type));
    if (sink->type == SINK_ICEBERG && sink->catalog_type == CATALOG_HADOOP && !has_class)
        properties_set(&options, "catalog-type", "hadoop");
    for (size_t i = 0; i < written->keys.count; i++) {
        const char *key = written->keys.items[i];
        bool is_type = strcmp(key, "type") == 0;

        if (strcmp(key, "name") != 0 && !(is_type && sink->catalog_type == CATALOG_JDBC))
            properties_set(&options, is_type ? "catalog-type" : key, written->values.items[i]);
    }
    if (sink->catalog_uri && !has_class)
        properties_set(&options, sink->type == SINK_PAIMON ? "metastore" : "catalog-type",
                       sink->catalog_type == CATALOG_REST ? "rest" : "hive");
    if (sink->catalog_uri)
        properties_set(&options, "uri", sink->catalog_uri);
    job_add_catalog_places(sink, warehouse, &options);
    buf_append_text(out, "\nCREATE CATALOG ");
    sql_append_name(out, catalog_name(sink));
    append_with(out, &options);
}

void job_sql_append_lake_name(struct buf *out, const struct sink_config *sink, const char *database,
                              const char *table)
{
    sql_append_table(out, catalog_name(sink), database);
    if (table) {
        buf_append_byte(out, '.');
        sql_append_name(out, table);
    }
}

static void append_names(struct buf *out, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        buf_append_text(out, i == 0 ? "(" : ", ");
        sql_append_name(out, names->items[i]);
    }
    buf_append_byte(out, ')');
}

void job_sql_append_table(struct buf *out, const struct strings *declarations,
                          const struct strings *key, const struct strings *partitions,
                          struct properties *options)
{
    for (size_t i = 0; i < declarations->count; i++)
        buf_printf(out, "%s\n  %s", i == 0 ? " (" : ",", declarations->items[i]);
    if (key->count > 0) {
        buf_append_text(out, ",\n  PRIMARY KEY ");
        append_names(out, key);
        buf_append_text(out, " NOT ENFORCED");
    }
    buf_append_text(out, "\n)");
    if (partitions->count > 0) {
        buf_append_text(out, " PARTITIONED BY ");
        append_names(out, partitions);
    }
    append_with(out, options);
}
