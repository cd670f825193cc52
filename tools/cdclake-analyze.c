#include "base/console.h"
#include "observe/analyze/analysis.h"

static void append_output(const struct analysis *analysis, struct buf *out)
{
    if (analysis->options.output == OUTPUT_YAML)
        analysis_append_yaml(analysis, out);
    else if (analysis->options.output == OUTPUT_FLINK_SQL)
        analysis_append_flink_sql(analysis, out);
    else if (analysis->options.json)
        analysis_append_json(analysis, out);
    else
        analysis_append_text(analysis, out);
}

int main(int argc, char **argv)
{
    struct analysis analysis = {0};
    struct buf text = {0};
    struct error err;

    console_set_up("cdclake-analyze");

    bool ok = analysis_read_arguments(argc, argv, &analysis, &err);

    if (ok && analysis.subject.answer)
        buf_append_text(&text, analysis.subject.answer);
    else if (ok && (ok = analysis_run(&analysis, &err)))
        append_output(&analysis, &text);

    int status = ok ? console_print(buf_text(&text), EXIT_DONE) : console_fail(&err);

    buf_free(&text);
    analysis_free(&analysis);
    return status;
}
