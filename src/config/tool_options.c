#include "config/tool_options.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/log.h"
#include "config/option_value.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "config/tool_arguments.h"

/* A word that is no file's name is a database or a table. */
static bool names_a_file(const char *word)
{
    const char *extension = strrchr(word, '.');
    struct stat info;

    if (extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0))
        return true;
    return strchr(word, '/') || (stat(word, &info) == 0 && !S_ISDIR(info.st_mode));
}

static void add_word(struct buf *tables, const char *word)
{
    buf_append_byte(tables, ',');
    if (strchr(word, '.'))
        buf_append_text(tables, word);
    else
        table_pattern_append_table(tables, word, NULL);
}

static bool assign_words(struct tool_arguments *given, struct tool_options *options,
                         struct error *err)
{
    for (size_t i = 0; i < given->word_count; i++) {
        const char *word = given->words[i];

        if (text_after(word, "http://") || text_after(word, "https://"))
            return error_set(err, ERROR_CONFIG, "the address of a Flink cluster follows --flink");
        if (i == 0 && names_a_file(word))
            options->pipeline_path = word;
        else if (names_a_file(word))
            return error_set(err, ERROR_CONFIG, "give one pipeline file, before any table");
        else
            add_word(&given->tables, word);
    }
    return true;
}

static bool store_defaults(struct pipeline *pipeline, struct error *err)
{
    pipeline->parallelism = pipeline_default_parallelism();
    return option_store_defaults(pipeline, err) &&
           table_pattern_compile("*.\\.*", &pipeline->source.tables, err);
}

static bool choose_tables(struct tool_arguments *given, struct tool_options *options,
                          struct error *err)
{
    struct table_pattern **tables = &options->pipeline.source.tables;

    if (given->tables.len == 0)
        return true;
    options->tables = buf_take_text(&given->tables);
    memmove(options->tables, options->tables + 1, strlen(options->tables));
    table_pattern_free(*tables);
    return table_pattern_compile(options->tables, tables, err);
}

static bool choose_lake(const struct tool_arguments *given, struct tool_options *options,
                        struct error *err)
{
    options->has_lake =
        given->warehouse || (options->pipeline_path && !options->pipeline.has_unread_sink);
    if (given->warehouse)
        return catalog_list_of_warehouse(given->warehouse, &options->catalogs, err);
    if (options->has_lake)
        options->catalogs.items[options->catalogs.count++] = options->pipeline.sink;
    return true;
}

static bool choose_source(const struct tool_arguments *given, const char *program,
                          struct tool_options *options, struct error *err)
{
    if ((given->warehouse || options->flink.url) && !options->pipeline_path &&
        !client_options_name_a_server(&given->client))
        return true;
    if (!client_options_apply(&given->client, program, &options->pipeline, &options->has_source,
                              err))
        return false;
    return options->has_source ||
           error_set(err, ERROR_CONFIG,
                     "give a pipeline file, a server (-h HOST -u USER -p), a --warehouse or "
                     "--flink URL; see %s --help",
                     program);
}

/* After "-p secret", the password is read as a name, which a message must then not repeat. */
static bool hide_words(const struct tool_arguments *given, struct error *err)
{
    for (size_t i = 0; given->client.asks_password && i < given->word_count; i++) {
        if (strstr(err->message, text_excerpt(given->words[i]).text))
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

static bool settle(struct tool_arguments *given, const struct tool_syntax *syntax,
                   struct tool_options *options, struct error *err)
{
    if (!flink_target_read(&given->flink, &options->flink, err) ||
        !assign_words(given, options, err))
        return false;
    if (!read_pipeline(syntax, options, err) || !choose_tables(given, options, err))
        return hide_words(given, err);
    return choose_lake(given, options, err) && choose_source(given, syntax->program, options, err);
}

bool tool_options_read(int argc, char **argv, const struct tool_syntax *syntax, void *own,
                       struct tool_options *options, struct error *err)
{
    struct tool_arguments given = {0};

    *options = (struct tool_options){0};

    bool ok = tool_arguments_read(argv + (argc > 0), syntax, own, &given, err);

    if (ok && given.wants_help)
        options->answer = xasprintf("%s%s", syntax->help, tool_arguments_help);
    else if (ok && given.wants_version)
        options->answer = xasprintf("%s " CDCLAKE_VERSION "\n", syntax->program);
    else
        ok = ok && settle(&given, syntax, options, err);
    if (!ok)
        err->kind = ERROR_CONFIG;
    tool_arguments_free(&given);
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
