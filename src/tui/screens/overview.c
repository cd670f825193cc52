/* Is anything wrong? */
#include <stdio.h>

#include "tui/screens/shared.h"

enum {
    SUMMARY_HEIGHT = 8,
    SUMMARY_WIDTH = 29,
    HISTORY_HEIGHT = 5,
};

static const struct finding *worst_of(const struct grid_row *row)
{
    return model_worst(scene_of(row)->model, table_of(row), TOPIC_ANY, TOPIC_ANY);
}

static struct reading read_severity(const struct grid_row *row)
{
    return severity_reading(severity_of(worst_of(row)));
}

static struct reading read_phase(const struct grid_row *row)
{
    const struct table_facts *table = table_of(row);

    return TEXT(phase_of(row), table->reason || (table->lake && table->lake->is_unreadable)
                                   ? INK_CRITICAL
                               : table->reload_reason   ? INK_WARNING
                               : table->load_share >= 0 ? INK_GOOD
                                                        : INK_LABEL);
}

static struct reading read_rows(const struct grid_row *row)
{
    const struct table_facts *table = table_of(row);

    return NUMBER(table->source ? (double)table->source->rows : NAN);
}

static bool has_tally(const struct table_facts *table)
{
    return table->live || table->position;
}

static struct reading read_loaded(const struct grid_row *row)
{
    return NUMBER(has_tally(table_of(row)) ? (double)table_of(row)->tally.rows_loaded : NAN);
}

static struct reading read_changes(const struct grid_row *row)
{
    return NUMBER(has_tally(table_of(row)) ? (double)table_of(row)->tally.changes : NAN);
}

static struct reading read_rate(const struct grid_row *row)
{
    const struct live_table *live = table_of(row)->live;

    if (!live || scene_of(row)->facts->metrics[METRIC_CHANGES_PER_SECOND] < 0)
        return NUMBER(NAN);
    return JUDGED(live->activity.changes_per_second,
                  live->activity.changes_per_second > 0 ? INK_ACCENT : INK_LABEL);
}

static struct reading read_waiting(const struct grid_row *row)
{
    return JUDGED(age_of(scene_of(row), table_of(row)->waiting_since_ms), ink_of(row, TOPIC_STALL));
}

static const struct sink_stats *stats_of(const struct grid_row *row)
{
    const struct lake_table *lake = table_of(row)->lake;

    return lake && !lake->is_unreadable ? &lake->stats : NULL;
}

static struct reading read_size(const struct grid_row *row)
{
    return NUMBER(stats_of(row) ? (double)stats_of(row)->bytes : NAN);
}

static struct reading read_files(const struct grid_row *row)
{
    return NUMBER(stats_of(row) ? (double)stats_of(row)->data_files : NAN);
}

static struct reading read_worst_finding(const struct grid_row *row)
{
    const struct finding *worst = worst_of(row);

    return worst ? TEXT(worst->id, severity_ink(worst->severity)) : TEXT(NULL, INK_TEXT);
}

static const struct grid_column columns[] = {
    {.title = "", .notation = AS_COUNT, .read = read_severity},
    TABLE_COLUMN,
    {.title = "PHASE", .width = 9, .read = read_phase},
    LOAD_COLUMN(1),
    {.title = "≈ROWS", .notation = AS_COUNT, .width = 6, .spare = 5, .read = read_rows},
    {.title = "LOADED", .notation = AS_COUNT, .spare = 7, .read = read_loaded},
    {.title = "CHANGES", .notation = AS_COUNT, .spare = 4, .read = read_changes},
    {.title = "RATE", .notation = AS_RATE, .width = 8, .spare = 1, .read = read_rate},
    {.title = "WAITING", .notation = AS_DURATION, .spare = 8, .read = read_waiting},
    {.title = "COMMIT", .notation = AS_AGE, .width = 10, .spare = 2, .read = read_commit_age},
    {.title = "SIZE", .notation = AS_BYTES, .width = 10, .spare = 3, .read = read_size},
    {.title = "FILES", .notation = AS_COUNT, .spare = 9, .read = read_files},
    {.title = "BEHIND", .notation = AS_BYTES, .width = 10, .spare = 11, .read = read_behind},
    {.title = "LOSS IN",
     .notation = AS_DURATION,
     .spare = 10,
     .sorts_upward = true,
     .read = read_loss},
    {.title = "WORST FINDING", .width = 20, .spare = 6, .read = read_worst_finding},
};

