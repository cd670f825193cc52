/* How long the source keeps its binlog, by whichever setting is in force there. */
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "observe/collect/parts.h"

#define HOUR_MS 3600000.0
#define DAY_MS (24 * HOUR_MS)

static double number(const struct result *variables, const char *name)
{
    return strtod(server_variable(variables, name, "0"), NULL);
}

static void take_variables(const struct result *variables, struct source_facts *facts)
{
    const char *purges = server_variable(variables, "binlog_expire_logs_auto_purge", "ON");
    const char *home = server_variable(variables, "basedir", "");
    double seconds = number(variables, "binlog_expire_logs_seconds");
    double days = number(variables, "expire_logs_days");
    /* MySQL 8.0 has both, and the seconds win unless they are 0. */
    bool in_seconds = server_variable(variables, "binlog_expire_logs_seconds", NULL) &&
                      (seconds > 0 || days == 0);

    facts->retention_setting = in_seconds ? RETENTION_IN_SECONDS : RETENTION_IN_DAYS;
    facts->retention_ms = llround(in_seconds ? seconds * 1000 : days * DAY_MS);
    if (facts->retention_ms == 0 || strcmp(purges, "OFF") == 0)
        facts->retention_ms = TIME_NEVER;
    /* Percona Server's name, and MariaDB's from 11.4. */
    facts->size_limit_bytes = (uint64_t)MAX(number(variables, "binlog_space_limit"),
                                            number(variables, "max_binlog_total_size"));
    facts->is_rds =
        server_variable(variables, "aurora_version", NULL) || strstr(home, "/rdsdbbin/");
}

/* RDS purges from outside the server, so the variables mean nothing there. */
static bool read_rds_setting(struct connection *connection, struct source_facts *facts,
                             struct error *err)
{
    struct result result = {0};

    if (connection_query(connection,
                         "SELECT value FROM mysql.rds_configuration "
                         "WHERE name = '" RETENTION_ON_RDS "'",
                         &result, err)) {
        const char *hours = result.row_count > 0 ? result_value(&result, 0, 0) : NULL;

        facts->is_rds = true;
        facts->retention_ms = hours ? llround(strtod(hours, NULL) * HOUR_MS) : 0;
        result_free(&result);
    } else if (err->kind == ERROR_TRANSIENT) {
        return false;
    } else if (facts->is_rds) {
        facts->retention_ms = TIME_UNKNOWN;
        facts->retention_unknown_because =
            xstrdup("the source is on Amazon RDS, and this user cannot read its binlog retention; "
                    "GRANT SELECT ON mysql.rds_configuration to this user");
    }
    if (facts->is_rds)
        facts->retention_setting = RETENTION_ON_RDS;
    return true;
}

/* The least difference between the clocks that explains the answer. */
bool source_read_clock(struct connection *connection, int64_t *offset_ms, struct error *err)
{
    struct result result = {0};
    int64_t asked_at_ms = clock_wall_ms();

    if (!connection_query(connection, "SELECT UNIX_TIMESTAMP(NOW(3))", &result, err))
        return false;

    int64_t theirs_ms = llround(strtod(result_value(&result, 0, 0), NULL) * 1000);

    *offset_ms = MAX(asked_at_ms, MIN(theirs_ms, clock_wall_ms())) - theirs_ms;
    result_free(&result);
    return true;
}

bool retention_read(const struct round *round, struct source_part *part, struct error *err)
{
    struct connection *connection = round->link->connection;
    const struct source_part *earlier = round->earlier;
    struct result variables = {0};

    if (!connection_query(connection,
                          "SHOW GLOBAL VARIABLES WHERE Variable_name IN "
                          "('binlog_expire_logs_seconds', 'expire_logs_days', "
                          "'binlog_expire_logs_auto_purge', 'binlog_space_limit', "
                          "'max_binlog_total_size', 'basedir', 'aurora_version')",
                          &variables, err))
        return false;
    take_variables(&variables, &part->facts);
    result_free(&variables);

    bool may_be_rds = part->facts.is_rds || !earlier || earlier->facts.is_rds;

    return (!may_be_rds || read_rds_setting(connection, &part->facts, err)) &&
           source_read_clock(connection, &part->clock_offset_ms, err);
}
