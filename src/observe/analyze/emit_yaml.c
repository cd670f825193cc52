/* The recommended job as a pipeline file: the user's own, if there is one, with the advice laid
 * over it. */
#include "base/alloc.h"
#include "config/options.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "observe/analyze/emit.h"
#include "observe/job/yaml.h"

/* One section's keys: ours come as plain text, and the file's as they were written. */
struct section {
    const char *name;
    struct properties replacing; /* These win over the file's. */
    struct properties filling;   /* These are for where the file has none. */
};

static void append_ours(struct buf *out, const char *key, const char *value)
{
    struct buf escaped = {0};

    for (const char *at = value; *at; at++) {
        if (text_after(at, "${") && strcmp(key, "password") != 0)
            buf_append_byte(&escaped, '$');
        buf_append_byte(&escaped, (uint8_t)*at);
    }
    job_yaml_append_pair(out, "  ", key, buf_text(&escaped));
    buf_free(&escaped);
}

static void append_theirs(struct buf *out, const char *key, const struct setting *setting)
{
    if (job_is_secret(setting) || setting->shape == SETTING_RECORDS)
        job_append_comment(out, "  #", "%s: copy it from line %zu of your file", key,
                           setting->line);
    else
        job_yaml_append_as_written(out, "  ", key, setting);
}

/* The key within the section, under its usual name; NULL if it is another section's. */
static const char *key_within(const struct section *section, const struct setting *setting)
{
    const struct option *option = options_find(setting->key);
    const char *key = text_after(setting->key, section->name);

    if (!key || *key != '.' || setting->shape == SETTING_GROUP || setting->shape == SETTING_EMPTY)
        return NULL;
    return option && option->alias && strcmp(option->alias, key + 1) == 0 &&
                   !text_after(key + 1, "debezium")
               ? option->key
               : key + 1;
}

/* Relative paths start from the file's folder, which the new file need not share. */
static char *resolved_path(const struct analysis *analysis, const struct setting *setting)
{
    const struct option *option = options_find(setting->key);
    const char *pipeline = (const char *)&analysis->subject.pipeline;
    bool is_path =
        option && (option->type == OPTION_PATH || option->type == OPTION_WAREHOUSE ||
                   option->type == OPTION_READABLE_FILE || option->type == OPTION_CATALOG_URI);
    const char *path = is_path ? *(char *const *)(pipeline + option->offset) : NULL;

    if (is_path && option->type == OPTION_CATALOG_URI)
        path = analysis->subject.pipeline.sink.catalog_file;
    if (!path || text_after(setting->values.items[0], "file:"))
        return NULL;
    return xasprintf("%s%s", option->type == OPTION_CATALOG_URI ? "jdbc:sqlite:" : "", path);
}

static void append_missing(struct buf *out, const struct properties *settings, struct strings *done)
{
    for (size_t i = 0; i < settings->keys.count; i++) {
        const char *key = settings->keys.items[i];

        if (strings_add_once(done, key) && *settings->values.items[i])
            append_ours(out, key, settings->values.items[i]);
    }
}

/* An empty replacement removes the key. Frees the section. */
static void append_section(struct buf *out, const struct analysis *analysis,
                           struct section *section)
{
    const struct settings *written = &analysis->subject.pipeline.written;
    struct strings done = {0};

    buf_printf(out, "\n%s:\n", section->name);
    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];
        const char *key = key_within(section, setting);

        if (!key || !strings_add_once(&done, key))
            continue;

        const char *ours = properties_get(&section->replacing, key);
        char *path = ours ? NULL : resolved_path(analysis, setting);

        if (!ours && !path)
            append_theirs(out, key, setting);
        else if (path || *ours)
            append_ours(out, key, path ? path : ours);
        free(path);
    }
    append_missing(out, &section->filling, &done);
    append_missing(out, &section->replacing, &done);
    strings_free(&done);
    properties_free(&section->filling);
    properties_free(&section->replacing);
}

static bool is_written(const struct analysis *analysis, const char *key)
{
    const struct settings *written = &analysis->subject.pipeline.written;

    for (size_t i = 0; i < written->count; i++) {
        if (strcmp(written->items[i].key, key) == 0)
            return true;
    }
    return false;
}

