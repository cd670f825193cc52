/* tui/terminal.h - the one place that knows ncurses. For the main thread.
 *
 * However the process ends, short of SIGKILL, the terminal is left as it was found. While it is
 * open, what libraries print to standard error stays off the screen, unless a crash follows.
 */
#ifndef CDCLAKE_TUI_TERMINAL_H
#define CDCLAKE_TUI_TERMINAL_H

#include "base/error.h"
#include "tui/canvas.h"
#include "tui/keys.h"

/* By the locale's variables and TERM. */
bool terminal_lacks_unicode(void);
/* That of standard output, or else by COLUMNS and LINES; leaves alone what neither tells. */
void terminal_measure(int *width, int *height);

MUST_CHECK bool terminal_open(bool wants_colour, struct error *err);
void terminal_close(void);
/* Blanks the canvas at the terminal's size. */
struct area terminal_begin(struct canvas *canvas);
void terminal_show(const struct canvas *canvas);
/* Gives PRESS_NOTHING after a resize, and after `timeout_ms`. */
struct press terminal_wait(int64_t timeout_ms);

#endif
