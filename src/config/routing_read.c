/* Reads the `route` list of a pipeline file. */
#include "config/record.h"
#include "config/routing.h"

enum route_key {
    SOURCE_TABLE,
    SINK_TABLE,
    REPLACE_SYMBOL,
    DESCRIPTION,
    ROUTE_KEY_COUNT
};

static const char *const keys[] = {"route.source-table", "route.sink-table", "route.replace-symbol",
                                   "route.description"};

static bool read_route(void *context, const struct record_value *values, size_t line,
                       struct error *err)
{
    const char *source = values[SOURCE_TABLE].text, *sink = values[SINK_TABLE].text;
    bool ok = source && sink ? routing_add(context, source, sink, values[REPLACE_SYMBOL].text, err)
                             : error_set(err, ERROR_CONFIG,
                                         "a route needs source-table and sink-table; add %s",
                                         source ? "sink-table" : "source-table");

    if (!ok)
        error_prefix(err, "line %zu", line);
    return ok;
}

bool routing_read(struct routing *routing, const struct setting *route, struct error *err)
{
    static const struct record_form form = {
        .keys = keys, .key_count = ROUTE_KEY_COUNT, .take = read_route};

    return records_read(&form, route, routing, err);
}
