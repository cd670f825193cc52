#include "observe/advice/written.h"

#include <stdlib.h>
#include <strings.h>

#include "config/environment.h"
#include "config/options.h"
#include "config/text.h"

const struct setting *written_find(const struct settings *settings, const char *key)
{
    const struct option *option = options_find(key);

    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];
        bool is_it = option && option->alias ? options_find(setting->key) == option
                                             : strcmp(setting->key, key) == 0;

        if (is_it && setting->values.count == 1)
            return setting;
    }
    return NULL;
}

char *written_text(const struct setting *setting)
{
    struct buf expanded = {0};

    if (!setting)
        return NULL;

    const char *value = setting->values.items[0];

    if (environment_expand(value, true, &expanded, &(struct error){0}))
        value = buf_text(&expanded);

    char *text = text_trimmed(value, strlen(value));

    buf_free(&expanded);
    return text;
}

int64_t written_integer(const struct settings *settings, const char *key, int64_t otherwise)
{
    char *text = written_text(written_find(settings, key));
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    bool is_valid = number >= 1 && number <= INT32_MAX && !*end;

    free(text);
    return is_valid ? number : otherwise;
}

bool written_says(const struct settings *settings, const char *key, const char *value)
{
    char *text = written_text(written_find(settings, key));
    bool says = text && strcasecmp(text, value) == 0;

    free(text);
    return says;
}

bool written_holds(const struct setting *setting, const char *text)
{
    for (size_t i = 0; i < setting->values.count; i++) {
        if (strstr(setting->values.items[i], text))
            return true;
    }
    return false;
}
