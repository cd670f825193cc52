#include "engine/merge/roll.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/alloc.h"
#include "engine/merge/hidden.h"
#include "engine/merge/state_mark.h"
#include "engine/stored/dossier.h"
#include "engine/stored/progress.h"
#include "engine/stored/stored_schema.h"
#include "lake/json.h"
#include "mysql/definition.h"

#define PROGRESS_MARK "merged"
#define DEFINITION_MARK "shards"
#define HIDDEN_MEMBER "hidden" /* Beside the shards, whose labels all have a dot. */
#define COMPRESSION_LEVEL 1
#define MAX_ROLL_BYTES GIB

static bool is_damaged(struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "the stored state of its merged lake table is damaged; move that table away "
                     "to load it afresh");
}

static const char *text_of(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

bool roll_is_in(struct sink_state state)
{
    return state_mark_is_in(state.progress, PROGRESS_MARK);
}

static json_t *pack(const struct roll *roll)
{
    json_t *all = json_copy(roll->shards);

    if (roll->hidden)
        json_object_set(all, HIDDEN_MEMBER, roll->hidden);

    char *text = json_text(all);
    size_t room = ZSTD_compressBound(strlen(text));
    uint8_t *packed = xmalloc(room);
    size_t len = ZSTD_compress(packed, room, text, strlen(text), COMPRESSION_LEVEL);
    struct buf hex = {0};

    if (ZSTD_isError(len))
        abort(); /* It had room, so it ran out of memory. */
    buf_append_hex(&hex, (struct span){packed, len});

    json_t *json = json_string(buf_text(&hex));

    buf_free(&hex);
    free(packed);
    free(text);
    json_decref(all);
    return json;
}

static json_t *unpack(const json_t *json)
{
    const char *hex = json_string_value(json);
    struct buf packed = {0};
    json_t *shards = NULL;

    buf_append_from_hex(&packed, hex ? hex : "");

    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.len);

    if (size <= MAX_ROLL_BYTES) {
        char *text = xmalloc(size + 1);

        if (ZSTD_decompress(text, size, packed.data, packed.len) == size)
            shards = json_loadb(text, size, 0, NULL);
        free(text);
    }
    buf_free(&packed);
    return shards;
}

bool roll_read(struct sink_state state, struct roll *roll, struct error *err)
{
    json_t *packed = state_mark_read(state.definition, DEFINITION_MARK);
    const char *label;
    json_t *entry;

    roll->shards = state.progress ? unpack(packed) : json_object();
    json_decref(packed);
    roll->hidden = json_incref(json_object_get(roll->shards, HIDDEN_MEMBER));
    json_object_del(roll->shards, HIDDEN_MEMBER);

    bool ok = json_is_object(roll->shards);

    json_object_foreach (roll->shards, label, entry)
        ok &= text_of(entry, "database") && text_of(entry, "table") &&
              !text_of(entry, "progress") == !text_of(entry, "definition");
    if (!ok)
        roll_free(roll);
    return ok || is_damaged(err);
}

/* Upkeep must know whether any shard is still loading. */
static const json_t *choose_speaker(const struct roll *roll)
{
    const json_t *speaker = NULL;
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        const char *progress = text_of(entry, "progress");

        if (progress && progress_is_loading(progress))
            return entry;
        if (progress && !speaker)
            speaker = entry;
    }
    return speaker;
}

bool roll_commit(const struct roll *roll, struct sink *sink, struct error *err)
{
    const json_t *speaker = choose_speaker(roll);
    json_t *packed = pack(roll);
    /* A sink tells another engine's commit from ours by the progress alone. */
    json_t *hash = json_sprintf("%016" PRIx64, dossier_hash(json_string_value(packed)));
    char *progress = state_mark_add(text_of(speaker, "progress"), PROGRESS_MARK, hash);
    char *definition = state_mark_add(text_of(speaker, "definition"), DEFINITION_MARK, packed);
    bool ok = sink_commit(sink, (struct sink_state){progress, definition}, err);

    free(definition);
    free(progress);
    json_decref(hash);
    json_decref(packed);
    return ok;
}

