/* mysql/server.h - the source server: who it is, whether its settings let us follow it, and where
 * its binlog ends. */
#ifndef CDCLAKE_MYSQL_SERVER_H
#define CDCLAKE_MYSQL_SERVER_H

#include <strings.h>

#include "mysql/connection.h"
#include "mysql/position.h"

/* Starts as {0}. */
struct server {
    struct server_version version;
    char *version_text;
    uint32_t id;
    bool uses_gtids;
    bool names_ignore_case;
    bool orders_commits;
    bool logs_cascades;
    char *logged_databases; /* Both are lists with commas, and mostly empty. */
    char *ignored_databases;
    struct place end; /* As it was when we looked. */
};

/* Orders two names of tables or databases; 0 if the server takes them for the same. */
static inline int server_compare_names(const struct server *server, const char *a, const char *b)
{
    return server->names_ignore_case ? strcasecmp(a, b) : strcmp(a, b);
}

/* A setting that would lose changes is an ERROR_CONFIG with the statement that mends it. */
MUST_CHECK bool server_read(struct connection *connection, struct server *server,
                            struct error *err);
void server_free(struct server *server);
bool server_logs_database(const struct server *server, const char *database);

/* Where the binlog of the connection's server ends now. */
MUST_CHECK bool server_read_end(struct connection *connection, struct place *end,
                                struct error *err);
/* An ERROR_TRANSIENT if that end is another server's. */
MUST_CHECK bool server_check_same(const struct server *server, const struct place *end,
                                  struct error *err);
/* Adds the set that a query gives as its one value. */
MUST_CHECK bool server_read_gtids(struct connection *connection, const char *sql,
                                  struct gtid_set *set, struct error *err);
/* Adds MariaDB's GTID state at a place. */
MUST_CHECK bool server_read_gtids_at(struct connection *connection, const struct place *place,
                                     struct gtid_set *set, struct error *err);

/* From the rows of a SHOW VARIABLES. `otherwise` stands in for one that this version lacks. */
const char *server_variable(const struct result *variables, const char *name,
                            const char *otherwise);

#endif
