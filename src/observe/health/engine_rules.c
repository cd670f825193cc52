/* Whether changes reach the lake, and how late. */
#include "base/alloc.h"
#include "observe/health/health.h"

#define SHORT_INTERVAL_SECONDS 30
/* Paimon's writers compact about every fifth commit. */
#define WRITES_TO_JUDGE_BY 10

/* A Flink CDC job's own file may be given, with no engine of ours ever meant to run. */
static bool expects_engine(struct judge *judge, const struct facts *facts)
{
    bool has_foreign = false, has_ours = false;

    for (size_t i = 0; facts->condition == ENGINE_NEVER_RAN && i < facts->table_count; i++) {
        has_foreign |= table_is_foreign(&facts->tables[i]);
        has_ours |= facts->tables[i].position != NULL;
    }
    if (has_foreign && !has_ours)
        judge_pass_over(judge);
    return !has_foreign || has_ours;
}

static const char *last_warning(const struct engine_facts *engine)
{
    const struct engine_event *last =
        engine->event_count > 0 ? &engine->events[engine->event_count - 1] : NULL;

    return last && last->is_warning ? last->text : NULL;
}

static void report_engine(struct judge *judge, const struct facts *facts, enum severity severity,
                          char *evidence, char *fix)
{
    const char *warning = last_warning(facts->engine);

    judge_find(
        judge, severity,
        warning ? xasprintf("%s (it last logged: %s)", evidence, warning) : xstrdup(evidence), fix);
    free(evidence);
}

static void judge_engine(struct judge *judge, const struct facts *facts)
{
    const struct engine_activity *activity = &facts->engine->activity;

    if (!expects_engine(judge, facts))
        return;
    switch (facts->condition) {
    case ENGINE_NEVER_RAN:
        judge_find(
            judge, SEVERITY_CRITICAL,
            xasprintf("no engine has run with the state folder %s", facts->pipeline->state_dir),
            command_for(facts, "run", NULL));
        break;
    case ENGINE_DOWN:
        report_engine(judge, facts, SEVERITY_CRITICAL,
                      xasprintf("the engine is not running, and was last seen %s ago",
                                figure_since(facts, activity->saved_at_ms).text),
                      command_for(facts, "run", NULL));
        break;
    case ENGINE_SILENT:
        report_engine(judge, facts, SEVERITY_CRITICAL,
                      xasprintf("the engine's process is there, but has reported nothing for %s",
                                figure_since(facts, activity->saved_at_ms).text),
                      xstrdup("check the disks of the lake and the state folder, and restart it"));
        break;
    case ENGINE_CONNECTING:
        if (activity->is_in_outage) {
            report_engine(
                judge, facts, SEVERITY_CRITICAL, xstrdup("the engine cannot write to the lake"),
                xstrdup("check the disks, the storage and the catalog; the engine keeps trying"));
            break;
        }
        report_engine(judge, facts, SEVERITY_WARNING,
                      xstrdup("the engine is not connected to the source"),
                      xstrdup("check the source and the network; the engine keeps trying"));
        break;
    case ENGINE_PAUSED:
        judge_find(judge, SEVERITY_WARNING, xstrdup("the engine is paused"),
                   command_for(facts, "resume", NULL));
        break;
    case ENGINE_FINISHED:
    case ENGINE_LOADING:
    case ENGINE_STREAMING:
        break;
    }
}

static void report_lag(struct judge *judge, const struct facts *facts, enum severity severity)
{
    struct buf evidence = {0};

    buf_printf(&evidence, "the engine is %s behind the source",
               figure_duration(facts->lag_ms).text);
    if (facts->reading.kind == STANDING_RETAINED)
        buf_printf(&evidence, " (%s of binlog)", figure_bytes(facts->reading.bytes_behind).text);
    if (facts->catch_up_ms == TIME_NEVER)
        buf_append_text(&evidence, ", and is not catching up");
    else if (facts->catch_up_ms > 0)
        buf_printf(&evidence, ", and catches up in %s", figure_duration(facts->catch_up_ms).text);
    judge_find(judge, severity, buf_take_text(&evidence),
               xasprintf("if it lasts, raise pipeline.parallelism above %lld and "
                         "pipeline.memory-limit above %s, and check the source's own replica lag",
                         (long long)facts->pipeline->parallelism,
                         figure_bytes((uint64_t)facts->pipeline->memory_limit).text));
}