struct roll roll_copy(const struct roll *roll)
{
    return (struct roll){json_copy(roll->shards), json_incref(roll->hidden)};
}

void roll_free(struct roll *roll)
{
    json_decref(roll->shards);
    json_decref(roll->hidden);
    *roll = (struct roll){0};
}

bool roll_differs(const struct roll *roll, const struct roll *copy, const char *label)
{
    return json_object_get(roll->shards, label) != json_object_get(copy->shards, label);
}

void roll_list(const struct roll *roll, struct strings *databases, struct strings *tables)
{
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        if (text_of(entry, "progress")) {
            strings_add(databases, text_of(entry, "database"));
            strings_add(tables, text_of(entry, "table"));
        }
    }
}

void roll_list_labels(const struct roll *roll, struct strings *labels)
{
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        if (text_of(entry, "progress"))
            strings_add(labels, label);
    }
}

void roll_list_superseded(const struct roll *roll, struct strings *labels)
{
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        struct collisions collisions = hidden_collisions(roll->hidden, label);
        const char *text = text_of(entry, "progress");
        struct progress progress = {0};

        if (text && collisions.hidden_rows + collisions.lost_rows > 0 &&
            progress_from_text(text, &progress, &(struct error){0}) && progress.is_dropped)
            strings_add(labels, label);
        progress_free(&progress);
    }
}

bool roll_has_field(const struct roll *roll, const char *name)
{
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        const json_t *fields = json_object_get(json_object_get(entry, "schema"), "fields");

        for (size_t i = 0; i < json_array_size(fields); i++) {
            const char *other = json_string_value(json_array_get(json_array_get(fields, i), 1));

            if (other && definition_same_name(other, name))
                return true;
        }
    }
    return false;
}

void roll_any_schema(const struct roll *roll, struct schema *schema)
{
    const char *label;
    json_t *entry;

    json_object_foreach (roll->shards, label, entry) {
        if (stored_schema_from_json(json_object_get(entry, "schema"), schema) &&
            schema->key_count > 0)
            return;
        schema_free(schema);
    }
}

bool roll_get(const struct roll *roll, const char *database, const char *table, struct shard *shard,
              struct error *err)
{
    char *label = xasprintf("%s.%s", database, table);
    const json_t *entry = json_object_get(roll->shards, label);

    free(label);
    *shard = (struct shard){
        .database = xstrdup(database),
        .table = xstrdup(table),
        .last_field_id = (int32_t)json_integer_value(json_object_get(entry, "last_field_id")),
        .was_emptied = json_is_true(json_object_get(entry, "emptied"))};
    if (!text_of(entry, "progress"))
        return true;
    if (strcmp(text_of(entry, "table"), table) != 0)
        return error_set(err, ERROR_TABLE,
                         "another shard's database and table spell the same name; rename one");
    shard->progress = xstrdup(text_of(entry, "progress"));
    shard->definition = xstrdup(text_of(entry, "definition"));
    return stored_schema_from_json(json_object_get(entry, "schema"), &shard->schema) ||
           is_damaged(err);
}

void roll_put(struct roll *roll, const struct shard *shard)
{
    char *label = xasprintf("%s.%s", shard->database, shard->table);
    json_t *entry = json_pack("{s:s, s:s, s:s*, s:s*, s:o, s:i, s:b}", "database", shard->database,
                              "table", shard->table, "progress", shard->progress, "definition",
                              shard->definition, "schema", stored_schema_to_json(&shard->schema),
                              "last_field_id", shard->last_field_id, "emptied", shard->was_emptied);

    if (json_object_set_new(roll->shards, label, entry) != 0)
        abort(); /* All of it is UTF-8, and rows must not be committed without it. */
    free(label);
}

void shard_free(struct shard *shard)
{
    free(shard->database);
    free(shard->table);
    free(shard->progress);
    free(shard->definition);
    schema_free(&shard->schema);
    *shard = (struct shard){0};
}
