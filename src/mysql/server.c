#include "mysql/server.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"

#define OLDEST_MYSQL 50700
#define OLDEST_MARIADB 100200

static const struct {
    const char *variable;
    const char *needed;
    const char *why;
    const char *remedy;
} requirements[] = {
    {.variable = "log_bin",
     .needed = "ON",
     .why = "so it keeps no binlog",
     .remedy = "restart it with log_bin and server_id set"},
    {.variable = "binlog_format",
     .needed = "ROW",
     .why = "so its binlog lacks the changed rows",
     .remedy = "run SET GLOBAL binlog_format = 'ROW' and put the same in its configuration"},
};

const char *server_variable(const struct result *variables, const char *name, const char *otherwise)
{
    for (size_t row = 0; row < variables->row_count; row++) {
        if (strcasecmp(result_value(variables, row, 0), name) == 0)
            return result_value(variables, row, 1) ? result_value(variables, row, 1) : "";
    }
    return otherwise;
}

static bool is_on(const struct result *variables, const char *name, const char *otherwise)
{
    return strcmp(server_variable(variables, name, otherwise), "ON") == 0;
}

/* A replica keeps what it replicates out of its own binlog unless it is told otherwise. */
static bool check_replica(struct connection *connection, const struct server *server,
                          struct error *err)
{
    const char *sql = server->version.is_mariadb        ? "SHOW ALL SLAVES STATUS"
                      : server->version.number >= 80022 ? "SHOW REPLICA STATUS"
                                                        : "SHOW SLAVE STATUS";
    struct result channels = {0};

    /* From 10.5, MariaDB wants one more grant for that statement, but not for this count. */
    if (server->version.is_mariadb && server->version.number >= 100500)
        sql = "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'";
    if (!connection_query(connection, sql, &channels, err))
        return false;

    bool is_replica = channels.row_count > 0;

    result_free(&channels);
    return !is_replica ||
           error_set(err, ERROR_CONFIG,
                     "the source is a replica whose binlog lacks the changes that it replicates; "
                     "restart it with log_slave_updates (log_replica_updates) on, or use its "
                     "primary");
}

static bool check_settings(struct connection *connection, const struct server *server,
                           const struct result *variables, struct error *err)
{
    if (server->version.number < (server->version.is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
        return error_set(err, ERROR_CONFIG,
                         "the source is version %s; upgrade it to MySQL 5.7 or MariaDB 10.2",
                         server->version_text);
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const char *value =
            server_variable(variables, requirements[i].variable, requirements[i].needed);

        if (strcmp(value, requirements[i].needed) != 0)
            return error_set(err, ERROR_CONFIG, "the source has %s = %s, %s; %s",
                             requirements[i].variable, value, requirements[i].why,
                             requirements[i].remedy);
    }
    return is_on(variables, "log_replica_updates",
                 server_variable(variables, "log_slave_updates", "")) ||
           check_replica(connection, server, err);
}

static bool read_status(struct connection *connection, struct result *status, struct place *end,
                        struct error *err)
{
    struct server_version version = connection_version(connection);
    bool renamed = !version.is_mariadb && version.number >= 80200;

    *end = (struct place){0};
    if (!connection_query(connection,
                          version.is_mariadb ? "SELECT @@server_id" : "SELECT @@server_uuid",
                          status, err))
        return false;
    snprintf(end->server, sizeof end->server, "%s", result_value(status, 0, 0));
    if (!connection_query(connection, renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS",
                          status, err)) {
        error_prefix(err, "cannot read the binlog's position");
        return false;
    }
    if (status->row_count == 0)
        return error_set(err, ERROR_CONFIG, "the source keeps no binlog; restart it with log_bin");
    place_set_file(end, span_of_text(result_value(status, 0, 0)),
                   strtoull(result_value(status, 0, 1), NULL, 10));
    return true;
}

bool server_read(struct connection *connection, struct server *server, struct error *err)
{
    struct result result = {0};
    bool ok = false;

    if (!connection_query(connection,
                          "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', "
                          "'log_bin', 'binlog_format', "
                          "'binlog_order_commits', 'gtid_mode', "
                          "'lower_case_table_names', 'log_replica_updates', 'log_slave_updates', "
                          "'innodb_native_foreign_keys')",
                          &result, err))
        goto done;
    server->version = connection_version(connection);
    server->version_text = xstrdup(server_variable(&result, "version", ""));
    server->id = (uint32_t)strtoul(server_variable(&result, "server_id", ""), NULL, 10);
    server->uses_gtids = server->version.is_mariadb || is_on(&result, "gtid_mode", "");
    server->names_ignore_case =
        strcmp(server_variable(&result, "lower_case_table_names", ""), "0") != 0;
    server->orders_commits = is_on(&result, "binlog_order_commits", "ON");
    server->logs_cascades = !is_on(&result, "innodb_native_foreign_keys", "ON");
    if (!check_settings(connection, server, &result, err) ||
        !read_status(connection, &result, &server->end, err))
        goto done;
    server->logged_databases = xstrdup(result_value(&result, 0, 2));
    server->ignored_databases = xstrdup(result_value(&result, 0, 3));
    ok = true;
done:
    result_free(&result);
    return ok;
}

void server_free(struct server *server)
{
    free(server->version_text);
    free(server->logged_databases);
    free(server->ignored_databases);
    *server = (struct server){0};
}

static bool is_listed(const char *list, const char *name)
{
    size_t len = strlen(name);

    for (const char *at = list; (at = strstr(at, name)); at++) {
        if ((at == list || at[-1] == ',') && (at[len] == ',' || at[len] == '\0'))
            return true;
    }
    return false;
}

bool server_logs_database(const struct server *server, const char *database)
{
    if (server->logged_databases[0])
        return is_listed(server->logged_databases, database);
    return !is_listed(server->ignored_databases, database);
}

bool server_read_end(struct connection *connection, struct place *end, struct error *err)
{
    struct result status = {0};
    bool ok = read_status(connection, &status, end, err);

    result_free(&status);
    return ok;
}

bool server_check_same(const struct server *server, const struct place *end, struct error *err)
{
    return place_same_server(end, &server->end) ||
           error_set(err, ERROR_TRANSIENT, "another server now answers at the source's address");
}

bool server_read_gtids(struct connection *connection, const char *sql, struct gtid_set *set,
                       struct error *err)
{
    struct result result = {0};
    bool ok = connection_query(connection, sql, &result, err);
    const char *text = ok ? result_value(&result, 0, 0) : NULL;

    if (ok && !text)
        ok = error_set(err, ERROR_TRANSIENT, "a binlog file went away while we read it");
    else if (ok && !gtid_set_parse(set, text))
        ok = error_set(err, ERROR_FAILED, "cannot read the source's GTID set %.200s", text);
    result_free(&result);
    return ok;
}

bool server_read_gtids_at(struct connection *connection, const struct place *place,
                          struct gtid_set *set, struct error *err)
{
    struct buf sql = {0};

    buf_append_text(&sql, "SELECT BINLOG_GTID_POS(");
    sql_append_text(&sql, place->file);
    buf_printf(&sql, ", %" PRIu64 ")", place->offset);

    bool ok = server_read_gtids(connection, buf_text(&sql), set, err);

    buf_free(&sql);
    return ok;
}
