/* mysql/connection.h - one session with the source, the same under either client library.
 *
 * Sessions run in UTC with a lax sql_mode and autocommit, so no statement leaves a transaction
 * open. A lost or refused connection is an ERROR_TRANSIENT. One thread at a time, except where
 * noted.
 */
#ifndef CDCLAKE_MYSQL_CONNECTION_H
#define CDCLAKE_MYSQL_CONNECTION_H

#include "base/buf.h"
#include "config/pipeline.h"

struct connection;

struct server_version {
    bool is_mariadb;
    unsigned number; /* 8.4.2 is 80402. */
};

/* A whole result, as UTF-8 text. Starts as {0}. */
struct result {
    char **values; /* Row after row; NULL stands for NULL. */
    size_t row_count;
    size_t column_count;
};

/* A read that gets nothing for `read_timeout_ms` fails; 0 waits for ever. */
MUST_CHECK bool connection_open(const struct server_config *config, int64_t read_timeout_ms,
                                struct connection **connection, struct error *err);
void connection_free(struct connection *connection);
struct server_version connection_version(const struct connection *connection);
/* NULL on a link in plain text. */
const char *connection_cipher(struct connection *connection);
#define ERROR_QUERY_TIMEOUT 3024 /* Only some versions of the headers name it. */

/* The server's or the library's number for the last error. */
unsigned connection_error_number(struct connection *connection);
/* Fails the current call and all later ones. Safe from any thread. */
void connection_interrupt(struct connection *connection);

/* Frees what `result` held and fills it. It may be NULL for a statement that gives no rows. */
MUST_CHECK bool connection_query(struct connection *connection, const char *sql,
                                 struct result *result, struct error *err);
void result_free(struct result *result);

static inline const char *result_value(const struct result *result, size_t row, size_t column)
{
    return result->values[row * result->column_count + column];
}

/* Runs a SELECT as a prepared statement. Text arrives in each column's own character set. */
MUST_CHECK bool connection_select(struct connection *connection, const char *sql,
                                  struct error *err);
/* The result's columns, as protocol type codes. They last until the next statement. */
struct span connection_column_types(const struct connection *connection);
/* The next row in the binary protocol, with its leading zero byte; empty after the last one. It
 * lasts until the next call. Read to the end before sending anything else. */
MUST_CHECK bool connection_next_row(struct connection *connection, struct span *row,
                                    struct error *err);

/* Asks for the binlog from a file and offset or, if `gtid_set` has data, for all that this
 * encoded set lacks. The session is good for nothing else afterwards. */
MUST_CHECK bool connection_dump(struct connection *connection, uint32_t server_id, const char *file,
                                uint64_t offset, struct span gtid_set, struct error *err);
/* The event lasts until the next call. */
MUST_CHECK bool connection_next_event(struct connection *connection, struct span *event,
                                      struct error *err);

/* `name` in backquotes. */
void sql_append_name(struct buf *sql, const char *name);
/* `database`.`table` */
void sql_append_table(struct buf *sql, const char *database, const char *table);
/* UTF-8 text as a literal that no content can end. */
void sql_append_text(struct buf *sql, const char *text);

#endif
