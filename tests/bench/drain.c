/* The benchmark's speed limit: fetches every row of a table and does nothing with it.
 *
 * Each connection reads an equal range of the dense key `id` with one prepared statement, through
 * the client library's ordinary calls. The password comes from MYSQL_PWD. Prints the row count.
 */
#include <inttypes.h>
#include <mysql.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mysql/client.h"

#define CONNECTIONS 2
#define MAX_COLUMNS 16

struct reader {
    pthread_t thread;
    MYSQL *mysql;
    char sql[256];
    uint64_t rows;
    bool ok;
};

union value {
    int64_t integer;
    MYSQL_TIME time;
    char text[256];
};

/* Values keep the types that they have on the wire, so the library converts nothing. */
static bool bind_columns(MYSQL_STMT *statement, union value *values)
{
    MYSQL_BIND binds[MAX_COLUMNS] = {0};
    MYSQL_RES *metadata = mysql_stmt_result_metadata(statement);

    for (unsigned i = 0; i < mysql_num_fields(metadata); i++) {
        binds[i].buffer_type = mysql_fetch_field_direct(metadata, i)->type;
        binds[i].buffer = &values[i];
        binds[i].buffer_length = sizeof values[i];
    }
    mysql_free_result(metadata);
    return !mysql_stmt_bind_result(statement, binds);
}

static bool fetch_rows(MYSQL_STMT *statement, uint64_t *count)
{
    uint64_t rows = 0; /* Local, or the threads would share a cache line. */
    int status;

    while ((status = mysql_stmt_fetch(statement)) == 0)
        rows++;
    *count = rows;
    return status == MYSQL_NO_DATA;
}

static void *drain(void *argument)
{
    struct reader *reader = argument;
    union value values[MAX_COLUMNS];

    mysql_thread_init();

    MYSQL_STMT *statement = mysql_stmt_init(reader->mysql);

    reader->ok = mysql_stmt_prepare(statement, reader->sql, strlen(reader->sql)) == 0 &&
                 mysql_stmt_field_count(statement) <= MAX_COLUMNS &&
                 mysql_stmt_execute(statement) == 0 && bind_columns(statement, values) &&
                 fetch_rows(statement, &reader->rows);
    if (!reader->ok)
        fprintf(stderr, "drain: cannot read %s: %s\n", reader->sql, mysql_stmt_error(statement));
    mysql_stmt_close(statement);
    mysql_thread_end();
    return NULL;
}

static bool log_in(struct reader *reader, unsigned port, const char *user, bool tls)
{
    struct server_config config = {.tls_mode = tls ? TLS_REQUIRED : TLS_DISABLED};

    reader->mysql = mysql_init(NULL);
    client_set_tls(reader->mysql, &config, NULL);
    mysql_options(reader->mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (mysql_real_connect(reader->mysql, "127.0.0.1", user, getenv("MYSQL_PWD"), NULL, port, NULL,
                           0))
        return true;
    fprintf(stderr, "drain: %s\n", mysql_error(reader->mysql));
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: drain PORT USER TABLE LAST_ID plain|tls\n", stderr);
        return 2;
    }

    struct reader readers[CONNECTIONS] = {0};
    unsigned port = (unsigned)strtoul(argv[1], NULL, 10);
    uint64_t last_id = strtoull(argv[4], NULL, 10);
    bool tls = strcmp(argv[5], "tls") == 0;
    uint64_t rows = 0;
    size_t started = 0;

    for (; started < CONNECTIONS; started++) {
        struct reader *reader = &readers[started];

        snprintf(reader->sql, sizeof reader->sql,
                 "SELECT * FROM %s WHERE id > %" PRIu64 " AND id <= %" PRIu64, argv[3],
                 last_id * started / CONNECTIONS, last_id * (started + 1) / CONNECTIONS);
        if (!log_in(reader, port, argv[2], tls) ||
            pthread_create(&reader->thread, NULL, drain, reader))
            break;
    }

    bool ok = true;

    for (size_t i = 0; i < CONNECTIONS; i++) {
        if (i < started)
            pthread_join(readers[i].thread, NULL);
        ok = ok && readers[i].ok;
        rows += readers[i].rows;
        mysql_close(readers[i].mysql);
    }
    mysql_library_end();
    printf("%" PRIu64 "\n", rows);
    return ok ? 0 : 1;
}