static struct grid list(const struct scene *scene)
{
    struct grid grid = GRID_OF(columns);

    list_tables(&grid, scene, TOPIC_ANY, TOPIC_ANY);
    return grid;
}

static void write_last_commit(const struct scene *scene, struct area *area)
{
    write_figure(area, "Last commit", AS_AGE,
                 JUDGED(age_of(scene, scene->facts->last_commit_ms),
                        model_ink(scene->model, NULL, TOPIC_COMMIT_AGE, INK_TEXT)));
}

static void write_load(const struct scene *scene, struct area *area)
{
    const struct facts *facts = scene->facts;
    char text[96];

    if (facts->load_left_ms == TIME_UNKNOWN)
        snprintf(text, sizeof text, "%s", FIGURE(SHARE, facts->load_share));
    else
        snprintf(text, sizeof text, "%s, %s left", FIGURE(SHARE, facts->load_share),
                 FIGURE(DURATION, known_duration(facts->load_left_ms)));
    area_write_entry(area, "Load", INK_GOOD, text);
}

static void write_tables(const struct scene *scene, struct area *area)
{
    size_t blocked = 0;
    char text[64];

    for (size_t i = 0; i < scene->facts->table_count; i++)
        blocked += scene->facts->tables[i].reason != NULL;
    snprintf(text, sizeof text, blocked > 0 ? "%zu, %zu blocked" : "%zu", scene->facts->table_count,
             blocked);
    area_write_entry(area, "Tables", blocked > 0 ? INK_CRITICAL : INK_STRONG, text);
}

static void draw_pipeline(const struct scene *scene, struct area area)
{
    const struct facts *facts = scene->facts;

    area = panel_open(area, "Pipeline", stale_note(scene, PART_ENGINE));
    write_figure(&area, "Phase", AS_TEXT, engine_reading(facts));
    write_lag(scene, &area);
    write_last_commit(scene, &area);
    write_figure(&area, "Binlog loss in", AS_DURATION, loss_reading(scene, NULL, &facts->needed));
    if (facts->load_share >= 0)
        write_load(scene, &area);
    else
        write_figure(&area, "Catch-up in", AS_DURATION, catch_up_reading(facts));
    write_tables(scene, &area);
    write_figure(&area, "Lake size", AS_BYTES, NUMBER(known(facts->metrics[METRIC_LAKE_BYTES])));
    write_figure(&area, "Data files", AS_COUNT, NUMBER(known(facts->metrics[METRIC_DATA_FILES])));
    write_figure(&area, "Upkeep jobs", AS_COUNT, NUMBER(known(facts->metrics[METRIC_JOBS])));
    write_figure(&area, "Memory", AS_BYTES, NUMBER(known(facts->metrics[METRIC_MEMORY_BYTES])));
}

