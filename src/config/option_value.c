#include "config/option_value.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "config/catalog_options.h"
#include "config/column_rules.h"
#include "config/paths.h"
#include "config/table_pattern.h"
#include "config/text.h"

_Static_assert(sizeof(enum startup_mode) == sizeof(int), "a choice is stored as an int");

static const struct choice booleans[] = {
    {.name = "true", .value = true},
    {.name = "false"},
    {.name = "yes", .value = true},
    {.name = "no"},
    {.name = "on", .value = true},
    {.name = "off"},
    {0},
};

static int fold(char letter)
{
    return letter == '_' ? '-' : tolower((uint8_t)letter);
}

static const struct choice *find_choice(const struct choice *choices, const char *text)
{
    for (; choices->name; choices++) {
        size_t i = 0;

        while (text[i] && fold(text[i]) == fold(choices->name[i]))
            i++;
        if (!text[i] && !choices->name[i])
            return choices;
    }
    return NULL;
}

bool option_choose(const struct choice *choices, const char *text, const struct choice **chosen,
                   struct error *err)
{
    const struct choice *found = *chosen = find_choice(choices, text);
    struct buf names = {0};

    if (found && !found->unsupported)
        return true;
    for (; choices->name && !choices->unsupported; choices++) {
        bool last = !choices[1].name || choices[1].unsupported;

        buf_printf(&names, "%s%s", names.len == 0 ? "" : last ? " or " : ", ", choices->name);
    }
    if (found)
        error_format(err, ERROR_CONFIG, "%s is not supported by this version; use %s", found->name,
                     buf_text(&names));
    else
        error_format(err, ERROR_CONFIG, "it must be %s", buf_text(&names));
    buf_free(&names);
    return false;
}

static bool parse_choice(const struct choice *choices, const char *text, int64_t *number,
                         struct error *err)
{
    const struct choice *chosen;

    if (!option_choose(choices, text, &chosen, err))
        return false;
    *number = chosen->value;
    return true;
}

static bool parse_choices(struct option_value *value, struct error *err)
{
    struct strings names = {0};
    int64_t bits = 0;
    bool ok = true;

    value->number = 0;
    text_split(value->text, ",;", &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (!(ok = parse_choice(value->option->choices, names.items[i], &bits, err)))
            error_prefix(err, "item %zu", i + 1);
        value->number |= bits;
    }
    strings_free(&names);
    return ok;
}

/* Moves past a whole number, in which _ may group the digits, and any blanks around it. */
static bool take_integer(const char **text, int64_t *number)
{
    const char *at = *text + strspn(*text, TEXT_BLANKS);

    if (!isdigit((uint8_t)*at))
        return false;
    for (*number = 0; isdigit((uint8_t)*at) || *at == '_'; at++) {
        if (*at != '_' && (__builtin_mul_overflow(*number, 10, number) ||
                           __builtin_add_overflow(*number, *at - '0', number)))
            return false;
    }
    *text = at + strspn(at, TEXT_BLANKS);
    return true;
}

static bool in_range(const struct option_value *value)
{
    return value->number >= value->option->min && value->number <= value->option->max;
}

static bool parse_integer(struct option_value *value, struct error *err)
{
    const struct option *option = value->option;
    const char *at = value->text;

    if (take_integer(&at, &value->number) && !*at && in_range(value))
        return true;
    if (option->max == INT64_MAX)
        return error_set(err, ERROR_CONFIG, "it must be a whole number, %" PRId64 " or more",
                         option->min);
    return error_set(err, ERROR_CONFIG, "it must be a whole number from %" PRId64 " to %" PRId64,
                     option->min, option->max);
}

static bool parse_server_id(struct option_value *value, struct error *err)
{
    const char *at = value->text;
    bool ok = take_integer(&at, &value->number) && in_range(value);
    int64_t last;

    if (ok && *at == '-') {
        at++;
        ok = take_integer(&at, &last) && last >= value->number && last <= value->option->max;
    }
    return (ok && !*at) ||
           error_set(err, ERROR_CONFIG,
                     "it must be a number from 1 to %" PRId64 ", or a range such as 5400-5408",
                     value->option->max);
}

