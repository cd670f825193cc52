/* The job's metrics.
 *
 * The JobManager answers with what it fetched the last time that it was asked, and only then
 * fetches anew. So a first answer is empty, or as old as the last run of a cron job. It bears no
 * time, but a task's idle, busy and back-pressured times add up to how long it had run by then.
 */
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "observe/flink/visit.h"
#include "store/url.h"

/* Flink fetches at most every ten seconds, unless it is set otherwise. */
#define FRESH_MS 12000
#define USABLE_MS 300000
#define POLL_MS 200
#define FETCH_POLLS 2
#define LONGEST_WAIT_MS 12000

#define CDC_METRIC ".currentFetchEventTimeLag"
#define TASK_METRICS "numRecordsIn,numRecordsOut,backPressuredTimeMsPerSecond,busyTimeMsPerSecond"
#define CLOCK_METRICS "accumulateIdleTimeMs,accumulateBusyTimeMs,accumulateBackPressuredTimeMs"

/* The subtasks of one task that run. */
struct subtasks {
    struct buf filter; /* Of a query; empty if all do. */
    size_t count;
    int64_t mean_start_ms;
};

/* NAN if it is absent. */
static double metric(const json_t *metrics, const char *prefix, const char *name,
                     const char *aggregate)
{
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *entry = json_array_get(metrics, i);
        const json_t *value = json_object_get(entry, aggregate);
        const char *id = flink_text(entry, "id");

        if (strncmp(id, prefix, strlen(prefix)) == 0 && strcmp(id + strlen(prefix), name) == 0)
            return json_is_number(value) && fabs(json_number_value(value)) < 0x1p53
                       ? json_number_value(value)
                       : NAN;
    }
    return NAN;
}

static double or_unknown(double value)
{
    return isnan(value) ? -1 : value;
}

static json_t *get_metrics(struct visit *visit, const struct flink_task *task, const char *query,
                           struct error *err)
{
    return visit_get(visit, err, "/jobs/%s/vertices/%s/subtasks/metrics%s", visit->job->id,
                     task->id, query);
}

static bool read_subtasks(struct visit *visit, const struct flink_task *task,
                          struct subtasks *running, struct error *err)
{
    json_t *answer = visit_get(visit, err, "/jobs/%s/vertices/%s", visit->job->id, task->id);
    const json_t *list = json_object_get(answer, "subtasks");
    double total_ms = 0;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *subtask = json_array_get(list, i);
        const char *host = flink_text(subtask, "taskmanager-id");

        if (*host && strcmp(host, "(unassigned)") != 0)
            strings_add_once(&visit->task_managers, host);
        if (strcmp(flink_text(subtask, "status"), "RUNNING") != 0)
            continue;
        buf_printf(&running->filter, "%s%lld", running->count++ > 0 ? "," : "&subtasks=",
                   (long long)flink_number(subtask, "subtask"));
        total_ms += (double)flink_number(json_object_get(subtask, "status-duration"), "RUNNING");
    }
    if (running->count == json_array_size(list))
        running->filter.len = 0;
    running->mean_start_ms = clock_wall_ms() - (int64_t)(total_ms / (double)MAX(running->count, 1));
    json_decref(answer);
    return answer != NULL;
}

static bool read_source(struct visit *visit, const struct flink_task *task,
                        struct subtasks *running, const char *prefix, struct error *err)
{
    static const char *const names[] = {".sourceIdleTime", ".currentEmitEventTimeLag",
                                        ".numRecordsOut", ".numRecordsOutPerSecond"};
    struct buf query = {0};

    buf_append_text(&query, "?get=" CLOCK_METRICS);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buf_append_byte(&query, ',');
        url_append_escaped(&query, span_of_text(prefix));
        buf_append_text(&query, names[i]);
    }
    buf_append_text(&query, buf_text(&running->filter));

    json_t *metrics = get_metrics(visit, task, buf_text(&query), err);
    double idle_ms = metric(metrics, prefix, ".sourceIdleTime", "min");
    double run_ms = metric(metrics, "", "accumulateIdleTimeMs", "avg") +
                    metric(metrics, "", "accumulateBusyTimeMs", "avg") +
                    metric(metrics, "", "accumulateBackPressuredTimeMs", "avg");
    /* More than it has run is of the attempt before a restart. */
    bool is_known = idle_ms >= 0 && run_ms >= 0 &&
                    running->mean_start_ms + (int64_t)run_ms < clock_wall_ms() + FRESH_MS;

    if (is_known) {
        int64_t at_ms = MIN(running->mean_start_ms + (int64_t)run_ms, clock_wall_ms());

        *ARRAY_PUSH(visit->job->sources, visit->job->source_count) = (struct flink_source){
            .sampled_at_ms = at_ms,
            .read_at_ms = at_ms - (int64_t)idle_ms,
            .lag_ms =
                (int64_t)or_unknown(metric(metrics, prefix, ".currentEmitEventTimeLag", "max")),
            .records = fmax(metric(metrics, prefix, ".numRecordsOut", "sum"), 0)};
        visit->job->records_per_second +=
            fmax(metric(metrics, prefix, ".numRecordsOutPerSecond", "sum"), 0);
    } else if (metrics) {
        error_format(err, ERROR_FAILED, "Flink has no metrics of %s yet", task->name);
    }
    json_decref(metrics);
    buf_free(&query);
    return is_known;
}

