/* row/key_log.h - remembers the keys that changes touched, for as long as someone has a mark.
 *
 * It takes little memory however long it grows, and neither memory nor a file once it is trimmed.
 * Marks may be set and dropped from any thread; all else belongs to one thread at a time.
 */
#ifndef CDCLAKE_ROW_KEY_LOG_H
#define CDCLAKE_ROW_KEY_LOG_H

#include <pthread.h>

#include "base/spool.h"
#include "row/keys.h"

/* About as much as one key_log_read gives. */
#define KEY_LOG_RECORD_BYTES (16 * KIB)

struct key_log_mark {
    uint64_t offset;
    struct key_log_mark *next;
};

struct key_log {
    struct spool spool;
    uint64_t trimmed;     /* Offsets count the bytes that were trimmed, too. */
    pthread_mutex_t lock; /* For the rest. */
    uint64_t settled;
    struct key_log_mark *marks;
};

/* Borrows the folder. */
void key_log_init(struct key_log *log, const char *spill_folder);
void key_log_free(struct key_log *log);

/* The offset of the next keys to be appended. */
uint64_t key_log_end(const struct key_log *log);
MUST_CHECK bool key_log_append(struct key_log *log, const struct keys *keys, struct error *err);
/* Marks set from now on come after all that was appended so far. */
void key_log_settle(struct key_log *log);
/* Forgets the keys, if they are settled and no mark comes before any of them. */
void key_log_trim(struct key_log *log);

void key_log_set_mark(struct key_log *log, struct key_log_mark *mark);
/* Accepts a mark that is not set. */
void key_log_drop_mark(struct key_log *log, struct key_log_mark *mark);

/* Replaces `keys` with some of those from *offset on, or with none at the end, and moves *offset,
 * which starts as that of a mark or an earlier end. */
MUST_CHECK bool key_log_read(struct key_log *log, uint64_t *offset, struct keys *keys,
                             struct error *err);

#endif
