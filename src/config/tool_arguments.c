#include "config/tool_arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/units.h"
#include "config/table_pattern.h"
#include "config/text.h"

const char tool_arguments_help[] =
    "\n"
    "What to look at:\n"
    "  PIPELINE                 a pipeline file: its server, tables and lake\n"
    "  -h HOST  -P PORT  -S SOCKET  -u USER  -p[PASSWORD]\n"
    "  --defaults-file FILE  --defaults-extra-file FILE  --no-defaults\n"
    "  --ssl-mode MODE  --ssl-ca FILE  --ssl-cert FILE  --ssl-key FILE\n"
    "                           a server, as the mysql client takes it\n"
    "  --warehouse URI          lake tables, whoever wrote them\n"
    "  --flink URL              the Flink CDC job that writes them, by its web address\n"
    "  --flink-job NAME|ID  --flink-log-limit SIZE\n"
    "  --flink-ca FILE  --flink-cert FILE  --flink-key FILE\n"
    "  DATABASE, DATABASE.TABLE, --tables PATTERN\n"
    "                           only these tables, as in shop.orders_.*\n"
    "  --help, --version\n";

struct reader {
    const struct tool_syntax *syntax;
    void *own;
    struct tool_arguments *shared;
    char **rest; /* The arguments still to be read. */
};

static bool add_tables(void *own, const char *pattern, struct error *err)
{
    (void)err;
    buf_printf(&((struct tool_arguments *)own)->tables, ",%s", pattern);
    return true;
}

static bool add_database(void *own, const char *name, struct error *err)
{
    struct buf *tables = &((struct tool_arguments *)own)->tables;

    (void)err;
    buf_append_byte(tables, ',');
    table_pattern_append_table(tables, name, NULL);
    return true;
}

/* The value lies in argv, where other users of the machine can read it. */
static bool take_flink_url(void *own, const char *url, struct error *err)
{
    struct flink_arguments *flink = &((struct tool_arguments *)own)->flink;

    (void)err;
    free(flink->url);
    flink->url = xstrdup(url);
    flink_url_wipe((char *)url);
    return true;
}

static bool refuse_login_path(void *own, const char *value, struct error *err)
{
    (void)own;
    (void)value;
    return error_set(err, ERROR_CONFIG,
                     "--login-path is not supported; put the account in a --defaults-file");
}

#define SHARED(member) .offset = offsetof(struct tool_arguments, member)

static const struct tool_option shared_options[] = {
    {.name = "--help", .letter = '?', SHARED(wants_help)},
    {.name = "--version", .letter = 'V', SHARED(wants_version)},
    {.name = "--warehouse", .type = TOOL_TEXT, SHARED(warehouse)},
    {.name = "--flink", .type = TOOL_CUSTOM, .set = take_flink_url},
    {.name = "--flink-job", .type = TOOL_TEXT, SHARED(flink.job)},
    {.name = "--flink-ca", .type = TOOL_TEXT, SHARED(flink.ca_file)},
    {.name = "--flink-cert", .type = TOOL_TEXT, SHARED(flink.cert_file)},
    {.name = "--flink-key", .type = TOOL_TEXT, SHARED(flink.key_file)},
    {.name = "--flink-log-limit", .type = TOOL_TEXT, SHARED(flink.log_limit)},
    {.name = "--tables", .type = TOOL_CUSTOM, .set = add_tables},
    {.name = "--database", .letter = 'D', .type = TOOL_CUSTOM, .set = add_database},
    {.name = "--defaults-file", .type = TOOL_TEXT, SHARED(client.file)},
    {.name = "--defaults-extra-file", .type = TOOL_TEXT, SHARED(client.extra_file)},
    {.name = "--defaults-group-suffix", .type = TOOL_TEXT, SHARED(client.group_suffix)},
    {.name = "--no-defaults", SHARED(client.no_files)},
    {.name = "--login-path", .type = TOOL_CUSTOM, .set = refuse_login_path},
};

static const struct {
    char letter;
    const char *name;
} client_letters[] = {
    {'h', "--host"}, {'P', "--port"}, {'u', "--user"}, {'p', "--password"}, {'S', "--socket"},
};

/* The tool's own options come first; *into is the struct that the option belongs to. */
static const struct tool_option *option_at(struct reader *reader, size_t index, void **into)
{
    size_t own_count = reader->syntax->option_count;

    *into = index < own_count ? reader->own : reader->shared;
    if (index < own_count)
        return &reader->syntax->options[index];
    return index - own_count < COUNT_OF(shared_options) ? &shared_options[index - own_count] : NULL;
}

static bool parse_number(const struct tool_option *option, const char *text, void *field)
{
    char *end;

    errno = 0;

    double number = strtod(text, &end);
    bool is_bare = *end == '\0' && isdigit((uint8_t)text[text[0] == '.']);
    int64_t whole = 0;

    if (errno != 0 || !(fabs(number) < 0x1p53))
        return false;
    if (option->type == TOOL_DURATION && is_bare)
        whole = llround(number * 1000);
    else if (option->type == TOOL_DURATION ? !units_parse_duration(text, &whole) : !is_bare)
        return false;
    if (option->type == TOOL_INTEGER && (double)(whole = (int64_t)number) != number)
        return false;
    if (option->type == TOOL_NUMBER)
        *(double *)field = number;
    else
        number = (double)(*(int64_t *)field = whole);
    return number >= (double)option->min && (option->max == 0 || number <= (double)option->max);
}

