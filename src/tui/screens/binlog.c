/* What the source still has of its binlog, and where we stand in it. */
#include <stdio.h>

#include "tui/screens/shared.h"

enum {
    SUMMARY_HEIGHT = 8,
    TIMELINE_HEIGHT = 6,
};

static const struct binlog_file *file_of(const struct grid_row *row)
{
    return row->subject;
}

static bool stands_in(const struct facts *facts, const struct standing *standing,
                      const struct binlog_file *file)
{
    return standing->kind == STANDING_RETAINED && &facts->source->files[standing->file] == file;
}

static struct reading read_size(const struct grid_row *row)
{
    return NUMBER(file_of(row)->bytes);
}

static struct reading read_begun(const struct grid_row *row)
{
    return NUMBER(known_moment(file_of(row)->begun_at_ms));
}

static struct reading read_span(const struct grid_row *row)
{
    const struct binlog_file *file = file_of(row);
    int64_t end = file->ended_at_ms > 0 ? file->ended_at_ms : scene_of(row)->facts->now_ms;

    return NUMBER((double)end - known_moment(file->begun_at_ms));
}

static struct reading read_expiry(const struct grid_row *row)
{
    const struct facts *facts = scene_of(row)->facts;
    double left = known_duration(facts->file_loss_in_ms[file_of(row) - facts->source->files]);

    return (struct reading){left, left == 0 ? "any time" : NULL, INK_TEXT};
}

static struct reading read_use(const struct grid_row *row)
{
    const struct facts *facts = scene_of(row)->facts;
    bool is_read = stands_in(facts, &facts->reading, file_of(row));

    if (stands_in(facts, &facts->needed, file_of(row)))
        return TEXT(is_read ? "● reading ▲ restart" : "▲ restart", INK_WARNING);
    return TEXT(is_read ? "● reading" : NULL, INK_GOOD);
}

static const struct grid_column columns[] = {
    {.title = "FILE", .width = 14, .is_name = true, .read = read_row_name},
    {.title = "SIZE", .notation = AS_BYTES, .width = 10, .read = read_size},
    {.title = "BEGUN", .notation = AS_MOMENT, .width = 16, .spare = 2, .read = read_begun},
    {.title = "SPANS", .notation = AS_DURATION, .width = 7, .spare = 3, .read = read_span},
    {.title = "PURGED IN",
     .notation = AS_DURATION,
     .spare = 1,
     .sorts_upward = true,
     .read = read_expiry},
    {.title = "POSITION", .width = 19, .spare = 1, .read = read_use},
};

static struct grid list(const struct scene *scene)
{
    const struct source_facts *source = scene->facts->source;
    struct grid grid = GRID_OF(columns);

    for (size_t i = source ? source->file_count : 0; i-- > 0;)
        grid_add(&grid, (struct grid_row){.name = source->files[i].name,
                                          .subject = &source->files[i],
                                          .context = scene});
    grid.when_empty = explain_part(scene, PART_SOURCE, "No binlog files are known.");
    return grid;
}

static bool has_ages(const struct source_facts *source)
{
    for (size_t i = 0; i < source->file_count; i++) {
        if (source->files[i].begun_at_ms == 0)
            return false;
    }
    return true;
}

/* The timeline runs by the files' ages or, if some are not known, by their sizes. */
struct timeline {
    const struct facts *facts;
    bool is_by_time;
    double length;
};

static double length_of_file(const struct timeline *timeline, const struct binlog_file *file)
{
    int64_t end = file->ended_at_ms > 0 ? file->ended_at_ms : timeline->facts->now_ms;

    return fmax(timeline->is_by_time ? (double)(end - file->begun_at_ms) : (double)file->bytes, 1);
}

/* Within a file, bytes stand in for time. NAN if it is not on the timeline. */
static double share_of_standing(const struct timeline *timeline, const struct standing *standing)
{
    const struct binlog_file *files = timeline->facts->source->files;
    double before = 0;

    if (standing->kind != STANDING_RETAINED)
        return NAN;
    for (size_t i = 0; i < standing->file; i++)
        before += length_of_file(timeline, &files[i]);

    const struct binlog_file *file = &files[standing->file];
    double within = standing->bytes_behind == 0
                        ? 1
                        : fmin((double)standing->offset / (double)MAX(file->bytes, 1), 1);

    return (before + within * length_of_file(timeline, file)) / timeline->length;
}

