#include "config/settings.h"

#include <stdlib.h>

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        for (size_t j = 0; j < settings->items[i].record_count; j++)
            settings_free(&settings->items[i].records[j]);
        free(settings->items[i].records);
        free(settings->items[i].key);
        strings_free(&settings->items[i].values);
    }
    free(settings->items);
    *settings = (struct settings){0};
}
