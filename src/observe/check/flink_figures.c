/* The figures of a Flink job that the JSON and the Prometheus report both give. */
#include <math.h>

#include "observe/check/checkup.h"

static double number_if(bool is_known, double value)
{
    return is_known ? value : NAN;
}

void checkup_visit_flink(const struct facts *facts, flink_figure_taker *take, void *context)
{
    const struct flink_job *job = facts->flink;
    const struct flink_checkpoints *checkpoints = &job->checkpoints;
    const struct flink_task *held = flink_most_held_task(job);
    bool has_checkpoints = !job->absent_because && !checkpoints->unknown_because;
    bool has_last = checkpoints->ended_at_ms > 0, has_counters = job->source_count > 0;
    bool is_placed = facts->needed.kind == STANDING_RETAINED && !facts->furthest_back;
    const struct flink_figure figures[] = {
        {"running", "Whether the job and all its tasks run.", job->condition == FLINK_RUNNING,
         false},
        {"restarts", "Restarts since the job was submitted.",
         number_if(job->restarts >= 0, (double)job->restarts), false},
        {"checkpoints_completed", "Checkpoints that completed.",
         number_if(has_checkpoints, (double)checkpoints->completed), false},
        {"checkpoints_failed", "Checkpoints that failed.",
         number_if(has_checkpoints, (double)checkpoints->failed), false},
        {"checkpoint_interval", "Time between checkpoints; 0 if it takes none.",
         number_if(has_checkpoints, (double)checkpoints->interval_ms), true},
        {"checkpoint_age", "Time since a checkpoint completed.",
         number_if(has_last, (double)MAX(facts->now_ms - checkpoints->ended_at_ms, 0)), true},
        {"checkpoint_duration", "How long that took.",
         number_if(has_last, (double)(checkpoints->ended_at_ms - checkpoints->begun_at_ms)), true},
        {"records", "Records that its sources gave since they last started.",
         number_if(has_counters, job->records), false},
        {"records_per_second", "The same, over the last minute.",
         number_if(has_counters, job->records_per_second), false},
        {"idle", "Time since a source gave a record.",
         number_if(has_counters, (double)MAX(job->sampled_at_ms - job->newest_read_ms, 0)), true},
        {"lag", "The age of the changes that it reads, or has yet to.",
         number_if(facts->lag_ms != TIME_UNKNOWN, (double)facts->lag_ms), true},
        {"back_pressure", "The largest share of time that a task waits for later ones.",
         held ? held->back_pressure : NAN, false},
        {"binlog_behind_bytes", "Binlog after its last checkpoint's position.",
         number_if(is_placed && !facts->needed.is_estimate, (double)facts->needed.bytes_behind),
         false},
    };

    for (size_t i = 0; i < COUNT_OF(figures); i++)
        take(context, &figures[i]);
}
