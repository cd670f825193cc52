/* base/console.h - what every program's main does alike. */
#ifndef CDCLAKE_BASE_CONSOLE_H
#define CDCLAKE_BASE_CONSOLE_H

#include "base/error.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

/* Call it first. Errors begin with the program's name. */
void console_set_up(const char *program);
/* That of the environment, since the program's own always is. */
bool console_locale_is_utf8(bool if_unset);
/* Prints the error, and gives the exit status for it. */
int console_fail(const struct error *err);
/* To standard output. Gives `status`, or fails if the text cannot be written. */
int console_print(const char *text, int status);

#endif
