#include "config/catalog_options.h"

#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"
#include "config/paths.h"
#include "config/text.h"
#include "store/url.h"

static bool is_http(const char *uri)
{
    return strncasecmp(uri, "http://", 7) == 0 || strncasecmp(uri, "https://", 8) == 0;
}

static bool is_thrift(const char *uri)
{
    return strncasecmp(uri, "thrift://", 9) == 0;
}

bool catalog_uri_parse(const char *text, const char *folder, char **uri, struct error *err)
{
    if (!is_http(text) && !is_thrift(text))
        return paths_resolve_sqlite(text, folder, uri, err);
    if (url_split(text).host.len == 0 || strpbrk(text, is_http(text) ? "@?# \t\r\n" : "@?#\r\n"))
        return error_set(err, ERROR_CONFIG,
                         "write https://HOST/PATH or thrift://HOST:PORT, with no user or query");
    *uri = xstrdup(text);
    return true;
}

bool catalog_warehouse_name(const char *text, char **name, struct error *err)
{
    const char *authority = strstr(text, "://");

    if (authority && strchr(authority, '@'))
        return error_set(err, ERROR_CONFIG, "write a name or s3://BUCKET/PREFIX, with no user");
    *name = xstrdup(text);
    return true;
}

bool catalog_property_set(struct properties *properties, const struct option_value *value,
                          struct error *err)
{
    const struct option *option = value->option;
    const char *key = strchr(option->key, '*') ? value->key + strlen("sink.") : option->key;
    char *trimmed = text_trimmed(value->text, strlen(value->text));
    const struct choice *chosen = NULL;
    bool ok = !option->choices || option_choose(option->choices, trimmed, &chosen, err);
    const char *text = chosen ? chosen->name : trimmed;

    for (const char *at = text; ok && *at; at++)
        ok = !iscntrl((uint8_t)*at) || error_set(err, ERROR_CONFIG, "it must be a single line");
    if (ok && *text)
        properties_set(properties, key + strlen(CATALOG_PROPERTY_PREFIX), text);
    free(trimmed);
    return ok;
}

static bool check_uri(const struct sink_config *sink, const struct setting *uri, struct error *err)
{
    const char *text = sink->catalog_uri;
    bool is_rest = sink->catalog_type == CATALOG_REST;

    if (!text)
        return (!is_rest && sink->catalog_type != CATALOG_HIVE) ||
               error_set(err, ERROR_CONFIG,
                         "sink.catalog.properties.uri is missing; add it under sink:, as %s",
                         is_rest ? "https://HOST/PATH" : "thrift://HOST:9083");

    enum catalog_type type = is_http(text)     ? CATALOG_REST
                             : is_thrift(text) ? CATALOG_HIVE
                                               : CATALOG_JDBC;
    const char *name = is_http(text) ? "rest" : is_thrift(text) ? "hive" : "jdbc";

    if (type == sink->catalog_type)
        return true;
    if (sink->type == SINK_PAIMON && type != CATALOG_HIVE)
        return error_set(err, ERROR_CONFIG, "line %zu: %s is for sink.type: iceberg; remove it",
                         uri->line, uri->key);
    return error_set(err, ERROR_CONFIG,
                     "line %zu: %s needs catalog.properties.%s: %s; set that, or remove this",
                     uri->line, uri->key, sink->type == SINK_PAIMON ? "metastore" : "type", name);
}

static void note_unused(const struct sink_config *sink, struct strings *notes)
{
    const struct strings *keys = &sink->catalog_properties.keys;

    for (size_t i = 0; i < keys->count; i++) {
        bool is_used = strcmp(keys->items[i], "lock.enabled") == 0
                           ? sink->type == SINK_PAIMON && sink->catalog_type == CATALOG_HIVE
                           : sink->catalog_type == CATALOG_REST;

        if (!is_used)
            strings_adopt(notes, xasprintf("sink." CATALOG_PROPERTY_PREFIX
                                           "%s has no effect with this catalog",
                                           text_excerpt(keys->items[i]).text));
    }
}

bool catalog_settle(struct pipeline *pipeline, const struct setting *uri, struct error *err)
{
    struct sink_config *sink = &pipeline->sink;

    if (!check_uri(sink, uri, err))
        return false;
    note_unused(sink, &pipeline->notes);
    if (sink->catalog_type == CATALOG_JDBC) {
        sink->catalog_file = sink->catalog_uri;
        sink->catalog_uri = NULL;
    }
    if (sink->catalog_type == CATALOG_REST && sink->warehouse)
        properties_set(&sink->catalog_properties, "warehouse", sink->warehouse);
    else if (sink->catalog_type == CATALOG_REST)
        sink->warehouse = xstrdup(sink->catalog_uri);
    return sink->warehouse || error_set(err, ERROR_CONFIG,
                                        "sink.catalog.properties.warehouse is missing; add "
                                        "catalog.properties.warehouse under sink:");
}
