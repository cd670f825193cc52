#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *text)
{
    size_t used = strlen(err->message);
    size_t len = MIN(strlen(text), sizeof err->message - used - 1);

    memcpy(err->message + used, text, len);
    err->message[used + len] = '\0';
}

static const char *remedy_for(int number)
{
    switch (number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "; free some space there and run again";
    case EACCES:
    case EPERM:
    case EROFS:
        return "; give this user access to it, or choose another folder";
    case ENOTDIR:
        return "; a file is in the way: move it, or choose another folder";
    case EMFILE:
        return "; raise the limit on open files (ulimit -n)";
    default:
        return "";
    }
}

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    struct error fresh = {.kind = kind}; /* The arguments may point into err. */
    va_list args;

    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

void error_format_errno(struct error *err, const char *format, ...)
{
    int number = errno;
    char text[128];
    va_list args;

    err->kind = ERROR_FAILED;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append(err, ": ");
    append(err, strerror_r(number, text, sizeof text));
    append(err, remedy_for(number));
}

void error_prefix(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append(err, ": ");
    append(err, cause.message);
}
