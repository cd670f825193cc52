#include "lake/json.h"

#include "base/buf.h"
#include "base/damage.h"
#include "base/seal.h"

static int append_piece(const char *piece, size_t len, void *text)
{
    buf_append(text, piece, len);
    return 0;
}

char *json_text(const json_t *json)
{
    struct buf text = {0};

    json_dump_callback(json, append_piece, &text, JSON_COMPACT);
    return buf_take_text(&text);
}

char *json_file_text(const json_t *json)
{
    return seal_json(json_text(json));
}

bool json_file_parse(struct span text, json_t **json, struct error *err)
{
    json_error_t problem;

    *json = NULL;
    if (!seal_of_json_holds(text))
        return error_damaged(err, "it fails its checksum, which is its last line");
    *json = json_loadb(text.len > 0 ? (const char *)text.data : "", text.len, 0, &problem);
    return *json || error_damaged(err, "it is not JSON (%s)", problem.text);
}

bool json_member_text(const json_t *object, const char *key, const char **text, struct error *err)
{
    *text = json_string_value(json_object_get(object, key));
    return *text || json_member_error(key, err);
}

bool json_member_id(const json_t *object, const char *key, int32_t *id, struct error *err)
{
    int64_t wide;

    if (!json_member_count(object, key, &wide, err) || wide > INT32_MAX)
        return json_member_error(key, err);
    *id = (int32_t)wide;
    return true;
}

bool json_member_count(const json_t *object, const char *key, int64_t *count, struct error *err)
{
    const json_t *member = json_object_get(object, key);

    *count = json_integer_value(member);
    return (json_is_integer(member) && *count >= 0 && *count <= INT64_MAX / 2) ||
           json_member_error(key, err);
}

json_t *json_member_container(json_t *object, const char *key, json_type type)
{
    json_t *member = json_object_get(object, key);

    if (!member || json_typeof(member) != type) {
        member = type == JSON_ARRAY ? json_array() : json_object();
        json_object_set_new(object, key, member);
    }
    return member;
}

json_t *json_find_by_id(const json_t *array, const char *key, int64_t id)
{
    size_t i;
    json_t *item;

    json_array_foreach (array, i, item) {
        const json_t *member = json_object_get(item, key);

        if (json_is_integer(member) && json_integer_value(member) == id)
            return item;
    }
    return NULL;
}

void json_to_properties(json_t *object, struct properties *map)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        if (json_is_string(value)) {
            strings_add(&map->keys, key);
            strings_add(&map->values, json_string_value(value));
        }
    }
}

bool json_set_properties(json_t *object, const struct properties *map, struct error *err)
{
    for (size_t i = 0; map && i < map->keys.count; i++) {
        if (json_object_set_new(object, map->keys.items[i], json_string(map->values.items[i])) != 0)
            return error_set(err, ERROR_TABLE, "property '%s' is not valid UTF-8",
                             map->keys.items[i]);
    }
    return true;
}
