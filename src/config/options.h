/* config/options.h - every key that a pipeline may hold, whatever its syntax.
 *
 * A key is honoured, or accepted with a note, or refused by name: none is dropped in silence.
 */
#ifndef CDCLAKE_CONFIG_OPTIONS_H
#define CDCLAKE_CONFIG_OPTIONS_H

#include "base/buf.h"

#define CATALOG_PROPERTY_PREFIX "catalog.properties."
#define TABLE_PROPERTY_PREFIX "table.properties."
/* The value of a TLS choice that says nothing about the mode, such as requireSSL: false. */
#define TLS_NO_DEMAND (-1)

enum option_type {
    OPTION_ANY, /* Not checked. */
    OPTION_TEXT,
    OPTION_HOST,
    OPTION_BOOLEAN,
    OPTION_INTEGER,
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_SERVER_ID,
    OPTION_CHOICE,
    OPTION_CHOICES,
    OPTION_TLS_DEMAND, /* A choice of the least TLS mode; the strictest of them all holds. */
    OPTION_PATH,
    OPTION_WAREHOUSE, /* A path, or a location in S3. */
    OPTION_STORE_SETTING,
    OPTION_READABLE_FILE,
    OPTION_CATALOG_URI,
    OPTION_CATALOG_PROPERTY,
    OPTION_PATTERNS,
    OPTION_PATTERN_RULES,
    OPTION_NAME_RULES,
    OPTION_TABLE_PROPERTY,
    OPTION_RECORDS, /* A list of maps, which draft_finish reads. */
};

/* Lists of these end in {0}. Names match in any letter case, and with _ for -. */
struct choice {
    const char *name;
    int value;
    bool unsupported;
};

struct option {
    const char *section; /* "" at the top level. */
    const char *key;     /* A final * stands for any text. */
    const char *alias;
    enum option_type type;
    bool stored; /* At `offset` in struct pipeline. */
    size_t offset;
    int64_t min;
    int64_t max;
    const struct choice *choices;
    const char *default_value;
    bool required;
    bool secret;         /* Taken letter for letter, and no part of it is ever shown. */
    const char *note;    /* Follows the key's name in the pipeline's notes. */
    const char *refusal; /* The key is not supported, and this is the remedy. */
};

extern const struct option option_table[];
extern const size_t option_count;

/* These take a key with its section: "source.port". */

/* NULL if it is unknown. */
const struct option *options_find(const char *key);
/* Whether known keys start with this one and a dot. */
bool options_have_group(const char *key);
/* Appends advice on an unknown key: the section that it belongs in, or the nearest known key. */
void options_append_advice(struct buf *out, const char *key);
/* The option's key with its section. The caller frees it. */
char *option_name(const struct option *option);

#endif
