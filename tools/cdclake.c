#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "base/utf8.h"
#include "engine/engine.h"
#include "observe/collect.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

/* A command either fills a report or, with no `collect`, runs the engine. */
static const struct command {
    const char *name;
    const char *flag;
    bool (*collect)(const struct pipeline *pipeline, struct report *report, struct error *err);
} commands[] = {
    {.name = "run", .flag = "--until-caught-up"},
    {.name = "validate", .flag = "--json", .collect = collect_validation},
    {.name = "status", .flag = "--json", .collect = collect_status},
};

static const char help[] =
    "Usage: cdclake COMMAND [OPTION] PIPELINE\n"
    "Mirror MySQL tables into Apache Iceberg. PIPELINE is a Flink CDC pipeline YAML file.\n"
    "\n"
    "Commands:\n"
    "  run        load the tables, then follow the binlog until SIGTERM or Ctrl-C\n"
    "  validate   check the file, the source and the sink, and list the tables\n"
    "  status     show where each table stands\n"
    "\n"
    "Options:\n"
    "  --until-caught-up   run: commit what the source holds now, and exit\n"
    "  --json              validate, status: print the report as JSON\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed or a table is blocked, 2 bad usage or configuration.\n"
    "See cdclake(1) and cdclake.yaml(5).\n";

struct request {
    const struct command *command;
    bool has_flag;
    const char *path;
};

static bool read_arguments(int argc, char **argv, struct request *request, struct error *err)
{
    bool options_ended = false;

    if (argc < 2)
        return error_set(err, ERROR_CONFIG, "no command given; see cdclake --help");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            request->command = &commands[i];
    }
    if (!request->command)
        return error_set(err, ERROR_CONFIG, "unknown command %s; use run, validate or status",
                         argv[1]);
    for (int i = 2; i < argc; i++) {
        bool is_option = !options_ended && argv[i][0] == '-';

        if (is_option && strcmp(argv[i], "--") == 0)
            options_ended = true;
        else if (is_option && strcmp(argv[i], request->command->flag) == 0)
            request->has_flag = true;
        else if (is_option)
            return error_set(err, ERROR_CONFIG, "unknown option %s; %s takes only %s", argv[i],
                             argv[1], request->command->flag);
        else if (request->path)
            return error_set(err, ERROR_CONFIG, "%s takes one pipeline file, not %s too", argv[1],
                             argv[i]);
        else
            request->path = argv[i];
    }
    return request->path ||
           error_set(err, ERROR_CONFIG, "%s needs a pipeline file; see cdclake --help", argv[1]);
}

static int fail(const struct error *err)
{
    struct buf text = {0};

    utf8_append_printable(&text, span_of_text(err->message));
    fprintf(stderr, "cdclake: %s\n", buf_text(&text));
    buf_free(&text);
    return err->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

static int print(const char *text, int status)
{
    struct error err;

    if (fputs(text, stdout) != EOF && fflush(stdout) == 0)
        return status;
    error_format_errno(&err, "cannot write to standard output");
    return fail(&err);
}

static int show_report(const struct request *request, const struct pipeline *pipeline)
{
    struct report report = {0};
    struct buf text = {0};
    struct error err;
    int status;

    if (request->command->collect(pipeline, &report, &err)) {
        (request->has_flag ? report_append_json : report_append_text)(&report, &text);
        status = print(buf_text(&text), report_has_critical(&report) ? EXIT_FAILED : EXIT_DONE);
    } else {
        status = fail(&err);
    }
    report_free(&report);
    buf_free(&text);
    return status;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct pipeline pipeline;
    struct error err;
    int status;

    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return print(help, EXIT_DONE);
        if (strcmp(argv[i], "--version") == 0)
            return print("cdclake " CDCLAKE_VERSION "\n", EXIT_DONE);
    }
    /* For the width of names; all our text is UTF-8, and no locale may change how SQL is read. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A closed socket comes back as an error from the call that wrote to it. */
    signal(SIGPIPE, SIG_IGN);
    if (!read_arguments(argc, argv, &request, &err) ||
        !pipeline_read(&pipeline, request.path, &err))
        return fail(&err);
    if (request.command->collect)
        status = show_report(&request, &pipeline);
    else
        status = engine_run(&pipeline, request.has_flag, &err) ? EXIT_DONE : fail(&err);
    pipeline_free(&pipeline);
    return status;
}
