#include "observe/export/export.h"

#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "engine/plan/plan.h"
#include "expr/zone.h"
#include "observe/export/model.h"
#include "state/saved.h"

static bool check_stopped(const struct pipeline *pipeline, struct error *err)
{
    return !state_is_locked(pipeline->state_dir) ||
           error_set(err, ERROR_FAILED,
                     "the engine is running, and a table can have only one writer; stop it with "
                     "SIGTERM or Ctrl-C, and export then");
}

/* Flink runs elsewhere, so this machine's zone needs its name. The caller frees it. */
static char *name_time_zone(const struct transforms *transforms)
{
    const char *named = transforms->time_zone, *variable = getenv("TZ");
    char target[PATH_MAX] = "";
    struct zone *zone = NULL;

    if (named && strcmp(named, "systemDefault") != 0)
        return xstrdup(named);
    if (transforms->count == 0)
        return xstrdup("UTC");
    variable = variable ? variable + (*variable == ':') : "";
    if (zone_open(variable, &zone, &(struct error){0})) {
        zone_free(zone);
        return xstrdup(variable);
    }
    named = readlink("/etc/localtime", target, sizeof target - 1) > 0 ? strstr(target, "zoneinfo/")
                                                                      : NULL;
    return xstrdup(named ? named + strlen("zoneinfo/") : "UTC");
}

static bool judge_server(struct handover *job, struct connection *connection, struct error *err)
{
    const struct server_config *server = &job->pipeline->source.server;
    struct result found = {0};

    if (!connection_query(connection,
                          "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('sql_mode', "
                          "'binlog_transaction_compression', 'log_bin_compress')",
                          &found, err))
        return false;
    for (size_t row = 0; row < found.row_count; row++) {
        const char *name = result_value(&found, row, 0), *value = result_value(&found, row, 1);

        if (strcmp(name, "sql_mode") == 0)
            job->allows_zero_dates = !strstr(value, "NO_ZERO_DATE") || !strstr(value, "STRICT_");
        else if (strcasecmp(value, "ON") == 0)
            remarks_add(&job->obstacles, NULL, NULL,
                        "Flink CDC passes over compressed binlog events; turn %s off, have "
                        "clients reconnect, and run `cdclake run --until-caught-up`",
                        name);
    }
    for (size_t i = 0; i < job->advice.problem_count; i++)
        remarks_add(&job->obstacles, NULL, NULL, "%s; %s", job->advice.problems[i].evidence,
                    job->advice.problems[i].fix);
    if (server->tls_mode >= TLS_VERIFY_CA || server->tls_cert)
        remarks_add(&job->differences, NULL, NULL,
                    "Flink reads no PEM files; put the CA, and any client certificate, into its "
                    "JVM's trust and key stores");
    result_free(&found);
    return true;
}

static void judge_format(struct handover *job)
{
    const struct pipeline *pipeline = job->pipeline;

    if (job->format == JOB_SQL) {
        remarks_add(&job->differences, NULL, NULL,
                    "Flink SQL follows no schema change, TRUNCATE or new table; change the lake "
                    "table and this script along with the source");
    } else {
        remarks_add(&job->differences, NULL, NULL,
                    "Flink follows schema changes by its own rules, and no new table: old rows "
                    "get no default, and under lenient a rename adds a column and TRUNCATE is "
                    "skipped; reload such a table");
        if (pipeline->sink.catalog_type == CATALOG_JDBC)
            remarks_add(&job->obstacles, NULL, NULL,
                        "a YAML pipeline cannot name a JDBC catalog, and so finds none of its "
                        "tables; " USE_SQL);
    }
    if (pipeline->sink.type == SINK_ICEBERG)
        remarks_add(&job->differences, NULL, NULL,
                    "Flink writes equality deletes, which some readers refuse, and neither "
                    "compacts nor expires; run `cdclake compact` from cron");
}

