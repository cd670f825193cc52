/* mysql/binlog.h - reads committed transactions from the source, over one connection at a time.
 *
 * A lost link, and three missed heartbeats, are an ERROR_TRANSIENT; open it again at the last
 * position. One thread at a time, but for binlog_interrupt.
 */
#ifndef CDCLAKE_MYSQL_BINLOG_H
#define CDCLAKE_MYSQL_BINLOG_H

#include "mysql/retained.h"
#include "mysql/transaction.h"

#define MISSED_HEARTBEATS 3

struct binlog;

struct binlog_options {
    const struct source_config *source; /* Borrowed, like the server. */
    const struct server *server;
    uint32_t server_id;  /* 0 takes a random one. */
    bool leaves_xa_gaps; /* It does not look back for a transaction that was prepared earlier. */
    struct assembler_options assembler;
};

struct binlog *binlog_new(const struct binlog_options *options);
void binlog_free(struct binlog *binlog);
/* Ends the connection, until it is opened again. */
void binlog_close(struct binlog *binlog);
void binlog_interrupt(struct binlog *binlog);

/* Starts after `position`, by GTID where both sides have them. The position is borrowed, and the
 * caller advances it by each step that binlog_next gives. */
MUST_CHECK bool binlog_open(struct binlog *binlog, const struct position *position,
                            struct error *err);
/* Waits for the next step. It lasts until the next call. */
MUST_CHECK bool binlog_next(struct binlog *binlog, const struct transaction **transaction,
                            struct error *err);
/* Whether the last error came from another server at the address, or from one that cannot send
 * what follows the position. Trying again is then no use until all positions are checked. */
bool binlog_lost_track(const struct binlog *binlog);

/* The position that the startup mode names, for the modes that start in the past. */
MUST_CHECK bool binlog_locate(struct binlog *binlog, const struct retained_binlog *retained,
                              struct position *position, struct error *err);

#endif
