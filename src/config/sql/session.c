/* SET and RESET, as settings of the pipeline. */
#include "base/alloc.h"
#include "config/options.h"
#include "config/sql/model.h"
#include "config/text.h"

#define ZONE_KEY "table.local-time-zone"
#define MAX_SLIP 2

/* Flink lets a script set any key, so a script with ours still runs there. */
static const struct {
    const char *key;
    const char *option;
} meanings[] = {
    {"execution.checkpointing.interval", "pipeline.checkpoint.interval"},
    {"execution.runtime-mode", "pipeline.execution.runtime-mode"},
    {"parallelism.default", "pipeline.parallelism"},
    {"pipeline.name", "pipeline.name"},
    {ZONE_KEY, "pipeline.local-time-zone"},
    {"pipeline.memory-limit", "pipeline.memory-limit"},
    {"pipeline.state-dir", "pipeline.state-dir"},
    {"sink.delete-mode", "sink.delete-mode"},
};

/* A string or, as older SQL clients took it, the bare text up to `end` on this line. NULL if there
 * is neither. */
static char *read_word(struct script *script, const char *end)
{
    struct sql_tokens *tokens = &script->tokens;
    const struct sql_token *first = sql_peek(tokens, 0), *token = first;

    if (first->kind == SQL_STRING)
        return xstrdup(sql_next(tokens)->text);
    while (token->kind != SQL_END && token->kind != SQL_STRING && !sql_token_is(token, end) &&
           !sql_token_is(token, ";") && token->place.line == first->place.line) {
        sql_next(tokens);
        token++;
    }
    if (token == first)
        return NULL;
    return xstrndup((const char *)script->text.data + first->start, token[-1].end - first->start);
}

/* A NULL value removes the key. */
static bool change(struct script *script, const char *key, const char *value,
                   struct text_place place, struct error *err)
{
    if (script->source_count > 0 && strcmp(key, ZONE_KEY) == 0 &&
        !(value ? with_says(&script->session, key, value) : !with_find(&script->session, key)))
        return place_error(err, place,
                           "a pipeline has one time zone; set it before the first INSERT");
    if (value)
        with_set(&script->session, "", key, value, place.line);
    else
        with_remove(&script->session, key);
    return script->session.count <= MAX_WITH_OPTIONS ||
           place_error(err, place, "a script may set %d keys at most; remove some",
                       MAX_WITH_OPTIONS);
}

bool session_read_set(struct script *script, struct error *err)
{
    struct text_place place = sql_peek(&script->tokens, 0)->place;
    char *key = read_word(script, "=");
    char *value = key && sql_accept(&script->tokens, "=") ? read_word(script, ";") : NULL;
    bool ok = value ? change(script, key, value, place, err)
                    : place_error(err, place, "cannot read this; write SET 'key' = 'value';");

    free(key);
    free(value);
    return ok;
}

bool session_read_reset(struct script *script, struct error *err)
{
    struct text_place place = sql_peek(&script->tokens, 0)->place;
    char *key = read_word(script, ";");
    bool ok = change(script, key ? key : ZONE_KEY, NULL, place, err);

    if (!key)
        settings_free(&script->session);
    free(key);
    return ok;
}

static bool write_setting(struct pipeline *pipeline, const struct setting *setting,
                          struct error *err)
{
    struct excerpt key = text_excerpt(setting->key);
    const char *value = with_value(setting);

    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        size_t distance = text_distance(key.text, meanings[i].key);

        if (strcmp(setting->key, meanings[i].key) == 0) {
            with_set(&pipeline->written, "", meanings[i].option, value, setting->line);
            return true;
        }
        if (distance <= MAX_SLIP)
            return error_set(err, ERROR_CONFIG, "line %zu: unknown key '%s'; the nearest is '%s'",
                             setting->line, key.text, meanings[i].key);
    }

    char *option = xasprintf("sink.catalog.properties.%s", setting->key);
    bool is_store = options_find(option) && options_find(option)->type == OPTION_STORE_SETTING;

    if (is_store && !with_find(&pipeline->written, option))
        with_set(&pipeline->written, "", option, value, setting->line);
    else
        strings_adopt(&pipeline->notes, xasprintf("SET '%s' has no effect", key.text));
    free(option);
    return true;
}

bool session_write_settings(struct script *script, struct error *err)
{
    struct pipeline *pipeline = script->pipeline;

    if (with_says(&script->session, "execution.runtime-mode", "automatic"))
        with_remove(&script->session, "execution.runtime-mode");
    for (size_t i = 0; i < script->session.count; i++) {
        if (!write_setting(pipeline, &script->session.items[i], err) && !script->source_only)
            return false;
    }
    return true;
}
