#include "config/environment.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/variables.h"
#include "config/text.h"

#define MAX_VALUE_BYTES (4 * MIB)
#define ESCAPE_HINT "write $${ for a plain ${"

/* `*at` is at "${", and moves past the closing brace. */
static bool append_variable(const char **at, bool may_name, struct buf *out, struct error *err)
{
    const char *marked = text_after(*at, "${env:");
    const char *start = marked ? marked : *at + 2;
    size_t len = 0;

    while (isalnum((uint8_t)start[len]) || start[len] == '_')
        len++;
    if (len == 0 || start[len] != '}')
        return error_set(err, ERROR_CONFIG,
                         "a variable is written ${env:NAME} or ${NAME}; " ESCAPE_HINT);

    char *name = xstrndup(start, len);
    const char *value = variables_get(name);

    if (value)
        buf_append_text(out, value);
    else if (marked || may_name)
        error_format(err, ERROR_CONFIG, "the environment variable %s is not set; export it",
                     text_excerpt(name).text);
    else
        error_format(
            err, ERROR_CONFIG,
            "it names an environment variable that is not set; export it, or " ESCAPE_HINT);
    free(name);
    *at = start + len + 1;
    return value != NULL;
}

bool environment_expand(const char *text, bool secret, struct buf *out, struct error *err)
{
    bool one_variable = text_after(text, "${") && strcspn(text, "}") + 1 == strlen(text);

    for (const char *at = text; *at;) {
        if (at[0] != '$' || (at[1] != '{' && !text_after(at, "$${"))) {
            buf_append_byte(out, *at++);
        } else if (at[1] == '$') {
            buf_append_text(out, "${");
            at += 3;
        } else if (!append_variable(&at, !secret || one_variable, out, err)) {
            return false;
        }
        if (out->len > MAX_VALUE_BYTES)
            return error_set(err, ERROR_CONFIG, "its variables make it over %zu MiB; shorten it",
                             MAX_VALUE_BYTES / MIB);
    }
    return true;
}