/* A source's operator may have any name, but only Flink CDC's has that metric of its own. */
static bool read_sources_of(struct visit *visit, const struct flink_task *task, struct error *err)
{
    struct subtasks running = {0};
    json_t *ids = NULL;
    bool ok = read_subtasks(visit, task, &running, err);

    if (ok && running.count > 0 && visit->job->condition == FLINK_RUNNING)
        ok = (ids = get_metrics(visit, task, "", err)) &&
             (json_array_size(ids) > 0 ||
              error_set(err, ERROR_FAILED, "Flink has no metrics of %s yet", task->name));
    for (size_t i = 0; ok && i < json_array_size(ids); i++) {
        const char *id = flink_text(json_array_get(ids, i), "id");
        const char *suffix = strrchr(id, '.');

        if (!suffix || strcmp(suffix, CDC_METRIC) != 0)
            continue;

        char *prefix = xstrndup(id, (size_t)(suffix - id));

        ok = read_source(visit, task, &running, prefix, err);
        free(prefix);
    }
    json_decref(ids);
    buf_free(&running.filter);
    return ok;
}

static void forget_sources(struct flink_job *job)
{
    free(job->sources);
    job->sources = NULL;
    job->source_count = 0;
    job->records = job->records_per_second = 0;
    job->sampled_at_ms = job->oldest_read_ms = job->newest_read_ms = 0;
}

/* Sets the age of the oldest sample. */
static bool read_sources(struct visit *visit, int64_t *age_ms, struct error *err)
{
    struct flink_job *job = visit->job;

    forget_sources(job);
    for (size_t i = 0; i < job->task_count; i++) {
        if (!job->tasks[i].has_inputs && !read_sources_of(visit, &job->tasks[i], err))
            return false;
    }
    job->sampled_at_ms = job->oldest_read_ms = clock_wall_ms();
    for (size_t i = 0; i < job->source_count; i++) {
        const struct flink_source *source = &job->sources[i];

        job->sampled_at_ms = MIN(job->sampled_at_ms, source->sampled_at_ms);
        job->oldest_read_ms = MIN(job->oldest_read_ms, source->read_at_ms);
        job->newest_read_ms = MAX(job->newest_read_ms, source->read_at_ms);
        job->records += source->records;
    }
    *age_ms = clock_wall_ms() - job->sampled_at_ms;
    return true;
}

static bool await_sources(struct visit *visit, struct error *err)
{
    int64_t until_ms = clock_steady_ms() + MIN(visit_time_left(visit) * 2 / 3, LONGEST_WAIT_MS);
    int64_t age_ms = 0;
    bool ok;

    /* With no round to follow, it is worth a moment to wait for the fetch that we have set off. */
    for (int polls = visit->round->options->interval_ms > 0 ? FETCH_POLLS : 0;; polls++) {
        ok = read_sources(visit, &age_ms, err);
        if ((ok && age_ms <= (polls < FETCH_POLLS ? FLINK_SLACK_MS : FRESH_MS)) ||
            visit->status != 200 || clock_steady_ms() >= until_ms)
            break;
        clock_sleep_ms(POLL_MS);
    }
    if (!ok)
        return false;
    if (visit->job->condition != FLINK_RUNNING)
        return error_set(err, ERROR_FAILED, FLINK_NOT_RUNNING);
    if (age_ms > USABLE_MS)
        return error_set(err, ERROR_FAILED,
                         "Flink's metrics are %s old; check the TaskManagers, and "
                         "metrics.fetcher.update-interval",
                         figure_duration(age_ms).text);
    return visit->job->source_count > 0 ||
           error_set(err, ERROR_FAILED,
                     "the job has no incremental source of Flink CDC; check --flink-job, and "
                     "scan.incremental.snapshot.enabled");
}

static void read_task(struct visit *visit, struct flink_task *task)
{
    json_t *metrics = get_metrics(visit, task, "?get=" TASK_METRICS, &(struct error){0});

    task->records_in = or_unknown(metric(metrics, "", "numRecordsIn", "sum"));
    task->records_out = or_unknown(metric(metrics, "", "numRecordsOut", "sum"));
    task->back_pressure =
        or_unknown(metric(metrics, "", "backPressuredTimeMsPerSecond", "max") / 1000);
    task->busy = or_unknown(metric(metrics, "", "busyTimeMsPerSecond", "max") / 1000);
    json_decref(metrics);
}

static void read_restarts(struct visit *visit)
{
    struct flink_job *job = visit->job;
    json_t *metrics =
        visit_get(visit, &(struct error){0}, "/jobs/%s/metrics?get=numRestarts", job->id);
    const char *text = flink_text(json_array_get(metrics, 0), "value");

    /* The metric may be old or still to come, and each failure but a final one was a restart. */
    if (*text || !job->failures_unknown_because)
        job->restarts = MAX(strtoll(text, NULL, 10),
                            (int64_t)job->failure_count -
                                (job->failure_count > 0 && job->condition != FLINK_RUNNING));
    json_decref(metrics);
}

void visit_counters(struct visit *visit)
{
    struct flink_job *job = visit->job;
    struct error err;

    if (!await_sources(visit, &err)) {
        job->counters_unknown_because = xstrdup(err.message);
        forget_sources(job);
    }
    read_restarts(visit);
    for (size_t i = 0; job->condition == FLINK_RUNNING && i < job->task_count; i++)
        read_task(visit, &job->tasks[i]);
}
