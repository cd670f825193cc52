/* engine/stored/history.h - the last things that happened to a table besides changes of its rows.
 */
#ifndef CDCLAKE_ENGINE_STORED_HISTORY_H
#define CDCLAKE_ENGINE_STORED_HISTORY_H

#include <jansson.h>

#include "base/macros.h"

#define HISTORY_LENGTH 32
#define TAG_KEEP_MS (INT64_C(7) * 24 * 3600 * 1000)

enum happening_kind {
    HAPPENING_SCHEMA_CHANGE,
    HAPPENING_ONLINE_CHANGE, /* The cut-over of an online schema change. */
    HAPPENING_TRUNCATE,
    HAPPENING_RELOAD,
    HAPPENING_DROP, /* The source table was dropped, or renamed away. */
    HAPPENING_ADOPTION,
};

struct happening {
    enum happening_kind kind;
    int64_t at_ms;
    char *text; /* What changed, or why it was reloaded. */
    char *tag;  /* If it was destructive: keeps the snapshot before it for TAG_KEEP_MS. */
};

/* Starts as {0}. */
struct history {
    struct happening *items; /* Oldest first. */
    size_t count;
};

/* Such as "schema-change" or "reload". */
const char *happening_kind_name(enum happening_kind kind);
/* Copies the texts; the tag may be NULL. */
void history_add(struct history *history, enum happening_kind kind, const char *text,
                 const char *tag);
/* Removes the last entry if it is of this kind. */
void history_take_back(struct history *history, enum happening_kind kind);
json_t *history_to_json(const struct history *history);
/* Accepts NULL. The caller frees the history even if this fails. */
MUST_CHECK bool history_from_json(json_t *json, struct history *history);
void history_free(struct history *history);

#endif
