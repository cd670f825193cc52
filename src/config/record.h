/* config/record.h - reads a list of maps, such as a pipeline file's `route` and `transform`. */
#ifndef CDCLAKE_CONFIG_RECORD_H
#define CDCLAKE_CONFIG_RECORD_H

#include "base/error.h"
#include "config/settings.h"

struct record_value {
    char *text; /* Trimmed, with its variables expanded. NULL if the key is left out. */
    size_t line;
};

struct record_form {
    const char *const *keys; /* With the list's name. The last is a description, and is skipped. */
    size_t key_count;
    bool allows_blanks; /* A key with no value counts as left out. */
    /* Takes a value for each key, and the record's first line. */
    bool (*take)(void *context, const struct record_value *values, size_t line, struct error *err);
};

MUST_CHECK bool records_read(const struct record_form *form, const struct setting *list,
                             void *context, struct error *err);

#endif
