#include "config/sql/with.h"

#include <strings.h>

#include "base/alloc.h"
#include "config/environment.h"
#include "config/text.h"

static size_t find_index(const struct settings *options, const char *key)
{
    size_t index = 0;

    while (index < options->count && strcmp(options->items[index].key, key) != 0)
        index++;
    return index;
}

const struct setting *with_find(const struct settings *options, const char *key)
{
    size_t index = find_index(options, key);

    return index < options->count ? &options->items[index] : NULL;
}

void with_set(struct settings *options, const char *prefix, const char *key, const char *value,
              size_t line)
{
    struct setting made = {
        .key = xasprintf("%s%s", prefix, key), .shape = SETTING_SINGLE, .line = line};
    size_t index = find_index(options, made.key);

    strings_add(&made.values, value);
    if (index == options->count)
        (void)ARRAY_PUSH(options->items, options->count);
    free(options->items[index].key);
    strings_free(&options->items[index].values);
    options->items[index] = made;
}

void with_merge(struct settings *options, const struct settings *overriding)
{
    for (size_t i = 0; i < overriding->count; i++) {
        const struct setting *option = &overriding->items[i];

        with_set(options, "", option->key, with_value(option), option->line);
    }
}

void with_remove(struct settings *options, const char *key)
{
    struct settings kept = {0};

    for (size_t i = 0; i < options->count; i++) {
        struct setting *option = &options->items[i];

        if (strcmp(option->key, key) != 0) {
            *ARRAY_PUSH(kept.items, kept.count) = *option;
            *option = (struct setting){0};
        }
    }
    settings_free(options);
    *options = kept;
}

bool with_says(const struct settings *options, const char *key, const char *value)
{
    struct error unset;
    char *text;
    bool says = with_expand(options, key, &text, &unset) && text && strcasecmp(text, value) == 0;

    free(text);
    return says;
}

bool with_expand(const struct settings *options, const char *key, char **value, struct error *err)
{
    const struct setting *option = with_find(options, key);
    struct buf text = {0};
    bool ok = !option || environment_expand(with_value(option), true, &text, err);

    *value = ok && option ? xstrdup(buf_text(&text)) : NULL;
    if (!ok)
        error_prefix(err, "line %zu: '%s'", option->line, text_excerpt(key).text);
    buf_free(&text);
    return ok;
}

void with_format_error(const struct setting *option, const char *complaint, struct error *err)
{
    error_format(err, ERROR_CONFIG, "line %zu: '%s' %s", option->line,
                 text_excerpt(option->key).text, complaint);
}

static bool refuse_syntax(const struct sql_tokens *tokens, struct error *err)
{
    return place_error(err, sql_peek(tokens, 0)->place,
                       "cannot read this option; write ('key' = 'value', 'key' = 'value'), with "
                       "plain single quotes, and '' for a quote in a value");
}

static bool read_option(struct sql_tokens *tokens, struct settings *options, struct error *err)
{
    const struct sql_token *key = sql_peek(tokens, 0);

    if (key->kind != SQL_STRING || !*key->text)
        return refuse_syntax(tokens, err);
    sql_next(tokens);
    if (!sql_accept(tokens, "=") || sql_peek(tokens, 0)->kind != SQL_STRING)
        return refuse_syntax(tokens, err);
    with_set(options, "", key->text, sql_next(tokens)->text, key->place.line);
    return options->count <= MAX_WITH_OPTIONS ||
           place_error(err, key->place, "a list may hold %d options at most; remove some",
                       MAX_WITH_OPTIONS);
}

bool with_read(struct sql_tokens *tokens, struct settings *options, struct error *err)
{
    if (!sql_accept(tokens, "("))
        return refuse_syntax(tokens, err);
    while (!sql_accept(tokens, ")")) {
        if (!read_option(tokens, options, err))
            return false;
        if (!sql_accept(tokens, ",") && !sql_token_is(sql_peek(tokens, 0), ")"))
            return refuse_syntax(tokens, err);
    }
    return true;
}

bool with_read_hint(const struct sql_tokens *tokens, struct span text, struct settings *options,
                    struct error *err)
{
    const struct sql_token *next = sql_peek(tokens, 0);
    char *gap = xstrndup((const char *)text.data + next[-1].end, next->start - next[-1].end);
    const char *start = text_after(gap + strspn(gap, TEXT_BLANKS), "/*+");
    const char *end = start ? strstr(start, "*/") : NULL;
    struct text_place place = next[-1].place;
    struct sql_tokens hint = {0};
    bool ok = true;

    for (const char *at = gap; end && at < start; at++)
        place.line += *at == '\n';
    if (end)
        ok = sql_tokens_read(&hint, (struct span){(const uint8_t *)start, (size_t)(end - start)},
                             place, err);
    while (ok && end && sql_peek(&hint, 0)->kind != SQL_END) {
        if (sql_token_is(sql_next(&hint), "OPTIONS"))
            ok = with_read(&hint, options, err);
    }
    sql_tokens_free(&hint);
    free(gap);
    return ok;
}
