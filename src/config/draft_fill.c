#include "config/draft.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "config/environment.h"
#include "config/option_value.h"
#include "config/text.h"

/* Between braces, what follows a comma in an unquoted password reads as one more key. */
static bool may_continue_secret(const struct settings *settings, const struct setting *setting)
{
    const struct option *before = setting > settings->items ? options_find(setting[-1].key) : NULL;

    return before && before->secret && setting->shape == SETTING_EMPTY &&
           setting[-1].line == setting->line;
}

static bool is_ascii(const char *text)
{
    while (*text && (uint8_t)*text < 0x80)
        text++;
    return !*text;
}

static bool refuse_unknown(const struct settings *settings, const struct setting *setting,
                           struct error *err)
{
    struct buf advice = {0};

    if (may_continue_secret(settings, setting))
        return error_set(err, ERROR_CONFIG, "stray text follows %s; quote a value with a comma",
                         text_excerpt(setting[-1].key).text);
    if (!is_ascii(setting->key))
        buf_append_text(&advice, "it is not plain ASCII, perhaps by a no-break space, and ");
    else if (strpbrk(setting->key, ":="))
        buf_append_text(&advice, "write key: value, with a space after the colon; ");
    options_append_advice(&advice, setting->key);
    error_format(err, ERROR_CONFIG, "unknown key %s; %s", text_excerpt(setting->key).text,
                 buf_text(&advice));
    buf_free(&advice);
    return false;
}

static bool check_given_once(const struct settings *settings, const struct setting *setting,
                             struct error *err)
{
    for (const struct setting *earlier = settings->items; earlier < setting; earlier++) {
        if (strcmp(earlier->key, setting->key) == 0)
            return error_set(err, ERROR_CONFIG, "%s is also on line %zu; keep one",
                             text_excerpt(setting->key).text, earlier->line);
    }
    return true;
}

/* The text of a value: its variables expanded, and the items of a list joined. */
static bool read_text(const struct option *option, const struct setting *setting, char **text,
                      struct error *err)
{
    const char *separator = option_list_separator(option);
    struct buf joined = {0};
    bool ok = true;

    if (setting->shape > (separator ? SETTING_LIST : SETTING_SINGLE))
        return error_set(err, ERROR_CONFIG,
                         "it takes %s; quote a value that starts with a bracket or holds \": \"",
                         separator ? "text or a list of texts" : "a single value");
    for (size_t i = 0; ok && i < setting->values.count; i++) {
        buf_append_text(&joined, i > 0 && separator ? separator : "");
        ok = environment_expand(setting->values.items[i], option->secret, &joined, err);
    }
    if (ok && !option->secret && !utf8_is_valid(buf_span(&joined)))
        ok = error_set(err, ERROR_CONFIG, "a variable in it is not UTF-8; convert it");
    if (ok)
        *text = option->secret ? xstrdup(buf_text(&joined))
                               : text_trimmed(buf_text(&joined), joined.len);
    buf_free(&joined);
    return ok;
}

static bool check_may_be_blank(const struct option *option, const struct setting *setting,
                               struct error *err)
{
    if (option_list_separator(option) && !option->required)
        return true;
    if (option->secret || option->type == OPTION_TABLE_PROPERTY)
        return setting->shape != SETTING_EMPTY ||
               error_set(err, ERROR_CONFIG,
                         "it has no value; write '' for an empty one, and quote one that starts "
                         "with #");
    return error_set(err, ERROR_CONFIG, "it has no value; give one%s",
                     option->required ? "" : ", or remove the line");
}

static void add_notes(struct draft *draft, const struct option_value *value)
{
    struct strings *notes = &draft->pipeline->notes;
    struct excerpt key = text_excerpt(value->key);

    if (value->option->type == OPTION_STORE_SETTING &&
        store_config_knows(option_store_key(value->key)))
        return;
    if (transforms_are_sql(&draft->pipeline->transforms) &&
        strcmp(value->key, "source.server-time-zone") == 0)
        return;
    if (value->option->note)
        strings_adopt(notes, xasprintf("%s %s", key.text, value->option->note));
    else if (value->option->type == OPTION_DURATION &&
             !value->text[strspn(value->text, "0123456789")])
        strings_adopt(notes, xasprintf("%s has no unit, so it is in milliseconds", key.text));
}