static void judge_lag(struct judge *judge, const struct facts *facts)
{
    int64_t ended_at_ms = facts->engine->activity.saved_at_ms;
    enum severity severity;

    if (is_one_off(facts) || !expects_engine(judge, facts)) {
        judge_pass_over(judge);
    } else if (facts->condition == ENGINE_FINISHED) {
        severity = judge_measure(judge, in_seconds(facts->now_ms - ended_at_ms));
        if (severity)
            judge_find(
                judge, severity,
                xasprintf("the last run caught up %s ago", figure_since(facts, ended_at_ms).text),
                command_for(facts, "run --until-caught-up", NULL));
    } else if (facts->lag_ms == TIME_UNKNOWN) {
        judge_cannot(judge, "the lag is unknown while the engine is not streaming");
    } else if ((severity = judge_measure(judge, in_seconds(facts->lag_ms)))) {
        report_lag(judge, facts, severity);
    }
}

/* Waiting for the next checkpoint is no fault. */
static double overdue_seconds(const struct facts *facts, int64_t since_ms)
{
    int64_t interval_ms = facts->flink           ? facts->flink->checkpoints.interval_ms
                          : facts->pipeline_path ? facts->pipeline->checkpoint_interval_ms
                                                 : 0;

    return since_ms > 0 ? in_seconds(facts->now_ms - since_ms - interval_ms) : 0;
}

static char *fix_for_stall(const struct facts *facts, const struct table_facts *table)
{
    if (facts->parts[PART_FLINK].is_wanted || (table && table_is_foreign(table)))
        return xstrdup("look at the checkpoints and exceptions of the job that writes it");
    if (facts->engine && !facts->engine->is_running)
        return command_for(facts, "run", NULL);
    if (facts->condition == ENGINE_PAUSED)
        return command_for(facts, "resume", NULL);
    return xstrdup("read the engine's log, check the lake's disk and its backlog, and restart it");
}

static bool can_see_waits(struct judge *judge, const struct facts *facts)
{
    bool has_pair = false, has_lake_table = false;

    if (facts->condition >= ENGINE_LOADING)
        return true;
    if (facts->source->tables_unknown_because) {
        judge_cannot(judge, facts->source->tables_unknown_because);
        return false;
    }
    for (size_t i = 0; i < facts->table_count; i++) {
        has_lake_table |= facts->tables[i].lake != NULL;
        has_pair |= facts->tables[i].lake && facts->tables[i].source;
    }

    /* A pipeline's tables may be still to come. */
    bool is_seen = has_pair || (!has_lake_table && facts->pipeline_path);

    /* A job's routes often rename its tables, and its own counters then tell of a stall. */
    if (!is_seen && facts->parts[PART_FLINK].is_wanted)
        judge_pass_over(judge);
    else if (!is_seen)
        judge_cannot(judge, "no lake table has the name of a source table, so a stall cannot be "
                            "told from a quiet source; check the server and the warehouse apart");
    return is_seen;
}

static void judge_stream(struct judge *judge, const struct facts *facts)
{
    if (is_one_off(facts)) {
        judge_pass_over(judge);
        return;
    }
    if (!can_see_waits(judge, facts))
        return;

    /* A stream that stands still tells the tables of no change. */
    bool is_behind = facts->condition >= ENGINE_LOADING && facts->reading.bytes_behind > 0;
    int64_t moved_at_ms = is_behind ? facts->engine->activity.moved_at_ms : 0;
    enum severity severity = judge_measure(judge, overdue_seconds(facts, moved_at_ms));

    if (severity)
        judge_find(judge, severity,
                   xasprintf("the source is %s ahead, and the stream has not moved for %s",
                             figure_bytes(facts->reading.bytes_behind).text,
                             figure_since(facts, moved_at_ms).text),
                   fix_for_stall(facts, NULL));
}

static void judge_stall(struct judge *judge, const struct facts *facts,
                        const struct table_facts *table)
{
    if (!is_readable(judge, table) || table->waiting_since_ms == 0)
        return;

    enum severity severity = judge_measure(judge, overdue_seconds(facts, table->waiting_since_ms));

    if (severity)
        judge_find(judge, severity,
                   xasprintf("it changed at the source %s ago, and nothing has reached the lake "
                             "since",
                             figure_since(facts, table->waiting_since_ms).text),
                   fix_for_stall(facts, table));
}

/* Where the source can be seen, only the time in which there was something to commit counts. */
static int64_t commit_due_since(const struct facts *facts)
{
    int64_t since_ms = 0;

    for (size_t i = 0; i < facts->table_count; i++) {
        int64_t waiting_ms = facts->tables[i].waiting_since_ms;

        if (waiting_ms > 0 && (since_ms == 0 || waiting_ms < since_ms))
            since_ms = waiting_ms;
    }
    return since_ms > 0 ? MAX(since_ms, facts->last_commit_ms) : 0;
}

