/* The benchmark's speed limit: fetches rows or binlog events and does nothing with them.
 *
 * For rows, two connections share out the queries and run them as prepared statements, through the
 * client library's ordinary calls; the row count is printed. The password comes from MYSQL_PWD.
 */
#include <inttypes.h>
#include <mysql.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "mysql/client.h"

#define CONNECTIONS 2
#define LONGEST_VALUE 65536
#define SERVER_ID 5399
#define EVENT_TYPE_OFFSET 5 /* In its packet. */
#define COMMIT_EVENT 16

struct reader {
    pthread_t thread;
    MYSQL *mysql;
    char **queries;
    size_t query_count;
    uint64_t rows;
    bool ok;
};

/* Values keep the types that they have on the wire, so the library converts nothing. */
static bool bind_columns(MYSQL_STMT *statement, void *scratch)
{
    MYSQL_RES *metadata = mysql_stmt_result_metadata(statement);
    MYSQL_BIND *binds = xcalloc(mysql_num_fields(metadata), sizeof *binds);

    for (unsigned i = 0; i < mysql_num_fields(metadata); i++) {
        binds[i].buffer_type = mysql_fetch_field_direct(metadata, i)->type;
        binds[i].buffer = scratch;
        binds[i].buffer_length = LONGEST_VALUE;
    }

    bool ok = !mysql_stmt_bind_result(statement, binds);

    mysql_free_result(metadata);
    free(binds);
    return ok;
}

static bool fetch_rows(MYSQL_STMT *statement, uint64_t *count)
{
    uint64_t rows = 0; /* Local, or the threads would share a cache line. */
    int status;

    while ((status = mysql_stmt_fetch(statement)) == 0)
        rows++;
    *count += rows;
    return status == MYSQL_NO_DATA;
}

static void *run_queries(void *argument)
{
    struct reader *reader = argument;
    void *scratch = xmalloc(LONGEST_VALUE);

    mysql_thread_init();

    MYSQL_STMT *statement = mysql_stmt_init(reader->mysql);

    reader->ok = true;
    for (size_t i = 0; reader->ok && i < reader->query_count; i++) {
        const char *sql = reader->queries[i];

        reader->ok = mysql_stmt_prepare(statement, sql, strlen(sql)) == 0 &&
                     mysql_stmt_execute(statement) == 0 && bind_columns(statement, scratch) &&
                     fetch_rows(statement, &reader->rows);
        if (!reader->ok)
            fprintf(stderr, "drain: cannot read %s: %s\n", sql, mysql_stmt_error(statement));
    }
    mysql_stmt_close(statement);
    mysql_thread_end();
    free(scratch);
    return NULL;
}

static bool complain(MYSQL *mysql)
{
    fprintf(stderr, "drain: %s\n", mysql_error(mysql));
    return false;
}

/* `login` is the port, the user and the kind of link. The server is to convert no text. */
static bool log_in(MYSQL *mysql, char **login)
{
    bool tls = strcmp(login[2], "tls") == 0;
    struct server_config config = {.tls_mode = tls ? TLS_REQUIRED : TLS_DISABLED};

    client_set_tls(mysql, &config, NULL);
    return (mysql_real_connect(mysql, "127.0.0.1", login[1], getenv("MYSQL_PWD"), NULL,
                               (unsigned)strtoul(login[0], NULL, 10), NULL, 0) &&
            mysql_query(mysql, "SET character_set_results = NULL, "
                               "@source_binlog_checksum = 'CRC32'") == 0) ||
           complain(mysql);
}

static bool drain_rows(char **login, char **queries, size_t count)
{
    struct reader readers[CONNECTIONS] = {0};
    uint64_t rows = 0;
    size_t started = 0;
    bool ok = true;

    for (; started < CONNECTIONS; started++) {
        struct reader *reader = &readers[started];
        size_t first = count * started / CONNECTIONS;

        reader->mysql = mysql_init(NULL);
        reader->queries = queries + first;
        reader->query_count = count * (started + 1) / CONNECTIONS - first;
        if (!log_in(reader->mysql, login) ||
            pthread_create(&reader->thread, NULL, run_queries, reader))
            break;
    }
    for (size_t i = 0; i < CONNECTIONS; i++) {
        if (i < started)
            pthread_join(readers[i].thread, NULL);
        ok = ok && readers[i].ok;
        rows += readers[i].rows;
        mysql_close(readers[i].mysql);
    }
    printf("%" PRIu64 "\n", rows);
    return ok;
}

static bool skip_transactions(MYSQL *mysql, const char *file, uint64_t offset, uint64_t count)
{
    struct span packet;

    if (!client_start_dump(mysql, SERVER_ID, file, offset, (struct span){0}))
        return complain(mysql);
    while (count > 0) {
        if (!client_read_packet(mysql, &packet) || packet.len <= EVENT_TYPE_OFFSET)
            return complain(mysql);
        count -= packet.data[EVENT_TYPE_OFFSET] == COMMIT_EVENT;
    }
    return true;
}

static bool drain_binlog(char **login, char **range)
{
    MYSQL *mysql = mysql_init(NULL);
    bool ok =
        log_in(mysql, login) && skip_transactions(mysql, range[0], strtoull(range[1], NULL, 10),
                                                  strtoull(range[2], NULL, 10));

    mysql_close(mysql);
    return ok;
}

int main(int argc, char **argv)
{
    bool ok;

    if (argc > 5 && strcmp(argv[4], "rows") == 0) {
        ok = drain_rows(argv + 1, argv + 5, (size_t)argc - 5);
    } else if (argc == 8 && strcmp(argv[4], "binlog") == 0) {
        ok = drain_binlog(argv + 1, argv + 5);
    } else {
        fputs("usage: drain PORT USER plain|tls rows QUERY...\n"
              "       drain PORT USER plain|tls binlog FILE OFFSET TRANSACTIONS\n",
              stderr);
        return 2;
    }
    mysql_library_end();
    return ok ? 0 : 1;
}