static bool record(struct draft *draft, const struct setting *setting,
                   const struct option_value *value, struct error *err)
{
    struct given *given = &draft->given[value->option - option_table];
    enum option_type type = value->option->type;
    bool is_text = type == OPTION_WAREHOUSE || type == OPTION_CATALOG_URI;

    if (given->setting && type != OPTION_TABLE_PROPERTY &&
        (is_text ? !strings_equal(&given->setting->values, &setting->values)
                 : given->number != value->number))
        return error_set(err, ERROR_CONFIG, "it contradicts %s on line %zu; keep one",
                         given->setting->key, given->setting->line);
    *given = (struct given){.setting = setting, .number = value->number};
    add_notes(draft, value);
    return true;
}

static bool store_value(struct draft *draft, const struct option *option,
                        const struct setting *setting, struct error *err)
{
    char *text;

    if (!read_text(option, setting, &text, err))
        return false;

    struct option_value value = {
        .option = option, .key = setting->key, .text = text, .folder = draft->folder};
    bool ok = *text || check_may_be_blank(option, setting, err);

    if (ok && (*text || !option_list_separator(option)))
        ok = option_store(&value, draft->pipeline, err) && record(draft, setting, &value, err);
    free(text);
    return ok;
}

/* Whether the setting only opens a map, or stands where one with no entries would. */
static bool only_groups(const struct option *option, const struct setting *setting)
{
    if (setting->shape == SETTING_EMPTY)
        return option ? option->refusal != NULL : options_have_group(setting->key);
    if (setting->shape != SETTING_GROUP)
        return false;
    if (option && strchr(option->key, '*'))
        return true;
    /* Below the top level, a misspelt group is reported with a key in it, for better advice. */
    return options_have_group(setting->key) || (!option && strchr(setting->key, '.'));
}

static bool apply_setting(struct draft *draft, const struct settings *settings,
                          const struct setting *setting, struct error *err)
{
    const struct option *option = options_find(setting->key);

    if (!check_given_once(settings, setting, err))
        return false;
    if (option && option->type == OPTION_RECORDS) {
        draft->given[option - option_table].setting = setting;
        return true;
    }
    if (only_groups(option, setting))
        return true;
    if (!option && options_have_group(setting->key) && !strchr(setting->key, '.'))
        return error_set(err, ERROR_CONFIG, "%s must hold keys, each indented as key: value",
                         setting->key);
    if (!option)
        return refuse_unknown(settings, setting, err);
    if (option->refusal)
        return error_set(err, ERROR_CONFIG, "%s is not supported by this version; %s",
                         text_excerpt(setting->key).text, option->refusal);
    if (store_value(draft, option, setting, err))
        return true;
    error_prefix(err, "%s", text_excerpt(setting->key).text);
    return false;
}

static bool is_connector_type(const struct setting *setting)
{
    const struct option *option = options_find(setting->key);

    /* The catalog's type says how its warehouse is read. */
    return strcmp(setting->key, "source.type") == 0 || strcmp(setting->key, "sink.type") == 0 ||
           (option && option->stored &&
            option->offset == offsetof(struct pipeline, sink.catalog_type));
}

/* For a job that we could not run. */
static bool pass_over(struct draft *draft, const struct setting *setting)
{
    const struct option *option = options_find(setting->key);

    draft->pipeline->has_unread_sink |= option && text_after(setting->key, "sink.");
    return !text_after(setting->key, "source") || (option && option->refusal);
}

static bool apply_settings(struct draft *draft, const struct settings *settings, bool types,
                           struct error *err)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->items[i];

        if (is_connector_type(setting) == types && !apply_setting(draft, settings, setting, err) &&
            !(draft->source_only && pass_over(draft, setting))) {
            error_prefix(err, "line %zu", setting->line);
            return false;
        }
    }
    return true;
}

static bool check_required(const struct draft *draft, struct error *err)
{
    for (size_t i = 0; i < option_count; i++) {
        const struct option *option = &option_table[i];

        if (option->required && !draft->given[i].setting &&
            (!draft->source_only || strcmp(option->section, "source") == 0))
            return error_set(err, ERROR_CONFIG,
                             "%s.%s is missing; add %s under %s:", option->section, option->key,
                             option->key, option->section);
    }
    return true;
}

bool draft_fill(struct draft *draft, const struct settings *settings, struct error *err)
{
    /* Types come first: another connector's keys are unknown, but that is not the trouble. */
    return option_store_defaults(draft->pipeline, err) &&
           apply_settings(draft, settings, true, err) &&
           apply_settings(draft, settings, false, err) && check_required(draft, err);
}
