/* state/database.h - a SQLite file of the state folder, which is made anew if it is damaged or
 * removed, even while it is open. */
#ifndef CDCLAKE_STATE_DATABASE_H
#define CDCLAKE_STATE_DATABASE_H

#include <sqlite3.h>
#include <sys/stat.h>

#include "base/error.h"

/* Starts with just the first four set. */
struct state_file {
    char *path; /* Owned. */
    const char *schema;
    const char *remedy;
    int busy_timeout_ms;
    sqlite3 *db;
    struct stat seen;
    int64_t check_at_ms;
    bool is_damaged;
};

/* Closes it first. Closing finalizes all its statements. */
MUST_CHECK bool state_file_open(struct state_file *file, struct error *err);
void state_file_close(struct state_file *file);
void state_file_free(struct state_file *file);
/* Whether it must be opened again. It is read only if it has changed, and once a minute. */
bool state_file_is_lost(struct state_file *file);
/* Whether the path leads to another file by now, or to none. */
bool state_file_has_moved(const struct state_file *file);
/* After a write of ours, which needs no check. */
void state_file_note_write(struct state_file *file);
/* For the call that has just failed. Gives false. */
bool state_file_fail(struct state_file *file, struct error *err);

#endif
