/* config/settings.h - the keys and values of a pipeline file, as written and in order.
 *
 * A front end fills these knowing only its syntax; the option table gives them their meaning.
 */
#ifndef CDCLAKE_CONFIG_SETTINGS_H
#define CDCLAKE_CONFIG_SETTINGS_H

#include "base/strings.h"

enum setting_shape {
    SETTING_EMPTY,   /* A key with nothing after it. */
    SETTING_SINGLE,  /* One value. */
    SETTING_LIST,    /* One value or more. */
    SETTING_RECORDS, /* A list of maps or lists. */
    SETTING_GROUP,   /* A map, whose entries follow as settings of their own. */
};

struct setting {
    char *key; /* With its section: "source.port". */
    enum setting_shape shape;
    struct strings values;
    size_t line;
    /* For SETTING_RECORDS, with keys such as "route.sink-table". Empty for what is not a map. */
    struct settings *records;
    size_t record_count;
};

/* Starts as {0}. */
struct settings {
    struct setting *items;
    size_t count;
};

void settings_free(struct settings *settings);

#endif
