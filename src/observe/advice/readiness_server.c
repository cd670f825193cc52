/* The server's settings, our grants, and the server ids that are taken. */
#include <strings.h>

#include "base/alloc.h"
#include "mysql/server.h"
#include "observe/advice/readiness.h"
#include "observe/figures.h"

#define SHOW_REPLICAS_SINCE 80022

/* What Flink CDC's MySqlValidator demands. */
static const struct {
    const char *variable;
    const char *needed;
    bool harms_only_flink; /* We read again what the binlog leaves out. */
} requirements[] = {
    {"log_bin", "ON", false},
    {"binlog_format", "ROW", false},
    {"binlog_row_image", "FULL", true},
    {"binlog_row_value_options", "", true},
};

/* An abbreviation such as CST names several zones, and no daylight saving. */
static char *name_time_zone(const struct result *variables)
{
    const char *zone = server_variable(variables, "time_zone", NULL);
    const char *system = server_variable(variables, "system_time_zone", NULL);

    if (zone && strcmp(zone, "SYSTEM") != 0)
        return xstrdup(strcmp(zone, "+00:00") == 0 ? "UTC" : zone);
    return system && strcmp(system, "UTC") == 0 ? xstrdup("UTC") : NULL;
}

static bool check_settings(struct probe *probe, struct advice *advice, struct error *err)
{
    struct server_version version = connection_version(probe->connection);

    if (!probe_ask(probe,
                   "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', "
                   "'port', 'binlog_row_image', 'binlog_row_value_options', 'time_zone', "
                   "'system_time_zone', 'server_id')",
                   err))
        return false;

    const char *port = server_variable(&probe->result, "port", "0");
    const char *id = server_variable(&probe->result, "server_id", "0");

    ARRAY_PUSH(advice->servers, advice->server_count)->id = strtoll(id, NULL, 10);
    advice->port = strtol(port, NULL, 10);
    advice->time_zone = name_time_zone(&probe->result);
    for (size_t i = 0; i < COUNT_OF(requirements); i++) {
        const char *name = requirements[i].variable;
        const char *needed = requirements[i].needed;
        const char *value = server_variable(&probe->result, name, needed);

        if (strcasecmp(value, needed) != 0)
            *ARRAY_PUSH(advice->problems, advice->problem_count) = (struct source_problem){
                .harms_only_flink = requirements[i].harms_only_flink,
                .evidence = xasprintf("%s is %s, and Flink CDC needs '%s'", name, value, needed),
                .fix = i == 0 ? xstrdup("restart the server with log_bin and server_id set")
                              : fix_server_variable(version, name, xasprintf("'%s'", needed))};
    }
    return true;
}

/* The lines include those of active roles. */
static bool is_granted(const struct result *grants, const char *const names[3])
{
    for (size_t row = 0; row < grants->row_count; row++) {
        const char *line = grants->values[row];
        const char *end = strstr(line, " ON ");

        if (!end || strncmp(end, " ON *.* ", strlen(" ON *.* ")) != 0)
            continue;
        for (size_t i = 0; i < 3; i++) {
            if (memmem(line, (size_t)(end - line), names[i], strlen(names[i])))
                return true;
        }
    }
    return false;
}

static bool check_grants(struct probe *probe, struct advice *advice, struct error *err)
{
    static const char *const needs[][3] = {
        {"REPLICATION SLAVE", "REPLICATION REPLICA", "ALL PRIVILEGES"},
        {"REPLICATION CLIENT", "BINLOG MONITOR", "ALL PRIVILEGES"},
    };
    struct buf missing = {0};

    if (!probe_ask(probe, "SHOW GRANTS", err))
        return !probe_is_lost(probe); /* As under --skip-grant-tables, where all is allowed. */
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (!is_granted(&probe->result, needs[i]))
            buf_printf(&missing, "%s%s", missing.len > 0 ? ", " : "", needs[i][0]);
    }

    bool ok = missing.len == 0 ||
              probe_ask(probe,
                        "SELECT CONCAT(QUOTE(LEFT(u, CHAR_LENGTH(u) - CHAR_LENGTH(h) - 1)), '@', "
                        "QUOTE(h)) FROM (SELECT CURRENT_USER() AS u, "
                        "SUBSTRING_INDEX(CURRENT_USER(), '@', -1) AS h) AS account",
                        err);

    if (ok && missing.len > 0)
        *ARRAY_PUSH(advice->problems, advice->problem_count) = (struct source_problem){
            .is_grant = true,
            .evidence = xasprintf("%s lacks %s, so it cannot follow the binlog",
                                  probe->result.values[0], buf_text(&missing)),
            .fix = xasprintf("GRANT %s ON *.* TO %s", buf_text(&missing), probe->result.values[0])};
    buf_free(&missing);
    return ok;
}

/* MariaDB shows them only with REPLICATION MASTER ADMIN, and that is no failure. */
static bool list_replicas(struct probe *probe, struct advice *advice, struct error *err)
{
    struct server_version version = connection_version(probe->connection);
    bool has_new_words = !version.is_mariadb && version.number >= SHOW_REPLICAS_SINCE;

    if (!probe_ask(probe, has_new_words ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS", err))
        return !probe_is_lost(probe);
    for (size_t row = 0; row < probe->result.row_count; row++)
        *ARRAY_PUSH(advice->servers, advice->server_count) =
            (struct known_server){.id = (int64_t)probe_number(probe, row, 0), .is_replica = true};
    return true;
}

bool readiness_of_server(struct probe *probe, struct advice *advice, struct error *err)
{
    return check_settings(probe, advice, err) && check_grants(probe, advice, err) &&
           list_replicas(probe, advice, err);
}
