/* Finds the job on its cluster, and collects its state, its tasks and its failures. */
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared.h"
#include "config/text.h"
#include "observe/flink/visit.h"

#define LONGEST_ROUND_MS 60000
#define USUAL_ROUND_MS 15000
/* A cluster that is choosing a leader, or a link that drops once, is no outage. */
#define CALLS 3
#define CALL_PAUSE_MS 200
#define LISTED_JOBS 5
/* A start this soon after a failure is a restart. */
#define RESTART_SPAN_MS 900000

static void empty_positions(void *object)
{
    struct flink_positions *positions = object;

    for (size_t i = 0; i < positions->count; i++)
        offset_line_free(&positions->lines[i]);
    for (size_t i = 0; i < positions->unread_count; i++)
        free(positions->unread[i].label);
    free(positions->lines);
    free(positions->unread);
    free(positions->unknown_because);
}

static void empty_job(void *object)
{
    struct flink_job *job = object;

    for (size_t i = 0; i < job->task_count; i++) {
        free(job->tasks[i].id);
        free(job->tasks[i].name);
        free(job->tasks[i].label);
        free(job->tasks[i].state);
    }
    for (size_t i = 0; i < job->failure_count; i++)
        free(job->failures[i].cause);
    free(job->absent_because);
    free(job->id);
    free(job->name);
    free(job->state);
    free(job->tasks);
    free(job->failures_unknown_because);
    free(job->failures);
    free(job->checkpoints.unknown_because);
    free(job->checkpoints.failure);
    free(job->counters_unknown_because);
    free(job->sources);
    shared_release(job->positions);
}

static enum flink_condition condition_of(const char *state)
{
    static const char *const endings[] = {"FINISHED", "CANCELLING", "CANCELED",
                                          "FAILING",  "FAILED",     "SUSPENDED"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (strcmp(state, endings[i]) == 0)
            return FLINK_ENDED;
    }
    return strcmp(state, "RUNNING") == 0      ? FLINK_RUNNING
           : strcmp(state, "RESTARTING") == 0 ? FLINK_RESTARTING
                                              : FLINK_STARTING;
}

static bool is_live(const json_t *entry)
{
    return condition_of(flink_text(entry, "state")) != FLINK_ENDED;
}

static bool is_meant(const json_t *entry, const char *wanted)
{
    return !wanted || strcmp(flink_text(entry, "name"), wanted) == 0 ||
           strcasecmp(flink_text(entry, "jid"), wanted) == 0;
}

static void append_live_jobs(const json_t *jobs, const char *wanted, struct buf *out)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *entry = json_array_get(jobs, i);

        if (is_live(entry) && is_meant(entry, wanted) && count++ < LISTED_JOBS)
            buf_printf(out, "%s%.100s (%.32s)", count > 1 ? ", " : "", flink_text(entry, "name"),
                       flink_text(entry, "jid"));
    }
    if (count > LISTED_JOBS)
        buf_printf(out, " and %zu more", count - LISTED_JOBS);
}

static void note_missing(struct visit *visit, const json_t *jobs)
{
    const char *wanted = visit->target->job;
    struct buf others = {0};

    append_live_jobs(jobs, NULL, &others);
    visit->job->condition = FLINK_MISSING;
    visit->job->absent_because =
        xasprintf("%s has no job%s%s; submit it from its last checkpoint%s%s", visit->target->url,
                  wanted ? " " : "", wanted ? wanted : "",
                  others.len > 0 ? ", or give --flink-job one of " : "", buf_text(&others));
    buf_free(&others);
}

/* A job that is submitted again keeps its name, so the one that runs counts, or else the newest. */
static bool choose(struct visit *visit, const json_t *jobs, struct error *err)
{
    const json_t *chosen = NULL;
    size_t live = 0;

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *entry = json_array_get(jobs, i);

        if (!is_meant(entry, visit->target->job))
            continue;
        live += is_live(entry);
        if (is_live(entry) ||
            (live == 0 && flink_number(entry, "start-time") >= flink_number(chosen, "start-time")))
            chosen = entry;
    }
    if (live > 1) {
        struct buf list = {0};

        append_live_jobs(jobs, visit->target->job, &list);
        error_format(err, ERROR_CONFIG, "%s runs %zu jobs%s; give --flink-job the %s of one: %s",
                     visit->target->url, live, visit->target->job ? " of that name" : "",
                     visit->target->job ? "id" : "name or id", buf_text(&list));
        buf_free(&list);
        return false;
    }
    if (chosen)
        visit->job->id = flink_escaped(flink_text(chosen, "jid"));
    else
        note_missing(visit, jobs);
    return true;
}

/* A job on a cluster of its own takes the cluster with it, so silence is a finding. */
static bool note_unreachable(struct visit *visit, struct error *err)
{
    bool is_secure = text_after(visit->target->url, "https://") != NULL;

    if (err->kind == ERROR_TRANSIENT) {
        /* A server that wants a certificate may just hang up. */
        bool may_lack_cert = is_secure && visit->status == 0 && !visit->target->cert_file;

        visit->job->condition = FLINK_UNREACHABLE;
        visit->job->absent_because =
            xasprintf("%s; check the JobManager and the way to it%s", err->message,
                      may_lack_cert ? ", and whether it needs --flink-cert" : "");
        return true;
    }

    struct error cause = *err;

    if (visit->status == 0 && is_secure)
        return error_set(err, ERROR_CONFIG, "%.*s; check --flink-ca, --flink-cert and --flink-key",
                         (int)strcspn(cause.message, ";"), cause.message);
    if (!strstr(cause.message, "; "))
        return error_set(err, ERROR_CONFIG, "%s; give --flink the address of Flink's web interface",
                         cause.message);
    return false;
}