enum stage {
    STAGE_UNREAD,
    STAGE_NEEDED,
    STAGE_COMMITTED,
};

static const struct {
    const char *legend;
    enum ink ink;
    uint32_t glyph;
} stages[] = {[STAGE_UNREAD] = {"  ░ unread", INK_WARNING, U'░'},
              [STAGE_NEEDED] = {"  █ needed", INK_ACCENT, U'█'},
              [STAGE_COMMITTED] = {"  ▒ in the lake", INK_LABEL, U'▒'}};

static enum stage stage_of_cell(struct area area, int x, double needed, double reading)
{
    double furthest = fmax(needed, reading);

    if (!isnan(needed) && x < cell_of_share(area, needed))
        return STAGE_COMMITTED;
    return !isnan(furthest) && x > cell_of_share(area, furthest) ? STAGE_UNREAD : STAGE_NEEDED;
}

/* With lines between the files, unless there would be little else. */
static void draw_files(const struct timeline *timeline, struct area area, double needed,
                       double reading)
{
    const struct source_facts *source = timeline->facts->source;
    bool has_room = source->file_count * 3 <= (size_t)area.width;
    double before = 0;
    int x = 0;

    for (size_t i = 0; i < source->file_count; i++) {
        before += length_of_file(timeline, &source->files[i]);
        for (int last = cell_of_share(area, before / timeline->length); x <= last; x++) {
            enum stage stage = stage_of_cell(area, x, needed, reading);
            bool is_gap = x == last && has_room && i + 1 < source->file_count;

            area_fill(area_part(area, x, 0, 1, area.height), stages[stage].ink,
                      is_gap ? U'│' : stages[stage].glyph);
        }
    }
}

/* The words go to the left of the mark if there is no room to its right. */
static void write_mark(struct area line, double share, enum ink ink, const char *mark,
                       const char *words)
{
    if (isnan(share))
        return;

    int x = cell_of_share(line, share);
    struct area left = area_take_left(&line, x);

    line_write(&line, ink, mark);
    if (text_width(words) < line.width || line.width > left.width) {
        line_printf(&line, ink, " %s", words);
    } else {
        area_take_right(&left, 1);
        line_write_right(&left, ink, words);
    }
}

static void draw_timeline(const struct scene *scene, struct area area)
{
    const struct facts *facts = scene->facts;
    const struct source_facts *source = facts->source;
    struct timeline timeline = {facts, has_ages(source), 0};
    char words[320] = "";

    area = panel_open(area, timeline.is_by_time ? "Timeline" : "Timeline, by size",
                      stale_note(scene, PART_SOURCE));
    for (size_t i = 0; i < source->file_count; i++)
        timeline.length += length_of_file(&timeline, &source->files[i]);

    double needed = share_of_standing(&timeline, &facts->needed),
           reading = share_of_standing(&timeline, &facts->reading);
    struct area axis = area_take_bottom(&area, 1), below = area_take_bottom(&area, 1);

    if (!isnan(reading))
        snprintf(words, sizeof words, "reading %s:%llu", source->files[facts->reading.file].name,
                 (unsigned long long)facts->reading.offset);
    write_mark(area_take_top(&area, 1), reading, INK_GOOD, "●", words);
    draw_files(&timeline, area, needed, reading);
    snprintf(words, sizeof words, "a restart needs this, for %s",
             facts->furthest_back ? facts->furthest_back->label : "the Flink job");
    write_mark(below, needed, INK_WARNING, "▲", words);
    if (facts->needed.kind == STANDING_LOST)
        line_printf(&below, INK_CRITICAL, "← purged: %s", words);
    line_write_right(&axis, INK_LABEL, "   now");
    for (size_t i = 0; !isnan(needed) && area.width >= 66 && i < COUNT_OF(stages); i++)
        line_write_right(&axis, stages[i].ink, stages[i].legend);
    line_write(&axis, INK_LABEL,
               timeline.is_by_time ? FIGURE(MOMENT, source->files[0].begun_at_ms)
                                   : source->files[0].name);
}