/* In the place of the pipeline's present figures. */
static void draw_past(const struct scene *scene, struct area area)
{
    static const struct {
        const char *label;
        enum metric metric;
        enum notation notation;
    } entries[] = {
        {"Lag", METRIC_LAG_MS, AS_DURATION},
        {"Changes", METRIC_CHANGES_PER_SECOND, AS_RATE},
        {"Tables loading", METRIC_TABLES_LOADING, AS_COUNT},
        {"Tables blocked", METRIC_TABLES_BLOCKED, AS_COUNT},
        {"Lake size", METRIC_LAKE_BYTES, AS_BYTES},
        {"Memory", METRIC_MEMORY_BYTES, AS_BYTES},
    };

    area = panel_open(area, figure_of_time("At %b %d %H:%M", scene->period.to_ms).text, NULL);
    if (isnan(period_last(scene->period, scene->facts, METRIC_CHANGES_PER_SECOND))) {
        area_explain(area, "No engine ran then");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        write_figure(&area, entries[i].label, entries[i].notation,
                     NUMBER(period_last(scene->period, scene->facts, entries[i].metric)));
}

static void draw_engine(const struct scene *scene, struct area area)
{
    const struct facts *facts = scene->facts;
    const struct engine_facts *engine = facts->engine;

    area = panel_open(area, "Engine", stale_note(scene, PART_ENGINE));
    if (!engine || !engine->is_running) {
        area_explain(area, explain_part(scene, PART_ENGINE, "Not running"));
        return;
    }
    write_figure(&area, "Running for", AS_DURATION,
                 NUMBER(age_of(scene, engine->activity.started_at_ms)));
    write_figure(&area, "Checkpoint every", AS_DURATION,
                 NUMBER(facts->pipeline->checkpoint_interval_ms));
    write_figure(&area, "Commits", AS_RATE,
                 NUMBER(known(facts->metrics[METRIC_COMMITS_PER_SECOND])));
    write_figure(&area, "Load limit", AS_RATE,
                 engine->activity.rows_per_second > 0 ? NUMBER(engine->activity.rows_per_second)
                                                      : TEXT("none", INK_TEXT));
    write_figure(&area, "Upkeep jobs", AS_COUNT, NUMBER(engine->job_count));
    write_figure(&area, "Memory", AS_BYTES, NUMBER(known(facts->metrics[METRIC_MEMORY_BYTES])));
}

static void draw_lake(const struct scene *scene, struct area area)
{
    struct sink_stats sum = {0};
    size_t count = 0;

    area = panel_open(area, "Lake", stale_note(scene, PART_LAKE));
    for (size_t i = 0; i < scene->facts->table_count; i++) {
        const struct lake_table *lake = scene->facts->tables[i].lake;

        if (lake && !lake->stats.is_repeat) {
            count++;
            sum.bytes += lake->stats.bytes;
            sum.data_files += lake->stats.data_files;
            sum.delete_files += lake->stats.delete_files;
            sum.snapshot_count += lake->stats.snapshot_count;
        }
    }
    if (count == 0) {
        area_explain(area, explain_part(scene, PART_LAKE, "No tables yet"));
        return;
    }
    write_figure(&area, "Tables", AS_COUNT, NUMBER(count));
    write_figure(&area, "Size", AS_BYTES, NUMBER(sum.bytes));
    write_figure(&area, "Data files", AS_COUNT, NUMBER(sum.data_files));
    write_figure(&area, "Delete files", AS_COUNT, NUMBER(sum.delete_files));
    write_figure(&area, "Snapshots", AS_COUNT, NUMBER(sum.snapshot_count));
    write_last_commit(scene, &area);
}

static bool has_loaded_rows(const struct scene *scene)
{
    double points[TRACE_POINTS];

    return series_peak(period_trace(scene->period, scene->facts, METRIC_ROWS_PER_SECOND, points)) >
           0;
}

static void draw_compact_summary(const struct scene *scene, struct area area)
{
    (scene->period.is_past ? draw_past : draw_pipeline)(scene,
                                                        area_take_left(&area, SUMMARY_WIDTH));

    struct area rates = area_take_top(&area, area.height / 2);

    if (has_loaded_rows(scene))
        draw_metric(scene, METRIC_ROWS_PER_SECOND, area_take_right(&rates, rates.width / 2));
    draw_metric(scene, METRIC_CHANGES_PER_SECOND, rates);
    draw_metric(scene, METRIC_LAG_MS, area);
}

static void draw_roomy_summary(const struct scene *scene, struct area *area, int graph_height)
{
    struct area panels = area_take_top(area, SUMMARY_HEIGHT),
                graphs = area_take_top(area, graph_height);

    (scene->period.is_past ? draw_past : draw_pipeline)(scene, area_take_share(&panels, 4));
    draw_engine(scene, area_take_share(&panels, 3));
    draw_retention(scene, area_take_share(&panels, 2));
    draw_lake(scene, panels);
    draw_metric(scene, METRIC_CHANGES_PER_SECOND, area_take_share(&graphs, 4));
    draw_metric(scene, METRIC_ROWS_PER_SECOND, area_take_share(&graphs, 3));
    draw_metric(scene, METRIC_READ_BYTES_PER_SECOND, area_take_share(&graphs, 2));
    draw_metric(scene, METRIC_LAG_MS, graphs);
}

static void draw_summary_without_engine(const struct scene *scene, struct area area)
{
    const struct part *parts = scene->facts->parts;
    int panels = MAX(
        parts[PART_FLINK].is_wanted + parts[PART_SOURCE].is_wanted + parts[PART_LAKE].is_wanted, 2);
    int width = MIN(area.width / panels, 50);

    if (parts[PART_FLINK].is_wanted)
        draw_flink_summary(scene, area_take_left(&area, width));
    if (parts[PART_SOURCE].is_wanted)
        draw_retention(scene, area_take_left(&area, width));
    if (parts[PART_LAKE].is_wanted)
        draw_lake(scene, area_take_left(&area, MIN(area.width, 50)));
}

static void draw_worst_findings(const struct scene *scene, struct area area)
{
    const struct findings *findings = &scene->model->assessment.findings;
    size_t shown = MIN(findings->count, (size_t)MAX(area.height - 2, 0));
    char note[48] = "";
    int id_width = 0;

    if (shown < findings->count)
        snprintf(note, sizeof note, "%zu more on 7", findings->count - shown);
    area_on_click(area, findings_screen.key, 0);
    area = panel_open(area, "Worst findings", note);
    if (findings->count == 0 && !model_is_pending(scene->model))
        line_write(&area, INK_GOOD, "✔ Nothing is wrong");
    else if (findings->count == 0)
        line_write(&area, INK_LABEL, "Still looking…");
    for (size_t i = 0; i < shown; i++)
        id_width = MAX(id_width, text_width(findings->items[i].id));
    for (size_t i = 0; i < shown; i++) {
        const struct finding *finding = &findings->items[i];
        struct area line = area_take_top(&area, 1);

        line_printf(&line, severity_ink(finding->severity), "%s %-*s ",
                    severity_mark(finding->severity), id_width, finding->id);
        if (finding->table)
            line_printf(&line, INK_STRONG, "%s: ", finding->table);
        line_write(&line, INK_TEXT, finding->evidence);
    }
}

/* The lag through all that is recorded, and where the graphs stand in it. */
static void draw_history(const struct scene *scene, struct area area)
{
    struct period all = period_recorded(scene->facts);
    double points[TRACE_POINTS], span = (double)MAX(all.to_ms - all.from_ms, 1);
    struct series lag = period_trace(all, scene->facts, METRIC_LAG_MS, points);
    char note[64];

    snprintf(note, sizeof note, "peak %s", FIGURE(DURATION, series_peak(lag)));
    area = panel_open(area, figure_of_time("Lag since %b %d %H:%M", all.from_ms).text, note);
    for (int x = 0; x < area.width; x++)
        area_on_click(area_part(area, x, 0, 1, area.height), PRESS_MOMENT,
                      (size_t)(((double)all.from_ms + span * (x + 1) / area.width) / 1000));

    struct area track = area_take_bottom(&area, 1);
    int from = cell_of_share(track, (double)(scene->period.from_ms - all.from_ms) / span);
    int to = cell_of_share(track, (double)(scene->period.to_ms - all.from_ms) / span);

    lag.ink = INK_SECOND;
    draw_columns(area, lag, fmax(series_peak(lag), 5000), 0);
    area_fill(track, INK_FRAME, U'─');
    area_fill(area_part(track, from, 0, to - from + 1, 1), INK_WARNING, U'━');
}

static struct area surround(const struct scene *scene, const struct grid *tables,
                            const struct grid_row *selected, struct area area)
{
    bool has_engine = scene->facts->parts[PART_ENGINE].is_wanted;
    bool is_tall = area.height >= TALL, is_roomy = is_tall && area.width >= WIDE;
    int rows = (int)MIN(tables->row_count, (size_t)area.height) + 1;
    /* Lines that the tables leave go to the findings, then to the graphs, then to the log. */
    int spare = MAX(area.height - SUMMARY_HEIGHT - rows - 2, 0);
    int findings = (int)MIN(scene->model->assessment.findings.count,
                            (size_t)(is_tall ? 8 : MIN(MAX(spare / 2, 3), 8)));

    (void)selected;
    if (!has_engine)
        draw_summary_without_engine(scene, area_take_top(&area, SUMMARY_HEIGHT));
    else if (is_roomy)
        draw_roomy_summary(scene, &area, MIN(MAX((area.height - rows) / 3, 8), 14));
    else
        draw_compact_summary(
            scene,
            area_take_top(&area, SUMMARY_HEIGHT +
                                     (is_tall ? 4 : MIN(MAX(spare - findings, 0) / 2 * 2, 4))));
    if (scene->period.is_past) {
        draw_history(scene, area_take_top(&area, HISTORY_HEIGHT + (is_tall ? 3 : 0)));
        draw_log(scene, area_take_top(&area, area.height));
        return area;
    }
    draw_worst_findings(scene, area_take_top(&area, MAX(findings, 1) + 2));
    if (has_engine && area.height - rows >= 5)
        draw_log(scene, area_take_bottom(&area, area.height - MAX(rows, 4)));
    return area;
}

const struct screen overview_screen = {.name = "overview",
                                       .title = "Overview",
                                       .key = '1',
                                       .shows_history = true,
                                       .list = list,
                                       .surround = surround,
                                       .open = open_table};
