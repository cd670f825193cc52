#include "engine/stored/history.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_text.h"

static const char *const kind_names[] = {
    [HAPPENING_SCHEMA_CHANGE] = "schema-change",
    [HAPPENING_ONLINE_CHANGE] = "online-schema-change",
    [HAPPENING_TRUNCATE] = "truncate",
    [HAPPENING_RELOAD] = "reload",
    [HAPPENING_DROP] = "drop",
    [HAPPENING_ADOPTION] = "adoption",
};

const char *happening_kind_name(enum happening_kind kind)
{
    return kind_names[kind];
}

static void remove_at(struct history *history, size_t i)
{
    free(history->items[i].text);
    free(history->items[i].tag);
    history->count--;
    memmove(&history->items[i], &history->items[i + 1],
            (history->count - i) * sizeof *history->items);
}

static void append(struct history *history, enum happening_kind kind, int64_t at_ms,
                   const char *text, const char *tag)
{
    if (history->count == HISTORY_LENGTH)
        remove_at(history, 0);
    *ARRAY_PUSH(history->items, history->count) =
        (struct happening){kind, at_ms, xstrdup(text), tag ? xstrdup(tag) : NULL};
}

void history_add(struct history *history, enum happening_kind kind, const char *text,
                 const char *tag)
{
    append(history, kind, clock_wall_ms(), text, tag);
}

void history_take_back(struct history *history, enum happening_kind kind)
{
    if (history->count > 0 && history->items[history->count - 1].kind == kind)
        remove_at(history, history->count - 1);
}

json_t *history_to_json(const struct history *history)
{
    json_t *list = json_array();

    for (size_t i = 0; i < history->count; i++) {
        const struct happening *item = &history->items[i];

        json_array_append_new(list,
                              json_pack("{s:s, s:I, s:o, s:s*}", "kind", kind_names[item->kind],
                                        "at_ms", (json_int_t)item->at_ms, "text",
                                        json_of_text(item->text), "tag", item->tag));
    }
    return list;
}

bool history_from_json(json_t *json, struct history *history)
{
    size_t i;
    json_t *item;

    json_array_foreach (json, i, item) {
        const char *name, *text, *tag = NULL;
        json_int_t at_ms;

        if (json_unpack(item, "{s:s, s:I, s:s, s?s}", "kind", &name, "at_ms", &at_ms, "text", &text,
                        "tag", &tag) != 0 ||
            at_ms < 0)
            return false;
        for (size_t kind = 0; kind < COUNT_OF(kind_names); kind++) {
            if (strcmp(name, kind_names[kind]) == 0)
                append(history, (enum happening_kind)kind, at_ms, text, tag);
        }
    }
    return !json || json_is_array(json);
}

void history_free(struct history *history)
{
    while (history->count > 0)
        remove_at(history, history->count - 1);
    free(history->items);
    *history = (struct history){0};
}
