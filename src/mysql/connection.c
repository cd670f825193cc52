#include "mysql/connection.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "mysql/client.h"

#define MAX_PACKET_BYTES GIB
#define PACKET_END 0xfe

/* Numbers that only some versions of the headers name. */
#define ERROR_NO_SUCH_INDEX 1176
#define ERROR_MARIADB_CONNECTION_KILLED 1927
#define ERROR_MARIADB_STATEMENT_TIMEOUT 1969
#define ERROR_INTERACTION_TIMEOUT 4031
#define ERROR_SECURE_TRANSPORT_REQUIRED 3159
#define ERROR_ACCOUNT_LOCKED 3118

struct connection {
    MYSQL *mysql;
    int socket;
    struct server_version version;
    MYSQL_STMT *statement; /* While its rows are being read. */
    struct buf column_types;
    bool raw_results;
    bool lacked_tls;
};

static const struct {
    unsigned number;
    enum error_kind kind;
    const char *remedy;
} known_errors[] = {
    {CR_CONNECTION_ERROR, ERROR_TRANSIENT, "check source.hostname, source.port and the server"},
    {CR_CONN_HOST_ERROR, ERROR_TRANSIENT, "check source.hostname, source.port and the server"},
    {CR_UNKNOWN_HOST, ERROR_TRANSIENT, "check source.hostname"},
    {CR_SSL_CONNECTION_ERROR, ERROR_TRANSIENT, NULL},
    {CR_SERVER_GONE_ERROR, ERROR_TRANSIENT, NULL},
    {CR_SERVER_LOST, ERROR_TRANSIENT, NULL},
    {CR_SERVER_LOST_EXTENDED, ERROR_TRANSIENT, NULL},
    {CR_SERVER_HANDSHAKE_ERR, ERROR_TRANSIENT, NULL},
    {ER_SERVER_SHUTDOWN, ERROR_TRANSIENT, NULL},
    {ER_CON_COUNT_ERROR, ERROR_TRANSIENT, "raise max_connections or lower pipeline.parallelism"},
    {ER_TOO_MANY_USER_CONNECTIONS, ERROR_TRANSIENT, "lower pipeline.parallelism"},
    {ER_USER_LIMIT_REACHED, ERROR_TRANSIENT, "raise that limit or lower pipeline.parallelism"},
    {ER_NET_READ_ERROR, ERROR_TRANSIENT, NULL},
    {ER_NET_READ_INTERRUPTED, ERROR_TRANSIENT, NULL},
    {ER_NET_ERROR_ON_WRITE, ERROR_TRANSIENT, NULL},
    {ER_NET_WRITE_INTERRUPTED, ERROR_TRANSIENT, NULL},
    {ER_QUERY_INTERRUPTED, ERROR_TRANSIENT, NULL},
    {ER_LOCK_WAIT_TIMEOUT, ERROR_TRANSIENT, NULL},
    {ER_LOCK_DEADLOCK, ERROR_TRANSIENT, NULL},
    {ER_TABLE_DEF_CHANGED, ERROR_TRANSIENT, NULL},
    {ERROR_QUERY_TIMEOUT, ERROR_TRANSIENT, NULL},
    {ERROR_MARIADB_CONNECTION_KILLED, ERROR_TRANSIENT, NULL},
    {ERROR_MARIADB_STATEMENT_TIMEOUT, ERROR_TRANSIENT, NULL},
    {ERROR_INTERACTION_TIMEOUT, ERROR_TRANSIENT, NULL},
    {ER_ACCESS_DENIED_ERROR, ERROR_CONFIG, "check source.username and source.password"},
    {ER_ACCESS_DENIED_NO_PASSWORD_ERROR, ERROR_CONFIG, "check source.username and source.password"},
    /* MySQL answers a user that does not exist as if it had some plugin or other. */
    {ER_PLUGIN_IS_NOT_LOADED, ERROR_CONFIG,
     "check source.username, or have that user identified with caching_sha2_password"},
    {ER_HOST_NOT_PRIVILEGED, ERROR_CONFIG, "create the user for this host"},
    {ERROR_ACCOUNT_LOCKED, ERROR_CONFIG, "unlock it with ALTER USER"},
    {ER_SPECIFIC_ACCESS_DENIED_ERROR, ERROR_CONFIG,
     "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* to this user"},
    {ER_TABLEACCESS_DENIED_ERROR, ERROR_CONFIG, "GRANT SELECT on it to this user"},
    {ER_COLUMNACCESS_DENIED_ERROR, ERROR_CONFIG, "GRANT SELECT on the whole table to this user"},
    {ERROR_SECURE_TRANSPORT_REQUIRED, ERROR_CONFIG, "set source.ssl-mode to required"},
    {ER_NO_SUCH_TABLE, ERROR_TABLE, NULL},
    {ER_BAD_DB_ERROR, ERROR_TABLE, NULL},
    {ER_BAD_FIELD_ERROR, ERROR_TABLE, NULL},
    {ERROR_NO_SUCH_INDEX, ERROR_TABLE, NULL},
};