static void write_rate(struct area *area, const char *label, enum ink ink, double rate, double top)
{
    struct area line = area_take_top(area, 1), margin = area_take_left(&line, 8),
                number = area_take_right(&line, 13);

    line_write(&margin, INK_LABEL, label);
    draw_gauge(line, ink, rate / top);
    line_write_right(&number, isnan(rate) ? INK_LABEL : INK_STRONG,
                     isnan(rate) ? "unknown" : FIGURE(BYTE_RATE, rate));
}

static void draw_position(const struct scene *scene, struct area area)
{
    const struct facts *facts = scene->facts;
    const struct standing *ahead =
        facts->reading.kind == STANDING_RETAINED ? &facts->reading : &facts->needed;
    double written = facts->source ? known(facts->source->write_bytes_per_second) : NAN;
    double read = known(facts->metrics[METRIC_READ_BYTES_PER_SECOND]);

    area = panel_open(area, facts->flink ? "The job's position" : "Our position",
                      stale_note(scene, PART_SOURCE));
    write_rate(&area, "Written", INK_SECOND, written, fmax(written, read));
    write_rate(&area, "Read", INK_ACCENT, read, fmax(written, read));
    write_figure(&area, "Behind", AS_BYTES,
                 NUMBER(ahead->kind == STANDING_RETAINED ? (double)ahead->bytes_behind : NAN));
    write_lag(scene, &area);
    write_figure(&area, "Catch-up in", AS_DURATION, catch_up_reading(facts));
    write_figure(&area, "Binlog loss in", AS_DURATION, loss_reading(scene, NULL, &facts->needed));
}

static const struct grid_column table_columns[] = {
    TABLE_COLUMN,
    {.title = "BEHIND", .notation = AS_BYTES, .width = 10, .read = read_behind},
    {.title = "LOSS IN", .notation = AS_DURATION, .sorts_upward = true, .read = read_loss},
    {.title = "COMMIT", .notation = AS_AGE, .width = 10, .spare = 1, .read = read_commit_age},
};

static void open_file(const struct scene *scene, const struct grid_row *row, struct area area)
{
    struct grid tables = GRID_OF(table_columns);

    for (size_t i = 0; i < scene->facts->table_count; i++) {
        const struct table_facts *table = &scene->facts->tables[i];

        if (stands_in(scene->facts, &table->standing, file_of(row)))
            grid_add(&tables,
                     (struct grid_row){.table = table->label, .subject = table, .context = scene});
    }
    tables.when_empty = "No table's last commit stands in this file.";
    show_inner_grid(scene, &tables, 1,
                    panel_open(area, row->name, "tables that last committed here"));
}

static struct area surround(const struct scene *scene, const struct grid *files,
                            const struct grid_row *selected, struct area area)
{
    const struct facts *facts = scene->facts;
    bool is_tall = area.height >= TALL, is_wide = area.width >= WIDE;

    (void)files;
    if (!facts->parts[PART_SOURCE].is_wanted)
        return area;

    struct area summary = area_take_top(&area, SUMMARY_HEIGHT);

    if (facts->parts[PART_ENGINE].is_wanted && (is_tall || is_wide)) {
        struct area graphs = is_wide ? area_take_right(&summary, summary.width / 2)
                                     : area_take_top(&area, SUMMARY_HEIGHT);

        draw_metric(scene, METRIC_READ_BYTES_PER_SECOND, area_take_share(&graphs, 2));
        draw_metric(scene, METRIC_LAG_MS, graphs);
    }
    if (scene->period.is_past && !is_tall && !is_wide)
        draw_metric(scene, METRIC_READ_BYTES_PER_SECOND, area_take_share(&summary, 2));
    else
        draw_retention(scene, area_take_share(&summary, 2));
    draw_position(scene, summary);
    if (facts->source && facts->source->file_count > 0)
        draw_timeline(scene, area_take_top(&area, TIMELINE_HEIGHT + (is_tall ? 2 : 0)));
    if (selected && is_wide)
        open_file(scene, selected, area_take_right(&area, area.width * 2 / 5));
    return area;
}

const struct screen binlog_screen = {.name = "binlog",
                                     .title = "Binlog",
                                     .key = '5',
                                     .shows_history = true,
                                     .list = list,
                                     .surround = surround,
                                     .open = open_file};
