#include "config/record.h"

#include "base/alloc.h"
#include "config/environment.h"
#include "config/text.h"

static bool read_value(const struct record_form *form, const struct setting *setting,
                       struct record_value *values, struct error *err)
{
    const char *const *keys = form->keys;
    struct buf text = {0};
    size_t key = 0;

    for (size_t i = 1; i < form->key_count; i++) {
        if (text_distance(setting->key, keys[i]) < text_distance(setting->key, keys[key]))
            key = i;
    }
    if (strcmp(setting->key, keys[key]) != 0)
        return error_set(err, ERROR_CONFIG, "unknown key %s; the nearest is %s",
                         text_excerpt(setting->key).text, keys[key]);
    if (key == form->key_count - 1)
        return true;
    if (values[key].line > 0)
        return error_set(err, ERROR_CONFIG, "%s is given twice; start each %.*s with a dash",
                         keys[key], (int)strcspn(keys[key], "."), keys[key]);

    bool ok = setting->shape != SETTING_SINGLE ||
              environment_expand(setting->values.items[0], false, &text, err);
    char *trimmed = text_trimmed(buf_text(&text), text.len);

    buf_free(&text);
    values[key] = (struct record_value){trimmed[0] ? trimmed : NULL, setting->line};
    if (trimmed[0])
        return ok;
    free(trimmed);
    return ok &&
           ((form->allows_blanks && setting->shape <= SETTING_SINGLE) ||
            error_set(err, ERROR_CONFIG,
                      "%s takes a single value; quote one that starts with a bracket", keys[key]));
}

static bool read_record(const struct record_form *form, const struct settings *record,
                        void *context, struct error *err)
{
    struct record_value *values = xcalloc(form->key_count, sizeof *values);
    bool ok = true;

    for (size_t i = 0; ok && i < record->count; i++) {
        ok = read_value(form, &record->items[i], values, err);
        if (!ok)
            error_prefix(err, "line %zu", record->items[i].line);
    }
    ok = ok && form->take(context, values, record->items[0].line, err);
    for (size_t i = 0; i < form->key_count; i++)
        free(values[i].text);
    free(values);
    return ok;
}

bool records_read(const struct record_form *form, const struct setting *list, void *context,
                  struct error *err)
{
    bool is_list = list->shape == SETTING_EMPTY || list->shape == SETTING_RECORDS;

    for (size_t i = 0; i < list->record_count; i++)
        is_list &= list->records[i].count > 0;
    if (!is_list)
        return error_set(err, ERROR_CONFIG,
                         "line %zu: %s is a list; start each entry with \"- source-table:\"",
                         list->line, list->key);
    for (size_t i = 0; i < list->record_count; i++) {
        if (!read_record(form, &list->records[i], context, err))
            return false;
    }
    return true;
}