/* Flink CDC takes neither a list nor ".*" for its patterns, as cdclake does. */
static bool has_flink_patterns(const struct analysis *analysis)
{
    const struct settings *written = &analysis->subject.pipeline.written;

    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];

        if (!text_after(setting->key, "source.tables") || setting->values.count == 0)
            continue;
        if (setting->shape == SETTING_LIST)
            return false;
        for (const char *at = setting->values.items[0]; (at = strstr(at, ".*")); at++) {
            if (at == setting->values.items[0] || at[-1] != '\\')
                return false;
        }
    }
    return true;
}

/* The patterns stay where they can, so that tables made later are taken too. */
static void choose_tables(const struct analysis *analysis, struct section *source)
{
    const struct advice *advice = analysis->facts->advice;
    bool by_name = analysis->subject.tables || !has_flink_patterns(analysis);
    struct buf taken = {0};
    struct buf left_out = {0};

    for (size_t i = 0; i < advice->table_count; i++)
        by_name |=
            job_obstacle(&advice->tables[i]) && is_written(analysis, "source.tables.exclude");
    for (size_t i = 0; i < advice->table_count; i++) {
        const struct table_advice *table = &advice->tables[i];
        bool is_new_database = i == 0 || strcmp(table[-1].database, table->database) != 0;

        if (by_name ? !job_obstacle(table) : is_new_database) {
            buf_append_text(&taken, taken.len > 0 ? ", " : "");
            table_pattern_append_table(&taken, table->database, by_name ? table->name : NULL);
        }
        if (!by_name && job_obstacle(table)) {
            buf_append_text(&left_out, left_out.len > 0 ? ", " : "");
            table_pattern_append_table(&left_out, table->database, table->name);
        }
    }
    properties_set(by_name ? &source->replacing : &source->filling, "tables", buf_text(&taken));
    if (by_name || left_out.len > 0)
        properties_set(&source->replacing, "tables.exclude", buf_text(&left_out));
    buf_free(&taken);
    buf_free(&left_out);
}

static void append_source(struct buf *out, const struct analysis *analysis)
{
    const struct server_config *server = &analysis->subject.pipeline.source.server;
    struct section source = {.name = "source"};
    const char *zone = analysis->facts->advice->time_zone;
    char *password = emit_password(analysis);

    properties_set(&source.filling, "type", "mysql");
    job_add_connection(server, analysis->facts->advice, password, &source.replacing);
    /* So that a new file starts with them. */
    job_add_connection(server, analysis->facts->advice, password, &source.filling);
    free(password);
    properties_set(&source.filling, "server-time-zone", zone ? zone : "");
    /* Only cdclake knows these. Flink CDC takes the same from the JVM's trust and key stores. */
    properties_set(&source.replacing, "ssl-mode", "");
    properties_set(&source.replacing, "ssl-ca",
                   server->tls_mode >= TLS_VERIFY_CA ? server->tls_ca : "");
    properties_set(&source.replacing, "ssl-cert", server->tls_cert ? server->tls_cert : "");
    properties_set(&source.replacing, "ssl-key", server->tls_key ? server->tls_key : "");
    choose_tables(analysis, &source);
    if (!analysis->subject.pipeline_path)
        properties_set(&source.filling, "treat-tinyint1-as-boolean.enabled", "false");
    properties_set(&source.replacing, CHUNK_SIZE_KEY, "");
    properties_set(&source.replacing, CHUNK_KEY_KEY, "");
    job_add_source_settings(analysis->facts->advice, NULL, &source.replacing);
    append_section(out, analysis, &source);
}

/* A pipeline has one bucket count, so tables that need different ones get dynamic buckets. */
static void choose_buckets(const struct advice *advice, struct properties *settings)
{
    int32_t buckets = 0;
    uint64_t rows = 0;

    for (size_t i = 0; i < advice->table_count; i++) {
        const struct lake_forecast *lake = &advice->tables[i].lake;

        if (!lake->is_known || job_obstacle(&advice->tables[i]))
            continue;
        buckets = buckets == 0 || buckets == lake->buckets ? lake->buckets : -1;
        if (lake->buckets != 1)
            rows = rows == 0 ? lake->dynamic_bucket_rows : MIN(rows, lake->dynamic_bucket_rows);
    }
    if (buckets != 0)
        job_add_buckets(TABLE_PROPERTY_PREFIX, buckets, rows, settings);
}

