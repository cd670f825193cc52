#include <unistd.h>

#include "base/console.h"
#include "tui/dashboard.h"

#define OWN(member) offsetof(struct dashboard_options, member)

static const struct tool_option options[] = {
    {.name = "--screen", .type = TOOL_CUSTOM, .set = dashboard_set_screen},
    {.name = "--filter", .type = TOOL_TEXT, .offset = OWN(filter)},
    {.name = "--once", .type = TOOL_FLAG, .offset = OWN(once)},
    {.name = "--timeout", .type = TOOL_DURATION, .offset = OWN(timeout_ms), .min = 1},
    {.name = "--interval", .type = TOOL_DURATION, .offset = OWN(interval_ms), .min = 100},
    {.name = "--readonly", .type = TOOL_FLAG, .offset = OWN(readonly)},
    {.name = "--ascii", .type = TOOL_FLAG, .offset = OWN(ascii)},
    {.name = "--no-color", .type = TOOL_FLAG, .offset = OWN(no_color)},
};

static const struct tool_syntax syntax = {
    .program = "cdclake-top",
    .help = "Usage: cdclake-top [OPTION...] [PIPELINE] [TABLE...]\n"
            "Shows a pipeline, a server, a warehouse or a Flink job, live. ? shows the keys.\n"
            "\n"
            "  --screen NAME        overview, chunks, buckets, compaction, binlog, schema,\n"
            "                       findings, flink or log\n"
            "  --filter TEXT        only the rows that hold this text\n"
            "  --once               print the screen as text, and exit\n"
            "  --timeout TIME       how long --once waits for its facts (30s)\n"
            "  --interval TIME      between looks at the server and the lake (2s)\n"
            "  --readonly           no actions\n"
            "  --ascii              draw with ASCII only\n"
            "  --no-color           as does NO_COLOR\n",
    .options = options,
    .option_count = COUNT_OF(options),
};

int main(int argc, char **argv)
{
    struct dashboard_options own = {.interval_ms = 2000, .timeout_ms = 30000};
    struct tool_options subject;
    struct error err;
    bool is_stuck = false;
    int status;

    console_set_up(syntax.program);
    if (!tool_options_read(argc, argv, &syntax, &own, &subject, &err))
        status = console_fail(&err);
    else if (subject.answer)
        status = console_print(subject.answer, EXIT_DONE);
    else
        status = dashboard_run(&subject, &own, &is_stuck);
    if (is_stuck)
        _exit(status);
    tool_options_free(&subject);
    return status;
}
