#include "engine/stored/dossier.h"

#include <xxhash.h>

#include "base/alloc.h"
#include "engine/stored/progress.h"

static json_t *lineage_to_json(const struct lineage *lineage)
{
    struct buf hex = {0};

    buf_append_hex(&hex, buf_span(&lineage->constant));

    json_t *json =
        json_pack("[i, i, s]", (int)lineage->origin, (int)lineage->values, buf_text(&hex));

    buf_free(&hex);
    return json;
}

static json_t *shadow_to_json(const struct shadow *shadow)
{
    json_t *columns = shadow->is_followed ? json_array() : NULL;

    for (size_t i = 0; i < shadow->alteration.column_count; i++)
        json_array_append_new(columns, lineage_to_json(&shadow->alteration.columns[i]));
    return json_pack("{s:s, s:i, s:I, s:b, s:o*, s:o*}", "name", shadow->name, "tool",
                     (int)shadow->tool, "created_at_ms", (json_int_t)shadow->created_at_ms,
                     "instant", shadow->alteration.could_be_instant, "definition",
                     shadow->is_followed ? definition_to_json(&shadow->definition) : NULL,
                     "lineage", columns);
}

/* The definition is the outer object, so that a bare definition is a dossier too. */
char *dossier_to_text(const struct dossier *dossier)
{
    json_t *root = definition_to_json(&dossier->definition);

    if (dossier->history.count > 0)
        json_object_set_new(root, "history", history_to_json(&dossier->history));
    if (dossier->shadow_count > 0)
        json_object_set_new(root, "shadows", json_array());
    for (size_t i = 0; i < dossier->shadow_count; i++)
        json_array_append_new(json_object_get(root, "shadows"),
                              shadow_to_json(&dossier->shadows[i]));

    char *text = json_dumps(root, JSON_COMPACT);

    json_decref(root);
    return text;
}

uint64_t dossier_hash(const char *text)
{
    return XXH64(text, strlen(text), 0) | 1;
}

bool dossier_belongs_to(const struct dossier *dossier, const char *text,
                        const struct progress *progress)
{
    if (progress->dossier_hash == 0)
        return dossier->history.count == 0 && dossier->shadow_count == 0;
    return progress->dossier_hash == dossier_hash(text);
}

static bool lineage_from_json(json_t *json, size_t origin_count, struct lineage *lineage)
{
    int origin, values;
    const char *hex;

    if (json_unpack(json, "[i, i, s]", &origin, &values, &hex) != 0 || origin < -1 ||
        origin >= (int)origin_count || values < 0 || values > VALUES_UNKNOWN ||
        (values == VALUES_KEPT && origin < 0))
        return false;
    lineage->origin = origin < 0 ? ORIGIN_NONE : (size_t)origin;
    lineage->values = values;
    buf_append_from_hex(&lineage->constant, hex);
    return true;
}

static bool shadow_from_json(json_t *json, size_t origin_count, struct shadow *shadow)
{
    struct alteration *alteration = &shadow->alteration;
    json_t *definition = NULL, *columns = NULL, *item;
    json_int_t created_at_ms;
    const char *name;
    int tool, instant;
    size_t i;

    if (json_unpack(json, "{s:s, s:i, s:I, s:b, s?o, s?o}", "name", &name, "tool", &tool,
                    "created_at_ms", &created_at_ms, "instant", &instant, "definition", &definition,
                    "lineage", &columns) != 0 ||
        tool < 0 || tool > TOOL_GH_OST || created_at_ms < 0)
        return false;
    *shadow = (struct shadow){.name = xstrdup(name),
                              .tool = tool,
                              .created_at_ms = created_at_ms,
                              .is_followed = definition != NULL,
                              .alteration.could_be_instant = instant};
    json_array_foreach (columns, i, item) {
        if (!lineage_from_json(item, origin_count,
                               ARRAY_PUSH(alteration->columns, alteration->column_count)))
            return false;
    }
    return (!definition || definition_from_json(definition, &shadow->definition)) &&
           alteration->column_count == shadow->definition.column_count;
}

static bool from_json(json_t *root, const struct progress *progress, struct dossier *dossier)
{
    json_t *item;
    size_t i;

    if (!definition_from_json(root, &dossier->definition) ||
        !history_from_json(json_object_get(root, "history"), &dossier->history))
        return false;
    json_array_foreach (json_object_get(root, "shadows"), i, item) {
        struct shadow *shadow = ARRAY_PUSH(dossier->shadows, dossier->shadow_count);

        if (i == MAX_SHADOWS || !shadow_from_json(item, dossier->definition.column_count, shadow))
            return false;
        if (i < progress->shadow_count) {
            shadow->rows = progress->shadow_sums[i].rows;
            shadow->digest = progress->shadow_sums[i].digest;
        } else {
            shadow_unfollow(shadow);
        }
    }
    return true;
}

bool dossier_from_text(const char *text, const struct progress *progress, struct dossier *dossier,
                       struct error *err)
{
    json_t *root = json_loads(text, 0, NULL);

    *dossier = (struct dossier){0};

    bool ok = from_json(root, progress, dossier);

    json_decref(root);
    if (ok)
        return true;
    dossier_free(dossier);
    return error_set(err, ERROR_TABLE,
                     "the source definition kept in the lake table is damaged, or was written by "
                     "a newer cdclake; upgrade, or move the lake table away to load it afresh");
}

void shadow_unfollow(struct shadow *shadow)
{
    bool could_be_instant = shadow->alteration.could_be_instant;

    definition_free(&shadow->definition);
    alteration_free(&shadow->alteration);
    shadow->alteration = (struct alteration){.could_be_instant = could_be_instant};
    shadow->is_followed = false;
}

void shadow_free(struct shadow *shadow)
{
    shadow_unfollow(shadow);
    free(shadow->name);
    *shadow = (struct shadow){0};
}

void dossier_free(struct dossier *dossier)
{
    for (size_t i = 0; i < dossier->shadow_count; i++)
        shadow_free(&dossier->shadows[i]);
    free(dossier->shadows);
    history_free(&dossier->history);
    definition_free(&dossier->definition);
    *dossier = (struct dossier){0};
}