/* The job's counters tell whether there was something to commit, whatever the tables' names. */
static void judge_job_commits(struct judge *judge, const struct facts *facts)
{
    int64_t since_ms = facts->flink_progress.uncommitted_since_ms;
    enum severity severity = judge_measure(judge, overdue_seconds(facts, since_ms));

    if (severity && since_ms > 0)
        judge_find(judge, severity,
                   xasprintf("the job read records %s ago, and no table has had a commit since",
                             figure_since(facts, since_ms).text),
                   xstrdup("look at the job's checkpoints and its sink, and check that this is the "
                           "lake that it writes"));
}

static void judge_checkpoint_age(struct judge *judge, const struct facts *facts)
{
    const struct part *source = &facts->parts[PART_SOURCE];

    if (is_one_off(facts)) {
        judge_pass_over(judge);
        return;
    }
    if (facts->flink && facts->flink->source_count > 0) {
        judge_job_commits(judge, facts);
        return;
    }
    if (source->unknown_because) {
        judge_cannot(judge, source->unknown_because);
        return;
    }
    if (source->is_wanted && !can_see_waits(judge, facts))
        return;
    if (!source->is_wanted && facts->last_commit_ms == 0) {
        judge_cannot(judge, "the warehouse has no table with a commit; check --warehouse");
        return;
    }

    int64_t since_ms = source->is_wanted ? commit_due_since(facts) : facts->last_commit_ms;
    enum severity severity = judge_measure(judge, overdue_seconds(facts, since_ms));

    if (severity && source->is_wanted)
        judge_find(judge, severity,
                   xasprintf("no table has had a commit for %s, while changes were waiting",
                             figure_since(facts, since_ms).text),
                   facts->condition == ENGINE_NEVER_RAN
                       ? xstrdup("look at the checkpoints and exceptions of the writing job")
                       : fix_for_stall(facts, NULL));
    else if (severity)
        judge_find(
            judge, severity,
            xasprintf("no table has had a commit for %s", figure_since(facts, since_ms).text),
            xstrdup("look at the job that writes them, or name the source too, so that a "
                    "quiet one is no fault"));
}

/* Our engine compacts what it writes, at any interval. */
static void judge_interval(struct judge *judge, const struct facts *facts,
                           const struct table_facts *table)
{
    if (!is_inspected(judge, table) || !table_is_foreign(table))
        return;

    const struct inspection *inspection = &table->lake->inspection;

    if (inspection->writes_seen < WRITES_TO_JUDGE_BY || inspection->last_compaction_ms > 0)
        return;

    enum severity severity = judge_measure(judge, in_seconds(inspection->write_interval_ms));

    if (!severity)
        return;

    char *command = command_for(facts, "compact", table);

    judge_find(judge, severity,
               xasprintf("it gets a commit every %s, and none of the last %llu was followed by a "
                         "compaction",
                         figure_duration(inspection->write_interval_ms).text,
                         (unsigned long long)inspection->writes_seen),
               xasprintf("set execution.checkpointing.interval to 60s or more, or schedule `%s`",
                         command));
    free(command);
}

static const struct rule rules[] = {
    {.id = "engine-down",
     .title = "an engine that is not streaming",
     .audiences = FOR_CHECK,
     .needs = ENGINE,
     .uses = LAKE,
     .judge = judge_engine},
    {.id = "lag",
     .title = "how far the engine is behind the source",
     .audiences = FOR_CHECK,
     .needs = ENGINE,
     .uses = LAKE | SOURCE,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 5 * MINUTES, .critical = 30 * MINUTES},
     .judge = judge_lag},
    {.id = "stall",
     .title = "how long a table's change is overdue in the lake",
     .audiences = FOR_CHECK,
     .needs = SOURCE | LAKE,
     .uses = ENGINE | FLINK,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 10 * MINUTES, .critical = 30 * MINUTES},
     .judge = judge_stream,
     .judge_table = judge_stall},
    {.id = "checkpoint-age",
     .title = "how long no table at all has had a commit that was due",
     .audiences = FOR_CHECK,
     .needs = LAKE,
     .uses = SOURCE | ENGINE | FLINK,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 30 * MINUTES, .critical = 6 * HOURS},
     .judge = judge_checkpoint_age},
    {.id = "checkpoint-interval",
     .title = "time between the commits of a table that nothing compacts",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_SECONDS,
     .low_is_bad = true,
     .thresholds = {.warning = SHORT_INTERVAL_SECONDS, .critical = NAN},
     .judge_table = judge_interval},
};

const struct rule_set engine_rules = {rules, COUNT_OF(rules)};