static bool parse_duration(struct option_value *value, struct error *err)
{
    if (!units_parse_duration(value->text, &value->number))
        return error_set(err, ERROR_CONFIG, "it must be a duration, such as 500ms, 60s or 5min");
    if (value->number < value->option->min)
        return error_set(err, ERROR_CONFIG, "it must be at least %" PRId64 "ms",
                         value->option->min);
    return in_range(value) || error_set(err, ERROR_CONFIG, "it must be at most %" PRId64 "h",
                                        value->option->max / 3600000);
}

static bool parse_size(struct option_value *value, struct error *err)
{
    return (units_parse_size(value->text, &value->number) && in_range(value)) ||
           error_set(err, ERROR_CONFIG,
                     "it must be a size from %" PRId64 "MiB to %" PRId64 "GiB, such as 512MiB",
                     value->option->min / (int64_t)MIB, value->option->max / (int64_t)GIB);
}

static bool parse_boolean(struct option_value *value, struct error *err)
{
    const struct choice *choice = find_choice(booleans, value->text);

    if (!choice)
        return error_set(err, ERROR_CONFIG, "it must be true or false");
    value->number = choice->value;
    return true;
}

/* Later messages show the host, so a URL with a password in it must stop here. */
static bool parse_host(const char *text, char **host, struct error *err)
{
    size_t len = strlen(text);
    bool bracketed = text[0] == '[' && text[len - 1] == ']';
    const char *colon = strchr(text, ':');
    bool has_port = colon && (colon == strrchr(text, ':') || strstr(text, "]:"));

    if (has_port || strpbrk(text, TEXT_BLANKS "/@?,"))
        return error_set(err, ERROR_CONFIG,
                         "it must be one host name or address; port, username and password are "
                         "keys of their own");
    *host = bracketed ? xstrndup(text + 1, len - 2) : xstrdup(text);
    return true;
}

static bool check_readable(const char *path, struct error *err)
{
    struct stat info;

    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        errno = EISDIR;
    else if (access(path, R_OK) == 0)
        return true;
    return error_set(err, ERROR_CONFIG, "cannot read %s: %s; give the path of a readable PEM file",
                     path, strerror(errno));
}

const char *option_store_key(const char *key)
{
    static const char *const groups[] = {"sink.catalog.properties.", "sink.hadoop.conf.", "sink."};
    const char *rest = NULL;

    for (size_t i = 0; !rest && i < COUNT_OF(groups); i++)
        rest = text_after(key, groups[i]);
    return rest ? rest : key;
}

/* Numbers go to the value; everything else goes straight to its field. */
static bool parse(struct option_value *value, void *field, struct error *err)
{
    switch (value->option->type) {
    case OPTION_ANY:
    case OPTION_RECORDS:
        return true;
    case OPTION_TEXT:
        *(char **)field = xstrdup(value->text);
        return true;
    case OPTION_HOST:
        return parse_host(value->text, field, err);
    case OPTION_BOOLEAN:
        return parse_boolean(value, err);
    case OPTION_INTEGER:
        return parse_integer(value, err);
    case OPTION_DURATION:
        return parse_duration(value, err);
    case OPTION_SIZE:
        return parse_size(value, err);
    case OPTION_SERVER_ID:
        return parse_server_id(value, err);
    case OPTION_CHOICE:
    case OPTION_TLS_DEMAND:
        return parse_choice(value->option->choices, value->text, &value->number, err);
    case OPTION_CHOICES:
        return parse_choices(value, err);
    case OPTION_PATH:
        return paths_resolve(value->text, value->folder, field, err);
    case OPTION_WAREHOUSE:
        return paths_resolve_warehouse(value->text, value->folder, field, err);
    case OPTION_STORE_SETTING:
        return store_config_set(field, option_store_key(value->key), value->text, err);
    case OPTION_READABLE_FILE:
        if (strstr(value->text, "-----BEGIN"))
            return error_set(err, ERROR_CONFIG, "it must be the path of a PEM file, not its text");
        return paths_resolve(value->text, value->folder, field, err) &&
               check_readable(*(char **)field, err);
    case OPTION_CATALOG_URI:
        return catalog_uri_parse(value->text, value->folder, field, err);
    case OPTION_CATALOG_PROPERTY:
        return catalog_property_set(field, value, err);
    case OPTION_PATTERNS:
        return table_pattern_compile(value->text, field, err);
    case OPTION_PATTERN_RULES:
        return column_rules_parse(value->text, RULE_TABLES_BY_PATTERN, field, err);
    case OPTION_NAME_RULES:
        return column_rules_parse(value->text, RULE_TABLES_BY_NAME, field, err);
    case OPTION_TABLE_PROPERTY:
        properties_set(field, value->key + strlen("sink." TABLE_PROPERTY_PREFIX), value->text);
        return true;
    }
    return true;
}

