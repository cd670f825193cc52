#include "observe/job/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "config/options.h"
#include "config/table_pattern.h"
#include "config/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
/* Rows in one fetch and in one batch; Debezium's queue holds several batches. */
#define MOST_BATCH_ROWS 8192
#define BATCHES_IN_QUEUE 8
#define FIRST_SERVER_ID 5400

static void set_formatted(struct properties *settings, const char *key, char *value)
{
    properties_set(settings, key, value);
    free(value);
}

const char *job_obstacle(const struct table_advice *table)
{
    if (table->failure)
        return table->failure;
    if (table->key_columns.count == 0)
        return "it has no primary key";
    if (flink_refuses_name(table))
        return "Flink CDC cannot read a table with a quote in its name";
    return table->tuned.key ? NULL : "no column is fit to be its chunk key";
}

char *job_sole_variable(const struct setting *setting)
{
    const char *text = setting->values.count == 1 ? setting->values.items[0] : "";
    const char *name =
        text_after(text, "${env:") ? text_after(text, "${env:") : text_after(text, "${");
    size_t len = name ? strspn(name, NAME_LETTERS) : 0;

    return len > 0 && strcmp(name + len, "}") == 0 ? xstrndup(name, len) : NULL;
}

static bool hints_at_secret(const char *text)
{
    static const char *const signs[] = {"pass", "pwd",    "secret", "token", "credential",
                                        "auth", "access", "jaas",   ".sas",  "header"};

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strcasestr(text, signs[i]))
            return true;
    }
    return false;
}

/* Keys that are passed on unread can hold anything. Among a table's, "key" means columns. */
bool job_is_secret(const struct setting *setting)
{
    const struct option *option = options_find(setting->key);
    bool is_unread = !option || option->secret;
    bool is_property = option && option->type == OPTION_TABLE_PROPERTY;
    bool is_secret = ((is_unread || is_property) && hints_at_secret(setting->key)) ||
                     (is_unread && strcasestr(setting->key, "key"));
    char *variable = job_sole_variable(setting);

    for (size_t i = 0; i < setting->values.count; i++) {
        const char *value = setting->values.items[i];
        const char *address = strstr(value, "//");

        is_secret |=
            (address && strpbrk(address, "@?;")) || (strchr(value, '=') && hints_at_secret(value));
    }
    is_secret &= !variable;
    free(variable);
    return is_secret;
}

void job_add_connection(const struct server_config *server, const struct advice *advice,
                        const char *password, struct properties *settings)
{
    static const char *const modes[][2] = {
        [TLS_DISABLED] = {"DISABLED", "disabled"},
        [TLS_REQUIRED] = {"REQUIRED", "required"},
        [TLS_VERIFY_CA] = {"VERIFY_CA", "verify_ca"},
        [TLS_VERIFY_IDENTITY] = {"VERIFY_IDENTITY", "verify_identity"}};

    properties_set(settings, "hostname", server->hostname);
    set_formatted(settings, "port",
                  xasprintf("%" PRId64, server->socket ? advice->port : server->port));
    properties_set(settings, "username", server->username);
    properties_set(settings, "password", password);
    if (server->tls_mode != TLS_PREFERRED) {
        properties_set(settings, "jdbc.properties.sslMode", modes[server->tls_mode][0]);
        properties_set(settings, "debezium.database.ssl.mode", modes[server->tls_mode][1]);
    }
}

void job_add_server_ids(const struct source_config *source, const struct advice *advice,
                        size_t source_number, struct properties *settings)
{
    int64_t first = (source->server_id > 0 ? source->server_id : FIRST_SERVER_ID) +
                    (int64_t)source_number * (advice->parallelism + 1);

    set_formatted(settings, "server-id",
                  xasprintf("%" PRId64 "-%" PRId64, first, first + advice->parallelism));
}

static bool needs_chunk_key(const struct table_advice *table)
{
    return !job_obstacle(table) &&
           (!table->has_primary_key || strcmp(table->tuned.key, table->key_columns.items[0]) != 0);
}

