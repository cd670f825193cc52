/* config/sql/with.h - lists of 'key' = 'value', as settings with one value each.
 *
 * A slip in quoting can turn part of a password into a token, so errors here show no token.
 */
#ifndef CDCLAKE_CONFIG_SQL_WITH_H
#define CDCLAKE_CONFIG_SQL_WITH_H

#include "config/settings.h"
#include "expr/tokens.h"

#define MAX_WITH_OPTIONS 1000

/* Reads ('key' = 'value', ...). As in Flink, the last value of a key holds. */
MUST_CHECK bool with_read(struct sql_tokens *tokens, struct settings *options, struct error *err);
/* Reads an OPTIONS hint in `text`, the source of the tokens, just before their cursor. */
MUST_CHECK bool with_read_hint(const struct sql_tokens *tokens, struct span text,
                               struct settings *options, struct error *err);

/* Sets the key that is `prefix` and then `key`. */
void with_set(struct settings *options, const char *prefix, const char *key, const char *value,
              size_t line);
void with_merge(struct settings *options, const struct settings *overriding);
void with_remove(struct settings *options, const char *key);

/* NULL if it is absent. */
const struct setting *with_find(const struct settings *options, const char *key);
/* Whether the key has this value, in any letter case. */
bool with_says(const struct settings *options, const char *key, const char *value);
/* Sets *value to the key's value with its variables expanded, or to NULL. The caller frees it. */
MUST_CHECK bool with_expand(const struct settings *options, const char *key, char **value,
                            struct error *err);
/* "line N: 'key' COMPLAINT". */
void with_format_error(const struct setting *option, const char *complaint, struct error *err);

#define with_error(...) (with_format_error(__VA_ARGS__), error_result())

static inline const char *with_value(const struct setting *option)
{
    return option->values.items[0];
}

#endif
