/* config/option_value.h - checks the text of one option and stores it in the pipeline.
 *
 * An error says what the option takes and does not repeat the text, which a slip or a wrong
 * variable may have filled with a password.
 */
#ifndef CDCLAKE_CONFIG_OPTION_VALUE_H
#define CDCLAKE_CONFIG_OPTION_VALUE_H

#include "config/options.h"
#include "config/pipeline.h"

struct option_value {
    const struct option *option;
    const char *key;
    const char *text;
    const char *folder; /* What a relative path starts from. */
    int64_t number;     /* Filled in for a number, a boolean or a choice. */
};

/* What goes between the items of a list, or NULL if the option takes a single value. */
const char *option_list_separator(const struct option *option);
/* An error lists the choices. */
MUST_CHECK bool option_choose(const struct choice *choices, const char *text,
                              const struct choice **chosen, struct error *err);
/* Replaces what the pipeline held for this option. */
MUST_CHECK bool option_store(struct option_value *value, struct pipeline *pipeline,
                             struct error *err);
MUST_CHECK bool option_store_defaults(struct pipeline *pipeline, struct error *err);
/* The key of an OPTION_STORE_SETTING as the store knows it: "s3.endpoint". */
const char *option_store_key(const char *key);
/* Frees what the pipeline holds for this option. */
void option_clear(const struct option *option, struct pipeline *pipeline);

#endif
