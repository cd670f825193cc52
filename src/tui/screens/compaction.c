/* Whether compaction keeps up. */
#include <stdio.h>

#include "tui/screens/groups.h"

enum {
    LEAST_DETAIL_HEIGHT = 7,
    FEWEST_TREND_POINTS = 10,
    CALM_BACKLOG = 8,
    RUNS_COLUMN = 2,
    DELETES_COLUMN = 8,
};

/* Of a whole table, those of the bucket that has the most. */
static struct reading read_runs(const struct grid_row *row)
{
    const struct lake_table *lake = paimon_of(row);
    const struct file_group *group = !lake ? NULL : row->part ? row->part : lake->layout.most_runs;

    if (!group || !lake->inspection.has_key)
        return NUMBER(NAN);
    return JUDGED(group->sorted_runs,
                  group->sorted_runs > lake->inspection.stop_trigger         ? INK_CRITICAL
                  : group->sorted_runs > lake->inspection.compaction_trigger ? INK_WARNING
                                                                             : INK_GOOD);
}

/* The trigger and the stop stand in the same places for every table, whatever their values. */
static void draw_backlog(struct area cell, const struct grid_row *row)
{
    struct reading runs = read_runs(row);

    if (isnan(runs.number))
        return;

    double trigger = fmax(paimon_of(row)->inspection.compaction_trigger, 1);
    double stop = fmax(paimon_of(row)->inspection.stop_trigger, trigger + 1);
    struct area limits = area_take_right(&cell, 7), low = area_take_left(&cell, cell.width * 2 / 5);

    line_printf(&limits, INK_LABEL, " %s/%s", FIGURE(COUNT, trigger), FIGURE(COUNT, stop));
    area_put(area_take_left(&cell, 1), 0, 0, INK_WARNING, U'│');
    area_put(area_take_right(&cell, 1), 0, 0, INK_CRITICAL, U'┃');
    draw_gauge(low, runs.ink, runs.number / trigger);
    draw_gauge(cell, runs.ink, (runs.number - trigger) / (stop - trigger));
}

static struct reading read_level0_files(const struct grid_row *row)
{
    return NUMBER(paimon_of(row) ? (double)group_of(row)->level0_files : NAN);
}

static struct reading read_level0_bytes(const struct grid_row *row)
{
    return NUMBER(paimon_of(row) ? (double)group_of(row)->level0_bytes : NAN);
}

static struct reading read_delete_files(const struct grid_row *row)
{
    const struct file_group *group = group_of(row);

    if (!iceberg_of(row))
        return NUMBER(NAN);
    return JUDGED(file_group_delete_files(group), ink_of(row, TOPIC_DELETES));
}

static struct reading read_delete_rows(const struct grid_row *row)
{
    return NUMBER(iceberg_of(row) ? (double)group_of(row)->delete_rows : NAN);
}

static struct reading read_deleted_share(const struct grid_row *row)
{
    return NUMBER(iceberg_of(row) ? iceberg_of(row)->layout.deleted_share : NAN);
}

static struct reading read_compacted(const struct grid_row *row)
{
    return NUMBER(age_of(scene_of(row),
                         group_of(row) ? table_of(row)->lake->inspection.last_compaction_ms : 0));
}

/* Sorted runs, or small files and delete files, at each look. The newest is at the right. */
static struct series trace_backlog(const struct lake_table *lake, double values[TREND_LENGTH])
{
    size_t count = MAX(lake->trend_count, FEWEST_TREND_POINTS), missing = count - lake->trend_count;

    for (size_t i = 0; i < missing; i++)
        values[i] = NAN;
    for (size_t i = 0; i < lake->trend_count; i++) {
        const struct trend_point *point = &lake->trend[i];

        values[missing + i] =
            (double)(lake->format == SINK_PAIMON ? point->most_sorted_runs
                                                 : point->small_files + point->delete_files);
    }
    return (struct series){values, count, INK_ACCENT};
}

static void draw_trend(struct area cell, const struct grid_row *row)
{
    double values[TREND_LENGTH];

    if (!group_of(row))
        return;

    struct series series = trace_backlog(table_of(row)->lake, values);

    draw_columns(cell, series, fmax(series_peak(series), CALM_BACKLOG) * SPARKLINE_HEADROOM,
                 table_of(row)->lake->inspection.compaction_trigger);
}

#define RUNS                                                                                       \
    {                                                                                              \
        .title = "RUNS", .notation = AS_COUNT, .spare = 1, .read = read_runs                       \
    }
#define BACKLOG                                                                                    \
    {                                                                                              \
        .title = "TRIGGER, STOP", .notation = AS_COUNT, .width = 19, .widest = 48, .spare = 1,     \
        .read = read_runs, .draw = draw_backlog                                                    \
    }
#define FILE_COUNTS                                                                                \
    {.title = "L0 FILES", .notation = AS_COUNT, .spare = 8, .read = read_level0_files},            \
        {.title = "LEVEL 0",                                                                       \
         .notation = AS_BYTES,                                                                     \
         .width = 10,                                                                              \
         .spare = 2,                                                                               \
         .read = read_level0_bytes},                                                               \
        {.title = "FILES", .notation = AS_COUNT, .spare = 5, .read = read_data_files},             \
        {.title = "SMALL", .notation = AS_COUNT, .spare = 3, .read = read_small_files},            \
    {                                                                                              \
        .title = "DELETE FILES", .notation = AS_COUNT, .spare = 2, .read = read_delete_files       \
    }

