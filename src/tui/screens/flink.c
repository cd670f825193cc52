/* The Flink job that writes the lake: its checkpoints, its sources and its tasks. */
#include <stdio.h>

#include "tui/screens/shared.h"

enum {
    SUMMARY_HEIGHT = 8,
    NARROWEST_PANEL = 26,
};

static const struct flink_task *task_of(const struct grid_row *row)
{
    return row->subject;
}

static struct reading read_name(const struct grid_row *row)
{
    return TEXT(task_of(row)->name, INK_TEXT);
}

static struct reading read_state(const struct grid_row *row)
{
    const char *state = task_of(row)->state;

    return TEXT(state, strcmp(state, "RUNNING") == 0  ? INK_GOOD
                       : strcmp(state, "FAILED") == 0 ? INK_CRITICAL
                                                      : INK_WARNING);
}

static struct reading read_parallelism(const struct grid_row *row)
{
    return NUMBER(known((double)task_of(row)->parallelism));
}

static struct reading read_records_in(const struct grid_row *row)
{
    return NUMBER(task_of(row)->has_inputs ? known(task_of(row)->records_in) : NAN);
}

static struct reading read_records_out(const struct grid_row *row)
{
    return NUMBER(known(task_of(row)->records_out));
}

static struct reading read_busy(const struct grid_row *row)
{
    return NUMBER(known(task_of(row)->busy));
}

static struct reading read_back_pressure(const struct grid_row *row)
{
    const struct scene *scene = scene_of(row);

    return JUDGED(known(task_of(row)->back_pressure),
                  task_of(row) == flink_most_held_task(scene->facts->flink)
                      ? model_ink(scene->model, NULL, TOPIC_BACK_PRESSURE, INK_TEXT)
                      : INK_TEXT);
}

static const struct grid_column columns[] = {
    {.title = "TASK", .width = 16, .read = read_name},
    {.title = "STATE", .width = 9, .read = read_state},
    {.title = "SUBTASKS", .notation = AS_COUNT, .spare = 4, .read = read_parallelism},
    {.title = "IN", .notation = AS_COUNT, .width = 6, .spare = 3, .read = read_records_in},
    {.title = "OUT", .notation = AS_COUNT, .width = 6, .spare = 2, .read = read_records_out},
    {.title = "BUSY", .notation = AS_SHARE, .spare = 1, .read = read_busy},
    {.title = "HELD UP", .notation = AS_SHARE, .read = read_back_pressure},
};

static struct grid list(const struct scene *scene)
{
    const struct flink_job *job = scene->facts->flink;
    struct grid grid = GRID_OF(columns);

    for (size_t i = 0; job && i < job->task_count; i++)
        grid_add(&grid, (struct grid_row){.name = job->tasks[i].label,
                                          .subject = &job->tasks[i],
                                          .context = scene});
    grid.when_empty = explain_part(scene, PART_FLINK, "No tasks are known.");
    return grid;
}

struct reading flink_reading(const struct model *model)
{
    const struct flink_job *job = model->facts->flink;
    enum ink stall_ink = model_ink(model, NULL, TOPIC_FLINK_STALL, INK_GOOD);

    if (!job)
        return TEXT("unknown", INK_LABEL);
    if (stall_ink != INK_GOOD)
        return TEXT("STALLED", stall_ink);
    return TEXT(flink_state_name(job), model_ink(model, NULL, TOPIC_FLINK_JOB, INK_GOOD));
}

/* Gives the job, unless the panel had to say why there is none. */
static const struct flink_job *open_panel(const struct scene *scene, const char *title,
                                          struct area *area)
{
    const struct flink_job *job = scene->facts->flink;

    area_on_click(*area, flink_screen.key, 0);
    *area = panel_open(*area, title, stale_note(scene, PART_FLINK));
    if (job && !job->absent_because)
        return job;
    area_explain(*area, !job                              ? explain_part(scene, PART_FLINK, "")
                        : job->condition == FLINK_MISSING ? "No such job"
                                                          : "No answer");
    return NULL;
}

