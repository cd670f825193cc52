/* How the job reaches the source and the lake, in either syntax. Flink expands no variables and
 * does not know our defaults, so all is spelled out. */
#include <ctype.h>

#include "base/alloc.h"
#include "config/environment.h"
#include "config/options.h"
#include "config/text.h"
#include "observe/export/model.h"
#include "observe/job/settings.h"
#include "store/aws_profile.h"
#include "store/credentials.h"
#include "store/location.h"
#include "store/s3/address.h"

#define CATALOG_KEY "sink." CATALOG_PROPERTY_PREFIX
#define S3A "fs.s3a."

/* Each has a name of its own, so that envsubst can fill them all in. */
static void set_secret(struct properties *settings, const char *key, const char *name)
{
    struct buf mark = {0};

    buf_append_text(&mark, "${secret_");
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        buf_append_byte(&mark, *at < 0x80 && isalnum(*at) ? (uint8_t)tolower(*at) : '_');
    buf_append_byte(&mark, '}');
    properties_set(settings, key, buf_text(&mark));
    buf_free(&mark);
}

static bool is_secret(const struct setting *setting, char *value)
{
    const struct option *option = options_find(setting->key);
    struct setting expanded = {.key = setting->key, .values = {&value, 1}};

    /* These only sound like secrets. */
    if (strcmp(setting->key, CATALOG_KEY "oauth2-server-uri") == 0 ||
        strcmp(setting->key, CATALOG_KEY "rest.auth.type") == 0)
        return strpbrk(value, "@?") != NULL;
    return job_is_secret(&expanded) ||
           (option && option->secret && strstr(setting->values.items[0], "${"));
}

/* The file's keys with the prefix that the engine passes on or over, without their `section`. */
static void add_passed_on(const struct handover *job, const char *section, const char *prefix,
                          struct properties *settings)
{
    const struct settings *written = &job->pipeline->written;

    for (size_t i = 0; i < written->count; i++) {
        const struct setting *setting = &written->items[i];
        const struct option *option = options_find(setting->key);
        const char *key = text_after(setting->key, section);
        struct buf value = {0};

        if (!key || !text_after(key, prefix) || setting->shape != SETTING_SINGLE || !option ||
            !option->secret || store_config_knows(key))
            continue;
        if (environment_expand(setting->values.items[0], true, &value, &(struct error){0}) &&
            !is_secret(setting, (char *)buf_text(&value)))
            properties_set(settings, key, buf_text(&value));
        else
            set_secret(settings, key, key);
        buf_free(&value);
    }
}

/* The SQL connector shifts a TIMESTAMP by server-time-zone, which in turn must be the session's.
 * The URL would take a plus sign for a blank. */
static void read_in_utc(struct properties *settings)
{
    const char *key = "jdbc.properties.sessionVariables", *others = properties_get(settings, key);
    char *variables = xasprintf("%s%stime_zone='-00:00'", others ? others : "", others ? "," : "");

    properties_set(settings, "server-time-zone", "UTC");
    properties_set(settings, key, variables);
    free(variables);
}

void export_add_source_settings(const struct handover *job, const struct export_table *table,
                                size_t source_number, struct properties *settings)
{
    const struct source_config *source = &job->pipeline->source;
    const struct table_advice *advice =
        table ? advice_find(&job->advice, table->database, table->name) : NULL;
    struct server_config server = source->server;

    /* Flink CDC does not try TLS by itself. */
    if (server.tls_mode == TLS_PREFERRED && job->uses_tls)
        server.tls_mode = TLS_REQUIRED;
    job_add_connection(&server, &job->advice, SECRET, settings);
    job_add_server_ids(source, &job->advice, source_number, settings);
    properties_set_all(settings, &job->start);
    add_passed_on(job, "source.", "jdbc.properties.", settings);
    add_passed_on(job, "source.", "debezium.database.", settings);
    read_in_utc(settings);
    properties_set(settings, "use.legacy.json.format", "false");
    properties_set(settings, "debezium.enable.time.adjuster", "false");
    properties_set(settings, "debezium.decimal.handling.mode", "string");
    if (advice || !table)
        job_add_source_settings(&job->advice, advice, settings);
}

enum store_reader {
    FOR_ICEBERG,
    FOR_PAIMON,
    FOR_PAIMON_OSS,
    FOR_HADOOP,
};

