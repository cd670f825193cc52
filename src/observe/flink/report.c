#include "observe/flink/report.h"

#include <math.h>

#include "base/alloc.h"
#include "observe/figures.h"
#include "observe/json.h"

static double number_if(bool is_known, double value)
{
    return is_known ? value : NAN;
}

void flink_list_figures(const struct facts *facts, flink_figure_taker *take, void *context)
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

static void add_flink_figure(void *json, const struct flink_figure *figure)
{
    char *key = xasprintf("%s%s", figure->name, figure->is_in_ms ? "_ms" : "");
    json_t *value = json_number_if(true, figure->value);

    json_object_set_new(json, key, value ? value : json_null());
    free(key);
}

json_t *flink_to_json(const struct facts *facts)
{
    const struct flink_job *job = facts->flink;
    const struct offset_line *line = facts->flink_progress.furthest_back;
    const struct standing *needed = &facts->needed;
    int64_t loss_ms = needed->kind == STANDING_LOST ? 0 : needed->loss_in_ms;
    struct buf position = {0};

    if (line)
        position_append_text(&line->position, &position);

    json_t *json = json_pack(
        "{s:o?, s:o?, s:o, s:o?, s:o?, s:o?, s:o?, s:b}", "id", json_of_text(job->id), "name",
        json_of_text(job->name), "state", json_of_text(flink_state_name(job)), "last_failure",
        json_of_text(job->failure_count > 0 ? job->failures[0].cause : NULL), "position",
        json_of_text(line ? buf_text(&position) : NULL), "position_unknown_because",
        json_of_text(job->positions->unknown_because), "binlog_loss_in_ms",
        json_of_duration(loss_ms), "binlog_loss_is_estimate", needed->is_estimate);

    flink_list_figures(facts, add_flink_figure, json);
    json_object_set_new(json, "running", json_boolean(job->condition == FLINK_RUNNING));
    buf_free(&position);
    return json;
}

char *flink_describe(const struct flink_job *job)
{
    struct buf text = {0};

    buf_printf(&text, "The Flink job%s%s is %s", job->name ? " " : "", job->name ? job->name : "",
               flink_state_name(job));
    if (job->parallelism > 0)
        buf_printf(&text, ", at parallelism %lld", (long long)job->parallelism);
    if (job->checkpoints.interval_ms > 0)
        buf_printf(&text, ", with a checkpoint every %s",
                   figure_duration(job->checkpoints.interval_ms).text);
    buf_append_byte(&text, '.');
    return buf_take_text(&text);
}
