#include "mysql/client.h"

#include <sys/socket.h>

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

#define GREETING_VERSION 10
#define GREETING_FLAGS_AFTER_NAME 14 /* Its NUL, the thread id, some of the salt, and a filler. */
#define PACKET_HEADER_BYTES 4
#define TLS_NEEDED "cdclake.tls-needed"

/* Exported for plugins, but its header is not installed. */
int ma_pvio_register_callback(my_bool add,
                              void (*callback)(int is_write, MYSQL *mysql,
                                               const unsigned char *bytes, size_t len));

static bool greets_without_tls(struct span bytes)
{
    struct cursor cursor = cursor_of(bytes);

    cursor_take(&cursor, PACKET_HEADER_BYTES);
    if (cursor_le(&cursor, 1) != GREETING_VERSION)
        return false;
    cursor_take(&cursor, strnlen((const char *)cursor.at, cursor.left) + GREETING_FLAGS_AFTER_NAME);

    uint64_t flags = cursor_le(&cursor, 2);

    return !cursor.overrun && !(flags & CLIENT_SSL);
}

/* Asked for TLS by a server that has none, this library goes on in plain text, yet takes the link
 * for secure and sends the password as it is. Only this hook runs between the greeting and that. It
 * reads the greeting itself to act before any reply, and else acts right after the first. */
static void watch_handshake(int is_write, MYSQL *mysql, const unsigned char *bytes, size_t len)
{
    void *is_needed = NULL;

    if (!mysql->options.use_ssl || mysql->server_capabilities & CLIENT_SSL)
        return;
    if (!is_write && ((ssize_t)len <= 0 || !greets_without_tls((struct span){bytes, len})))
        return;
    mysql_get_optionv(mysql, MARIADB_OPT_USERDATA, TLS_NEEDED, &is_needed);
    mysql->options.use_ssl = false;
    if (is_needed) {
        *(bool *)is_needed = true;
        shutdown(mysql_get_socket(mysql), SHUT_RDWR);
    }
}

void client_start_library(void)
{
    mysql_library_init(0, NULL, NULL);
    ma_pvio_register_callback(true, watch_handshake);
}

void client_set_tls(MYSQL *mysql, const struct server_config *config, bool *lacked_tls)
{
    my_bool wanted = config->tls_mode != TLS_DISABLED;
    my_bool verify = config->tls_mode == TLS_VERIFY_IDENTITY;

    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &wanted);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    if (config->tls_mode >= TLS_REQUIRED)
        mysql_optionsv(mysql, MARIADB_OPT_USERDATA, TLS_NEEDED, lacked_tls);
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

void client_start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

void client_set_tls(MYSQL *mysql, const struct server_config *config, bool *lacked_tls)
{
    static const unsigned modes[] = {
        [TLS_DISABLED] = SSL_MODE_DISABLED,
        [TLS_PREFERRED] = SSL_MODE_PREFERRED,
        [TLS_REQUIRED] = SSL_MODE_REQUIRED,
        [TLS_VERIFY_CA] = SSL_MODE_VERIFY_CA,
        [TLS_VERIFY_IDENTITY] = SSL_MODE_VERIFY_IDENTITY,
    };
    bool get_key = true; /* caching_sha2_password needs it on a link in plain text. */

    (void)lacked_tls;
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