static void describe_error(unsigned number, const char *text, struct error *err)
{
    size_t i = 0;

    while (i < COUNT_OF(known_errors) && known_errors[i].number != number)
        i++;

    bool is_known = i < COUNT_OF(known_errors);
    const char *remedy = is_known ? known_errors[i].remedy : NULL;

    error_format(err, is_known ? known_errors[i].kind : ERROR_FAILED, "%s (error %u)%s%s", text,
                 number, remedy ? "; " : "", remedy ? remedy : "");
}

static bool fail(struct connection *connection, struct error *err)
{
    describe_error(mysql_errno(connection->mysql), mysql_error(connection->mysql), err);
    return false;
}

static void set_timeout(MYSQL *mysql, enum mysql_option option, int64_t ms)
{
    unsigned seconds = (unsigned)((ms + 999) / 1000);

    if (seconds > 0)
        mysql_options(mysql, option, &seconds);
}

/* Both libraries give one number to a refused handshake and to a link that broke during it. */
static bool is_tls_refusal(MYSQL *mysql)
{
    static const char *const signs[] = {"certificate", "verif",    "support", "private key",
                                        "alert",       "protocol", "SSL_CTX", "PEM"};

    for (size_t i = 0; mysql_errno(mysql) == CR_SSL_CONNECTION_ERROR && i < COUNT_OF(signs); i++) {
        if (strcasestr(mysql_error(mysql), signs[i]))
            return true;
    }
    return false;
}

static bool log_in(struct connection *connection, const struct server_config *config,
                   int64_t read_timeout_ms, struct error *err)
{
    MYSQL *mysql = connection->mysql;
    /* Left to the library, "localhost" would ignore the port. */
    unsigned protocol = config->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned no_local_files = 0;
    unsigned long max_packet = MAX_PACKET_BYTES;

    mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &no_local_files);
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &max_packet);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "cdclake");
    set_timeout(mysql, MYSQL_OPT_CONNECT_TIMEOUT, config->connect_timeout_ms);
    set_timeout(mysql, MYSQL_OPT_READ_TIMEOUT, read_timeout_ms);
    client_set_tls(mysql, config, &connection->lacked_tls);

    bool is_up = mysql_real_connect(mysql, config->hostname, config->username, config->password,
                                    NULL, (unsigned)config->port, config->socket, 0);

    if (connection->lacked_tls ||
        (is_up && config->tls_mode >= TLS_REQUIRED && !mysql_get_ssl_cipher(mysql)))
        return error_set(err, ERROR_CONFIG,
                         "the server offers no TLS; turn it on there, or lower source.ssl-mode");
    if (!is_up && is_tls_refusal(mysql))
        return error_set(err, ERROR_CONFIG,
                         "%s; check source.ssl-mode, source.ssl-ca and the server's certificate",
                         mysql_error(mysql));
    if (!is_up)
        return fail(connection, err);
    connection->socket = client_socket(mysql);
    return true;
}

static bool set_up_session(struct connection *connection, struct error *err)
{
    struct result result = {0};
    unsigned long parts[3] = {0};

    /* MariaDB's greeting claims 5.5.5, so ask. The write timeout lets us be slow to read. Without
     * ALLOW_INVALID_DATES, a key such as 2023-02-31 could not bound a chunk. */
    if (!connection_query(connection,
                          "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, "
                          "sql_mode = 'ALLOW_INVALID_DATES', "
                          "sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
                          "max_sort_length = 65535, net_write_timeout = 3600, wait_timeout = 28800 "
                          "/*!80003 , information_schema_stats_expiry = 0 */ "
                          "/*!80030 , show_gipk_in_create_table_and_information_schema = ON */",
                          NULL, err) ||
        !connection_query(connection, "SELECT VERSION()", &result, err))
        return false;

    char *at = result.row_count > 0 && result.values[0] ? result.values[0] : "";

    connection->version.is_mariadb = strcasestr(at, "mariadb") != NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++, at += *at == '.')
        parts[i] = strtoul(at, &at, 10);
    connection->version.number = (unsigned)(parts[0] * 10000 + parts[1] * 100 + parts[2]);
    result_free(&result);

    /* A server default of READ UNCOMMITTED would hand us rows that are later rolled back. */
    return connection_query(connection, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                            NULL, err);
}

bool connection_open(const struct server_config *config, int64_t read_timeout_ms,
                     struct connection **connection, struct error *err)
{
    static pthread_once_t library_started = PTHREAD_ONCE_INIT;
    struct connection *opened = xcalloc(1, sizeof *opened);

    pthread_once(&library_started, client_start_library);
    opened->mysql = mysql_init(NULL);
    if (!log_in(opened, config, read_timeout_ms, err) || !set_up_session(opened, err)) {
        if (config->socket)
            error_prefix(err, "cannot connect to %s", config->socket);
        else
            error_prefix(err, "cannot connect to %s:%u", config->hostname, (unsigned)config->port);
        connection_free(opened);
        return false;
    }
    *connection = opened;
    return true;
}

