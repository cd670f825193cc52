#include "engine/merge/state_mark.h"

#include <string.h>

#include "base/alloc.h"

#define OPENING "{\""
#define CLOSING "\":"

char *state_mark_add(const char *object, const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *rest = object ? object + 1 : "}";
    char *marked =
        xasprintf(OPENING "%s" CLOSING "%s%s%s", key, text, *rest == '}' ? "" : ",", rest);

    free(text);
    return marked;
}

static const char *after(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *find_value(const char *object, const char *key)
{
    return after(after(after(object, OPENING), key), CLOSING);
}

bool state_mark_is_in(const char *object, const char *key)
{
    return find_value(object, key) != NULL;
}

json_t *state_mark_read(const char *object, const char *key)
{
    const char *value = find_value(object, key);

    return value ? json_loads(value, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

char *state_mark_remove(const char *object, const char *key)
{
    const char *value = find_value(object, key);
    json_error_t end;

    json_decref(json_loads(value, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end));
    value += end.position;
    return xasprintf("{%s", value + (*value == ','));
}
