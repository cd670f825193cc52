#include "observe/advice/probe.h"

#include <stdlib.h>

#include "base/clock.h"

/* The client libraries' own errors, which all mean that the link is unusable. */
#define FIRST_CLIENT_ERROR 2000
#define LAST_CLIENT_ERROR 2999
#define STATEMENT_LIMIT_SECONDS 10

/* Read-only, because MySQL 8 would store the statistics that we look at, and give Flink CDC the
 * same for a day. */
bool probe_begin(struct probe *probe, bool exact, struct error *err)
{
    bool is_mariadb = connection_version(probe->connection).is_mariadb;

    buf_printf(&probe->sql, "SET lock_wait_timeout = 2, %s = %d",
               is_mariadb ? "max_statement_time" : "max_execution_time",
               exact ? 0 : STATEMENT_LIMIT_SECONDS * (is_mariadb ? 1 : 1000));
    return probe_send(probe, err) && probe_ask(probe, "SET SESSION TRANSACTION READ ONLY", err);
}

void probe_free(struct probe *probe)
{
    buf_free(&probe->sql);
    result_free(&probe->result);
}

bool probe_ask(struct probe *probe, const char *sql, struct error *err)
{
    probe->statements++;
    return connection_query(probe->connection, sql, &probe->result, err);
}

bool probe_send(struct probe *probe, struct error *err)
{
    bool ok = probe_ask(probe, buf_text(&probe->sql), err);

    probe->sql.len = 0;
    return ok;
}

bool probe_select(struct probe *probe, struct error *err)
{
    bool ok = connection_select(probe->connection, buf_text(&probe->sql), err);

    probe->statements++;
    probe->sql.len = 0;
    return ok;
}

double probe_number(const struct probe *probe, size_t row, size_t column)
{
    const char *text = result_value(&probe->result, row, column);

    return text ? strtod(text, NULL) : 0;
}

bool probe_is_lost(const struct probe *probe)
{
    unsigned number = connection_error_number(probe->connection);

    return number >= FIRST_CLIENT_ERROR && number <= LAST_CLIENT_ERROR;
}

bool probe_is_late(const struct probe *probe)
{
    return clock_steady_ms() >= probe->deadline_ms;
}

void study_append_from(const struct study *study, const struct source_index *index)
{
    struct buf *sql = &study->probe->sql;

    buf_append_text(sql, " FROM ");
    sql_append_table(sql, study->definition.database, study->definition.name);
    if (index) {
        buf_append_text(sql, " FORCE INDEX (");
        sql_append_name(sql, index->name);
        buf_append_byte(sql, ')');
    }
}
