#include "config/command_line.h"

#include <stdlib.h>
#include <strings.h>

#include "base/buf.h"

#define MAX_BUCKETS 32767

const char command_line_help[] =
    "Usage: cdclake COMMAND [OPTION...] PIPELINE\n"
    "       cdclake verify [OPTION...] PIPELINE [TABLE...]\n"
    "       cdclake resync PIPELINE TABLE...\n"
    "       cdclake limit PIPELINE ROWS_PER_SECOND\n"
    "       cdclake compact [OPTION...] PIPELINE|--warehouse URI [TABLE...]\n"
    "       cdclake export-flink PIPELINE --format yaml|sql\n"
    "Mirror MySQL tables into Apache Iceberg or Apache Paimon.\n"
    "PIPELINE is a Flink CDC pipeline YAML file or a Flink SQL script, and TABLE is\n"
    "database.table.\n"
    "\n"
    "Commands:\n"
    "  run        load the tables, then follow the binlog until SIGTERM or Ctrl-C\n"
    "  validate   check the file, the source and the sink, and list the tables\n"
    "  status     show where each table stands\n"
    "  verify     compare every value in the lake with the source\n"
    "  resync     load tables again, and swap each in with one commit\n"
    "  compact    compact lake tables, expire their snapshots and remove orphans\n"
    "  pause      have the running engine commit, and read nothing more\n"
    "  resume     have it go on\n"
    "  limit      set the rows that it loads each second; 0 for no limit\n"
    "  export-flink\n"
    "             print a Flink CDC job that continues the same lake tables\n"
    "\n"
    "Options:\n"
    "  --until-caught-up   run: commit what the source holds now, and exit\n"
    "  --standby           run: wait for the running engine to end, and take over\n"
    "  --adopt position    run, validate: take over tables that Flink wrote, and replay\n"
    "                      the binlog from scan.startup.mode\n"
    "  --adopt reload      the same, but load their rows again\n"
    "  --json              validate, status, verify, compact: report as JSON\n"
    "  --repair            verify: read the rows that differ again, and check them\n"
    "  --warehouse URI     compact: take the tables there, whoever wrote them\n"
    "  --dry-run           compact: only list the work\n"
    "  --full              compact: leave no deletes and the fewest files\n"
    "  --rescale N         compact: rewrite a Paimon table into N buckets\n"
    "  --format yaml|sql   export-flink: a Flink CDC pipeline, or a Flink SQL script\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed, found a difference or left a table blocked,\n"
    "2 bad usage or configuration. See cdclake(1), cdclake.yaml(5) and cdclake.sql(5).\n";

/* What follows the pipeline. */
enum operands {
    OPERANDS_NONE,
    OPERANDS_ANY_TABLES,
    OPERANDS_SOME_TABLES,
    OPERANDS_RATE,
};

static const struct {
    const char *name;
    enum operands operands;
} commands[] = {
    [COMMAND_RUN] = {.name = "run"},
    [COMMAND_VALIDATE] = {.name = "validate"},
    [COMMAND_STATUS] = {.name = "status"},
    [COMMAND_VERIFY] = {.name = "verify", .operands = OPERANDS_ANY_TABLES},
    [COMMAND_RESYNC] = {.name = "resync", .operands = OPERANDS_SOME_TABLES},
    [COMMAND_COMPACT] = {.name = "compact", .operands = OPERANDS_ANY_TABLES},
    [COMMAND_PAUSE] = {.name = "pause"},
    [COMMAND_RESUME] = {.name = "resume"},
    [COMMAND_LIMIT] = {.name = "limit", .operands = OPERANDS_RATE},
    [COMMAND_EXPORT_FLINK] = {.name = "export-flink"},
};

static bool set_warehouse(struct command_line *line, const char *value, struct error *err)
{
    (void)err;
    line->warehouse = value;
    return true;
}

static bool set_rescale(struct command_line *line, const char *value, struct error *err)
{
    char *end;
    long count = strtol(value, &end, 10);

    if (*end != '\0' || count < 1 || count > MAX_BUCKETS)
        return error_set(err, ERROR_CONFIG,
                         "--rescale takes a count of buckets from 1 to %d, not %s", MAX_BUCKETS,
                         value);
    line->rescale = (int32_t)count;
    return true;
}

static bool set_adopt(struct command_line *line, const char *value, struct error *err)
{
    line->adopt = strcmp(value, "position") == 0 ? ADOPT_POSITION
                  : strcmp(value, "reload") == 0 ? ADOPT_RELOAD
                                                 : ADOPT_NOTHING;
    return line->adopt != ADOPT_NOTHING ||
           error_set(err, ERROR_CONFIG, "--adopt takes position or reload, not %s", value);
}

static bool set_format(struct command_line *line, const char *value, struct error *err)
{
    line->format = strcasecmp(value, "yaml") == 0  ? JOB_YAML
                   : strcasecmp(value, "sql") == 0 ? JOB_SQL
                                                   : JOB_UNNAMED;
    return line->format != JOB_UNNAMED ||
           error_set(err, ERROR_CONFIG, "--format takes yaml or sql, not %s", value);
}

#define FOR(command) (1U << COMMAND_##command)

