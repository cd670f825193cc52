/* lake/json.h - the few steps around jansson that metadata needs again and again. */
#ifndef CDCLAKE_LAKE_JSON_H
#define CDCLAKE_LAKE_JSON_H

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strings.h"

/* Compact. The caller frees it. */
char *json_text(const json_t *json);
/* The same with a checksum, for a file of its own. */
char *json_file_text(const json_t *json);
/* Parses such a file, or one without a checksum. The caller releases the result. */
MUST_CHECK bool json_file_parse(struct span text, json_t **json, struct error *err);

/* The ERROR_TABLE for a member that is absent or not what the specification says. Gives false. */
#define json_member_error(key, err)                                                                \
    error_set(err, ERROR_TABLE, "its '%s' is missing or damaged", key)

MUST_CHECK bool json_member_text(const json_t *object, const char *key, const char **text,
                                 struct error *err);
/* From 0 to INT32_MAX. */
MUST_CHECK bool json_member_id(const json_t *object, const char *key, int32_t *id,
                               struct error *err);
/* A sequence number or a time: not negative, and far from overflow. */
MUST_CHECK bool json_member_count(const json_t *object, const char *key, int64_t *count,
                                  struct error *err);
/* 0 if it is absent or no integer. */
static inline json_int_t json_member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* The member, after making it an empty one if it was not of this type. Borrowed. */
json_t *json_member_container(json_t *object, const char *key, json_type type);

/* The first object of the array whose member `key` is this number, or NULL. Borrowed. */
json_t *json_find_by_id(const json_t *array, const char *key, int64_t id);

/* Fills an empty map with the members that are strings. */
void json_to_properties(json_t *object, struct properties *map);
/* Refuses text that is not UTF-8. Accepts a NULL map. */
MUST_CHECK bool json_set_properties(json_t *object, const struct properties *map,
                                    struct error *err);

#endif
