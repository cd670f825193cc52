/* The exported job as a Flink SQL script. It creates no lake database, so a catalog that points
 * elsewhere fails instead of starting empty tables. */
#include "observe/job/sql.h"
#include "base/alloc.h"
#include "config/table_pattern.h"
#include "observe/export/model.h"
#include "observe/job/settings.h"

/* Each source reads the whole binlog, so like shards share one. */
static bool can_share_source(const struct export_table *a, const struct export_table *b)
{
    return a == b ||
           (export_same_destination(a, b) && strcmp(a->database, b->database) == 0 &&
            strings_equal(&a->declarations, &b->declarations) &&
            strings_equal(&a->values, &b->values) && strings_equal(&a->pivots, &b->pivots) &&
            strcmp(a->filter ? a->filter : "", b->filter ? b->filter : "") == 0);
}

static bool is_first(const struct handover *job, const struct export_table *table,
                     bool (*are_alike)(const struct export_table *, const struct export_table *))
{
    const struct export_table *first = job->tables;

    while (!are_alike(first, table))
        first++;
    return first == table;
}

static void add_names(const struct handover *job, const struct export_table *table,
                      struct properties *options)
{
    struct buf pattern = {0};
    size_t count = 0;

    table_pattern_append_name(&pattern, table->database);
    properties_set(options, "database-name", buf_text(&pattern));
    pattern.len = 0;
    for (const struct export_table *shard = table; shard < job->tables + job->table_count;
         shard++) {
        if (can_share_source(table, shard)) {
            buf_append_byte(&pattern, count++ == 0 ? '(' : '|');
            table_pattern_append_name(&pattern, shard->name);
        }
    }
    buf_append_text(&pattern, count > 1 ? ")" : "");
    properties_set(options, "table-name", buf_text(&pattern) + (count == 1));
    buf_free(&pattern);
}

/* Given a source's key, the planner drops the old image of each updated row. */
static void append_source(struct buf *out, const struct handover *job,
                          const struct export_table *table, size_t number)
{
    struct strings key = {table->pivots.items,
                          table->moves_rows ? 0 : table->shape->definition.key.part_count};
    struct properties options = {0};

    properties_set(&options, "connector", "mysql-cdc");
    add_names(job, table, &options);
    export_add_source_settings(job, table, number, &options);
    if (table->moves_rows)
        properties_set(&options, CHUNK_KEY_KEY, table->pivots.items[0]);
    buf_append_text(out, table->moves_rows
                             ? "\n-- No key is declared, so that an update removes the old row.\n"
                             : "\n");
    buf_append_text(out, "CREATE TEMPORARY TABLE ");
    sql_append_table(out, table->database, table->name);
    job_sql_append_table(out, &table->declarations, &key, &(struct strings){0}, &options);
}

static void append_lake_name(struct buf *out, const struct handover *job,
                             const struct export_table *table)
{
    job_sql_append_lake_name(out, &job->pipeline->sink, table->destination.database,
                             table->destination.table);
}

/* It exists, so this only shows its columns, to people and to cdclake. */
static void append_lake_table(struct buf *out, const struct handover *job,
                              const struct export_table *table)
{
    const struct schema *lake = &table->lake;
    struct strings declarations = {0}, key = {0}, none = {0};
    bool has_plain_partitions = true;

    for (size_t i = 0; i < lake->field_count; i++) {
        char *type = export_type_name(&lake->fields[i]);

        free(job_sql_declare(&declarations, lake->fields[i].name, type));
        free(type);
    }
    for (size_t i = 0; i < lake->key_count; i++)
        strings_add(&key, lake->fields[lake->key[i]].name);
    for (size_t i = 0; i < table->partition_terms.count; i++)
        has_plain_partitions &=
            schema_find(lake, table->partition_terms.items[i]) < lake->field_count;
    buf_append_text(out, "\nCREATE TABLE IF NOT EXISTS ");
    append_lake_name(out, job, table);
    job_sql_append_table(out, &declarations, &key,
                         has_plain_partitions ? &table->partition_terms : &none,
                         &(struct properties){0});
    strings_free(&declarations);
    strings_free(&key);
}

/* Iceberg's upserts pass over old images, and it refuses both upserts and hashing where a
 * partition's column is outside the key. Without them, it still sends each key to one writer. */
static const char *hint_for(const struct handover *job, const struct export_table *table)
{
    if (job->pipeline->sink.type != SINK_ICEBERG)
        return "";
    return table->moves_rows
               ? " /*+ OPTIONS('upsert-enabled' = 'false', 'distribution-mode' = 'none') */"
               : " /*+ OPTIONS('upsert-enabled' = 'true') */";
}

static void append_insert(struct buf *out, const struct handover *job,
                          const struct export_table *table)
{
    buf_append_text(out, "\nINSERT INTO ");
    append_lake_name(out, job, table);
    buf_printf(out, "%s\nSELECT", hint_for(job, table));
    for (size_t i = 0; i < table->values.count; i++)
        buf_printf(out, "%s\n  %s", i > 0 ? "," : "", table->values.items[i]);
    buf_append_text(out, "\nFROM ");
    sql_append_table(out, table->database, table->name);
    buf_printf(out, "%s%s;\n", table->filter ? "\nWHERE " : "", table->filter ? table->filter : "");
}

static void append_head(struct buf *out, const struct handover *job)
{
    struct properties settings = {0};

    job_append_comment(out, "--", "Run this with sql-client.sh -f, on Flink 2.1 or later.");
    export_append_preface(job, "--", out);
    properties_set(&settings, "pipeline.name", job->pipeline->name);
    properties_set(&settings, "table.local-time-zone", job->time_zone);
    job_sql_append_settings(out, &job->advice, &settings);
    export_add_catalog_settings(job, &settings);
    job_sql_append_catalog(out, &job->pipeline->sink, &settings, NULL);
    properties_free(&settings);
}

void export_append_sql(const struct handover *job, struct buf *out)
{
    struct buf inserts = {0};
    size_t number = 0;

    append_head(out, job);
    for (const struct export_table *table = job->tables; table < job->tables + job->table_count;
         table++) {
        if (table == job->tables || strcmp(table[-1].database, table->database) != 0) {
            buf_append_text(out, "\nCREATE DATABASE IF NOT EXISTS ");
            sql_append_name(out, table->database);
            buf_append_text(out, ";\n");
        }
        if (!is_first(job, table, can_share_source))
            continue;
        append_source(out, job, table, number++);
        if (is_first(job, table, export_same_destination))
            append_lake_table(out, job, table);
        append_insert(&inserts, job, table);
    }
    buf_printf(out, "\nEXECUTE STATEMENT SET BEGIN\n%s\nEND;\n", buf_text(&inserts));
    buf_free(&inserts);
}
