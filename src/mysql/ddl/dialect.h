/* mysql/ddl/dialect.h - what the server knows and a statement does not say. */
#ifndef CDCLAKE_MYSQL_DDL_DIALECT_H
#define CDCLAKE_MYSQL_DDL_DIALECT_H

#include "mysql/collations.h"
#include "mysql/ddl.h"

/* Stands for a release that does not exist, in dialect_since. */
#define NEVER UINT32_MAX

/* CHARACTER SET and COLLATE as they were written, in lower case. Either may be NULL or "default".
 */
struct text_spec {
    char *charset;
    char *collation;
    bool has_binary_order;
};

struct database {
    char *name;
    const struct collation *collation; /* NULL if the source must be asked. */
    /* The source tells today's default, which may not be the one that these tables were given. */
    struct strings presumed_tables;
    int64_t asked_at;
};

struct temporary_table {
    uint32_t thread;
    struct table_name name;
};

struct dialect {
    const struct server_config *config;
    const struct server *server;
    struct charsets *charsets;
    /* Runs a query on the source. */
    bool (*ask)(struct dialect *dialect, const char *sql, struct result *result, struct error *err);
    struct connection *connection; /* Closed before each public function returns. */

    /* Set by dialect_load. */
    struct collations collations;
    char *default_engine;
    bool explicit_timestamps;
    bool stores_lower_case;
    bool utf8_is_utf8mb4;

    struct database *databases;
    size_t database_count;
    struct temporary_table temporaries[64]; /* The latest that statement-format sessions made. */
    size_t temporary_count;
};

static inline bool dialect_is_mariadb(const struct dialect *dialect)
{
    return dialect->server->version.is_mariadb;
}

/* Whether the server is at least the release given for its kind. */
static inline bool dialect_since(const struct dialect *dialect, unsigned mysql, unsigned mariadb)
{
    return dialect->server->version.number >= (dialect_is_mariadb(dialect) ? mariadb : mysql);
}

/* Asks for the collations and settings, the first time. What follows needs them. */
MUST_CHECK bool dialect_load(struct dialect *dialect, struct error *err);
void dialect_hang_up(struct dialect *dialect);
/* Appends the one value that a query gives. *is_known is false for NULL. */
MUST_CHECK bool dialect_ask_value(struct dialect *dialect, const char *sql, struct buf *value,
                                  bool *is_known, struct error *err);

/* `inherited` is that of the table, database or server. It may be NULL, and so may the result. */
const struct collation *dialect_resolve(const struct dialect *dialect,
                                        const struct query_session *session,
                                        const struct text_spec *spec,
                                        const struct collation *inherited);
/* Whether text keeps every character when it is stored in the collation's character set. */
MUST_CHECK bool dialect_can_store(struct dialect *dialect, const struct collation *collation,
                                  struct span text, bool *can, struct error *err);
bool dialect_has_explicit_timestamps(const struct dialect *dialect,
                                     const struct query_session *session);

/* Replaces a database's or table's name with the form that the server stores. */
void dialect_fold(const struct dialect *dialect, char **name);
bool dialect_is_table(const struct dialect *dialect, const struct table_name *table,
                      const char *database, const char *name);

/* Adds it if it is new. The result lasts until the next call. */
struct database *dialect_database(struct dialect *dialect, const char *name);
/* The default of the table's database, for a statement of that time. */
MUST_CHECK bool dialect_database_collation(struct dialect *dialect, const struct table_name *table,
                                           uint32_t timestamp, const struct collation **collation,
                                           struct error *err);

void dialect_add_temporary(struct dialect *dialect, uint32_t thread,
                           const struct table_name *table);
/* Whether that session has, or once had, a temporary table of this name. */
bool dialect_is_temporary(const struct dialect *dialect, uint32_t thread,
                          const struct table_name *table);

void table_name_free(struct table_name *name);
void text_spec_free(struct text_spec *spec);

#endif
