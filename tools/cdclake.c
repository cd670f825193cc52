#include "base/console.h"
#include "config/command_line.h"
#include "engine/engine.h"
#include "engine/process.h"
#include "observe/export/export.h"
#include "observe/report/commands.h"

static bool compact(const struct command_line *line, const struct pipeline *pipeline,
                    struct report *report, struct error *err)
{
    struct compaction result = {0};
    struct compact_options options = {.pipeline = pipeline,
                                      .warehouse = line->warehouse,
                                      .tables = &line->tables,
                                      .goal = line->rescale > 0 ? UPKEEP_RESCALE
                                              : line->full      ? UPKEEP_FULL
                                                                : UPKEEP_TIDY,
                                      .bucket_count = line->rescale,
                                      .dry_run = line->dry_run};
    bool ok = compact_run(&options, &result, err);

    report_compaction(&result, line->dry_run, report);
    compaction_free(&result);
    return ok;
}

static bool verify(const struct command_line *line, const struct control *control,
                   struct report *report, struct error *err)
{
    struct verification result = {0};
    struct verify_options options = {.control = control,
                                     .tables = &line->tables,
                                     .repair = line->repair,
                                     .shows_progress = true};

    process_set_up(EXIT_FAILED);

    bool ok = verify_run(&options, &result, err);

    report_verification(&result, report);
    verification_free(&result);
    return ok;
}

static bool make_report(const struct command_line *line, const struct control *control,
                        struct report *report, struct error *err)
{
    if (line->command == COMMAND_COMPACT)
        return compact(line, control->pipeline, report, err);
    if (line->command == COMMAND_VERIFY)
        return verify(line, control, report, err);
    return line->command == COMMAND_STATUS
               ? report_status(control->pipeline, line->pipeline, report, err)
               : report_validation(control->pipeline, line->pipeline, line->adopt, report, err);
}

static int show_report(const struct command_line *line, const struct control *control)
{
    struct report report = {0};
    struct buf text = {0};
    struct error err;
    int status;

    if (make_report(line, control, &report, &err)) {
        (line->json ? report_append_json : report_append_text)(&report, &text);
        status =
            console_print(buf_text(&text), report_has_critical(&report) ? EXIT_FAILED : EXIT_DONE);
    } else {
        status = console_fail(&err);
    }
    report_free(&report);
    buf_free(&text);
    return status;
}

static int ask(const struct command_line *line, const struct control *control)
{
    struct buf answer = {0};
    struct error err;
    bool ok = line->command == COMMAND_PAUSE    ? control_pause(control, &answer, &err)
              : line->command == COMMAND_RESUME ? control_resume(control, &answer, &err)
              : line->command == COMMAND_LIMIT
                  ? control_limit(control, line->rows_per_second, &answer, &err)
                  : control_resync(control, &line->tables, &answer, &err);

    if (answer.len > 0)
        buf_append_byte(&answer, '\n');

    int status = console_print(buf_text(&answer), EXIT_DONE);

    buf_free(&answer);
    return ok ? status : console_fail(&err);
}

static int print_flink_job(const struct command_line *line, const struct pipeline *pipeline)
{
    struct buf job = {0};
    struct error err;
    int status = export_flink(pipeline, line->format, &job, &err)
                     ? console_print(buf_text(&job), EXIT_DONE)
                     : console_fail(&err);

    buf_free(&job);
    return status;
}

static int operate(const struct command_line *line, const struct pipeline *pipeline)
{
    struct control control = {.pipeline = pipeline, .may_run_engine = true};
    struct engine_options options = {.pipeline_path = line->pipeline,
                                     .until_caught_up = line->until_caught_up,
                                     .standby = line->standby,
                                     .adopt = line->adopt};
    struct error err;

    switch (line->command) {
    case COMMAND_RUN:
        return engine_run(pipeline, &options, &err) ? EXIT_DONE : console_fail(&err);
    case COMMAND_RESYNC:
    case COMMAND_PAUSE:
    case COMMAND_RESUME:
    case COMMAND_LIMIT:
        return ask(line, &control);
    case COMMAND_EXPORT_FLINK:
        return print_flink_job(line, pipeline);
    default:
        return show_report(line, &control);
    }
}

static int carry_out(const struct command_line *line)
{
    struct pipeline pipeline;
    struct error err;

    if (line->command == COMMAND_HELP)
        return console_print(command_line_help, EXIT_DONE);
    if (line->command == COMMAND_VERSION)
        return console_print("cdclake " CDCLAKE_VERSION "\n", EXIT_DONE);
    if (!line->pipeline)
        return operate(line, NULL);
    if (!pipeline_read(&pipeline, line->pipeline, &err))
        return console_fail(&err);

    int status = operate(line, &pipeline);

    pipeline_free(&pipeline);
    return status;
}

int main(int argc, char **argv)
{
    struct command_line line;
    struct error err;

    console_set_up("cdclake");

    int status = command_line_read(argc, argv, &line, &err) ? carry_out(&line) : console_fail(&err);

    strings_free(&line.tables);
    return status;
}
