#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/utf8.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buf footer;
static log_listener *listener;
static void *listener_context;

enum level {
    LEVEL_PROGRESS,
    LEVEL_INFO,
    LEVEL_WARNING
};

/* Replaces the footer on the screen with `line` and the footer `lines`, in one write. */
static void redraw(struct span line, const char *lines)
{
    struct buf out = {0};
    size_t shown = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < footer.len; i++)
        shown += footer.data[i] == '\n';
    if (shown > 0)
        buf_printf(&out, "\r\033[%zuA\033[J", shown);
    buf_append(&out, line.data, line.len);
    if (lines) {
        footer.len = 0;
        buf_append_text(&footer, lines);
    }
    if (footer.len > 0) /* Wrapping is off meanwhile, or the lines could not be counted. */
        buf_printf(&out, "\033[?7l%s\033[?7h", buf_text(&footer));
    fputs(buf_text(&out), stderr);
    pthread_mutex_unlock(&lock);
    buf_free(&out);
}

static void write_line(enum level level, const char *format, va_list args)
{
    char message[2048];
    char stamp[32];
    time_t now = time(NULL);
    struct tm utc;
    struct buf line = {0};

    vsnprintf(message, sizeof message, format, args);
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &utc));
    buf_printf(&line, "%s %s ", stamp, level == LEVEL_WARNING ? "warning" : "info");
    utf8_append_printable(&line, span_of_text(message));
    buf_append_byte(&line, '\n');
    redraw(buf_span(&line), NULL);
    buf_free(&line);
    pthread_mutex_lock(&lock);
    if (listener && level != LEVEL_PROGRESS)
        listener(listener_context, level == LEVEL_WARNING, message);
    pthread_mutex_unlock(&lock);
}

void log_set_listener(log_listener *new_listener, void *context)
{
    pthread_mutex_lock(&lock);
    listener = new_listener;
    listener_context = context;
    pthread_mutex_unlock(&lock);
}

void log_progress(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(LEVEL_PROGRESS, format, args);
    va_end(args);
}

void log_info(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(LEVEL_INFO, format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line(LEVEL_WARNING, format, args);
    va_end(args);
}

bool log_is_on_terminal(void)
{
    const char *terminal = getenv("TERM");

    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void log_set_footer(const char *lines)
{
    redraw((struct span){0}, lines);
}
