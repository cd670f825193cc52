/* observe/advice/written.h - values of a file's keys that only Flink CDC heeds. */
#ifndef CDCLAKE_OBSERVE_ADVICE_WRITTEN_H
#define CDCLAKE_OBSERVE_ADVICE_WRITTEN_H

#include "config/settings.h"

/* The key with one value, also under its alias, or NULL. */
const struct setting *written_find(const struct settings *settings, const char *key);
/* Trimmed, and with its variables expanded if they are set; NULL for NULL. The caller frees it. */
char *written_text(const struct setting *setting);
/* `otherwise` unless the key holds a whole number from 1 to INT32_MAX. */
int64_t written_integer(const struct settings *settings, const char *key, int64_t otherwise);
/* Whether the key has this value, in any letter case. */
bool written_says(const struct settings *settings, const char *key, const char *value);
/* Whether any of its values holds the text. */
bool written_holds(const struct setting *setting, const char *text);

#endif