static char *list_chunk_keys(const struct advice *advice)
{
    struct buf rules = {0};

    for (const struct table_advice *table = advice->tables;
         table < advice->tables + advice->table_count; table++) {
        if (!needs_chunk_key(table))
            continue;
        buf_append_text(&rules, rules.len > 0 ? ";" : "");
        table_pattern_append_table(&rules, table->database, table->name);
        buf_printf(&rules, ":%s", table->tuned.key);
    }
    return rules.len > 0 ? buf_take_text(&rules) : NULL;
}

void job_add_source_settings(const struct advice *advice, const struct table_advice *table,
                             struct properties *settings)
{
    const struct split_settings *split = table ? &table->tuned.settings : &advice->recommended;
    char *key = !table                   ? list_chunk_keys(advice)
                : needs_chunk_key(table) ? xstrdup(table->tuned.key)
                                         : NULL;
    int64_t batch = MIN(MOST_BATCH_ROWS, split->chunk_size / 2);

    set_formatted(settings, CHUNK_SIZE_KEY, xasprintf("%" PRId64, split->chunk_size));
    if (key)
        set_formatted(settings, CHUNK_KEY_KEY, key);
    if (split->upper_bound != FLINK_UPPER_BOUND)
        set_formatted(settings, UPPER_BOUND_KEY, xasprintf("%.15g", split->upper_bound));
    if (split->lower_bound != FLINK_LOWER_BOUND)
        set_formatted(settings, LOWER_BOUND_KEY, xasprintf("%.15g", split->lower_bound));
    set_formatted(settings, POLL_INTERVAL_KEY, xasprintf("%" PRId64, advice->recommended_poll_ms));
    set_formatted(settings, "scan.snapshot.fetch.size", xasprintf("%" PRId64, batch));
    set_formatted(settings, "debezium.max.batch.size", xasprintf("%" PRId64, batch));
    set_formatted(settings, "debezium.max.queue.size",
                  xasprintf("%" PRId64, batch * BATCHES_IN_QUEUE));
}

void job_add_checkpoint_interval(const struct advice *advice, struct properties *settings)
{
    set_formatted(settings, CHECKPOINT_KEY,
                  xasprintf("%" PRId64 "s", advice->checkpoint_interval_ms / 1000));
}

void job_add_catalog_places(const struct sink_config *sink, const char *warehouse,
                            struct properties *settings)
{
    if (warehouse && (sink->catalog_type != CATALOG_REST ||
                      properties_get(&sink->catalog_properties, "warehouse")))
        set_formatted(settings, "warehouse",
                      xasprintf("%s%s", *warehouse == '/' ? "file://" : "", warehouse));
    if (sink->catalog_type == CATALOG_JDBC && sink->catalog_file) {
        properties_set(settings, "catalog-impl", "org.apache.iceberg.jdbc.JdbcCatalog");
        set_formatted(settings, "uri", xasprintf("jdbc:sqlite:%s", sink->catalog_file));
    }
}

void job_add_buckets(const char *prefix, int32_t buckets, uint64_t dynamic_rows,
                     struct properties *settings)
{
    char *count = xasprintf("%sbucket", prefix);
    char *target = xasprintf("%sdynamic-bucket.target-row-num", prefix);

    set_formatted(settings, count, xasprintf("%d", buckets));
    if (buckets < 0 && dynamic_rows > 0)
        set_formatted(settings, target, xasprintf("%" PRIu64, dynamic_rows));
    free(count);
    free(target);
}

void job_append_comment(struct buf *out, const char *mark, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buf_printf(out, "%s ", mark);
    /* YAML also ends a line at U+2028 and U+2029. */
    for (char *at = text; (at = strstr(at, "\xe2\x80")); at++) {
        if (at[2] == '\xa8' || at[2] == '\xa9')
            memset(at, ' ', 3);
    }
    utf8_append_printable(out, span_of_text(text));
    buf_append_byte(out, '\n');
}
