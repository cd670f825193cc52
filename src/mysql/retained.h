/* mysql/retained.h - the part of its binlog that a server can still send. */
#ifndef CDCLAKE_MYSQL_RETAINED_H
#define CDCLAKE_MYSQL_RETAINED_H

#include "mysql/server.h"

/* Starts as {0}. */
struct retained_binlog {
    struct place *file_ends; /* Oldest first. */
    size_t file_count;
    struct gtid_set purged;
    struct gtid_set logged;
};

MUST_CHECK bool retained_read(struct connection *connection, const struct server *server,
                              struct retained_binlog *retained, struct error *err);
void retained_free(struct retained_binlog *retained);
/* The index of the file, or file_count. */
size_t retained_find(const struct retained_binlog *retained, const char *file);
/* The start of the oldest file. */
struct place retained_start(const struct retained_binlog *retained);
/* Whether the server can send all that follows a position, which then has a place on this server.
 * If not, gives ERROR_TABLE, or ERROR_TRANSIENT where it may be a replica that has yet to catch up.
 */
MUST_CHECK bool retained_resume(const struct retained_binlog *retained, const struct server *server,
                                struct position *position, struct error *err);

#endif
