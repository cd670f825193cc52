#include "base/strings.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

void strings_add(struct strings *list, const char *text)
{
    strings_adopt(list, xstrdup(text));
}

bool strings_add_once(struct strings *list, const char *text)
{
    if (strings_have(list, text))
        return false;
    strings_add(list, text);
    return true;
}

void strings_adopt(struct strings *list, char *text)
{
    *ARRAY_PUSH(list->items, list->count) = text;
}

size_t strings_find(const struct strings *list, const char *text)
{
    size_t i = 0;

    while (i < list->count && strcmp(list->items[i], text) != 0)
        i++;
    return i;
}

bool strings_have(const struct strings *list, const char *text)
{
    return strings_find(list, text) < list->count;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    }
    return a->count == b->count;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_texts);
}

void strings_copy(struct strings *to, const struct strings *from)
{
    *to = (struct strings){0};
    for (size_t i = 0; i < from->count; i++)
        strings_add(to, from->items[i]);
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

void properties_set(struct properties *map, const char *key, const char *value)
{
    size_t i = strings_find(&map->keys, key);
    char *copy = xstrdup(value);

    if (i < map->keys.count) {
        free(map->values.items[i]);
        map->values.items[i] = copy;
    } else {
        strings_add(&map->keys, key);
        strings_adopt(&map->values, copy);
    }
}

void properties_set_all(struct properties *map, const struct properties *from)
{
    for (size_t i = 0; i < from->keys.count; i++)
        properties_set(map, from->keys.items[i], from->values.items[i]);
}

const char *properties_get(const struct properties *map, const char *key)
{
    size_t i = strings_find(&map->keys, key);

    return i < map->keys.count ? map->values.items[i] : NULL;
}

void properties_free(struct properties *map)
{
    strings_free(&map->keys);
    strings_free(&map->values);
}

size_t text_distance(const char *a, const char *b)
{
    size_t len = strlen(b);
    size_t *row = xcalloc(len + 1, sizeof *row);

    for (size_t j = 0; j <= len; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= len; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }

    size_t distance = row[len];

    free(row);
    return distance;
}
