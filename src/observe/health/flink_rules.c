/* Whether a Flink CDC job runs, checkpoints and keeps up. */
#include "base/alloc.h"
#include "observe/health/health.h"

#define LONGEST_START_MS 300000
#define RECENT_FAILURES_MS 900000

static const struct flink_job *job_if_there(struct judge *judge, const struct facts *facts)
{
    if (facts->flink->absent_because)
        judge_cannot(judge, FLINK_NOT_RUNNING);
    return facts->flink->absent_because ? NULL : facts->flink;
}

static bool is_known(struct judge *judge, const char *unknown_because)
{
    if (unknown_because)
        judge_cannot(judge, unknown_because);
    return !unknown_because;
}

static bool has_finished_its_copy(const struct facts *facts)
{
    return !facts->flink->absent_because && (facts->flink->is_batch || is_one_off(facts)) &&
           strcmp(facts->flink->state, "FINISHED") == 0;
}

/* Gives the job if its counters are known. */
static const struct flink_job *job_if_counted(struct judge *judge, const struct facts *facts)
{
    const struct flink_job *job = job_if_there(judge, facts);

    if (has_finished_its_copy(facts)) {
        judge_pass_over(judge);
        return NULL;
    }
    return job && is_known(judge, job->counters_unknown_because) ? job : NULL;
}

static const struct flink_checkpoints *checkpoints_if_needed(struct judge *judge,
                                                             const struct facts *facts)
{
    const struct flink_job *job = job_if_there(judge, facts);

    if (job && (job->is_batch || has_finished_its_copy(facts))) {
        judge_pass_over(judge);
        return NULL;
    }
    return job && is_known(judge, job->checkpoints.unknown_because) ? &job->checkpoints : NULL;
}

static void judge_job(struct judge *judge, const struct facts *facts)
{
    const struct flink_job *job = facts->flink;

    if (job->absent_because) {
        judge_say(judge, SEVERITY_CRITICAL, job->absent_because);
        return;
    }
    if (job->condition == FLINK_RUNNING || has_finished_its_copy(facts))
        return;

    bool has_failed = job->failure_count > 0 &&
                      (job->condition == FLINK_RESTARTING || strstr(job->state, "FAIL"));
    bool is_young =
        job->condition == FLINK_STARTING && facts->now_ms - job->state_since_ms < LONGEST_START_MS;

    judge_find(judge, is_young ? SEVERITY_WARNING : SEVERITY_CRITICAL,
               xasprintf("the job %s is %s, since %s ago%s%s", job->name, flink_state_name(job),
                         figure_since(facts, job->state_since_ms).text, has_failed ? ": " : "",
                         has_failed ? job->failures[0].cause : ""),
               xstrdup(job->condition == FLINK_STARTING
                           ? "if it lasts, check that the cluster has free slots"
                       : job->condition == FLINK_RESTARTING
                           ? "mend that cause; the job goes on from its last checkpoint"
                           : "submit it again from its last checkpoint or savepoint, while the "
                             "source has the binlog"));
}

static void judge_restarts(struct judge *judge, const struct facts *facts)
{
    const struct flink_job *job = job_if_there(judge, facts);
    size_t count = 0;

    if (!job || !is_known(judge, job->failures_unknown_because))
        return;
    for (size_t i = 0; i < job->failure_count; i++)
        count += facts->now_ms - job->failures[i].at_ms < RECENT_FAILURES_MS;

    enum severity severity = judge_measure(judge, (double)count);

    if (severity && count > 0)
        judge_find(
            judge, severity,
            xasprintf("the job failed %s%zu time%s in the last %s, last %s ago: %s",
                      count == job->failure_count && job->restarts > (int64_t)count ? "at least "
                                                                                    : "",
                      count, count == 1 ? "" : "s", figure_duration(RECENT_FAILURES_MS).text,
                      figure_since(facts, job->failures[0].at_ms).text, job->failures[0].cause),
            xstrdup("the job's Exceptions page has the whole trace"));
}

