#include "base/console.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "base/variables.h"

static const char *program_name;

void console_set_up(const char *program)
{
    program_name = program;
    /* For the width of names; all our text is UTF-8, and no locale may change how SQL is read. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A closed socket comes back as an error from the call that wrote to it. */
    signal(SIGPIPE, SIG_IGN);
    variables_set_up();
}

bool console_locale_is_utf8(bool if_unset)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = getenv(names[i]);

        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return if_unset;
}

int console_fail(const struct error *err)
{
    struct buf text = {0};

    utf8_append_printable(&text, span_of_text(err->message));
    fprintf(stderr, "%s: %s\n", program_name, buf_text(&text));
    buf_free(&text);
    return err->kind == ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

int console_print(const char *text, int status)
{
    struct error err;

    if (fputs(text, stdout) != EOF && fflush(stdout) == 0)
        return status;
    error_format_errno(&err, "cannot write to standard output");
    return console_fail(&err);
}
