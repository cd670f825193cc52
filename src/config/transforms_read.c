/* Reads the `transform` list of a pipeline file. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "config/record.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "config/transforms.h"
#include "expr/expr.h"

enum transform_key {
    SOURCE_TABLE,
    PROJECTION,
    FILTER,
    PRIMARY_KEYS,
    PARTITION_KEYS,
    TABLE_OPTIONS,
    DELIMITER,
    CONVERTER,
    DESCRIPTION,
    TRANSFORM_KEY_COUNT
};

static const char *const keys[] = {"transform.source-table",
                                   "transform.projection",
                                   "transform.filter",
                                   "transform.primary-keys",
                                   "transform.partition-keys",
                                   "transform.table-options",
                                   "transform.table-options.delimiter",
                                   "transform.converter-after-transform",
                                   "transform.description"};

static bool read_projection(struct transform_rule *rule, const char *text, unsigned line,
                            struct error *err)
{
    struct expr_list list = {0};
    bool ok = expr_list_parse(text, (struct text_place){line, 1}, &list, err);

    for (size_t i = 0; ok && i < list.count; i++) {
        if (list.items[i].expr && !list.items[i].name)
            ok = place_error(err, list.items[i].place,
                             "this expression has no name; add AS and a name");
    }
    expr_list_free(&list);
    rule->projection = (struct clause_text){xstrdup(text), line, 1};
    return ok;
}

static bool read_filter(struct transform_rule *rule, const char *text, unsigned line,
                        struct error *err)
{
    struct expr *expr = NULL;
    bool ok = expr_parse(text, (struct text_place){line, 1}, &expr, err);

    expr_free(expr);
    rule->filter = (struct clause_text){xstrdup(text), line, 1};
    return ok;
}

static void read_names(const char *text, struct strings *names)
{
    text_split(text, ",", names);
    for (size_t i = 0; i < names->count; i++) {
        char *name = names->items[i];
        size_t len = strlen(name);

        if (len > 2 && name[0] == '`' && name[len - 1] == '`') {
            memmove(name, name + 1, len - 2);
            name[len - 2] = 0;
        }
    }
}

static bool read_option(struct properties *options, const char *text, size_t len, struct error *err)
{
    const char *equals = memchr(text, '=', len);

    if (strspn(text, TEXT_BLANKS) >= len)
        return true;

    char *key = text_trimmed(text, equals ? (size_t)(equals - text) : len);
    bool ok = (equals && key[0]) ||
              error_set(err, ERROR_CONFIG,
                        "%s is not KEY=VALUE; if a value holds the delimiter, choose another with "
                        "table-options.delimiter",
                        text_excerpt(key).text);

    if (ok) {
        char *value = text_trimmed(equals + 1, len - (size_t)(equals + 1 - text));

        properties_set(options, key, value);
        free(value);
    }
    free(key);
    return ok;
}

static bool read_options(struct properties *options, const char *text, const char *delimiter,
                         struct error *err)
{
    for (const char *end; (end = strstr(text, delimiter)); text = end + strlen(delimiter)) {
        if (!read_option(options, text, (size_t)(end - text), err))
            return false;
    }
    return read_option(options, text, strlen(text), err);
}

static bool read_value(struct transform_rule *rule, const struct record_value *values,
                       enum transform_key key, struct error *err)
{
    const char *text = values[key].text, *delimiter = values[DELIMITER].text;

    switch (key) {
    case SOURCE_TABLE:
        return table_pattern_compile(text, &rule->tables, err);
    case PROJECTION:
        return read_projection(rule, text, (unsigned)values[key].line, err);
    case FILTER:
        return read_filter(rule, text, (unsigned)values[key].line, err);
    case PRIMARY_KEYS:
    case PARTITION_KEYS:
        read_names(text, key == PRIMARY_KEYS ? &rule->primary_keys : &rule->partition_keys);
        return true;
    case TABLE_OPTIONS:
        return read_options(&rule->table_options, text, delimiter ? delimiter : ",", err);
    case CONVERTER:
        rule->is_soft_delete = strcasecmp(text, "SOFT_DELETE") == 0;
        return rule->is_soft_delete ||
               error_set(err, ERROR_CONFIG,
                         "%s is not supported; the only converter is SOFT_DELETE",
                         text_excerpt(text).text);
    default:
        return true;
    }
}

static bool read_rule(void *context, const struct record_value *values, size_t line,
                      struct error *err)
{
    struct transform_rule *rule = transforms_add(context);

    rule->line = line;
    if (!values[SOURCE_TABLE].text)
        return error_set(err, ERROR_CONFIG, "line %zu: a transform needs source-table; add it",
                         line);
    for (enum transform_key key = SOURCE_TABLE; key < TRANSFORM_KEY_COUNT; key++) {
        if (!values[key].text || read_value(rule, values, key, err))
            continue;
        if (key == PROJECTION || key == FILTER)
            error_prefix(err, "%s", keys[key]); /* These know their own line. */
        else
            error_prefix(err, "line %zu: %s", values[key].line, keys[key]);
        return false;
    }
    return true;
}

bool transforms_read(struct transforms *transforms, const struct setting *list, struct error *err)
{
    static const struct record_form form = {
        .keys = keys, .key_count = TRANSFORM_KEY_COUNT, .allows_blanks = true, .take = read_rule};

    return records_read(&form, list, transforms, err);
}