static void judge_checkpointing(struct judge *judge, const struct facts *facts)
{
    const struct flink_checkpoints *checkpoints = checkpoints_if_needed(judge, facts);

    if (!checkpoints || checkpoints->interval_ms > 0)
        return;
    judge_find(judge, SEVERITY_CRITICAL,
               xasprintf("the job %s takes no checkpoints, so nothing reaches the lake, and a "
                         "restart loses its position",
                         facts->flink->name),
               xstrdup("submit it with execution.checkpointing.interval: 60s in Flink's own "
                       "configuration"));
}

static void judge_checkpoint_age(struct judge *judge, const struct facts *facts)
{
    const struct flink_checkpoints *checkpoints = checkpoints_if_needed(judge, facts);

    if (!checkpoints)
        return;

    /* Some schedulers count afresh after a restore. */
    int64_t since_ms = checkpoints->ended_at_ms > 0
                           ? checkpoints->ended_at_ms
                           : MAX(facts->flink->started_at_ms, checkpoints->restored_at_ms);
    enum severity severity =
        judge_measure(judge, in_seconds(facts->parts[PART_FLINK].collected_at_ms - since_ms -
                                        checkpoints->interval_ms));

    if (!severity || checkpoints->interval_ms == 0)
        return;
    judge_find(judge, severity,
               xasprintf("no checkpoint has completed for %s, though one is due every %s%s%s",
                         figure_since(facts, since_ms).text,
                         figure_duration(checkpoints->interval_ms).text,
                         checkpoints->failure ? ": " : "",
                         checkpoints->failure ? checkpoints->failure : ""),
               xstrdup("the lake gets no commit without one; check back-pressure, and the storage "
                       "of the checkpoints"));
}

static void judge_checkpoint_failures(struct judge *judge, const struct facts *facts)
{
    const struct flink_checkpoints *checkpoints = checkpoints_if_needed(judge, facts);
    enum severity severity =
        checkpoints ? judge_measure(judge, (double)checkpoints->failed_in_a_row) : SEVERITY_OK;

    if (severity && checkpoints->failure)
        judge_find(judge, severity,
                   xasprintf("%lld checkpoint%s failed since the last that completed: %s",
                             (long long)checkpoints->failed_in_a_row,
                             checkpoints->failed_in_a_row == 1 ? " has" : "s have",
                             checkpoints->failure),
                   xasprintf("check back-pressure and the storage of the checkpoints, or raise "
                             "execution.checkpointing.timeout above %s",
                             figure_duration(checkpoints->timeout_ms).text));
}

static void judge_stall(struct judge *judge, const struct facts *facts,
                        const struct table_facts *table)
{
    const struct flink_job *job = facts->flink;
    const struct flink_progress *progress = &facts->flink_progress;
    enum severity severity = table == progress->unread_table
                                 ? judge_measure(judge, in_seconds(progress->unread_for_ms))
                                 : SEVERITY_OK;
    struct buf evidence = {0};

    if (!severity)
        return;
    buf_printf(&evidence, "the job is RUNNING, but has not read a change made %s ago",
               figure_since(facts, progress->unread_since_ms).text);
    if (job->source_count == 1)
        buf_printf(&evidence, ": its source has given nothing for %s",
                   figure_since(facts, job->newest_read_ms).text);
    if (job->checkpoints.ended_at_ms > progress->unread_since_ms)
        buf_append_text(&evidence, ", while checkpoints complete");
    if (table->lake && table_last_change_ms(table) > 0)
        buf_printf(&evidence, ", and the lake last got rows %s ago",
                   figure_since(facts, table_last_change_ms(table)).text);
    judge_find(judge, severity, buf_take_text(&evidence),
               xstrdup("check its link to the source and the TaskManager's log, and restart it "
                       "from its last checkpoint"));
}

