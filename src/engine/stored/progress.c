#include "engine/stored/progress.h"

#include <inttypes.h>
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
           : progress->reload_reason   ? "reloading"
           : progress->is_dropped      ? "dropped"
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

static json_t *repairs_to_json(const struct repairs *repairs)
{
    if (repairs->reloads == 0 && repairs->reread_keys == 0)
        return NULL;
    return json_pack("{s:I, s:I, s:o*, s:I}", "reloads", (json_int_t)repairs->reloads,
                     "reread_keys", (json_int_t)repairs->reread_keys, "reread_reason",
                     json_of_text(repairs->reread_reason), "reread_at_ms",
                     (json_int_t)repairs->reread_at_ms);
}

/* In hexadecimal, since many JSON readers hold only 53 bits. */
static json_t *hash_to_json(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

static json_t *ahead_to_json(const struct progress *progress)
{
    if (!progress_is_ahead(progress))
        return NULL;
    return json_pack("{s:o, s:o*}", "binlog", place_to_json(&progress->ahead.place), "gtids",
                     gtids_to_json(&progress->ahead));
}

/* The members that are left out while they have nothing to say. */
static json_t *details_to_json(const struct progress *progress)
{
    json_t *sums = progress->shadow_count > 0 ? json_array() : NULL;

    for (size_t i = 0; i < progress->shadow_count; i++)
        json_array_append_new(sums, json_pack("[I, o]", (json_int_t)progress->shadow_sums[i].rows,
                                              hash_to_json(progress->shadow_sums[i].digest)));
    return json_pack(
        "{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*}", "ahead", ahead_to_json(progress),
        "owes_search", progress->owes_search ? json_true() : NULL, "reload",
        json_of_text(progress->reload_reason), "dropped", progress->is_dropped ? json_true() : NULL,
        "repairs", repairs_to_json(&progress->repairs), "dossier",
        progress->dossier_hash != 0 ? hash_to_json(progress->dossier_hash) : NULL, "shadows", sums);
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

    json_object_update_new(root, details_to_json(progress));
    if (progress->was_adopted)
        json_object_set_new(root, "adopted", json_true());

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

static bool repairs_from_json(json_t *json, struct repairs *repairs)
{
    json_int_t reloads, keys, at_ms;
    const char *reason = NULL;

    if (!json)
        return true;
    if (json_unpack(json, "{s:I, s:I, s?s, s:I}", "reloads", &reloads, "reread_keys", &keys,
                    "reread_reason", &reason, "reread_at_ms", &at_ms) != 0)
        return false;
    *repairs =
        (struct repairs){(uint64_t)reloads, (uint64_t)keys, reason ? xstrdup(reason) : NULL, at_ms};
    return true;
}

static bool position_from_json(json_t *json, struct position *position)
{
    const char *gtids = NULL;
    json_t *binlog = NULL;

    if (json && json_unpack(json, "{s?o, s?s}", "binlog", &binlog, "gtids", &gtids) != 0)
        return false;
    position->has_gtids = gtids != NULL;
    return (!gtids || gtid_set_parse(&position->gtids, gtids)) &&
           place_from_json(binlog, &position->place);
}

static bool details_from_json(json_t *root, struct progress *progress)
{
    const char *reload = NULL, *hash = "0";
    json_t *repairs = NULL, *sums = NULL, *item;
    int dropped = 0;
    size_t i;

    if (json_unpack(root, "{s?s, s?b, s?o, s?s, s?o}", "reload", &reload, "dropped", &dropped,
                    "repairs", &repairs, "dossier", &hash, "shadows", &sums) != 0)
        return false;
    progress->reload_reason = reload ? xstrdup(reload) : NULL;
    progress->is_dropped = dropped;
    progress->was_adopted = json_is_true(json_object_get(root, "adopted"));
    progress->owes_search = json_is_true(json_object_get(root, "owes_search"));
    progress->dossier_hash = strtoull(hash, NULL, 16);
    json_array_foreach (sums, i, item) {
        json_int_t rows;

        if (json_unpack(item, "[I, s]", &rows, &hash) != 0)
            return false;
        *ARRAY_PUSH(progress->shadow_sums, progress->shadow_count) =
            (struct shadow_sum){rows, strtoull(hash, NULL, 16)};
    }
    return repairs_from_json(repairs, &progress->repairs) &&
           position_from_json(json_object_get(root, "ahead"), &progress->ahead);
}

static bool from_json(json_t *root, struct progress *progress)
{
    const char *pipeline, *reason = NULL;
    json_t *defined_at = NULL, *load = NULL;
    json_int_t rows, chunks, largest, changes, zero_dates;
    int version;

    if (json_unpack(root, "{s:i, s:s, s?s, s?o, s?o, s:I, s:I, s:I, s:I, s:I}", "version", &version,
                    "pipeline", &pipeline, "reason", &reason, "defined_at", &defined_at, "to_load",
                    &load, "rows_loaded", &rows, "chunks", &chunks, "largest_chunk", &largest,
                    "changes", &changes, "zero_dates", &zero_dates) != 0 ||
        version != FORMAT_VERSION)
        return false;
    progress->pipeline = xstrdup(pipeline);
    progress->blocked_reason = reason ? xstrdup(reason) : NULL;
    progress->tally = (struct tally){(uint64_t)rows, (uint64_t)chunks, (uint64_t)largest,
                                     (uint64_t)changes, (uint64_t)zero_dates};
    return position_from_json(root, &progress->position) &&
           place_from_json(defined_at, &progress->defined_at) && load_from_json(load, progress) &&
           details_from_json(root, progress);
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

void progress_drop_ranges(struct progress *progress)
{
    while (progress->range_count > 0)
        chunk_range_free(&progress->ranges[--progress->range_count]);
}

void progress_free(struct progress *progress)
{
    progress_drop_ranges(progress);
    free(progress->ranges);
    free(progress->pipeline);
    free(progress->blocked_reason);
    free(progress->reload_reason);
    free(progress->repairs.reread_reason);
    free(progress->shadow_sums);
    position_free(&progress->position);
    position_free(&progress->ahead);
    source_index_free(&progress->order);
    *progress = (struct progress){0};
}
