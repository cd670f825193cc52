/* base/log.h - lines on standard error, safe from any thread and for any text. */
#ifndef CDCLAKE_BASE_LOG_H
#define CDCLAKE_BASE_LOG_H

#include "base/macros.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
/* As log_info, for figures that come again and again. The listener does not get them. */
void log_progress(const char *format, ...) PRINTF_LIKE(1, 2);

/* It is called under the log's lock, so it must not log. */
typedef void log_listener(void *context, bool is_warning, const char *message);
/* NULL for none. */
void log_set_listener(log_listener *new_listener, void *context);

/* Whether the log goes to a terminal that can move its cursor. */
bool log_is_on_terminal(void);
/* For terminals: keeps these lines, each ending in a newline, below the log. "" removes them. */
void log_set_footer(const char *lines);

#endif
