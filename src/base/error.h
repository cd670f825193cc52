/* base/error.h - a caller-owned error that says what failed, why, and what to do about it.
 *
 * Each layer adds context with error_prefix; only the command prints. A message reads
 * "cause; remedy", in lower case, with no final full stop.
 */
#ifndef CDCLAKE_BASE_ERROR_H
#define CDCLAKE_BASE_ERROR_H

#include "base/macros.h"

enum error_kind {
    ERROR_FAILED,    /* The command cannot go on: exit code 1. */
    ERROR_CONFIG,    /* The user must change a file, a setting or a grant: exit code 2. */
    ERROR_TRANSIENT, /* Trying again may help, as after a lost connection. */
    ERROR_TABLE,     /* One table cannot go on; the others can. */
};

/* What an ERROR_FAILED may add: storage is failing, and may come back with no change of ours. The
 * failed step is never repeated; the engine drops all, waits, and starts again from the lake. */
enum outage {
    OUTAGE_NONE,
    OUTAGE_DISK,    /* Full, or failing. */
    OUTAGE_SERVICE, /* S3 or a catalog, past its own retries. At the start it may be a typo. */
};

/* Only a copy of the whole and error_prefix keep what it says beside its message. */
struct error {
    enum error_kind kind;
    enum outage outage;
    bool is_damage;         /* See base/damage.h. */
    uint64_t damaged_table; /* A hash of the lake table's names, or 0 until it is located. */
    char message[1024];
};

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* As ERROR_FAILED, followed by errno's text and, for a full or forbidden disk, the remedy. */
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* As ERROR_FAILED. */
void error_format_outage(struct error *err, enum outage outage, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Puts "context: " before the message. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a failure that later calls must repeat. Sets *kept to a copy, which the caller frees, unless
 * it has one already. */
void error_keep(struct error **kept, const struct error *err);

/* Fails with the kept error, if there is one. */
static inline bool error_check_kept(const struct error *kept, struct error *err)
{
    if (kept)
        *err = *kept;
    return !kept;
}

static inline bool error_result(void)
{
    return false;
}

/* These give false, for `return error_set(...)`. Macros, so that the analyser sees the false. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_result())
#define error_outage(...) (error_format_outage(__VA_ARGS__), error_result())

#endif
