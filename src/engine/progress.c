#include "engine/progress.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/json_text.h"

#define FORMAT_VERSION 1

void tally_add(struct tally *sum, const struct tally *part)
{
    sum->rows_loaded += part->rows_loaded;
    sum->chunks += part->chunks;
    sum->largest_chunk = MAX(sum->largest_chunk, part->largest_chunk);
    sum->changes += part->changes;
    sum->zero_dates += part->zero_dates;
}

const char *progress_phase(const struct progress *progress)
{
    return progress->blocked_reason    ? "blocked"
           : progress->range_count > 0 ? "loading"
                                       : "streaming";
}

static json_t *place_to_json(const struct place *place)
{
    if (!place->server[0])
        return NULL;
    return json_pack("{s:s, s:o, s:I, s:I}", "server", place->server, "file",
                     json_of_text(place->file), "file_time", (json_int_t)place->file_time, "offset",
                     (json_int_t)place->offset);
}

static json_t *gtids_to_json(const struct position *position)
{
    struct buf text = {0};

    gtid_set_append_text(&position->gtids, &text);

    json_t *json = position->has_gtids ? json_string(buf_text(&text)) : NULL;

    buf_free(&text);
    return json;
}

static json_t *bound_to_json(const struct strings *bound)
{
    json_t *list = json_array();

    for (size_t i = 0; i < bound->count; i++)
        json_array_append_new(list, json_string(bound->items[i]));
    return list;
}

static json_t *load_to_json(const struct progress *progress)
{
    if (progress->range_count == 0)
        return NULL;

    json_t *ranges = json_array();

    for (size_t i = 0; i < progress->range_count; i++)
        json_array_append_new(
            ranges, json_pack("{s:o, s:o}", "after", bound_to_json(&progress->ranges[i].after),
                              "through", bound_to_json(&progress->ranges[i].through)));
    return json_pack("{s:o, s:o, s:I}", "order", source_index_to_json(&progress->order), "ranges",
                     ranges, "rows_expected", (json_int_t)progress->rows_expected);
}

char *progress_to_text(const struct progress *progress)
{
    const struct tally *tally = &progress->tally;
    json_t *root = json_pack(
        "{s:i, s:s, s:s, s:o*, s:o*, s:o*, s:o*, s:o*, s:I, s:I, s:I, s:I, s:I}", "version",
        FORMAT_VERSION, "pipeline", progress->pipeline, "phase", progress_phase(progress), "reason",
        json_of_text(progress->blocked_reason), "binlog", place_to_json(&progress->position.place),
        "gtids", gtids_to_json(&progress->position), "defined_at",
        place_to_json(&progress->defined_at), "to_load", load_to_json(progress), "rows_loaded",
        (json_int_t)tally->rows_loaded, "chunks", (json_int_t)tally->chunks, "largest_chunk",
        (json_int_t)tally->largest_chunk, "changes", (json_int_t)tally->changes, "zero_dates",
        (json_int_t)tally->zero_dates);
    char *text = json_dumps(root, JSON_COMPACT);

    json_decref(root);
    return text;
}

static bool place_from_json(json_t *json, struct place *place)
{
    const char *server, *file;
    json_int_t file_time, offset;

    if (!json)
        return true;
    if (json_unpack(json, "{s:s, s:s, s:I, s:I}", "server", &server, "file", &file, "file_time",
                    &file_time, "offset", &offset) != 0)
        return false;
    snprintf(place->server, sizeof place->server, "%s", server);
    place_set_file(place, span_of_text(file), (uint64_t)offset);
    place->file_time = (uint32_t)file_time;
    return true;
}

static bool bound_from_json(json_t *list, struct strings *bound)
{
    size_t i;
    json_t *literal;

    json_array_foreach (list, i, literal) {
        if (!json_is_string(literal))
            return false;
        strings_add(bound, json_string_value(literal));
    }
    return json_is_array(list);
}

static bool load_from_json(json_t *json, struct progress *progress)
{
    json_t *order, *ranges, *item;
    json_int_t rows_expected;
    size_t i;

    if (!json)
        return true;
    if (json_unpack(json, "{s:o, s:o, s:I}", "order", &order, "ranges", &ranges, "rows_expected",
                    &rows_expected) != 0)
        return false;
    progress->rows_expected = (uint64_t)rows_expected;
    json_array_foreach (ranges, i, item) {
        struct chunk_range *range = ARRAY_PUSH(progress->ranges, progress->range_count);

        if (!bound_from_json(json_object_get(item, "after"), &range->after) ||
            !bound_from_json(json_object_get(item, "through"), &range->through))
            return false;
    }
    return source_index_from_json(order, &progress->order);
}

static bool from_json(json_t *root, struct progress *progress)
{
    const char *pipeline, *reason = NULL, *gtids = NULL;
    json_t *binlog = NULL, *defined_at = NULL, *load = NULL;
    json_int_t rows, chunks, largest, changes, zero_dates;
    int version;

    if (json_unpack(root, "{s:i, s:s, s?s, s?o, s?s, s?o, s?o, s:I, s:I, s:I, s:I, s:I}", "version",
                    &version, "pipeline", &pipeline, "reason", &reason, "binlog", &binlog, "gtids",
                    &gtids, "defined_at", &defined_at, "to_load", &load, "rows_loaded", &rows,
                    "chunks", &chunks, "largest_chunk", &largest, "changes", &changes, "zero_dates",
                    &zero_dates) != 0 ||
        version != FORMAT_VERSION)
        return false;
    progress->pipeline = xstrdup(pipeline);
    progress->blocked_reason = reason ? xstrdup(reason) : NULL;
    progress->position.has_gtids = gtids != NULL;
    progress->tally = (struct tally){(uint64_t)rows, (uint64_t)chunks, (uint64_t)largest,
                                     (uint64_t)changes, (uint64_t)zero_dates};
    return (!gtids || gtid_set_parse(&progress->position.gtids, gtids)) &&
           place_from_json(binlog, &progress->position.place) &&
           place_from_json(defined_at, &progress->defined_at) && load_from_json(load, progress);
}

bool progress_from_text(const char *text, struct progress *progress, struct error *err)
{
    json_t *root = json_loads(text, 0, NULL);

    *progress = (struct progress){0};

    bool ok = root && from_json(root, progress);

    json_decref(root);
    if (ok)
        return true;
    progress_free(progress);
    return error_set(err, ERROR_TABLE,
                     "the progress kept in its lake table is damaged, or was written by a newer "
                     "cdclake; upgrade, or move the lake table away to load it afresh");
}

bool progress_is_loading(const char *text)
{
    struct progress progress = {0};
    struct error ignored;
    bool is_loading =
        text && (!progress_from_text(text, &progress, &ignored) || progress.range_count > 0);

    progress_free(&progress);
    return is_loading;
}

void progress_free(struct progress *progress)
{
    for (size_t i = 0; i < progress->range_count; i++)
        chunk_range_free(&progress->ranges[i]);
    free(progress->ranges);
    free(progress->pipeline);
    free(progress->blocked_reason);
    position_free(&progress->position);
    source_index_free(&progress->order);
    *progress = (struct progress){0};
}
