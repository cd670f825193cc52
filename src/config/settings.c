#include "config/settings.h"

#include <stdlib.h>

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].key);
        strings_free(&settings->items[i].values);
    }
    free(settings->items);
    *settings = (struct settings){0};
}
