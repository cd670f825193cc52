#include "observe/job/yaml.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/json_text.h"

static bool is_plain(const char *text)
{
    static const char *const words[] = {"null", "yes", "no", "on", "off", "y", "n"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0)
            return false;
    }
    for (const char *at = text; *at; at++) {
        if (!isalnum((uint8_t)*at) && !strchr("_./-", *at))
            return false;
    }
    return *text && (text[0] != '0' || !text[1]) && (text[0] != '-' || isdigit((uint8_t)text[1]));
}

/* JSON's strings are YAML's too, and can spell any character. */
void job_yaml_append_scalar(struct buf *out, const char *text)
{
    bool is_simple = !strchr(text, '\'');

    for (const char *at = text; *at; at++)
        is_simple &= *at >= ' ' && *at <= '~';
    if (is_simple) {
        buf_printf(out, is_plain(text) ? "%s" : "'%s'", text);
        return;
    }

    json_t *json = json_of_text(text);
    char *quoted = json_dumps(json, JSON_ENCODE_ANY);

    buf_append_text(out, quoted);
    free(quoted);
    json_decref(json);
}

void job_yaml_append_pair(struct buf *out, const char *indent, const char *key, const char *value)
{
    buf_append_text(out, indent);
    job_yaml_append_scalar(out, key);
    buf_append_text(out, ": ");
    job_yaml_append_scalar(out, value);
    buf_append_byte(out, '\n');
}

void job_yaml_append_as_written(struct buf *out, const char *indent, const char *key,
                                const struct setting *setting)
{
    buf_append_text(out, indent);
    job_yaml_append_scalar(out, key);
    buf_append_text(out, setting->shape == SETTING_LIST ? ": [" : ": ");
    for (size_t i = 0; i < setting->values.count; i++) {
        buf_append_text(out, i > 0 ? ", " : "");
        job_yaml_append_scalar(out, setting->values.items[i]);
    }
    buf_append_text(out, setting->shape == SETTING_LIST ? "]\n" : "\n");
}
