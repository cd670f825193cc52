#include "config/yaml_settings.h"

#include <strings.h>
#include <yaml.h>

#include "base/alloc.h"
#include "config/text.h"

#define MAX_DEPTH 16
#define MAX_ALIASES 100 /* Anchors count too. */
#define MAX_SETTINGS 2000
#define MAX_KEY_BYTES 1000
#define MAX_EXPANDED_BYTES (4 * MIB)

#define QUOTE_IT "put the value in single quotes"

static const struct hint {
    const char *problem; /* Part of libyaml's text. */
    const char *remedy;
} hints[] = {
    {.problem = "unknown escape",
     .remedy = "a backslash, as in \\., is an escape between double quotes: use single quotes"},
    {.problem = "hexdecimal", .remedy = "use single quotes around a value with a backslash"},
    {.problem = "tab character", .remedy = "indent with spaces, not tabs"},
    {.problem = "cannot start any token",
     .remedy = "indent with spaces, not tabs, quote a value that starts with @, % or `, and remove "
               "any ``` lines"},
    {.problem = "mapping values",
     .remedy = "line this key up with its neighbours, put a space after the colon of the key "
               "before it, and quote a value that holds \": \""},
    {.problem = "expected ':'", .remedy = "write key: value, with a space after the colon"},
    {.problem = "end of stream", .remedy = "close the quote"},
    {.problem = "expected ','",
     .remedy =
         "close the bracket, and quote a value that holds a comma or brackets, such as ${NAME}"},
    {.problem = "alias", .remedy = "quote a value that starts with *"},
    {.problem = "alphabetic", .remedy = "quote a value that starts with * or &"},
    {.problem = "",
     .remedy = "check the indentation, and quote a value that starts with a punctuation mark"},
};

static size_t line_at(struct span text, size_t offset)
{
    size_t line = 1;

    for (size_t i = 0; i < MIN(offset, text.len); i++)
        line += text.data[i] == '\n';
    return line;
}

static void describe_slip(const yaml_parser_t *parser, struct span text, struct error *err)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    const struct hint *hint = hints;

    if (parser->error == YAML_READER_ERROR) {
        error_format(err, ERROR_CONFIG, "line %zu: %s; save the file as UTF-8 text",
                     line_at(text, parser->problem_offset), problem);
        return;
    }
    while (!strstr(problem, hint->problem))
        hint++;

    /* These two come to light only past the line that needs mending. */
    bool seen_late = strstr(problem, "expected ':'") || strstr(problem, "end of stream");
    yaml_mark_t mark = seen_late ? parser->context_mark : parser->problem_mark;

    error_format(err, ERROR_CONFIG, "line %zu, column %zu: not valid YAML (%s); %s", mark.line + 1,
                 mark.column + 1, problem, hint->remedy);

    const uint8_t *space = memmem(text.data, text.len, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

    if (space)
        error_format(err, ERROR_CONFIG, "%s; also, line %zu has a no-break space: retype it",
                     err->message, line_at(text, (size_t)(space - text.data)));
}

static bool parser_open(yaml_parser_t *parser, struct span text, struct error *err)
{
    if (!yaml_parser_initialize(parser))
        return error_set(err, ERROR_FAILED, "out of memory");
    yaml_parser_set_input_string(parser, text.len > 0 ? text.data : (const uint8_t *)"", text.len);
    return true;
}

struct survey {
    int depth;
    int aliases;
    int documents;
};

/* YAML takes an unquoted "!word" or "&word" for markup, which would leave an empty password. */
static bool check_scalar(const yaml_event_t *event, struct error *err)
{
    const char *tag = (const char *)event->data.scalar.tag;

    if ((tag && !text_after(tag, "tag:yaml.org,2002:")) ||
        (event->data.scalar.anchor && event->data.scalar.length == 0))
        return error_set(err, ERROR_CONFIG, "YAML reads a leading ! or & as markup; " QUOTE_IT);
    if (memchr(event->data.scalar.value, '\0', event->data.scalar.length))
        return error_set(err, ERROR_CONFIG, "\\0 between double quotes is a NUL; " QUOTE_IT);
    return true;
}

static bool survey_event(struct survey *survey, const yaml_event_t *event, struct error *err)
{
    bool has_content = false;

    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        survey->documents++;
        break;
    case YAML_MAPPING_START_EVENT:
    case YAML_SEQUENCE_START_EVENT:
        has_content = true;
        survey->depth++;
        survey->aliases += event->type == YAML_MAPPING_START_EVENT
                               ? event->data.mapping_start.anchor != NULL
                               : event->data.sequence_start.anchor != NULL;
        break;
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        survey->depth--;
        break;
    case YAML_ALIAS_EVENT:
        survey->aliases++;
        break;
    case YAML_SCALAR_EVENT:
        has_content = event->data.scalar.length > 0;
        survey->aliases += event->data.scalar.anchor != NULL;
        if (!check_scalar(event, err))
            return false;
        break;
    default:
        break;
    }
    if (has_content && survey->documents > 1)
        return error_set(err, ERROR_CONFIG, "a second document follows ---; keep one to a file");
    if (survey->depth > MAX_DEPTH)
        return error_set(err, ERROR_CONFIG, "nested over %d deep; use dotted keys", MAX_DEPTH);
    if (survey->aliases > MAX_ALIASES)
        return error_set(err, ERROR_CONFIG, "over %d anchors and aliases; write the values out",
                         MAX_ALIASES);
    return true;
}

