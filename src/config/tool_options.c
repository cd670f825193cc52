#include "config/tool_options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/units.h"
#include "config/client_options.h"
#include "config/option_value.h"
#include "config/table_pattern.h"
#include "config/text.h"

static const char shared_help[] =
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

struct shared {
    struct client_options client;
    const char *warehouse;
    struct flink_arguments flink;
    struct buf tables; /* Patterns, each after a comma. */
    bool wants_help;
    bool wants_version;
};

/* The arguments that are no options. */
struct words {
    const char **items;
    size_t count;
};

struct reader {
    const struct tool_syntax *syntax;
    void *own;
    struct shared shared;
    char **rest; /* The arguments still to be read. */
};

static bool add_tables(void *own, const char *pattern, struct error *err)
{
    (void)err;
    buf_printf(&((struct shared *)own)->tables, ",%s", pattern);
    return true;
}

static bool add_database(void *own, const char *name, struct error *err)
{
    struct buf *tables = &((struct shared *)own)->tables;

    (void)err;
    buf_append_byte(tables, ',');
    table_pattern_append_table(tables, name, NULL);
    return true;
}

/* The value lies in argv, where other users of the machine can read it. */
static bool take_flink_url(void *own, const char *url, struct error *err)
{
    struct flink_arguments *flink = &((struct shared *)own)->flink;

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

#define SHARED(member) .offset = offsetof(struct shared, member)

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

    *into = index < own_count ? reader->own : &reader->shared;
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
    client_options_set(&reader->shared.client, name + 2, value);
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

static bool read_arguments(struct reader *reader, struct words *words, struct error *err)
{
    bool options_ended = false;

    while (*reader->rest) {
        char *argument = *reader->rest++;

        if (options_ended || argument[0] != '-' || !argument[1])
            *ARRAY_PUSH(words->items, words->count) = argument;
        else if (strcmp(argument, "--") == 0)
            options_ended = true;
        else if (!(argument[1] == '-' ? read_long(reader, argument, err)
                                      : read_letters(reader, argument + 1, err)))
            return false;
    }
    return true;
}

/* A word that is no file's name is a database or a table. */
static bool names_a_file(const char *word)
{
    const char *extension = strrchr(word, '.');
    struct stat info;

    if (extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0))
        return true;
    return strchr(word, '/') || (stat(word, &info) == 0 && !S_ISDIR(info.st_mode));
}

static bool assign_words(const struct words *words, struct shared *shared,
                         struct tool_options *options, struct error *err)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (text_after(word, "http://") || text_after(word, "https://"))
            return error_set(err, ERROR_CONFIG, "the address of a Flink cluster follows --flink");
        if (i == 0 && names_a_file(word))
            options->pipeline_path = word;
        else if (names_a_file(word))
            return error_set(err, ERROR_CONFIG, "give one pipeline file, before any table");
        else if (!(strchr(word, '.') ? add_tables : add_database)(shared, word, err))
            return false;
    }
    return true;
}

static bool store_defaults(struct pipeline *pipeline, struct error *err)
{
    pipeline->parallelism = pipeline_default_parallelism();
    return option_store_defaults(pipeline, err) &&
           table_pattern_compile("*.\\.*", &pipeline->source.tables, err);
}

static bool choose_tables(struct shared *shared, struct tool_options *options, struct error *err)
{
    struct table_pattern **tables = &options->pipeline.source.tables;

    if (shared->tables.len == 0)
        return true;
    options->tables = buf_take_text(&shared->tables);
    memmove(options->tables, options->tables + 1, strlen(options->tables));
    table_pattern_free(*tables);
    return table_pattern_compile(options->tables, tables, err);
}

static bool choose_lake(const struct shared *shared, struct tool_options *options,
                        struct error *err)
{
    options->has_lake =
        shared->warehouse || (options->pipeline_path && !options->pipeline.has_unread_sink);
    if (shared->warehouse)
        return catalog_list_of_warehouse(shared->warehouse, &options->catalogs, err);
    if (options->has_lake)
        options->catalogs.items[options->catalogs.count++] = options->pipeline.sink;
    return true;
}

static bool choose_source(const struct shared *shared, const char *program,
                          struct tool_options *options, struct error *err)
{
    if ((shared->warehouse || options->flink.url) && !options->pipeline_path &&
        !client_options_name_a_server(&shared->client))
        return true;
    if (!client_options_apply(&shared->client, program, &options->pipeline, &options->has_source,
                              err))
        return false;
    return options->has_source ||
           error_set(err, ERROR_CONFIG,
                     "give a pipeline file, a server (-h HOST -u USER -p), a --warehouse or "
                     "--flink URL; see %s --help",
                     program);
}

/* After "-p secret", the password is read as a name, which a message must then not repeat. */
static bool hide_words(const struct shared *shared, const struct words *words, struct error *err)
{
    for (size_t i = 0; shared->client.asks_password && i < words->count; i++) {
        if (strstr(err->message, text_excerpt(words->items[i]).text))
            error_format(err, ERROR_CONFIG,
                         "argument %zu is no readable pipeline file and no table; a password "
                         "follows -p with no space",
                         i + 1);
    }
    return false;
}

static bool read_pipeline(const struct tool_syntax *syntax, struct tool_options *options,
                          struct error *err)
{
    struct error of_source;

    if (!options->pipeline_path)
        return store_defaults(&options->pipeline, err);
    if ((options->has_engine = pipeline_read(&options->pipeline, options->pipeline_path, err)))
        return true;
    if (!(syntax->source_suffices || options->flink.url) ||
        !pipeline_read_source(&options->pipeline, options->pipeline_path, &of_source))
        return false;
    log_warning("only the source %s looked at, since cdclake could not run %s",
                options->pipeline.has_unread_sink ? "is" : "and the lake are", err->message);
    return true;
}

static bool settle(struct reader *reader, const struct words *words, struct tool_options *options,
                   struct error *err)
{
    struct shared *shared = &reader->shared;

    if (!flink_target_read(&shared->flink, &options->flink, err) ||
        !assign_words(words, shared, options, err))
        return false;
    if (!read_pipeline(reader->syntax, options, err) || !choose_tables(shared, options, err))
        return hide_words(shared, words, err);
    return choose_lake(shared, options, err) &&
           choose_source(shared, reader->syntax->program, options, err);
}

bool tool_options_read(int argc, char **argv, const struct tool_syntax *syntax, void *own,
                       struct tool_options *options, struct error *err)
{
    struct reader reader = {.syntax = syntax, .own = own, .rest = argv + (argc > 0)};
    struct words words = {0};

    *options = (struct tool_options){0};

    bool ok = read_arguments(&reader, &words, err);

    if (ok && reader.shared.wants_help)
        options->answer = xasprintf("%s%s", syntax->help, shared_help);
    else if (ok && reader.shared.wants_version)
        options->answer = xasprintf("%s " CDCLAKE_VERSION "\n", syntax->program);
    else
        ok = ok && settle(&reader, &words, options, err);
    if (!ok)
        err->kind = ERROR_CONFIG;
    free(words.items);
    free(reader.shared.flink.url);
    buf_free(&reader.shared.tables);
    properties_free(&reader.shared.client.given);
    return ok;
}

bool tool_options_name_tables(const struct tool_options *options)
{
    return options->pipeline_path || options->tables;
}

void tool_options_free(struct tool_options *options)
{
    flink_target_free(&options->flink);
    free(options->answer);
    free(options->tables);
    catalog_list_free(&options->catalogs);
    pipeline_free(&options->pipeline);
    *options = (struct tool_options){0};
}