static void write_judged(const struct scene *scene, struct area *area, const char *label,
                         enum notation notation, double value, enum topic topic)
{
    write_figure(area, label, notation,
                 JUDGED(value, model_ink(scene->model, NULL, topic, INK_TEXT)));
}

static void write_last_checkpoint(const struct scene *scene, struct area *area, const char *label)
{
    const struct flink_checkpoints *checkpoints = &scene->facts->flink->checkpoints;
    enum ink ink = model_ink(scene->model, NULL, TOPIC_CHECKPOINTS, INK_TEXT);

    write_figure(area, label, AS_AGE,
                 checkpoints->ended_at_ms > 0 || checkpoints->unknown_because
                     ? JUDGED(age_of(scene, checkpoints->ended_at_ms), ink)
                     : TEXT(checkpoints->interval_ms > 0 ? "none yet" : "OFF", ink));
}

static void write_loss(const struct scene *scene, struct area *area)
{
    write_figure(area, scene->facts->needed.is_estimate ? "Loss in (est.)" : "Binlog loss in",
                 AS_DURATION, loss_reading(scene, NULL, &scene->facts->needed));
}

static void write_restarts(const struct scene *scene, struct area *area)
{
    write_judged(scene, area, "Restarts", AS_COUNT, known((double)scene->facts->flink->restarts),
                 TOPIC_RESTARTS);
}

static void write_records(const struct scene *scene, struct area *area)
{
    const struct flink_job *job = scene->facts->flink;

    write_figure(area, "Reading", AS_RATE,
                 NUMBER(job->source_count > 0 ? job->records_per_second : NAN));
}

void draw_flink_summary(const struct scene *scene, struct area area)
{
    if (!open_panel(scene, "Flink job", &area))
        return;
    write_figure(&area, "State", AS_TEXT, flink_reading(scene->model));
    write_lag(scene, &area);
    write_last_checkpoint(scene, &area, "Checkpoint");
    write_loss(scene, &area);
    write_restarts(scene, &area);
    write_records(scene, &area);
}

static void draw_job(const struct scene *scene, struct area area)
{
    const struct flink_job *job = open_panel(scene, "Job", &area);

    if (!job)
        return;

    const struct flink_task *held = flink_most_held_task(job);

    write_figure(&area, "State", AS_TEXT, flink_reading(scene->model));
    write_figure(&area, "Submitted", AS_AGE, NUMBER(age_of(scene, job->started_at_ms)));
    write_restarts(scene, &area);
    write_figure(&area, "Last failure", AS_AGE,
                 job->failure_count > 0          ? NUMBER(age_of(scene, job->failures[0].at_ms))
                 : job->failures_unknown_because ? NUMBER(NAN)
                                                 : TEXT("none", INK_TEXT));
    write_figure(&area, "Parallelism", AS_COUNT, NUMBER(job->parallelism));
    write_judged(scene, &area, "Back-pressure", AS_SHARE, held ? held->back_pressure : NAN,
                 TOPIC_BACK_PRESSURE);
}

static void draw_checkpoints(const struct scene *scene, struct area area)
{
    const struct flink_job *job = open_panel(scene, "Checkpoints", &area);

    if (!job)
        return;

    const struct flink_checkpoints *checkpoints = &job->checkpoints;
    bool has_last = checkpoints->ended_at_ms > 0;

    if (checkpoints->unknown_because) {
        area_explain(area, checkpoints->unknown_because);
        return;
    }
    write_last_checkpoint(scene, &area, "Last");
    write_figure(
        &area, "Every", AS_DURATION,
        NUMBER(checkpoints->interval_ms > 0 ? (double)checkpoints->interval_ms : INFINITY));
    write_figure(
        &area, "Took", AS_DURATION,
        NUMBER(has_last ? (double)(checkpoints->ended_at_ms - checkpoints->begun_at_ms) : NAN));
    write_figure(&area, "Size", AS_BYTES,
                 NUMBER(has_last ? known((double)checkpoints->bytes) : NAN));
    write_figure(&area, "Completed", AS_COUNT, NUMBER(checkpoints->completed));
    write_judged(scene, &area, "Failed", AS_COUNT, (double)checkpoints->failed, TOPIC_CHECKPOINTS);
}