static void judge_stall_scope(struct judge *judge, const struct facts *facts)
{
    const struct flink_progress *progress = &facts->flink_progress;

    if (is_one_off(facts)) {
        judge_pass_over(judge);
        return;
    }

    const struct flink_job *job = job_if_counted(judge, facts);

    if (!job || !is_known(judge, facts->source->tables_unknown_because))
        return;
    if (progress->table_count == 0) {
        judge_cannot(judge, "no table of this server is known to be the job's, so a stall cannot "
                            "be told from a quiet source; name the job's server and tables");
        return;
    }
    judge_measure(judge, 0);
    if (progress->may_read_more)
        judge_say(judge, SEVERITY_NOTE,
                  "Flink's log names only three tables of a source; name the job's tables, so "
                  "that a stall shows in any of them");
}

static void judge_lag(struct judge *judge, const struct facts *facts)
{
    int64_t lag_ms = facts->flink_progress.lag_ms;

    if (!job_if_counted(judge, facts) || lag_ms == TIME_UNKNOWN)
        return;

    enum severity severity = judge_measure(judge, in_seconds(lag_ms));

    if (severity)
        judge_find(
            judge, severity,
            xasprintf("the job is reading changes that are %s old", figure_duration(lag_ms).text),
            xstrdup("if it lasts, look for back-pressure; one subtask reads the binlog, so "
                    "more parallelism helps only the sink"));
}

static void judge_back_pressure(struct judge *judge, const struct facts *facts)
{
    const struct flink_job *job = job_if_counted(judge, facts);
    const struct flink_task *held = job ? flink_most_held_task(job) : NULL;

    if (job && !held)
        judge_cannot(judge, "Flink gave no figure of back-pressure in time");
    if (!held)
        return;

    /* A snapshot is read as fast as the sink takes it. */
    enum severity severity =
        facts->flink_progress.is_loading ? SEVERITY_OK : judge_measure(judge, held->back_pressure);
    const struct flink_task *busiest = job->tasks;

    for (size_t i = 1; i < job->task_count; i++) {
        if (job->tasks[i].busy > busiest->busy)
            busiest = &job->tasks[i];
    }
    if (severity)
        judge_find(judge, severity,
                   xasprintf("%s waits for later tasks %.0f%% of the time", held->name,
                             held->back_pressure * 100),
                   xasprintf("give the busiest task more parallelism, buckets or memory: %s",
                             busiest->name));
}

static const struct rule rules[] = {
    {.id = "flink-job",
     .title = "a Flink job that is not running, or not to be found",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .judge = judge_job},
    {.id = "flink-restarts",
     .title = "failures of the job in the last 15 minutes",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .unit = MEASURE_COUNT,
     .thresholds = {.warning = 0, .critical = 2},
     .judge = judge_restarts},
    {.id = "flink-no-checkpoints",
     .title = "a job that is set to take no checkpoints",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .judge = judge_checkpointing},
    {.id = "flink-checkpoint-fails",
     .title = "checkpoints that have failed in a row",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .unit = MEASURE_COUNT,
     .thresholds = {.warning = 0, .critical = 2},
     .judge = judge_checkpoint_failures},
    {.id = "flink-checkpoint-age",
     .title = "how long the job's next checkpoint is overdue",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 10 * MINUTES, .critical = 30 * MINUTES},
     .judge = judge_checkpoint_age},
    {.id = "flink-stall",
     .title = "how long a running job has left a change unread",
     .audiences = FOR_CHECK,
     .needs = FLINK | SOURCE,
     .uses = LAKE,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 2 * MINUTES, .critical = 10 * MINUTES},
     .judge = judge_stall_scope,
     .judge_table = judge_stall},
    {.id = "flink-lag",
     .title = "the age of the changes that the job is reading",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .uses = SOURCE,
     .unit = MEASURE_SECONDS,
     .thresholds = {.warning = 5 * MINUTES, .critical = 30 * MINUTES},
     .judge = judge_lag},
    {.id = "flink-back-pressure",
     .title = "the share of its time that a task waits for later ones",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = FLINK,
     .unit = MEASURE_RATIO,
     .thresholds = {.warning = 0.5, .critical = NAN},
     .judge = judge_back_pressure},
};

const struct rule_set flink_rules = {rules, COUNT_OF(rules)};