static void store_number(enum option_type type, int64_t number, void *field)
{
    switch (type) {
    case OPTION_BOOLEAN:
        *(bool *)field = number;
        break;
    case OPTION_CHOICE:
    case OPTION_CHOICES:
        *(int *)field = (int)number;
        break;
    case OPTION_INTEGER:
    case OPTION_DURATION:
    case OPTION_SIZE:
    case OPTION_SERVER_ID:
        *(int64_t *)field = number;
        break;
    default:
        break;
    }
}

bool option_store(struct option_value *value, struct pipeline *pipeline, struct error *err)
{
    const struct option *option = value->option;
    void *field = (char *)pipeline + option->offset;

    if (option->type != OPTION_TABLE_PROPERTY && option->type != OPTION_STORE_SETTING &&
        option->type != OPTION_CATALOG_PROPERTY)
        option_clear(option, pipeline);
    if (option->type == OPTION_WAREHOUSE && pipeline->sink.catalog_type == CATALOG_REST)
        return catalog_warehouse_name(value->text, field, err);
    if (!parse(value, field, err))
        return false;
    if (option->stored)
        store_number(option->type, value->number, field);
    return true;
}

bool option_store_defaults(struct pipeline *pipeline, struct error *err)
{
    for (size_t i = 0; i < option_count; i++) {
        struct option_value value = {.option = &option_table[i],
                                     .text = option_table[i].default_value};

        if (value.text && !option_store(&value, pipeline, err))
            return false;
    }
    return true;
}

void option_clear(const struct option *option, struct pipeline *pipeline)
{
    void *field = (char *)pipeline + option->offset;

    switch (option->type) {
    case OPTION_TEXT:
    case OPTION_HOST:
    case OPTION_PATH:
    case OPTION_WAREHOUSE:
    case OPTION_READABLE_FILE:
    case OPTION_CATALOG_URI:
        free(*(char **)field);
        *(char **)field = NULL;
        break;
    case OPTION_PATTERNS:
        table_pattern_free(*(struct table_pattern **)field);
        *(struct table_pattern **)field = NULL;
        break;
    case OPTION_PATTERN_RULES:
    case OPTION_NAME_RULES:
        column_rules_free(field);
        break;
    case OPTION_CATALOG_PROPERTY:
    case OPTION_TABLE_PROPERTY:
        properties_free(field);
        break;
    case OPTION_STORE_SETTING:
        store_config_free(field);
        break;
    default:
        break;
    }
}

const char *option_list_separator(const struct option *option)
{
    switch (option->type) {
    case OPTION_ANY:
    case OPTION_CHOICES:
    case OPTION_PATTERNS:
        return ",";
    case OPTION_PATTERN_RULES:
    case OPTION_NAME_RULES:
        return ";";
    default:
        return NULL;
    }
}