static bool find_job(struct visit *visit, struct error *err)
{
    json_t *overview;

    for (int calls = 1; !(overview = visit_get(visit, err, "/jobs/overview")); calls++) {
        if (err->kind != ERROR_TRANSIENT || calls == CALLS ||
            visit_time_left(visit) < 2L * CALL_PAUSE_MS)
            return note_unreachable(visit, err);
        clock_sleep_ms(CALL_PAUSE_MS);
    }

    const json_t *jobs = json_object_get(overview, "jobs");
    bool ok = json_is_array(jobs)
                  ? choose(visit, jobs, err)
                  : error_set(err, ERROR_CONFIG,
                              "%s lists no jobs; give --flink the address of Flink's web interface",
                              visit->target->url);

    json_decref(overview);
    return ok;
}

static bool has_inputs(const json_t *details, const char *id)
{
    const json_t *nodes = json_object_get(json_object_get(details, "plan"), "nodes");

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (strcmp(flink_text(node, "id"), id) == 0)
            return json_array_size(json_object_get(node, "inputs")) > 0;
    }
    return false;
}

static void take_tasks(const json_t *details, struct flink_job *job)
{
    const json_t *vertices = json_object_get(details, "vertices");

    for (size_t i = 0; i < json_array_size(vertices); i++) {
        const json_t *vertex = json_array_get(vertices, i);
        struct flink_task *task = ARRAY_PUSH(job->tasks, job->task_count);

        *task = (struct flink_task){.id = flink_escaped(flink_text(vertex, "id")),
                                    .name = flink_excerpt(flink_text(vertex, "name")),
                                    .state = xstrdup(flink_text(vertex, "status")),
                                    .parallelism = flink_number(vertex, "parallelism"),
                                    .has_inputs = has_inputs(details, flink_text(vertex, "id")),
                                    .records_in = -1,
                                    .records_out = -1,
                                    .back_pressure = -1,
                                    .busy = -1};
        task->label = xasprintf("%s %s", task->name, task->id);
        job->parallelism = MAX(job->parallelism, task->parallelism);
        if (job->condition == FLINK_RUNNING && strcmp(task->state, "RUNNING") != 0 &&
            strcmp(task->state, "FINISHED") != 0)
            job->condition = FLINK_STARTING;
    }
}

static bool read_details(struct visit *visit, struct error *err)
{
    struct flink_job *job = visit->job;
    json_t *details = visit_get(visit, err, "/jobs/%s", job->id);

    if (!details)
        return false;
    if (flink_number(details, "now") > 0)
        visit->clock_offset_ms = clock_wall_ms() - flink_number(details, "now");
    job->name = xstrdup(flink_text(details, "name"));
    job->state = xstrdup(flink_text(details, "state"));
    job->condition = condition_of(job->state);
    job->is_batch = strcmp(flink_text(json_object_get(details, "plan"), "type"), "BATCH") == 0;
    job->started_at_ms = visit_moment(visit, details, "start-time");
    job->state_since_ms =
        MAX(visit_moment(visit, json_object_get(details, "timestamps"), job->state),
            job->started_at_ms);
    take_tasks(details, job);
    json_decref(details);
    return true;
}

static char *innermost_cause(const char *trace)
{
    static const char mark[] = "\nCaused by: ";

    for (const char *next; (next = strstr(trace, mark));)
        trace = next + strlen(mark);
    return flink_excerpt(trace);
}

static void read_failures(struct visit *visit)
{
    struct flink_job *job = visit->job;
    struct error err;
    json_t *answer = visit_get(visit, &err, "/jobs/%s/exceptions", job->id);
    const json_t *entries = json_object_get(json_object_get(answer, "exceptionHistory"), "entries");

    if (!json_is_array(entries))
        job->failures_unknown_because =
            xstrdup(answer ? "Flink gives no history of the job's exceptions" : err.message);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);

        *ARRAY_PUSH(job->failures, job->failure_count) =
            (struct flink_failure){visit_moment(visit, entry, "timestamp"),
                                   innermost_cause(flink_text(entry, "stacktrace"))};
    }
    if (job->condition == FLINK_STARTING && job->failure_count > 0 &&
        job->state_since_ms - job->failures[0].at_ms < RESTART_SPAN_MS)
        job->condition = FLINK_RESTARTING;
    json_decref(answer);
}

bool collect_flink(const struct round *round, void **collected, struct error *err)
{
    struct flink_job *job = *collected = shared_new(sizeof *job, empty_job);
    const struct flink_target *target = &round->options->subject->flink;
    int64_t patience_ms = round->options->patience_ms;
    struct visit visit = {
        .round = round,
        .target = target,
        .client = http_client_new(target->ca_file),
        .deadline_ms =
            clock_steady_ms() +
            (patience_ms > 0 ? MIN(patience_ms * 4 / 5 + 1, LONGEST_ROUND_MS) : USUAL_ROUND_MS),
        .job = job};

    job->restarts = -1;
    job->positions = shared_new(sizeof *job->positions, empty_positions);

    bool ok = find_job(&visit, err) &&
              (job->absent_because || read_details(&visit, err) || note_unreachable(&visit, err));

    if (ok && !job->absent_because) {
        read_failures(&visit);
        visit_checkpoints(&visit);
        visit_counters(&visit);
        if (round->options->subject->has_source)
            visit_logs(&visit);
    }
    strings_free(&visit.task_managers);
    free(visit.completed);
    http_client_free(visit.client);
    return ok;
}
