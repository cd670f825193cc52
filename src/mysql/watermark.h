/* mysql/watermark.h - tells, with no lock and no write, when SELECTs see all up to a position.
 *
 * A commit reaches the binlog before it reaches the storage engine: by a disk sync on any server,
 * and for as long as semi-synchronous replication waits. A chunk read in between would lack a
 * change that the stream has already passed.
 */
#ifndef CDCLAKE_MYSQL_WATERMARK_H
#define CDCLAKE_MYSQL_WATERMARK_H

#include "mysql/server.h"

/* A position that is about now. It need not be visible yet. */
MUST_CHECK bool watermark_take(struct connection *connection, const struct server *server,
                               struct position *position, struct error *err);
MUST_CHECK bool watermark_is_visible(struct connection *connection, const struct server *server,
                                     const struct position *position, bool *visible,
                                     struct error *err);
/* Until it is visible, or the connection is interrupted. */
MUST_CHECK bool watermark_wait(struct connection *connection, const struct server *server,
                               const struct position *position, struct error *err);

#endif
