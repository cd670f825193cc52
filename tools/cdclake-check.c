#include <unistd.h>

#include "base/console.h"
#include "base/replace_file.h"
#include "observe/check/checkup.h"
#include "observe/json.h"

static int print(const char *text, int code)
{
    bool is_written = console_print(text, EXIT_DONE) == EXIT_DONE;

    return is_written || code != 0 ? code : plugin_code(SEVERITY_UNKNOWN);
}

static void append_report(const struct checkup *checkup, struct buf *out)
{
    if (checkup->options->prometheus)
        checkup_append_prometheus(checkup, out);
    else if (checkup->options->json)
        buf_append_json(out, checkup_to_json(checkup));
    else
        checkup_append_text(checkup, out);
}

/* Also after refused arguments: whoever watches the file or the webhook must hear of those too. */
static int deliver(struct checkup *checkup)
{
    const struct check_options *options = checkup->options;
    struct buf text = {0};
    struct error err;

    if (options->webhook && !checkup_post_change(checkup, &err))
        checkup_add_failure(checkup, &err);
    append_report(checkup, &text);
    if (options->output) {
        if (!replace_file(options->output, buf_span(&text), &err))
            checkup_add_failure(checkup, &err);
        text.len = 0;
        checkup_append_text(checkup, &text);
    }

    int code = checkup_code(checkup);

    if (code != 0 || !options->is_quiet)
        code = print(buf_text(&text), code);
    buf_free(&text);
    return code;
}

static int list_checks(const struct checkup *checkup)
{
    struct buf text = {0};

    checkup_append_list(checkup, &text);

    int code = print(buf_text(&text), 0);

    buf_free(&text);
    return code;
}

int main(int argc, char **argv)
{
    struct check_options options;
    struct checkup checkup = {.options = &options};
    struct error err;
    int code;

    console_set_up("cdclake-check");
    if (!check_options_read(argc, argv, &options, &err)) {
        /* Metrics have no place for the reason. */
        if (options.prometheus && !options.output)
            console_fail(&err);
        checkup_add_failure(&checkup, &err);
        code = deliver(&checkup);
    } else if (options.subject.answer) {
        /* A monitor whose host is empty leaves -h at the end, and must not take that for OK. */
        bool lacks_host = argc > 2 && strcmp(argv[argc - 1], "-h") == 0;

        code = print(options.subject.answer, lacks_host ? plugin_code(SEVERITY_UNKNOWN) : 0);
    } else if (options.lists) {
        code = list_checks(&checkup);
    } else {
        checkup_run(&checkup);
        code = deliver(&checkup);
    }
    if (checkup.is_stuck)
        _exit(code);
    facts_free(checkup.facts);
    check_options_free(&options);
    return code;
}
