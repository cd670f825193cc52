/* Reads the `route` list of a pipeline file. */
#include <stdlib.h>

#include "config/environment.h"
#include "config/routing.h"
#include "config/settings.h"
#include "config/text.h"

enum route_key {
    SOURCE_TABLE,
    SINK_TABLE,
    REPLACE_SYMBOL,
    DESCRIPTION,
    ROUTE_KEY_COUNT
};

static const char *const keys[] = {"route.source-table", "route.sink-table", "route.replace-symbol",
                                   "route.description"};

static bool read_value(const struct setting *setting, char **values, struct error *err)
{
    struct buf text = {0};
    size_t key = 0;

    for (size_t i = 1; i < ROUTE_KEY_COUNT; i++) {
        if (text_distance(setting->key, keys[i]) < text_distance(setting->key, keys[key]))
            key = i;
    }
    if (strcmp(setting->key, keys[key]) != 0)
        return error_set(err, ERROR_CONFIG, "unknown key %s; the nearest is %s",
                         text_excerpt(setting->key).text, keys[key]);
    if (key == DESCRIPTION)
        return true;
    if (values[key])
        return error_set(err, ERROR_CONFIG, "%s is given twice; start each route with a dash",
                         keys[key]);

    bool ok = setting->shape != SETTING_SINGLE ||
              environment_expand(setting->values.items[0], false, &text, err);

    values[key] = text_trimmed(buf_text(&text), text.len);
    buf_free(&text);
    return ok &&
           (values[key][0] ||
            error_set(err, ERROR_CONFIG,
                      "%s takes a single value; quote one that starts with a bracket", keys[key]));
}

static bool read_route(struct routing *routing, const struct settings *record, struct error *err)
{
    char *values[ROUTE_KEY_COUNT] = {0};
    size_t line = record->items[0].line;
    bool ok = true;

    for (size_t i = 0; ok && i < record->count; i++) {
        ok = read_value(&record->items[i], values, err);
        if (!ok)
            line = record->items[i].line;
    }
    if (ok && !(values[SOURCE_TABLE] && values[SINK_TABLE]))
        ok = error_set(err, ERROR_CONFIG, "a route needs source-table and sink-table; add %s",
                       values[SOURCE_TABLE] ? "sink-table" : "source-table");
    ok = ok && routing_add(routing, values[SOURCE_TABLE], values[SINK_TABLE],
                           values[REPLACE_SYMBOL], err);
    if (!ok)
        error_prefix(err, "line %zu", line);
    for (size_t i = 0; i < ROUTE_KEY_COUNT; i++)
        free(values[i]);
    return ok;
}

bool routing_read(struct routing *routing, const struct setting *route, struct error *err)
{
    bool is_list = route->shape == SETTING_EMPTY || route->shape == SETTING_RECORDS;

    for (size_t i = 0; i < route->record_count; i++)
        is_list &= route->records[i].count > 0;
    if (!is_list)
        return error_set(err, ERROR_CONFIG,
                         "line %zu: route is a list; start each entry with \"- source-table:\"",
                         route->line);
    for (size_t i = 0; i < route->record_count; i++) {
        if (!read_route(routing, &route->records[i], err))
            return false;
    }
    return true;
}
