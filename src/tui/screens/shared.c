#include "tui/screens/shared.h"

#include <stdio.h>

static const struct {
    const char *title;
    enum notation notation;
    double least_top; /* So that a calm figure is drawn low. */
    enum ink ink;
} graphs[METRIC_COUNT] = {
    [METRIC_ROWS_PER_SECOND] = {"Rows loaded", AS_RATE, 10, INK_GOOD},
    [METRIC_CHANGES_PER_SECOND] = {"Changes", AS_RATE, 10, INK_ACCENT},
    [METRIC_READ_BYTES_PER_SECOND] = {"Binlog read", AS_BYTE_RATE, KIB, INK_ACCENT},
    [METRIC_LAG_MS] = {"Lag", AS_DURATION, 5000, INK_SECOND},
    [METRIC_TABLES_BACKLOGGED] = {"Tables held up", AS_COUNT, 2, INK_WARNING},
    [METRIC_DATA_FILES] = {"Data files", AS_COUNT, 10, INK_ACCENT},
    [METRIC_DELETE_FILES] = {"Delete files", AS_COUNT, 10, INK_SECOND},
};

static const struct {
    const char *without, *pending;
} absences[PART_COUNT] = {
    [PART_SOURCE] = {"No server was given. Name a pipeline file, or a server with -h.",
                     "Waiting for the server…"},
    [PART_LAKE] = {"No lake was given. Name a pipeline file, or a folder with --warehouse.",
                   "Reading the lake…"},
    [PART_ENGINE] = {"No engine is watched. Name a pipeline file.", "Reading the engine's state…"},
    [PART_ADVICE] = {"No server was given. Name a pipeline file, or a server with -h.",
                     "Probing the tables' keys…"},
    [PART_FLINK] = {"No Flink job is watched. Name its cluster with --flink.", "Asking Flink…"},
};

const struct table_facts *table_of(const struct grid_row *row)
{
    return row->subject;
}

const struct scene *scene_of(const struct grid_row *row)
{
    return row->context;
}

enum ink ink_of(const struct grid_row *row, enum topic topic)
{
    return model_ink(scene_of(row)->model, table_of(row), topic, INK_TEXT);
}

const char *phase_of(const struct grid_row *row)
{
    const char *phase = table_of(row)->phase;

    return scene_of(row)->facts->condition < ENGINE_LOADING && strcmp(phase, "streaming") == 0
               ? "loaded"
               : phase;
}

struct reading read_table_name(const struct grid_row *row)
{
    return TEXT(row->table, INK_TEXT);
}

struct reading read_row_name(const struct grid_row *row)
{
    return TEXT(row->name, INK_TEXT);
}

struct reading read_load(const struct grid_row *row)
{
    return NUMBER(known(table_of(row)->load_share));
}

void draw_load(struct area cell, const struct grid_row *row)
{
    double share = table_of(row)->load_share;

    if (share < 0)
        return;

    struct area number = area_take_left(&cell, 4);

    line_write_right(&number, INK_TEXT, FIGURE(SHARE, share));
    draw_gauge(area_part(cell, 1, 0, cell.width - 1, 1), INK_GOOD, share);
}

struct reading read_commit_age(const struct grid_row *row)
{
    const struct lake_table *lake = table_of(row)->lake;

    return JUDGED(age_of(scene_of(row), lake ? lake->stats.committed_at_ms : 0),
                  ink_of(row, TOPIC_COMMIT_AGE));
}

struct reading read_behind(const struct grid_row *row)
{
    const struct standing *standing = &table_of(row)->standing;

    return NUMBER(standing->kind == STANDING_RETAINED ? (double)standing->bytes_behind : NAN);
}

struct reading loss_reading(const struct scene *scene, const struct table_facts *table,
                            const struct standing *standing)
{
    if (standing->kind == STANDING_LOST)
        return TEXT("PURGED", INK_CRITICAL);
    return JUDGED(standing->kind == STANDING_RETAINED ? known_duration(standing->loss_in_ms) : NAN,
                  model_ink(scene->model, table, TOPIC_LOSS, INK_TEXT));
}