void connection_free(struct connection *connection)
{
    if (!connection)
        return;
    if (connection->statement) {
        /* Closing a statement would first read all the rows that are still to come. */
        connection_interrupt(connection);
        client_end_select(connection->mysql, connection->statement);
    }
    mysql_close(connection->mysql);
    buf_free(&connection->column_types);
    free(connection);
}

struct server_version connection_version(const struct connection *connection)
{
    return connection->version;
}

const char *connection_cipher(struct connection *connection)
{
    return mysql_get_ssl_cipher(connection->mysql);
}

unsigned connection_error_number(struct connection *connection)
{
    return mysql_errno(connection->mysql);
}

void connection_interrupt(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
}

void result_free(struct result *result)
{
    for (size_t i = 0; i < result->row_count * result->column_count; i++)
        free(result->values[i]);
    free(result->values);
    *result = (struct result){0};
}

static bool want_raw_results(struct connection *connection, bool raw, struct error *err)
{
    const char *sql =
        raw ? "SET character_set_results = NULL" : "SET character_set_results = utf8mb4";

    if (connection->raw_results != raw && mysql_query(connection->mysql, sql) != 0)
        return fail(connection, err);
    connection->raw_results = raw;
    return true;
}

bool connection_query(struct connection *connection, const char *sql, struct result *result,
                      struct error *err)
{
    if (!want_raw_results(connection, false, err))
        return false;
    if (mysql_query(connection->mysql, sql) != 0)
        return fail(connection, err);

    MYSQL_RES *rows = mysql_store_result(connection->mysql);

    if (!rows && mysql_field_count(connection->mysql) > 0)
        return fail(connection, err);
    if (result)
        result_free(result);
    if (result && rows) {
        result->column_count = mysql_num_fields(rows);
        result->values = xcalloc(mysql_num_rows(rows) * result->column_count, sizeof(char *));
        for (MYSQL_ROW row; (row = mysql_fetch_row(rows)); result->row_count++) {
            char **values = result->values + result->row_count * result->column_count;

            for (size_t i = 0; i < result->column_count; i++)
                values[i] = row[i] ? xstrdup(row[i]) : NULL;
        }
    }
    mysql_free_result(rows);
    return true;
}

bool connection_select(struct connection *connection, const char *sql, struct error *err)
{
    if (!want_raw_results(connection, true, err))
        return false;

    MYSQL_STMT *statement = mysql_stmt_init(connection->mysql);

    if (!statement)
        return fail(connection, err);
    if (mysql_stmt_prepare(statement, sql, strlen(sql)) != 0 ||
        mysql_stmt_execute(statement) != 0) {
        describe_error(mysql_stmt_errno(statement), mysql_stmt_error(statement), err);
        mysql_stmt_close(statement);
        return false;
    }

    MYSQL_RES *metadata = mysql_stmt_result_metadata(statement);

    connection->statement = statement;
    connection->column_types.len = 0;
    for (unsigned i = 0; i < mysql_stmt_field_count(statement); i++)
        buf_append_byte(&connection->column_types, mysql_fetch_field_direct(metadata, i)->type);
    mysql_free_result(metadata);
    return true;
}

struct span connection_column_types(const struct connection *connection)
{
    return buf_span(&connection->column_types);
}

/* Rows are taken as packets, not through mysql_stmt_fetch, which converts and copies each value
 * and costs about as much as everything else we do with a row. */
bool connection_next_row(struct connection *connection, struct span *row, struct error *err)
{
    bool ok = client_read_packet(connection->mysql, row) || fail(connection, err);

    if (!ok || row->len == 0 || row->data[0] == PACKET_END) {
        row->len = 0;
        client_end_select(connection->mysql, connection->statement);
        connection->statement = NULL;
    }
    return ok;
}

bool connection_dump(struct connection *connection, uint32_t server_id, const char *file,
                     uint64_t offset, struct span gtid_set, struct error *err)
{
    return client_start_dump(connection->mysql, server_id, file, offset, gtid_set) ||
           fail(connection, err);
}

bool connection_next_event(struct connection *connection, struct span *event, struct error *err)
{
    struct span packet;

    if (!client_read_packet(connection->mysql, &packet))
        return fail(connection, err);
    if (packet.len == 0 || packet.data[0] == PACKET_END)
        return error_set(err, ERROR_TRANSIENT, "the server ended the binlog stream");
    *event = (struct span){packet.data + 1, packet.len - 1};
    return true;
}

void sql_append_name(struct buf *sql, const char *name)
{
    buf_append_byte(sql, '`');
    for (; *name; name++) {
        if (*name == '`')
            buf_append_byte(sql, '`');
        buf_append_byte(sql, (uint8_t)*name);
    }
    buf_append_byte(sql, '`');
}

void sql_append_table(struct buf *sql, const char *database, const char *table)
{
    sql_append_name(sql, database);
    buf_append_byte(sql, '.');
    sql_append_name(sql, table);
}

void sql_append_text(struct buf *sql, const char *text)
{
    buf_append_text(sql, "_utf8mb4 x'");
    buf_append_hex(sql, span_of_text(text));
    buf_append_byte(sql, '\'');
}