static void choose_partitions(const struct analysis *analysis, struct buf *out,
                              struct properties *settings)
{
    const struct advice *advice = analysis->facts->advice;
    struct buf rules = {0};

    for (size_t i = 0; i < advice->table_count; i++) {
        const struct table_advice *table = &advice->tables[i];
        const char *terms = job_obstacle(table) ? NULL : table->lake.partition_by;

        if (terms && analysis->subject.pipeline.sink.type == SINK_PAIMON && strchr(terms, '('))
            job_append_comment(out, "#", "%s is not partitioned: Paimon takes only columns, not %s",
                               table->label, terms);
        else if (terms)
            buf_printf(&rules, "%s%s:%s", rules.len > 0 ? ";" : "", table->label, terms);
    }
    properties_set(settings, "partition.key", buf_text(&rules));
    buf_free(&rules);
}

/* The layout of tables that exist is changed by compaction, not by a job. */
static void append_sink(struct buf *out, const struct analysis *analysis)
{
    enum sink_type type = analysis->subject.pipeline.sink.type;
    struct section sink = {.name = "sink"};
    char *warehouse = emit_warehouse(analysis);
    bool is_ours = !analysis->subject.pipeline_path || analysis->subject.has_engine;
    bool is_new = true;

    for (size_t i = 0; i < analysis->facts->table_count; i++)
        is_new &= !analysis->facts->tables[i].lake;
    if (is_ours) {
        properties_set(&sink.filling, "type", sink_type_name(type));
        if (type == SINK_PAIMON)
            properties_set(&sink.filling, "catalog.properties.metastore", "filesystem");
        else if (!is_written(analysis, "sink.catalog.properties.catalog-impl"))
            properties_set(&sink.filling, "catalog.properties.type", "hadoop");
        properties_set(&sink.filling, "catalog.properties.warehouse", warehouse);
    }
    if (is_new && type == SINK_PAIMON)
        choose_buckets(analysis->facts->advice, is_ours ? &sink.replacing : &sink.filling);
    if (is_new && analysis->options.advice.partition_by)
        choose_partitions(analysis, out, &sink.replacing);
    append_section(out, analysis, &sink);
    free(warehouse);
}

static void append_records(struct buf *out, const struct setting *list)
{
    buf_append_byte(out, '\n');
    job_yaml_append_scalar(out, list->key);
    buf_append_text(out, ":\n");
    for (const struct settings *record = list->records; record < list->records + list->record_count;
         record++) {
        buf_append_text(out, "  -\n");
        for (size_t i = 0; i < record->count; i++) {
            if (record->items[i].values.count > 0)
                job_yaml_append_as_written(
                    out, "    ", record->items[i].key + strlen(list->key) + 1, &record->items[i]);
        }
    }
}

void analysis_append_yaml(const struct analysis *analysis, struct buf *out)
{
    const struct settings *written = &analysis->subject.pipeline.written;
    struct section pipeline = {.name = "pipeline"};
    struct properties flink = {0};
    char *parallelism = xasprintf("%d", analysis->facts->advice->parallelism);

    job_add_checkpoint_interval(analysis->facts->advice, &flink);
    job_append_comment(out, "#",
                       "Written by cdclake-analyze. cdclake runs it as it is. For Flink CDC, "
                       "fill in the password");
    job_append_comment(out, "#", "(envsubst does), and pass -D%s=%s.", CHECKPOINT_KEY,
                       flink.values.items[0]);
    emit_append_caveats(analysis, "#", out);
    append_source(out, analysis);
    append_sink(out, analysis);
    properties_set(&pipeline.filling, "parallelism", parallelism);
    properties_set(&pipeline.replacing, "checkpoint.interval", flink.values.items[0]);
    append_section(out, analysis, &pipeline);
    for (size_t i = 0; i < written->count; i++) {
        if (written->items[i].shape == SETTING_RECORDS && !strchr(written->items[i].key, '.'))
            append_records(out, &written->items[i]);
    }
    properties_free(&flink);
    free(parallelism);
}