struct reading severity_reading(enum severity severity)
{
    return (struct reading){severity, severity_mark(severity), severity_ink(severity)};
}

struct reading engine_reading(const struct facts *facts)
{
    static const enum ink inks[] = {
        [ENGINE_NEVER_RAN] = INK_WARNING,  [ENGINE_DOWN] = INK_CRITICAL,
        [ENGINE_FINISHED] = INK_ACCENT,    [ENGINE_SILENT] = INK_CRITICAL,
        [ENGINE_CONNECTING] = INK_WARNING, [ENGINE_PAUSED] = INK_WARNING,
        [ENGINE_LOADING] = INK_GOOD,       [ENGINE_STREAMING] = INK_GOOD,
    };

    if (!facts->engine)
        return TEXT("unknown", INK_LABEL);
    return TEXT(engine_condition_name(facts->condition), inks[facts->condition]);
}

struct reading catch_up_reading(const struct facts *facts)
{
    if (facts->catch_up_ms == 0)
        return TEXT("caught up", INK_GOOD);
    return JUDGED(known_duration(facts->catch_up_ms),
                  facts->catch_up_ms == TIME_NEVER ? INK_WARNING : INK_TEXT);
}

struct reading read_loss(const struct grid_row *row)
{
    return loss_reading(scene_of(row), table_of(row), &table_of(row)->standing);
}

void list_tables(struct grid *grid, const struct scene *scene, enum topic first, enum topic last)
{
    for (int severity = SEVERITY_CRITICAL; severity >= SEVERITY_OK; severity--) {
        for (size_t i = 0; i < scene->facts->table_count; i++) {
            const struct table_facts *table = &scene->facts->tables[i];

            if ((int)severity_of(model_worst(scene->model, table, first, last)) == severity)
                grid_add(grid, (struct grid_row){
                                   .table = table->label, .subject = table, .context = scene});
        }
    }
    grid->when_empty =
        model_is_pending(scene->model) ? "Looking for tables…"
        : !scene->facts->parts[PART_SOURCE].is_wanted && !scene->facts->parts[PART_LAKE].is_wanted
            ? "To see the job's tables and its stalls, name its server with -h."
            : "No tables. The patterns select none, or they could not be listed.";
}

void show_inner_grid(const struct scene *scene, struct grid *grid, size_t column, struct area area)
{
    struct focus order = {.sort_column = grid->row_count >= (size_t)area.height ? column + 1 : 0};

    grid_arrange(grid, scene->inner_focus ? scene->inner_focus : &order, scene->inner_filter);
    grid_draw(grid, scene->inner_focus, area);
    grid_free(grid);
    focus_free(&order);
}

struct area take_list_area(struct area *area, const struct grid *list, int least)
{
    int most = MAX(area->height - MAX(least, MIN(area->height / 2, 2 * least)), 4);

    if (list->row_count == 0)
        return area_take_top(area, area->height);
    return area_take_top(area, (int)MIN(list->row_count + 1, (size_t)most));
}

void stack_previews(const struct scene *scene, const struct grid *list,
                    const struct grid_row *selected, struct area area,
                    int (*height_of)(const struct grid_row *row, int width),
                    void (*open)(const struct scene *scene, const struct grid_row *row,
                                 struct area area))
{
    for (const struct grid_row *row = selected;
         row && row < list->rows + list->row_count && area.height > 0; row++) {
        int height = height_of(row, area.width);

        if (row + 1 < list->rows + list->row_count &&
            height + height_of(row + 1, area.width) > area.height)
            height = area.height;
        open(scene, row, area_take_top(&area, height));
    }
}

double age_of(const struct scene *scene, int64_t at_ms)
{
    return at_ms > 0 ? (double)MAX(scene->facts->now_ms - at_ms, 0) : NAN;
}

const char *explain_part(const struct scene *scene, enum part_id part, const char *otherwise)
{
    const struct part *state = &scene->facts->parts[part];

    if (!state->is_wanted)
        return absences[part].without;
    if (state->collected_at_ms > 0)
        return otherwise;
    return state->is_pending || !state->unknown_because ? absences[part].pending
                                                        : state->unknown_because;
}

