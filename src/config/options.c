#include "config/options.h"

#include <strings.h>

#include "base/alloc.h"
#include "config/text.h"

char *option_name(const struct option *option)
{
    return xasprintf("%s%s%s", option->section, *option->section ? "." : "", option->key);
}

/* The key without the option's section, or NULL if it is in another. */
static const char *within_section(const struct option *option, const char *key)
{
    size_t len = strlen(option->section);

    if (strncmp(key, option->section, len) != 0 || (len > 0 && key[len] != '.'))
        return NULL;
    return key + len + (len > 0);
}

static bool is_called(const struct option *option, const char *name,
                      int (*compare)(const char *, const char *))
{
    return compare(option->key, name) == 0 || (option->alias && compare(option->alias, name) == 0);
}

static const struct option *find_named(const char *key, int (*compare)(const char *, const char *))
{
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        const char *name = within_section(option, key);

        if (name && is_called(option, name, compare))
            return option;
    }
    return NULL;
}

static const struct option *find_wildcard(const char *key)
{
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        const char *name = within_section(option, key);
        size_t len = strcspn(option->key, "*");

        if (name && option->key[len] && strncmp(name, option->key, len) == 0 && name[len])
            return option;
    }
    return NULL;
}

const struct option *options_find(const char *key)
{
    const struct option *wildcard = find_wildcard(key);
    /* Otherwise jdbc.properties.sslmode would pass as one more property with no effect. */
    const struct option *named = find_named(key, wildcard ? strcasecmp : strcmp);

    return named ? named : wildcard;
}

static bool names_section(const char *key)
{
    for (size_t i = 0; i < option_count; i++) {
        if (*key && strcmp(option_table[i].section, key) == 0)
            return true;
    }
    return false;
}

bool options_have_group(const char *key)
{
    if (names_section(key))
        return true;
    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        const char *name = within_section(option, key);
        size_t len = name ? strlen(name) : 0;

        if (len > 0 && strncmp(option->key, name, len) == 0 && option->key[len] == '.')
            return true;
    }
    return false;
}

/* A key may lack its first words, as chunk.size does, or its last, as host does. */
static size_t distance_to(const char *name, const char *known)
{
    size_t distance = 2 * text_distance(name, known);

    return strlen(name) >= 4 && strcasestr(known, name) ? MIN(distance, 3) : distance;
}

static void append_nearest(struct buf *out, const char *key)
{
    const struct option *nearest = option_table;
    size_t least = SIZE_MAX;
    bool is_section = !strchr(key, '.');

    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        const char *name = within_section(option, key);
        char *full = option_name(option);
        size_t distance = is_section && *option->section ? distance_to(key, option->section)
                          : name                         ? distance_to(name, option->key)
                                                         : distance_to(key, full);

        if (distance < least && (is_section || !option->refusal)) {
            least = distance;
            nearest = option;
        }
        free(full);
    }

    char *name = option_name(nearest);

    buf_printf(out, "the nearest known key is %s",
               is_section && *nearest->section ? nearest->section : name);
    free(name);
}

void options_append_advice(struct buf *out, const char *key)
{
    const char *dot = strchr(key, '.');

    for (const struct option *option = option_table; option < option_table + option_count;
         option++) {
        if (!is_called(option, key, strcmp) && !(dot && is_called(option, dot + 1, strcmp)))
            continue;
        if (*option->section)
            buf_printf(out, "%s belongs under %s:, indented", option->key, option->section);
        else
            buf_printf(out, "%s belongs at the top level", option->key);
        return;
    }
    append_nearest(out, key);
}
