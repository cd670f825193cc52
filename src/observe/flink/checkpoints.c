/* The job's checkpoints: how it is set to take them, and how that goes. */
#include "base/alloc.h"
#include "observe/flink/visit.h"

static void add_completed(struct visit *visit, const json_t *entry)
{
    int64_t id = flink_number(entry, "id");

    if (id >= 0 &&
        (visit->completed_count == 0 || id < visit->completed[visit->completed_count - 1].id))
        *ARRAY_PUSH(visit->completed, visit->completed_count) =
            (struct checkpoint_span){id, flink_number(entry, "trigger_timestamp"),
                                     flink_number(entry, "latest_ack_timestamp")};
}

/* It is listed from the newest on. A savepoint's failure does the job no harm. */
static void take_history(struct visit *visit, const json_t *history, int64_t completed_id)
{
    struct flink_checkpoints *checkpoints = &visit->job->checkpoints;

    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *entry = json_array_get(history, i);
        const char *status = flink_text(entry, "status");

        if (json_is_true(json_object_get(entry, "is_savepoint")))
            continue;
        if (strcmp(status, "COMPLETED") == 0)
            add_completed(visit, entry);
        else if (strcmp(status, "FAILED") == 0 && flink_number(entry, "id") > completed_id &&
                 checkpoints->failed_in_a_row++ == 0)
            checkpoints->failure = flink_excerpt(flink_text(entry, "failure_message"));
    }
}

static void take_statistics(struct visit *visit, const json_t *statistics)
{
    struct flink_checkpoints *checkpoints = &visit->job->checkpoints;
    const json_t *counts = json_object_get(statistics, "counts");
    const json_t *latest = json_object_get(statistics, "latest");
    const json_t *last = json_object_get(latest, "completed");
    const json_t *savepoint = json_object_get(latest, "savepoint");

    /* A job that was stopped goes on from its savepoint. */
    if (visit->job->condition == FLINK_ENDED &&
        flink_number(savepoint, "id") > flink_number(last, "id"))
        last = savepoint;
    checkpoints->completed = MAX(flink_number(counts, "completed"), 0);
    checkpoints->failed = MAX(flink_number(counts, "failed"), 0);
    checkpoints->restored_at_ms =
        visit_moment(visit, json_object_get(latest, "restored"), "restore_timestamp");
    checkpoints->begun_at_ms = visit_moment(visit, last, "trigger_timestamp");
    checkpoints->ended_at_ms = visit_moment(visit, last, "latest_ack_timestamp");
    checkpoints->bytes = flink_number(last, "state_size");
    add_completed(visit, last);
    take_history(visit, json_object_get(statistics, "history"), flink_number(last, "id"));
}

void visit_checkpoints(struct visit *visit)
{
    struct flink_job *job = visit->job;
    struct flink_checkpoints *checkpoints = &job->checkpoints;
    struct error err;
    json_t *config = visit_get(visit, &err, "/jobs/%s/checkpoints/config", job->id);
    json_t *statistics = config ? visit_get(visit, &err, "/jobs/%s/checkpoints", job->id) : NULL;

    /* Where it is off, the interval is the largest long, or there are no settings at all. A job
     * that has no tasks yet has no settings either. */
    if (flink_number(config, "interval") > 0)
        checkpoints->interval_ms =
            MAX(flink_number(config, "interval"), flink_number(config, "min_pause"));
    checkpoints->timeout_ms = flink_number(config, "timeout");
    if (statistics)
        take_statistics(visit, statistics);
    else if (visit->status != 404 || !strstr(err.message, "Checkpointing") || job->task_count == 0)
        checkpoints->unknown_because = xstrdup(err.message);
    json_decref(config);
    json_decref(statistics);
}