static void draw_sources(const struct scene *scene, struct area area)
{
    const struct flink_job *job = open_panel(scene, "Source", &area);
    const struct standing *needed = &scene->facts->needed;

    if (!job)
        return;
    write_lag(scene, &area);
    write_judged(scene, &area, "Last record", AS_AGE,
                 job->records > 0 ? age_of(scene, job->newest_read_ms) : NAN, TOPIC_FLINK_STALL);
    write_figure(&area, "Records", AS_COUNT, NUMBER(job->source_count > 0 ? job->records : NAN));
    write_records(scene, &area);
    write_figure(&area, "Behind", AS_BYTES,
                 NUMBER(needed->kind == STANDING_RETAINED && !needed->is_estimate
                            ? (double)needed->bytes_behind
                            : NAN));
    write_loss(scene, &area);
}

static void write_position(const struct facts *facts, struct area line)
{
    const struct flink_positions *positions = facts->flink->positions;
    const struct offset_line *furthest = facts->flink_progress.furthest_back;

    line_write(&line, INK_LABEL, " Position  ");
    if (furthest)
        line_printf(&line, INK_STRONG, "%s:%llu at checkpoint %lld", furthest->position.place.file,
                    (unsigned long long)furthest->position.place.offset,
                    (long long)furthest->checkpoint);
    else if (positions->unknown_because)
        line_printf(&line, INK_TEXT, "unknown: %s", positions->unknown_because);
    else
        line_write(&line, INK_TEXT, "unknown without the job's MySQL server");
}

static struct area surround(const struct scene *scene, const struct grid *tasks,
                            const struct grid_row *selected, struct area area)
{
    const struct flink_job *job = scene->facts->flink;

    (void)tasks;
    (void)selected;
    if (!job)
        return area;
    if (!job->absent_because) {
        struct area panels = area_take_top(&area, SUMMARY_HEIGHT);

        if (panels.width >= 3 * NARROWEST_PANEL)
            draw_job(scene, area_take_share(&panels, 3));
        draw_checkpoints(scene, area_take_share(&panels, 2));
        draw_sources(scene, panels);
        write_position(scene->facts, area_take_top(&area, 1));
    }

    const struct finding *worst = model_worst(scene->model, NULL, TOPIC_FLINK_JOB, TOPIC_LAG);

    if (worst) {
        int width = area.width - 4 - FINDING_MARGIN;
        int height = 3 + text_height(worst->evidence, width) + text_height(worst->fix, width);
        struct area panel =
            panel_open(area_take_top(&area, MIN(height, area.height - 3)), "Worst finding", NULL);

        write_finding(&panel, worst);
    }
    return area;
}

static void open_task(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct flink_job *job = scene->facts->flink;

    area = panel_open(area, "Task", job->id);
    area_write_wrapped(&area, INK_STRONG, task_of(row)->name);
    for (size_t i = 1; i < COUNT_OF(columns); i++) {
        struct area line = area_take_top(&area, 1);

        line.width = MIN(line.width, NARROWEST_PANEL);
        write_figure(&line, columns[i].title, columns[i].notation, columns[i].read(row));
    }
    area_take_top(&area, 1);
    area = panel_open(area, "The job's failures", NULL);
    if (job->failure_count == 0)
        area_explain(area, job->failures_unknown_because ? job->failures_unknown_because : "None");
    for (size_t i = 0; i < job->failure_count; i++)
        area_write_paragraph(&area, FINDING_MARGIN + 2,
                             FIGURE(AGE, age_of(scene, job->failures[i].at_ms)), INK_TEXT,
                             job->failures[i].cause);
}

const struct screen flink_screen = {.name = "flink",
                                    .title = "Flink",
                                    .key = '8',
                                    .list = list,
                                    .surround = surround,
                                    .open = open_task};
