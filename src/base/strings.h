/* base/strings.h - a list of strings and a small string map, both owning their text. */
#ifndef CDCLAKE_BASE_STRINGS_H
#define CDCLAKE_BASE_STRINGS_H

#include "base/macros.h"

/* Both start as {0}. */
struct strings {
    char **items;
    size_t count;
};

struct properties {
    struct strings keys;
    struct strings values;
};

void strings_add(struct strings *list, const char *text);
/* Adds it unless it is there, and gives whether it did. */
bool strings_add_once(struct strings *list, const char *text);
/* Takes over text that was allocated. */
void strings_adopt(struct strings *list, char *text);
/* Gives list->count if it is absent. */
size_t strings_find(const struct strings *list, const char *text);
bool strings_have(const struct strings *list, const char *text);
bool strings_equal(const struct strings *a, const struct strings *b);
/* By bytes. */
void strings_sort(struct strings *list);
void strings_copy(struct strings *to, const struct strings *from);
void strings_free(struct strings *list);

void properties_set(struct properties *map, const char *key, const char *value);
void properties_set_all(struct properties *map, const struct properties *from);
/* NULL if it is absent. */
const char *properties_get(const struct properties *map, const char *key);
void properties_free(struct properties *map);

/* The edits that turn one text into the other, letter case aside. */
size_t text_distance(const char *a, const char *b);

#endif
