/* mysql/client.h - all that differs between Oracle's client library and MariaDB's.
 *
 * Only connection.c uses this. After a failure, mysql_error has the cause.
 */
#ifndef CDCLAKE_MYSQL_CLIENT_H
#define CDCLAKE_MYSQL_CLIENT_H

#include <mysql.h>

#include "base/buf.h"
#include "config/pipeline.h"

/* Once, before all else. */
void client_start_library(void);
/* Connecting may set *lacked_tls, when it fails for want of TLS and the error does not say so. */
void client_set_tls(MYSQL *mysql, const struct server_config *config, bool *lacked_tls);
int client_socket(MYSQL *mysql);
MUST_CHECK bool client_start_dump(MYSQL *mysql, uint32_t server_id, const char *file,
                                  uint64_t offset, struct span gtid_set);
/* The packet may come back empty if it is the one that ends a result. */
MUST_CHECK bool client_read_packet(MYSQL *mysql, struct span *packet);
/* Closes a statement whose rows were read with client_read_packet. */
void client_end_select(MYSQL *mysql, MYSQL_STMT *statement);

#endif