const char *stale_note(const struct scene *scene, enum part_id part)
{
    const struct part *state = &scene->facts->parts[part];

    return state->unknown_because && state->collected_at_ms > 0 ? "stale" : NULL;
}

void write_figure(struct area *area, const char *label, enum notation notation,
                  struct reading reading)
{
    enum ink ink = reading.ink == INK_TEXT ? INK_STRONG : reading.ink;

    if (reading.text)
        area_write_entry(area, label, ink, reading.text);
    else if (notation == AS_TEXT || isnan(reading.number))
        area_write_entry(area, label, INK_LABEL, "unknown");
    else
        area_write_entry(area, label, ink, figure_of(notation, reading.number).text);
}

void write_lag(const struct scene *scene, struct area *area)
{
    write_figure(area, "Lag", AS_DURATION,
                 JUDGED(known_duration(scene->facts->lag_ms),
                        model_ink(scene->model, NULL, TOPIC_LAG,
                                  model_ink(scene->model, NULL, TOPIC_FLINK_STALL, INK_GOOD))));
}

void write_finding(struct area *area, const struct finding *finding)
{
    struct area line = area_take_top(area, 1);

    line_printf(&line, severity_ink(finding->severity), "%s %s  ", severity_mark(finding->severity),
                severity_name(finding->severity));
    line_printf(&line, INK_STRONG, "%s  ", finding->id);
    line_write_name(&line, INK_TEXT, finding->table ? finding->table : "");
    area_write_paragraph(area, FINDING_MARGIN, "Evidence", INK_TEXT, finding->evidence);
    area_write_paragraph(area, FINDING_MARGIN, "Fix", INK_GOOD, finding->fix);
}

void draw_metric(const struct scene *scene, enum metric metric, struct area area)
{
    double points[TRACE_POINTS], last = period_last(scene->period, scene->facts, metric);
    struct series series = period_trace(scene->period, scene->facts, metric, points);
    enum notation notation = graphs[metric].notation;
    char title[80];
    bool has_points = false;

    snprintf(title, sizeof title, "%s %s", graphs[metric].title, figure_of(notation, last).text);
    area = panel_open(area, title, period_name(scene->period).text);
    for (size_t i = 0; i < TRACE_POINTS; i++)
        has_points |= !isnan(points[i]);
    series.ink = graphs[metric].ink;
    if (has_points)
        draw_graph(area, notation, graphs[metric].least_top, series);
    else
        area_explain(area, explain_part(scene, PART_ENGINE, "Nothing recorded"));
}

void draw_retention(const struct scene *scene, struct area area)
{
    const struct source_facts *source = scene->facts->source;

    area = panel_open(area, "Binlog", stale_note(scene, PART_SOURCE));
    if (!source || source->file_count == 0) {
        area_explain(area, source && source->unfit_because
                               ? source->unfit_because
                               : explain_part(scene, PART_SOURCE, "The server has no binlog"));
        return;
    }

    enum ink ink = model_ink(scene->model, NULL, TOPIC_RETENTION, INK_TEXT);
    const struct server_version *version = &source->server.version;
    char server[48];

    write_figure(&area, "Retention", AS_DURATION,
                 source->retention_unknown_because ? NUMBER(NAN)
                 : source->retention_ms == TIME_NEVER
                     ? TEXT("for ever", ink)
                     : JUDGED(known_duration(source->retention_ms), ink));
    write_figure(&area, "Oldest event", AS_AGE,
                 NUMBER(age_of(scene, source->files[0].begun_at_ms)));
    write_figure(&area, "Files", AS_COUNT, NUMBER(source->file_count));
    write_figure(&area, "Size", AS_BYTES, NUMBER(source->binlog_bytes));
    write_figure(&area, "Written", AS_BYTE_RATE, NUMBER(known(source->write_bytes_per_second)));
    snprintf(server, sizeof server, "%s %d.%d.%d", version->is_mariadb ? "MariaDB" : "MySQL",
             (int)(version->number / 10000), (int)(version->number / 100 % 100),
             (int)(version->number % 100));
    area_write_entry(&area, "Server", INK_STRONG, server);
}
