/* `cdclake validate`. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "engine/plan/plan.h"
#include "observe/report/commands.h"

/* Only a dump tells whether the user has REPLICATION SLAVE. Its random server id leaves a running
 * engine's connection alone. */
static bool check_binlog(const struct pipeline *pipeline, const struct server *server,
                         struct error *err)
{
    struct binlog *binlog =
        binlog_new(&(struct binlog_options){.source = &pipeline->source, .server = server});
    struct position end = {.place = server->end};
    const struct transaction *first;
    bool ok = binlog_open(binlog, &end, err) && binlog_next(binlog, &first, err);

    binlog_free(binlog);
    return ok;
}

static void describe_ends(const struct pipeline *pipeline, const struct plan *plan,
                          struct report *report)
{
    const struct server *server = &plan->server;

    strings_adopt(&report->headlines,
                  xasprintf("source: %s:%u, version %s, %s, %s", pipeline->source.server.hostname,
                            (unsigned)pipeline->source.server.port, server->version_text,
                            server->uses_gtids ? "GTIDs" : "no GTIDs",
                            plan->cipher ? plan->cipher : "no TLS"));
    strings_adopt(&report->headlines, xasprintf("sink:   %s", pipeline->sink.warehouse));
    strings_adopt(&report->headlines, xasprintf("state:  %s", pipeline->state_dir));
    report->subjects =
        json_pack("{s:{s:o, s:b, s:s?}}", "source", "version", json_of_text(server->version_text),
                  "gtids", server->uses_gtids, "cipher", plan->cipher);
    if (!server->uses_gtids)
        report_add_finding(
            report, "no-gtids", SEVERITY_WARNING, NULL,
            "without GTIDs, a failover reloads every table; set gtid_mode = ON at the "
            "source");
}

static void add_adoption(const struct planned_table *table, struct report *report)
{
    char *text = planned_table_describe_adoption(table);

    report_add_finding(report, "table-adopted", SEVERITY_NOTE, table->label,
                       "a run would adopt its lake table %s", text);
    free(text);
}

/* The tables as a run would find them, which may differ from what the lake last stored. */
static void add_tables(const struct pipeline *pipeline, const char *path, const struct plan *plan,
                       struct report *report)
{
    struct lake_table *in_lake = xcalloc(plan->table_count, sizeof *in_lake);
    struct facts facts = {.now_ms = clock_wall_ms(),
                          .pipeline = pipeline,
                          .pipeline_path = path,
                          .parts[PART_LAKE].is_wanted = true,
                          .tables = xcalloc(plan->table_count, sizeof *facts.tables),
                          .table_count = plan->table_count};

    for (size_t i = 0; i < plan->table_count; i++) {
        const struct planned_table *planned = &plan->tables[i];
        struct sink_facts stored =
            planned->sink ? sink_facts(planned->sink) : (struct sink_facts){0};
        struct table_facts *table = &facts.tables[i];

        in_lake[i] = (struct lake_table){.location = (char *)stored.location,
                                         .stats = stored.stats,
                                         .dossier = planned->dossier};
        *table = (struct table_facts){
            .database = planned->database,
            .name = planned->name,
            .label = planned->label,
            .lake = &in_lake[i],
            .position = stored.committed.progress ? &planned->progress.position : NULL};
        table_facts_take_progress(table, &planned->progress);
        if (planned->is_new && !table->reason)
            table->phase = "new";
        if (planned->adoption.way != ADOPT_NOTHING) {
            table->phase = "foreign";
            add_adoption(planned, report);
        }
        report_add_table(report, table);
    }
    report_add_assessment(report, &facts);
    free(facts.tables);
    free(in_lake);
}

static void add_findings(struct report *report, const char *id, enum severity severity,
                         const struct strings *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        report_add_finding(report, id, severity, NULL, "%s", texts->items[i]);
}

bool report_validation(const struct pipeline *pipeline, const char *path, enum adoption_way adopt,
                       struct report *report, struct error *err)
{
    struct plan plan = {0};
    bool ok =
        plan_make(pipeline, &(struct plan_options){.dry_run = true, .adopt = adopt}, &plan, err) &&
        check_binlog(pipeline, &plan.server, err);

    if (ok) {
        describe_ends(pipeline, &plan, report);
        add_tables(pipeline, path, &plan, report);
        add_findings(report, "unused-setting", SEVERITY_WARNING, &plan.unused_settings);
        add_findings(report, "transform-pitfall", SEVERITY_WARNING, &plan.transform_pitfalls);
        add_findings(report, "flink-difference", SEVERITY_NOTE, &pipeline->notes);
    }
    plan_free(&plan);
    return ok;
}