/* An option either sets a flag or takes a value. */
static const struct {
    const char *name;
    unsigned commands;
    size_t flag;
    bool (*set)(struct command_line *line, const char *value, struct error *err);
} options[] = {
    {.name = "--until-caught-up",
     .commands = FOR(RUN),
     .flag = offsetof(struct command_line, until_caught_up)},
    {.name = "--standby", .commands = FOR(RUN), .flag = offsetof(struct command_line, standby)},
    {.name = "--adopt", .commands = FOR(RUN) | FOR(VALIDATE), .set = set_adopt},
    {.name = "--json",
     .commands = FOR(VALIDATE) | FOR(STATUS) | FOR(VERIFY) | FOR(COMPACT),
     .flag = offsetof(struct command_line, json)},
    {.name = "--repair", .commands = FOR(VERIFY), .flag = offsetof(struct command_line, repair)},
    {.name = "--dry-run", .commands = FOR(COMPACT), .flag = offsetof(struct command_line, dry_run)},
    {.name = "--full", .commands = FOR(COMPACT), .flag = offsetof(struct command_line, full)},
    {.name = "--warehouse", .commands = FOR(COMPACT), .set = set_warehouse},
    {.name = "--rescale", .commands = FOR(COMPACT), .set = set_rescale},
    {.name = "--format", .commands = FOR(EXPORT_FLINK), .set = set_format},
};

/* Shows nothing of what follows "=", which may be a password. */
static bool refuse_option(const char *text, enum command command, struct error *err)
{
    struct buf known = {0};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].commands & 1U << command)
            buf_printf(&known, "%s%s", known.len > 0 ? ", " : "", options[i].name);
    }
    error_format(err, ERROR_CONFIG, "unknown option %.*s; %s takes %s", (int)strcspn(text, "="),
                 text, commands[command].name, known.len > 0 ? buf_text(&known) : "none");
    buf_free(&known);
    return false;
}

/* Moves *argument to the last one that it used. */
static bool read_option(char ***argument, struct command_line *line, struct error *err)
{
    const char *text = **argument;
    size_t len = strcspn(text, "=");

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!(options[i].commands & 1U << line->command) || strlen(options[i].name) != len ||
            strncmp(options[i].name, text, len) != 0 || (text[len] && !options[i].set))
            continue;
        if (!options[i].set) {
            *((bool *)line + options[i].flag) = true;
            return true;
        }

        const char *value = text[len] ? text + len + 1 : *++*argument;

        if (!value || !value[0])
            return error_set(err, ERROR_CONFIG, "%s needs a value", options[i].name);
        return options[i].set(line, value, err);
    }
    return refuse_option(text, line->command, err);
}

static bool set_rate(struct command_line *line, const char *value, struct error *err)
{
    char *end;

    line->rows_per_second = strtoll(value, &end, 10);
    return (end > value && *end == '\0' && line->rows_per_second >= 0 &&
            line->rows_per_second <= INT32_MAX) ||
           error_set(err, ERROR_CONFIG,
                     "limit takes rows per second from 1 to %d, or 0 for no limit, not %s",
                     INT32_MAX, value);
}

static bool assign_words(const char **words, size_t count, struct command_line *line,
                         struct error *err)
{
    const char *name = commands[line->command].name;
    enum operands operands = commands[line->command].operands;

    if (!line->warehouse && count == 0)
        return error_set(err, ERROR_CONFIG, "%s needs a pipeline file; see cdclake --help", name);
    if (operands == OPERANDS_NONE && count > 1)
        return error_set(err, ERROR_CONFIG, "%s takes one pipeline file, not %s too", name,
                         words[1]);
    if (operands == OPERANDS_SOME_TABLES && count == 1)
        return error_set(err, ERROR_CONFIG,
                         "%s needs a table after the pipeline file; write it as database.table",
                         name);
    if (operands == OPERANDS_RATE && count != 2)
        return error_set(err, ERROR_CONFIG,
                         "%s takes a pipeline file and the rows per second; give 0 for no limit",
                         name);
    if (line->command == COMMAND_EXPORT_FLINK && line->format == JOB_UNNAMED)
        return error_set(err, ERROR_CONFIG, "%s needs --format yaml or --format sql", name);
    line->pipeline = line->warehouse ? NULL : words[0];
    if (operands == OPERANDS_RATE)
        return set_rate(line, words[1], err);
    for (size_t i = !line->warehouse; i < count; i++)
        strings_add(&line->tables, words[i]);
    return true;
}

static bool read_command(const char *word, struct command_line *line, struct error *err)
{
    struct buf known = {0};

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i].name) == 0) {
            line->command = (enum command)i;
            return true;
        }
    }
    for (size_t i = 0; i + 1 < COUNT_OF(commands); i++)
        buf_printf(&known, "%s%s", i > 0 ? ", " : "", commands[i].name);
    error_format(err, ERROR_CONFIG, "unknown command %s; use %s or %s", word, buf_text(&known),
                 commands[COUNT_OF(commands) - 1].name);
    buf_free(&known);
    return false;
}

static bool asks_about_program(int argc, char **argv, struct command_line *line)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        bool wants_help = strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0;

        if (wants_help || strcmp(argv[i], "--version") == 0) {
            line->command = wants_help ? COMMAND_HELP : COMMAND_VERSION;
            return true;
        }
    }
    return false;
}

bool command_line_read(int argc, char **argv, struct command_line *line, struct error *err)
{
    const char **words = (const char **)argv + 2; /* Gathered in place. */
    size_t count = 0;
    bool options_ended = false;

    *line = (struct command_line){0};
    if (asks_about_program(argc, argv, line))
        return true;
    if (argc < 2)
        return error_set(err, ERROR_CONFIG, "no command given; see cdclake --help");
    if (!read_command(argv[1], line, err))
        return false;
    for (char **argument = argv + 2; *argument; argument++) {
        if (options_ended || (*argument)[0] != '-')
            words[count++] = *argument;
        else if (strcmp(*argument, "--") == 0)
            options_ended = true;
        else if (!read_option(&argument, line, err))
            return false;
    }
    return assign_words(words, count, line, err);
}
