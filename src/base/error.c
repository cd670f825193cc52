#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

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
        return "; free some space there";
    case EIO:
        return "; check that disk";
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

static bool is_disk_outage(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG || number == EIO ||
           number == ESTALE || number == ETIMEDOUT || number == ENOTCONN;
}

/* The arguments may point into err. */
static void fill(struct error *err, struct error fresh, const char *format, va_list args)
{
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    *err = fresh;
}

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fill(err, (struct error){.kind = kind}, format, args);
    va_end(args);
}

void error_format_outage(struct error *err, enum outage outage, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fill(err, (struct error){.kind = ERROR_FAILED, .outage = outage}, format, args);
    va_end(args);
}

void error_format_errno(struct error *err, const char *format, ...)
{
    int number = errno;
    enum outage outage = is_disk_outage(number) ? OUTAGE_DISK : OUTAGE_NONE;
    char text[128];
    va_list args;

    va_start(args, format);
    fill(err, (struct error){.kind = ERROR_FAILED, .outage = outage}, format, args);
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

void error_keep(struct error **kept, const struct error *err)
{
    if (!*kept)
        *kept = memcpy(xmalloc(sizeof *err), err, sizeof *err);
}