/* Loading takes quadratic time in nesting and in anchors, so a pass over the events comes first. */
static bool survey_text(struct span text, struct error *err)
{
    struct survey survey = {0};
    yaml_parser_t parser;
    bool ok = parser_open(&parser, text, err);

    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;

        if (!(ok = yaml_parser_parse(&parser, &event))) {
            describe_slip(&parser, text, err);
            break;
        }
        if (!(ok = survey_event(&survey, &event, err)))
            error_prefix(err, "line %zu", event.start_mark.line + 1);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ok;
}

struct flattener {
    yaml_document_t document;
    size_t count;
    size_t bytes;
};

static const char *scalar_text(const yaml_node_t *node)
{
    return (const char *)node->data.scalar.value;
}

static bool is_empty(const yaml_node_t *node)
{
    if (node->type == YAML_MAPPING_NODE)
        return node->data.mapping.pairs.start == node->data.mapping.pairs.top;
    if (node->type == YAML_SEQUENCE_NODE)
        return node->data.sequence.items.start == node->data.sequence.items.top;

    const char *text = scalar_text(node);

    return node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

static void add_value(struct flattener *flattener, struct setting *setting, const yaml_node_t *node)
{
    flattener->bytes += node->data.scalar.length + 1;
    if (flattener->bytes <= MAX_EXPANDED_BYTES)
        strings_add(&setting->values, scalar_text(node));
}

static enum setting_shape take_values(struct flattener *flattener, struct setting *setting,
                                      const yaml_node_t *node)
{
    if (is_empty(node))
        return SETTING_EMPTY;
    if (node->type == YAML_MAPPING_NODE)
        return SETTING_GROUP;
    if (node->type == YAML_SCALAR_NODE) {
        add_value(flattener, setting, node);
        return SETTING_SINGLE;
    }
    for (const int *id = node->data.sequence.items.start; id < node->data.sequence.items.top;
         id++) {
        const yaml_node_t *item = yaml_document_get_node(&flattener->document, *id);

        if (item->type != YAML_SCALAR_NODE)
            return SETTING_RECORDS;
        add_value(flattener, setting, item);
    }
    return SETTING_LIST;
}

static bool flatten(struct flattener *flattener, const yaml_node_t *map, const char *prefix,
                    struct settings *settings, struct error *err);

static bool flatten_records(struct flattener *flattener, const yaml_node_t *list,
                            struct setting *setting, struct error *err)
{
    for (const int *id = list->data.sequence.items.start; id < list->data.sequence.items.top;
         id++) {
        const yaml_node_t *item = yaml_document_get_node(&flattener->document, *id);
        struct settings *record = ARRAY_PUSH(setting->records, setting->record_count);

        flattener->bytes += sizeof *record;
        if (item->type == YAML_MAPPING_NODE && !flatten(flattener, item, setting->key, record, err))
            return false;
    }
    return true;
}

/* The limits here are what stops an alias that holds itself, or many copies of another. */
static bool flatten(struct flattener *flattener, const yaml_node_t *map, const char *prefix,
                    struct settings *settings, struct error *err)
{
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&flattener->document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(&flattener->document, pair->value);
        size_t line = key->start_mark.line + 1;

        if (key->type != YAML_SCALAR_NODE || key->data.scalar.length == 0)
            return error_set(err, ERROR_CONFIG,
                             "line %zu: a key is missing or is not text; quote a value that starts "
                             "with a bracket",
                             line);

        struct setting *setting = ARRAY_PUSH(settings->items, settings->count);

        setting->key = xasprintf("%s%s%s", prefix, *prefix ? "." : "", scalar_text(key));
        setting->line = line;
        setting->shape = take_values(flattener, setting, value);
        if (++flattener->count > MAX_SETTINGS || strlen(setting->key) > MAX_KEY_BYTES ||
            flattener->bytes > MAX_EXPANDED_BYTES)
            return error_set(err, ERROR_CONFIG,
                             "line %zu: too large with its aliases written out; the limits are %d "
                             "keys, %d bytes a key and %zu MiB of values",
                             line, MAX_SETTINGS, MAX_KEY_BYTES, MAX_EXPANDED_BYTES / MIB);
        if (setting->shape == SETTING_RECORDS && !flatten_records(flattener, value, setting, err))
            return false;
        /* Last, since it may move `setting`. */
        if (setting->shape == SETTING_GROUP &&
            !flatten(flattener, value, setting->key, settings, err))
            return false;
    }
    return true;
}

static bool flatten_document(struct flattener *flattener, struct settings *settings,
                             struct error *err)
{
    const yaml_node_t *root = yaml_document_get_root_node(&flattener->document);

    if (!root || root->type != YAML_MAPPING_NODE)
        return error_set(err, ERROR_CONFIG,
                         "this is not a pipeline; it needs a source: and a sink: section, as in "
                         "cdclake.yaml(5)");
    return flatten(flattener, root, "", settings, err);
}

bool settings_from_yaml(struct span text, struct settings *settings, struct error *err)
{
    struct flattener flattener = {0};
    yaml_parser_t parser;

    if (!survey_text(text, err) || !parser_open(&parser, text, err))
        return false;

    bool ok = yaml_parser_load(&parser, &flattener.document);

    if (ok) {
        ok = flatten_document(&flattener, settings, err);
        yaml_document_delete(&flattener.document);
    } else {
        describe_slip(&parser, text, err);
    }
    yaml_parser_delete(&parser);
    return ok;
}