static const struct grid_column columns[] = {
    TABLE_COLUMN,
    RUNS,
    BACKLOG,
    FILE_COUNTS,
    {.title = "DELETED", .notation = AS_SHARE, .spare = 6, .read = read_deleted_share},
    {.title = "COMPACTED", .notation = AS_AGE, .spare = 7, .read = read_compacted},
    {.title = "TREND", .width = 10, .widest = 30, .spare = 4, .draw = draw_trend},
};

static const struct grid_column group_columns[] = {
    PARTITION_COLUMN,
    BUCKET_COLUMN,
    RUNS,
    BACKLOG,
    FILE_COUNTS,
    {.title = "DELETED ROWS", .notation = AS_COUNT, .spare = 6, .read = read_delete_rows},
};

static struct grid list(const struct scene *scene)
{
    struct grid grid = GRID_OF(columns);

    list_tables(&grid, scene, TOPIC_SORTED_RUNS, TOPIC_DELETES);
    return grid;
}

static void draw_job(const struct scene *scene, const struct job *job, struct area line)
{
    struct area time = area_take_right(&line, 7),
                progress = area_take_right(&line, MIN(line.width / 3, 30));

    line_write_right(&time, INK_LABEL, FIGURE(DURATION, age_of(scene, job->started_at_ms)));
    if (job->bytes_total > 0) {
        double share = fmin((double)job->bytes_done / (double)job->bytes_total, 1);

        line_printf(&progress, INK_TEXT, " %4s ", FIGURE(SHARE, share));
        draw_gauge(progress, INK_GOOD, share);
    }
    line_printf(&line, INK_STRONG, "%s ", job->table);
    line_write(&line, INK_TEXT, job->description);
}

static void draw_jobs(const struct scene *scene, struct area area)
{
    const struct engine_facts *engine = scene->facts->engine;
    size_t count = engine && engine->is_running ? engine->job_count : 0;
    char title[64];

    snprintf(title, sizeof title, "Running jobs %zu", count);
    area = panel_open(area, title, stale_note(scene, PART_ENGINE));
    if (count == 0)
        area_explain(area,
                     engine && engine->is_running ? "None just now" : "The engine is not running");
    for (size_t i = 0; i < count; i++)
        draw_job(scene, &engine->jobs[i], area_take_top(&area, 1));
}

static void draw_engine(const struct scene *scene, struct area area)
{
    const struct pipeline *pipeline = scene->facts->pipeline;

    draw_metric(scene, METRIC_DATA_FILES,
                area_take_left(&area, area.width >= WIDE ? area.width / 4 : area.width * 2 / 5));
    if (area.width >= WIDE * 3 / 4)
        draw_metric(scene,
                    pipeline->sink.type == SINK_PAIMON ? METRIC_TABLES_BACKLOGGED
                                                       : METRIC_DELETE_FILES,
                    area_take_share(&area, 3));
    draw_jobs(scene, area);
}

static const struct finding *finding_of(const struct grid_row *row)
{
    return model_worst(scene_of(row)->model, table_of(row), TOPIC_SORTED_RUNS, TOPIC_DELETES);
}

static int height_of_backlog(const struct grid_row *row, int width)
{
    return MAX(groups_panel_height(row, finding_of(row), width - groups_side_width(row, width)),
               groups_side_width(row, width) > 0 ? 5 : 0);
}

static void draw_trend_panel(const struct scene *scene, const struct lake_table *lake,
                             struct area area)
{
    double values[TREND_LENGTH];
    char note[48];

    snprintf(note, sizeof note, "over %s", FIGURE(DURATION, age_of(scene, lake->trend[0].at_ms)));
    area = panel_open(
        area, lake->format == SINK_PAIMON ? "Most sorted runs" : "Small and delete files", note);
    draw_graph(area, AS_COUNT, CALM_BACKLOG, trace_backlog(lake, values));
}

static void open_backlog(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct lake_table *paimon = paimon_of(row);

    if (groups_side_width(row, area.width) > 0)
        draw_trend_panel(scene, table_of(row)->lake,
                         area_take_right(&area, groups_side_width(row, area.width)));
    draw_groups_panel(
        row,
        (struct groups_panel){GRID_OF(group_columns), paimon ? RUNS_COLUMN : DELETES_COLUMN,
                              paimon && paimon->inspection.is_write_only ? "write-only" : NULL,
                              finding_of(row)},
        area);
}

static struct area surround(const struct scene *scene, const struct grid *tables,
                            const struct grid_row *selected, struct area area)
{
    if (scene->facts->parts[PART_ENGINE].is_wanted)
        draw_engine(scene, area_take_top(&area, area.height >= TALL ? 10 : 5));

    struct area top = take_list_area(&area, tables, LEAST_DETAIL_HEIGHT);

    stack_previews(scene, tables, selected, area, height_of_backlog, open_backlog);
    return top;
}

const struct screen compaction_screen = {.name = "compaction",
                                         .title = "Compaction",
                                         .key = '4',
                                         .shows_history = true,
                                         .list = list,
                                         .surround = surround,
                                         .open = open_backlog};