static void judge_names(struct handover *job, const struct export_table *table)
{
    const struct destination *to = &table->destination;
    bool is_routed =
        strcmp(to->database, table->database) != 0 || strcmp(to->table, table->name) != 0;
    bool is_odd = is_routed && (strpbrk(to->database, ".$\\") || strpbrk(to->table, ".$\\"));

    for (size_t i = 0; i < table->lake.key_count; i++)
        is_odd |= strchr(table->lake.fields[table->lake.key[i]].name, ',') != NULL;
    if (is_odd)
        remarks_add(&job->obstacles, table, NULL,
                    "a YAML pipeline cannot spell its name in the lake, or its key's; " USE_SQL);
}

static bool add_tables(struct handover *job, const struct plan *plan, struct connection *connection,
                       struct error *err)
{
    for (size_t i = 0; i < plan->table_count; i++) {
        if (!export_add_table(job, plan, &plan->tables[i], connection, err))
            return false;
    }
    export_compare_tables(job);
    for (size_t i = 0; i < job->table_count; i++) {
        const struct export_table *table = &job->tables[i];

        if (job->format == JOB_YAML)
            judge_names(job, table);
        else if (table->moves_rows && job->pipeline->sink.type == SINK_ICEBERG)
            remarks_add(&job->differences, table, NULL,
                        "an update can move its rows, so Flink cannot upsert, and a second start "
                        "from this position would repeat rows; keep the job's checkpoints");
    }
    if (plan->table_count == 0)
        return error_set(err, ERROR_FAILED, "all of the pipeline's tables have been dropped");
    return job->table_count == 0 || export_find_start(job, plan, err);
}

/* The advisor leaves its connection with short timeouts, so it gets one of its own. */
static bool study(struct handover *job, const struct plan *plan, struct error *err)
{
    const struct server_config *server = &job->pipeline->source.server;
    struct connection *advisors = NULL, *own = NULL;
    bool ok =
        connection_open(server, 0, &advisors, err) &&
        advice_collect(advisors, job->pipeline, &(struct advice_options){.depth = ADVICE_READINESS},
                       &job->advice, err) &&
        connection_open(server, 0, &own, err) && judge_server(job, own, err) &&
        add_tables(job, plan, own, err);

    connection_free(advisors);
    connection_free(own);
    return ok;
}

static bool check_no_obstacles(const struct handover *job, struct error *err)
{
    size_t count = 0;

    remarks_log(&job->obstacles);
    for (size_t i = 0; i < job->obstacles.texts.count; i++)
        count += job->obstacles.subjects[i].count;
    return count == 0 ||
           error_set(err, ERROR_FAILED,
                     "Flink could not go on exactly, for the %zu reason%s above; no job is written",
                     count, count == 1 ? "" : "s");
}

bool export_flink(const struct pipeline *pipeline, enum job_format format, struct buf *text,
                  struct error *err)
{
    if (format == JOB_YAML && transforms_are_sql(&pipeline->transforms))
        return error_set(err, ERROR_CONFIG,
                         "a script's expressions mean other things in YAML; " USE_SQL);

    struct handover job = {
        .pipeline = pipeline, .format = format, .time_zone = name_time_zone(&pipeline->transforms)};
    struct plan plan = {0};
    bool ok = check_stopped(pipeline, err) &&
              plan_make(pipeline, &(struct plan_options){.dry_run = true}, &plan, err);

    job.uses_tls = plan.cipher != NULL;
    judge_format(&job);
    ok = ok && study(&job, &plan, err) && check_stopped(pipeline, err) &&
         check_no_obstacles(&job, err);
    if (ok) {
        (format == JOB_SQL ? export_append_sql : export_append_yaml)(&job, text);
        log_info("the job continues %zu table%s; read its first comments, on where Flink differs",
                 job.table_count, job.table_count == 1 ? "" : "s");
    }
    for (size_t i = 0; i < job.table_count; i++)
        export_table_free(&job.tables[i]);
    free(job.tables);
    free(job.time_zone);
    advice_free(&job.advice);
    properties_free(&job.start);
    remarks_free(&job.obstacles);
    remarks_free(&job.differences);
    plan_free(&plan);
    return ok;
}