static const struct {
    const char *keys[FOR_HADOOP + 1];
    bool is_secret;
} store_names[STORE_SETTING_COUNT] = {
    [STORE_ENDPOINT] = {{"s3.endpoint", "s3.endpoint", "fs.oss.endpoint", S3A "endpoint"}},
    [STORE_PATH_STYLE] = {{"s3.path-style-access", "s3.path.style.access", NULL,
                           S3A "path.style.access"}},
    [STORE_REGION] = {{"client.region", "s3.endpoint.region", NULL, S3A "endpoint.region"}},
    [STORE_ACCESS_KEY_ID] = {{"s3.access-key-id", "s3.access-key", "fs.oss.accessKeyId",
                              S3A "access.key"},
                             .is_secret = true},
    [STORE_SECRET_ACCESS_KEY] = {{"s3.secret-access-key", "s3.secret-key", "fs.oss.accessKeySecret",
                                  S3A "secret.key"},
                                 .is_secret = true},
    [STORE_SESSION_TOKEN] = {{"s3.session-token", "s3.session.token", "fs.oss.securityToken",
                              S3A "session.token"},
                             .is_secret = true},
    [STORE_ENCRYPTION] = {{"s3.sse.type", "s3.encryption.algorithm", NULL,
                           S3A "encryption.algorithm"}},
    [STORE_ENCRYPTION_KEY] = {{"s3.sse.key", "s3.encryption.key", NULL, S3A "encryption.key"},
                              .is_secret = true},
};

static const char *name_encryption(const char *header, enum store_reader reader)
{
    static const char *const names[][3] = {{"AES256", "s3", "AES256"},
                                           {"aws:kms", "kms", "SSE-KMS"},
                                           {"aws:kms:dsse", "dsse-kms", "DSSE-KMS"}};

    for (size_t i = 0; header && i < COUNT_OF(names); i++) {
        if (strcmp(header, names[i][0]) == 0)
            return names[i][reader == FOR_ICEBERG ? 1 : 2];
    }
    return NULL;
}

/* The URL of a bucket shows what the engine makes of the endpoint. The caller frees the result. */
static char *resolve_endpoint(const struct store_config *store, const char **path_style)
{
    char *const *values = store->values;
    char *named = values[STORE_ENDPOINT]
                      ? xstrdup(values[STORE_ENDPOINT])
                      : aws_standard_endpoint("s3", "AWS_ENDPOINT_URL_S3", values[STORE_PROFILE]);
    struct s3_server server = {.endpoint = named,
                               .path_style = values[STORE_PATH_STYLE],
                               .avoids_tls = values[STORE_USES_TLS] &&
                                             strcmp(values[STORE_USES_TLS], "false") == 0};
    struct buf url = {0};

    if (!named || !store_check_endpoint(named, &(struct error){0})) {
        free(named);
        return NULL;
    }
    s3_append_url(&url, &server, "bucket");
    *path_style = url.data[url.len - 1] == '/' ? "false" : "true";
    url.len = 0;
    s3_append_url(&url, &server, "_"); /* No host can have that name. */
    url.len -= strlen("/_");
    free(named);
    return buf_take_text(&url);
}

static void add_store(const struct handover *job, enum store_reader reader, const char *prefix,
                      struct properties *settings)
{
    const struct sink_config *sink = &job->pipeline->sink;
    const char *values[STORE_SETTING_COUNT];

    memcpy((void *)values, (const void *)sink->store.values, sizeof values);

    char *endpoint = resolve_endpoint(&sink->store, &values[STORE_PATH_STYLE]);
    char *region = values[STORE_REGION] ? NULL : aws_standard_region(values[STORE_PROFILE]);

    values[STORE_ENDPOINT] = endpoint;
    values[STORE_ENCRYPTION] = name_encryption(values[STORE_ENCRYPTION], reader);
    if (!values[STORE_REGION])
        values[STORE_REGION] = region || !endpoint ? region : "us-east-1";
    for (size_t i = 0; i < STORE_SETTING_COUNT; i++) {
        if (!values[i] || !store_names[i].keys[reader])
            continue;

        char *key = xasprintf("%s%s", prefix, store_names[i].keys[reader]);

        if (store_names[i].is_secret)
            set_secret(settings, key, store_names[i].keys[FOR_ICEBERG]);
        else
            properties_set(settings, key, values[i]);
        free(key);
    }
    free(endpoint);
    free(region);
}

