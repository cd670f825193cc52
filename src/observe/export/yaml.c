/* The exported job as a Flink CDC pipeline. Flink refuses keys that it does not know, and reads
 * patterns more strictly, so nothing is copied: each table is named, with its route and transform.
 */
#include "observe/job/yaml.h"
#include "base/alloc.h"
#include "config/options.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "observe/export/model.h"
#include "observe/facts.h"
#include "observe/figures.h"
#include "observe/job/settings.h"

/* Frees the settings. */
static void append_pairs(struct buf *out, const char *indent, const char *prefix,
                         struct properties *settings)
{
    for (size_t i = 0; i < settings->keys.count; i++) {
        char *key = xasprintf("%s%s", prefix, settings->keys.items[i]);

        job_yaml_append_pair(out, indent, key, settings->values.items[i]);
        free(key);
    }
    properties_free(settings);
}

/* Sets the key unless the text is empty, and frees that. */
static void set_text(struct properties *settings, const char *key, struct buf *text)
{
    if (text->len > 0)
        properties_set(settings, key, buf_text(text));
    buf_free(text);
}

static void append_as_written(struct buf *out, const struct handover *job, const char *section,
                              const char *key)
{
    const struct settings *written = &job->pipeline->written;

    for (size_t i = 0; i < written->count; i++) {
        const char *rest = text_after(written->items[i].key, section);

        if (rest && strcmp(rest, key) == 0 && written->items[i].values.count > 0)
            job_yaml_append_as_written(out, "  ", key, &written->items[i]);
    }
}

/* Debezium sends a delete and an insert for a row whose message key changes. */
static void append_message_key(struct buf *out, const struct export_table *table)
{
    buf_append_text(out, out->len > 0 ? ";" : "");
    table_pattern_append_name(out, table->database);
    buf_append_text(out, "\\.");
    table_pattern_append_name(out, table->name);
    for (size_t i = 0; i < table->pivots.count; i++) {
        buf_append_byte(out, i == 0 ? ':' : ',');
        table_pattern_append_name(out, table->pivots.items[i]);
    }
}

static void append_source(struct buf *out, const struct handover *job)
{
    struct properties settings = {0};
    struct buf tables = {0}, message_keys = {0};

    for (const struct export_table *table = job->tables; table < job->tables + job->table_count;
         table++) {
        buf_append_text(&tables, tables.len > 0 ? ", " : "");
        table_pattern_append_table(&tables, table->database, table->name);
        if (table->moves_rows)
            append_message_key(&message_keys, table);
    }
    properties_set(&settings, "type", "mysql");
    set_text(&settings, "tables", &tables);
    export_add_source_settings(job, NULL, 0, &settings);
    set_text(&settings, "debezium.message.key.columns", &message_keys);
    properties_set(&settings, "treat-tinyint1-as-boolean.enabled",
                   job->pipeline->source.tinyint1_as_boolean ? "true" : "false");
    properties_set(&settings, "scan.parse.online.schema.changes.enabled", "true");
    buf_append_text(out, "\nsource:\n");
    append_pairs(out, "  ", "", &settings);
    append_as_written(out, job, "source.", "metadata.list");
}

static void append_sink(struct buf *out, const struct handover *job)
{
    struct properties catalog = {0};

    export_add_catalog_settings(job, &catalog);
    buf_printf(out, "\nsink:\n  type: %s\n", sink_type_name(job->pipeline->sink.type));
    append_pairs(out, "  ", CATALOG_PROPERTY_PREFIX, &catalog);
    append_as_written(out, job, "sink.", "include.schema.changes");
    append_as_written(out, job, "sink.", "exclude.schema.changes");
}

static bool is_own_pattern(const char *name)
{
    return *name != ' ' && !strpbrk(name, "\\^$.|?*+()[]{},\t\r\n");
}

/* Starts the list with its first entry. Frees the settings, and passes over empty ones. */
static void append_entry(struct buf *list, const char *name, const struct export_table *table,
                         struct properties *settings)
{
    struct buf pattern = {0};

    if (settings->keys.count == 0)
        return;
    if (list->len == 0)
        buf_printf(list, "\n%s:\n", name);
    /* cdclake takes a route with an escape for one that may merge tables. */
    if (is_own_pattern(table->database) && is_own_pattern(table->name))
        buf_append_text(&pattern, table->label);
    else
        table_pattern_append_table(&pattern, table->database, table->name);
    job_yaml_append_pair(list, "  - ", "source-table", buf_text(&pattern));
    append_pairs(list, "    ", "", settings);
    buf_free(&pattern);
}

static void append_route(struct buf *list, const struct export_table *table)
{
    char *name = xasprintf("%s.%s", table->destination.database, table->destination.table);
    struct properties settings = {0};

    if (strcmp(name, table->label) != 0)
        properties_set(&settings, "sink-table", name);
    append_entry(list, "route", table, &settings);
    free(name);
}

static void append_transform(struct buf *list, const struct export_table *table)
{
    const struct schema *lake = &table->lake;
    struct properties settings = {0};
    struct buf text = {0};

    append_joined(&text, &table->values, ", ");
    set_text(&settings, "projection", &text);
    if (table->filter)
        properties_set(&settings, "filter", table->filter);
    for (size_t i = 0; i < lake->key_count && (table->moves_rows || table->values.count > 0); i++)
        buf_printf(&text, "%s%s", i > 0 ? "," : "", lake->fields[lake->key[i]].name);
    set_text(&settings, "primary-keys", &text);
    append_joined(&text, &table->partition_terms, ",");
    set_text(&settings, "partition-keys", &text);
    if (table->recipe && table->recipe->rule->is_soft_delete)
        properties_set(&settings, "converter-after-transform", "SOFT_DELETE");
    append_entry(list, "transform", table, &settings);
}

static void append_pipeline(struct buf *out, const struct handover *job, const char *interval)
{
    static const char *const behaviors[] = {[BEHAVIOR_LENIENT] = "lenient",
                                            [BEHAVIOR_EVOLVE] = "evolve",
                                            [BEHAVIOR_IGNORE] = "ignore",
                                            [BEHAVIOR_EXCEPTION] = "exception"};

    buf_append_text(out, "\npipeline:\n");
    job_yaml_append_pair(out, "  ", "name", job->pipeline->name);
    buf_printf(out, "  parallelism: %d\n  schema.change.behavior: %s\n", job->advice.parallelism,
               behaviors[job->pipeline->schema_behavior]);
    job_yaml_append_pair(out, "  ", "local-time-zone", job->time_zone);
    job_append_comment(out, "  #", "Flink passes over this one: it needs the -D above.");
    job_yaml_append_pair(out, "  ", "checkpoint.interval", interval);
}

void export_append_yaml(const struct handover *job, struct buf *out)
{
    struct properties flink = {0};
    struct buf routes = {0}, transforms = {0};

    job_add_checkpoint_interval(&job->advice, &flink);
    job_append_comment(out, "#", "Run this with flink-cdc.sh -D" CHECKPOINT_KEY "=%s.",
                       flink.values.items[0]);
    export_append_preface(job, "#", out);
    append_source(out, job);
    append_sink(out, job);
    for (const struct export_table *table = job->tables; table < job->tables + job->table_count;
         table++) {
        append_route(&routes, table);
        append_transform(&transforms, table);
    }
    buf_printf(out, "%s%s", buf_text(&routes), buf_text(&transforms));
    append_pipeline(out, job, flink.values.items[0]);
    properties_free(&flink);
    buf_free(&routes);
    buf_free(&transforms);
}
