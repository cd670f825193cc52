#include "mysql/client.h"

#include "base/bytes.h"
#include "mysql/position.h"

static void set_certificates(MYSQL *mysql, const struct server_config *config)
{
    if (config->tls_mode == TLS_DISABLED)
        return;
    if (config->tls_mode >= TLS_VERIFY_CA && config->tls_ca)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, config->tls_ca);
    if (config->tls_cert)
        mysql_options(mysql, MYSQL_OPT_SSL_CERT, config->tls_cert);
    if (config->tls_key)
        mysql_options(mysql, MYSQL_OPT_SSL_KEY, config->tls_key);
}

#ifdef MARIADB_PACKAGE_VERSION_ID

#define COMMAND_DUMP 18
#define COMMAND_DUMP_GTID 30
#define DUMP_THROUGH_GTID 4

void client_set_tls(MYSQL *mysql, const struct server_config *config)
{
    /* Despite its name, "enforce" falls back to plain text; connection.c checks the cipher. */
    my_bool enforce = config->tls_mode != TLS_DISABLED;
    my_bool verify = config->tls_mode == TLS_VERIFY_IDENTITY;

    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &enforce);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    set_certificates(mysql, config);
}

int client_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}

bool client_start_dump(MYSQL *mysql, uint32_t server_id, const char *file, uint64_t offset,
                       struct span gtid_set)
{
    struct buf request = {0};
    int command = gtid_set.data ? COMMAND_DUMP_GTID : COMMAND_DUMP;

    if (gtid_set.data) {
        buf_append_le(&request, DUMP_THROUGH_GTID, 2);
        buf_append_le(&request, server_id, 4);
        buf_append_le(&request, 0, 4); /* The length of the file name. */
        buf_append_le(&request, FIRST_EVENT_OFFSET, 8);
        buf_append_le(&request, gtid_set.len, 4);
        buf_append(&request, gtid_set.data, gtid_set.len);
    } else {
        buf_append_le(&request, offset, 4);
        buf_append_le(&request, 0, 2); /* Flags. */
        buf_append_le(&request, server_id, 4);
        buf_append_text(&request, file);
    }

    int status = mysql->methods->db_command(mysql, (enum enum_server_command)command,
                                            (const char *)request.data, request.len, 1, NULL);

    buf_free(&request);
    return status == 0;
}

bool client_read_packet(MYSQL *mysql, struct span *packet)
{
    unsigned long len = mysql_net_read_packet(mysql);

    *packet = (struct span){mysql->net.read_pos, len};
    return len != (unsigned long)packet_error && len != (unsigned long)-1;
}

void client_end_select(MYSQL *mysql, MYSQL_STMT *statement)
{
    statement->state = MYSQL_STMT_FETCH_DONE;
    mysql->status = MYSQL_STATUS_READY;
    mysql_stmt_close(statement);
}

#else

void client_set_tls(MYSQL *mysql, const struct server_config *config)
{
    static const unsigned modes[] = {
        [TLS_DISABLED] = SSL_MODE_DISABLED,
        [TLS_PREFERRED] = SSL_MODE_PREFERRED,
        [TLS_REQUIRED] = SSL_MODE_REQUIRED,
        [TLS_VERIFY_CA] = SSL_MODE_VERIFY_CA,
        [TLS_VERIFY_IDENTITY] = SSL_MODE_VERIFY_IDENTITY,
    };
    bool get_key = true; /* caching_sha2_password needs it on a link in plain text. */

    set_certificates(mysql, config);
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &modes[config->tls_mode]);
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &get_key);
}

int client_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}

bool client_start_dump(MYSQL *mysql, uint32_t server_id, const char *file, uint64_t offset,
                       struct span gtid_set)
{
    MYSQL_RPL request = {.file_name = "", .start_position = FIRST_EVENT_OFFSET};

    request.server_id = server_id;
    if (gtid_set.data) {
        request.flags = MYSQL_RPL_GTID;
        request.gtid_set_arg = (void *)gtid_set.data;
        request.gtid_set_encoded_size = gtid_set.len;
    } else {
        request.file_name = file;
        request.file_name_length = strlen(file);
        request.start_position = offset;
    }
    return mysql_binlog_open(mysql, &request) == 0;
}

bool client_read_packet(MYSQL *mysql, struct span *packet)
{
    /* The only exported call that hands over a packet as it came, whatever it holds. */
    MYSQL_RPL fetched = {0};
    bool ok = mysql_binlog_fetch(mysql, &fetched) == 0;

    *packet = (struct span){fetched.buffer, fetched.size};
    return ok;
}

void client_end_select(MYSQL *mysql, MYSQL_STMT *statement)
{
    mysql->status = MYSQL_STATUS_READY;
    mysql_stmt_close(statement);
}

#endif