static void add_hadoop_store(const struct handover *job, const char *prefix,
                             struct properties *settings)
{
    const char *warehouse = job->pipeline->sink.warehouse;
    char *key = xasprintf("%sfs.%.*s.impl", prefix, (int)strcspn(warehouse, ":"), warehouse);

    properties_set(settings, key, "org.apache.hadoop.fs.s3a.S3AFileSystem");
    add_store(job, FOR_HADOOP, prefix, settings);
    free(key);
}

void export_add_catalog_settings(const struct handover *job, struct properties *settings)
{
    static const char *const kinds[] = {[CATALOG_HADOOP] = "hadoop",
                                        [CATALOG_JDBC] = "jdbc",
                                        [CATALOG_REST] = "rest",
                                        [CATALOG_HIVE] = "hive"};
    const struct sink_config *sink = &job->pipeline->sink;
    bool is_paimon = sink->type == SINK_PAIMON, is_rest = sink->catalog_type == CATALOG_REST;
    bool is_in_s3 = location_object(sink->warehouse) != NULL;

    properties_set(settings, is_paimon ? "metastore" : "type",
                   is_paimon && sink->catalog_type == CATALOG_HADOOP ? "filesystem"
                                                                     : kinds[sink->catalog_type]);
    if (sink->catalog_uri)
        properties_set(settings, "uri", sink->catalog_uri);
    job_add_catalog_places(sink, sink->warehouse, settings);
    if (is_in_s3 && !is_paimon)
        properties_set(settings, "io-impl", "org.apache.iceberg.aws.s3.S3FileIO");
    if (is_in_s3 || is_rest)
        add_store(job,
                  !is_paimon                            ? FOR_ICEBERG
                  : text_after(sink->warehouse, "oss:") ? FOR_PAIMON_OSS
                                                        : FOR_PAIMON,
                  "", settings);
    /* Without its own jar for the store, Paimon goes through Hadoop's. */
    if (is_in_s3 && is_paimon)
        add_hadoop_store(job, "hadoop.", settings);
    add_passed_on(job, CATALOG_KEY, "", settings);
}

/* Iceberg's Hadoop catalog takes its file system's settings from the cluster alone. */
static void append_cluster_needs(const struct handover *job, const char *mark, struct buf *out)
{
    const struct sink_config *sink = &job->pipeline->sink;
    struct properties hadoop = {0};

    if (!location_object(sink->warehouse)) {
        if (sink->catalog_type != CATALOG_REST)
            job_append_comment(out, mark, "Every Flink process must see %s.", sink->warehouse);
    } else if (!sink->store.values[STORE_ACCESS_KEY_ID]) {
        job_append_comment(out, mark,
                           "Give Flink's processes the store's credentials, as cdclake "
                           "has them: by the environment or a role.");
    }
    if (sink->type == SINK_ICEBERG &&
        (location_object(sink->warehouse) || sink->catalog_type == CATALOG_REST))
        job_append_comment(out, mark, "For files in S3, Flink needs iceberg-aws-bundle.");
    if (sink->catalog_file)
        job_append_comment(out, mark, "Flink needs sqlite-jdbc, and all its processes must see %s.",
                           sink->catalog_file);
    if (location_object(sink->warehouse) && sink->type == SINK_ICEBERG &&
        sink->catalog_type == CATALOG_HADOOP) {
        add_hadoop_store(job, job->format == JOB_SQL ? "flink.hadoop." : "", &hadoop);
        job_append_comment(out, mark, "Flink needs hadoop-aws, and these in its %s:",
                           job->format == JOB_SQL ? "config.yaml" : "core-site.xml");
    }
    for (size_t i = 0; i < hadoop.keys.count; i++)
        job_append_comment(out, mark, "  %s: %s", hadoop.keys.items[i], hadoop.values.items[i]);
    properties_free(&hadoop);
}

void export_append_preface(const struct handover *job, const char *mark, struct buf *out)
{
    static const char *const lines[] = {
        "Written by cdclake export-flink, for Flink CDC 3.6.",
        "Fill in the secrets, and double any ' in them. The variable `secret` is the MySQL",
        "password, and any other is named after its key.",
        "Do not start cdclake on these tables while the job runs. Once it has committed, restart",
        "it only from a checkpoint or savepoint: the position below will be stale.",
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        job_append_comment(out, mark, "%s", lines[i]);
    append_cluster_needs(job, mark, out);
    if (job->differences.texts.count > 0)
        buf_printf(out, "%s\n%s Where Flink differs:\n", mark, mark);
    remarks_append_comments(&job->differences, mark, out);
}