static bool refuse_number(const struct tool_option *option, struct error *err)
{
    bool is_duration = option->type == TOOL_DURATION;
    const char *unit = is_duration ? "ms" : "";
    const char *kind = is_duration                    ? "a duration such as 30s or 5min,"
                       : option->type == TOOL_INTEGER ? "a whole number"
                                                      : "a number";

    if (option->max == 0)
        return error_set(err, ERROR_CONFIG, "%s takes %s of %" PRId64 "%s or more", option->name,
                         kind, option->min, unit);
    return error_set(err, ERROR_CONFIG, "%s takes %s from %" PRId64 "%s to %" PRId64 "%s",
                     option->name, kind, option->min, unit, option->max, unit);
}

static bool take_value(struct reader *reader, const char *name, char **value, struct error *err)
{
    if (!*value && *reader->rest && !text_after(*reader->rest, "--"))
        *value = *reader->rest++;
    return (*value && **value) || error_set(err, ERROR_CONFIG, "%s needs a value", name);
}

static bool store(struct reader *reader, const struct tool_option *option, void *into, char *value,
                  struct error *err)
{
    void *field = (char *)into + option->offset;

    if (option->type == TOOL_FLAG) {
        *(bool *)field = true;
        return !value || error_set(err, ERROR_CONFIG, "%s takes no value", option->name);
    }
    if (!take_value(reader, option->name, &value, err))
        return false;
    if (option->type == TOOL_CUSTOM)
        return option->set(into, value, err);
    if (option->type != TOOL_TEXT)
        return parse_number(option, value, field) || refuse_number(option, err);
    *(const char **)field = value;
    return true;
}

/* `value` is what was joined to the option, or NULL. */
static bool read_option(struct reader *reader, const char *name, char *value, struct error *err)
{
    const struct tool_option *option;
    const char *nearest = "--help";
    bool needs_value;
    void *into;

    for (size_t i = 0; (option = option_at(reader, i, &into)); i++) {
        if (strcmp(option->name, name) == 0)
            return store(reader, option, into, value, err);
        if (text_distance(option->name, name) <= 2)
            nearest = option->name;
    }
    /* What starts like this may be a password that lacks its equals sign. */
    if (!client_options_know(name + 2, &needs_value))
        return error_set(err, ERROR_CONFIG, "unknown option %s; try %s",
                         text_after(name, "--pass") ? "--pass..." : text_excerpt(name).text,
                         nearest);
    if (needs_value && !take_value(reader, name, &value, err))
        return false;
    client_options_set(&reader->shared->client, name + 2, value);
    if (value && strcmp(name, "--password") == 0)
        explicit_bzero(value, strlen(value));
    return true;
}

static bool read_long(struct reader *reader, char *argument, struct error *err)
{
    size_t len = strcspn(argument, "=");
    char *name = xstrndup(argument, len);

    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';

    bool ok = read_option(reader, name, argument[len] ? argument + len + 1 : NULL, err);

    free(name);
    return ok;
}

static const char *name_of_letter(struct reader *reader, char letter, bool *is_flag)
{
    const struct tool_option *option;
    void *into;

    for (size_t i = 0; (option = option_at(reader, i, &into)); i++) {
        *is_flag = option->type == TOOL_FLAG;
        if (option->letter == letter)
            return option->name;
    }
    *is_flag = false;
    for (size_t i = 0; i < COUNT_OF(client_letters); i++) {
        if (client_letters[i].letter == letter)
            return client_letters[i].name;
    }
    return NULL;
}

static bool read_letters(struct reader *reader, char *letters, struct error *err)
{
    /* With no host after it, -h is a call for help. */
    if (strcmp(letters, "h") == 0 && !*reader->rest)
        return read_option(reader, "--help", NULL, err);
    for (bool is_flag = true; is_flag && *letters; letters++) {
        const char *name = name_of_letter(reader, *letters, &is_flag);

        if (!name)
            return error_set(err, ERROR_CONFIG, "unknown option -%c; try --help", *letters);
        if (!read_option(reader, name, !is_flag && letters[1] ? letters + 1 : NULL, err))
            return false;
    }
    return true;
}

bool tool_arguments_read(char **rest, const struct tool_syntax *syntax, void *own,
                         struct tool_arguments *arguments, struct error *err)
{
    struct reader reader = {.syntax = syntax, .own = own, .shared = arguments, .rest = rest};
    bool options_ended = false;

    while (*reader.rest) {
        char *argument = *reader.rest++;

        if (options_ended || argument[0] != '-' || !argument[1])
            *ARRAY_PUSH(arguments->words, arguments->word_count) = argument;
        else if (strcmp(argument, "--") == 0)
            options_ended = true;
        else if (!(argument[1] == '-' ? read_long(&reader, argument, err)
                                      : read_letters(&reader, argument + 1, err)))
            return false;
    }
    return true;
}

void tool_arguments_free(struct tool_arguments *arguments)
{
    free(arguments->words);
    free(arguments->flink.url);
    buf_free(&arguments->tables);
    properties_free(&arguments->client.given);
}
