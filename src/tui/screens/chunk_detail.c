#include "tui/screens/chunk_detail.h"

#include <stdio.h>

enum {
    CUTS_HEIGHT = 6,
    LABEL_WIDTH = 9,
};

const struct chunk_forecast *forecast_of(const struct grid_row *row)
{
    const struct table_advice *advice = table_of(row)->advice;

    return advice && chunks_are_predicted(&advice->chunks) ? &advice->chunks : NULL;
}

static struct series trace_counts(const uint64_t *counts, size_t count, double values[DENSITY_BINS])
{
    for (size_t i = 0; i < count; i++)
        values[i] = (double)counts[i];
    return (struct series){values, count, INK_ACCENT};
}

void draw_key_density(struct area area, const struct grid_row *row)
{
    const struct table_advice *advice = table_of(row)->advice;
    double values[DENSITY_BINS];

    if (advice) {
        struct series series = trace_counts(advice->density, advice->density_count, values);

        draw_columns(area, series, series_peak(series) * SPARKLINE_HEADROOM, 0);
    }
}

static struct area take_labelled_line(struct area *area, const char *label)
{
    struct area line = area_take_top(area, 1), margin = area_take_left(&line, LABEL_WIDTH);

    line_write(&margin, INK_LABEL, label);
    return line;
}

/* On a logarithmic scale that reaches past either bound. Between them, Flink CDC cuts by width. */
static void draw_factor(const struct chunk_forecast *chunks, struct area line)
{
    const struct split_settings *settings = &chunks->settings;
    double lower = fmax(settings->lower_bound, 1e-4), upper = fmax(settings->upper_bound, lower);
    double low = lower / 30, high = upper * 30;

    if (!chunks->has_factor) {
        line_write(&line, INK_LABEL, "none: the key is not a number");
        return;
    }

    struct area number = area_take_left(&line, 8);
    int from = cell_of_share(line, log_share(lower, low, high));
    int to = cell_of_share(line, log_share(upper, low, high));
    int at = cell_of_share(line, log_share(chunks->factor, low, high));
    struct area before = area_part(line, 0, 0, from, 1),
                after = area_part(line, to + 1, 0, line.width, 1);

    line_write(&number, INK_STRONG, FIGURE(DECIMAL, chunks->factor));
    area_fill(line, INK_FRAME, U'·');
    area_fill(area_part(line, from, 0, to - from, 1), INK_LABEL, U'─');
    area_put(line, from, 0, INK_LABEL, U'├');
    area_put(line, to, 0, INK_LABEL, U'┤');
    line_write_right(&before, INK_LABEL, FIGURE(DECIMAL, settings->lower_bound));
    line_write(&after, INK_LABEL, FIGURE(DECIMAL, settings->upper_bound));
    /* Outside the bounds it stands at the end, clear of their figures. */
    area_put(line, at < from ? 0 : at > to ? line.width - 1 : at, 0, INK_ACCENT, U'●');
}

static void draw_load_map(const struct table_facts *table, struct area area)
{
    static const struct {
        enum ink ink;
        uint32_t glyph;
    } looks[] = {[STRETCH_UNREAD] = {INK_FRAME, U'░'},
                 [STRETCH_READING] = {INK_WARNING, U'▓'},
                 [STRETCH_READ] = {INK_ACCENT, U'▒'},
                 [STRETCH_DONE] = {INK_GOOD, U'█'}};
    const struct table_activity *activity = &table->live->activity;
    double all = 0, before = 0;

    for (size_t i = 0; i < activity->stretch_count; i++)
        all += (double)MAX(activity->load_map[i].rows, 1);
    /* What is being read is narrow, so it goes on top. */
    for (int pass = 0; pass < 2; pass++, before = 0) {
        for (size_t i = 0; i < activity->stretch_count; i++) {
            const struct stretch *stretch = &activity->load_map[i];
            int from = cell_of_share(area, before / all);

            before += (double)MAX(stretch->rows, 1);
            if ((size_t)stretch->state < COUNT_OF(looks) &&
                pass == (stretch->state == STRETCH_READING))
                area_fill(area_part(area, from, 0, cell_of_share(area, before / all) - from + 1,
                                    area.height),
                          looks[stretch->state].ink, looks[stretch->state].glyph);
        }
    }
}

static void draw_our_load(const struct table_facts *table, struct area line)
{
    char text[96];

    if (table->load_share < 0) {
        line_printf(&line, table->tally.chunks > 0 ? INK_GOOD : INK_LABEL, "%s",
                    table->tally.chunks > 0 ? "✔ done" : "none");
        return;
    }
    snprintf(text, sizeof text, " %s, %s left", FIGURE(SHARE, table->load_share),
             FIGURE(DURATION, known_duration(table->load_left_ms)));
    line_write_right(&line, INK_STRONG, text);
    if (table->live && table->live->activity.stretch_count > 0)
        draw_load_map(table, line);
    else
        draw_gauge(line, INK_GOOD, table->load_share);
}

static void draw_density(const struct table_advice *advice, struct area area)
{
    struct area margin = area_take_left(&area, LABEL_WIDTH), axis = area_take_bottom(&area, 1);
    struct area right = area_take_right(&axis, axis.width / 2);
    double values[DENSITY_BINS];
    struct series series = trace_counts(advice->density, advice->density_count, values);

    line_write(&margin, INK_LABEL, "Density");
    if (series.count == 0)
        line_write(&area, INK_LABEL, "none: only numeric keys have one");
    else
        draw_dots(area, series, fmax(series_peak(series), 1));
    line_write(&axis, INK_LABEL, advice->key_min ? advice->key_min : "");
    line_write_right(&right, INK_LABEL, advice->key_max ? advice->key_max : "");
}

static void draw_key(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct table_advice *advice = table_of(row)->advice;
    char note[160] = "";

    if (advice && advice->chunks.key)
        snprintf(note, sizeof note, "key %s, %s split", advice->chunks.key,
                 split_path_name(advice->chunks.path));
    area = panel_open(area, row->table, note);
    if (scene->facts->parts[PART_LAKE].is_wanted) {
        struct area last = area_take_bottom(&area, 1);

        draw_our_load(table_of(row), take_labelled_line(&last, "Our load"));
    }
    if (advice && forecast_of(row)) {
        draw_factor(&advice->chunks, take_labelled_line(&area, "Factor"));
        draw_density(advice, area);
    } else if (!advice) {
        area_explain(area, explain_part(scene, PART_ADVICE, "Its key has not been probed yet."));
    } else {
        area_explain(area, advice->failure                  ? advice->failure
                           : advice->chunks.unknown_because ? advice->chunks.unknown_because
                                                            : "Flink CDC finds no chunk key here.");
    }
}

static void write_cut(struct area *area, const char *name, const struct reading figures[4],
                      double top)
{
    static const enum notation notations[] = {AS_COUNT, AS_COUNT, AS_COUNT, AS_RATIO};
    struct area line = area_take_top(area, 1), margin = area_take_left(&line, 10);

    line_write(&margin, INK_TEXT, name);
    for (size_t i = 0; i < COUNT_OF(notations); i++) {
        struct area cell = area_take_left(&line, i == 2 ? 9 : 7);

        line_write_reading(&cell, notations[i], figures[i]);
    }
    area_take_left(&line, 2);
    if (!figures[3].text)
        draw_gauge(line, figures[3].ink == INK_TEXT ? INK_ACCENT : figures[3].ink,
                   figures[3].number / top);
}

static void write_forecast(struct area *area, const char *name, const struct chunk_forecast *chunks,
                           double top)
{
    enum ink ink = chunks->skew >= CHUNK_SKEW_LIMIT ? INK_WARNING : INK_TEXT;

    if (chunks_are_predicted(chunks))
        write_cut(area, name,
                  (struct reading[]){NUMBER(chunks->count), NUMBER(chunks->settings.chunk_size),
                                     JUDGED(chunks->largest, ink), JUDGED(chunks->skew, ink)},
                  top);
}

static void draw_cuts(const struct grid_row *row, struct area area)
{
    const struct table_facts *table = table_of(row);
    const struct chunk_forecast *flink = forecast_of(row);
    double top = fmax(flink ? flink->skew : 0, CHUNK_SKEW_LIMIT);
    char title[320];

    snprintf(title, sizeof title, "Chunks of %s", table->name);
    area = panel_open(area, title,
                      !flink || flink->is_exact ? NULL
                      : flink->is_rough         ? "Flink's: rough"
                                                : "Flink's: estimated");
    write_cut(&area, "",
              (struct reading[]){TEXT("COUNT", INK_LABEL), TEXT("SIZE", INK_LABEL),
                                 TEXT("LARGEST", INK_LABEL), TEXT("SKEW", INK_LABEL)},
              top);
    if (flink) {
        write_forecast(&area, "Flink CDC", flink, top);
        write_forecast(&area, "  if tuned", &table->advice->tuned, top);
    }
    if (table->tally.chunks > 0)
        write_cut(&area, "cdclake",
                  (struct reading[]){
                      NUMBER(table->tally.chunks),
                      NUMBER(table->chunk_skew < 0
                                 ? NAN
                                 : (double)scene_of(row)->facts->pipeline->source.chunk_size),
                      NUMBER(table->tally.largest_chunk), NUMBER(known(table->chunk_skew))},
                  top);
}

static struct figure name_class(size_t size_class)
{
    struct figure name;

    snprintf(name.text, sizeof name.text, "%s", chunk_class_name(size_class));
    return name;
}

static void draw_sizes(const struct chunk_forecast *flink, struct area area)
{
    area = panel_open(area, "Flink CDC's, by size", NULL);
    if (flink)
        draw_histogram(area, &(struct histogram){flink->by_size, CHUNK_CLASSES, name_class,
                                                 INK_ACCENT, .first_good = 1, .last_good = 5});
}

static void draw_profile(const struct chunk_forecast *flink, struct area area)
{
    double values[DENSITY_BINS];

    area = panel_open(area, "Flink CDC's, in key order", NULL);
    if (flink) {
        struct series series = trace_counts(flink->profile, flink->profile_count, values);
        double limit = CHUNK_SKEW_LIMIT * (double)flink->settings.chunk_size;

        draw_columns(area, series, fmax(series_peak(series), limit), limit);
    }
}

static void draw_advice(const struct table_advice *advice, struct area area)
{
    const struct chunk_forecast *tuned = &advice->tuned;

    area = panel_open(area, "Tuning for Flink CDC", NULL);
    if (tuned->key) {
        struct area line = area_take_top(&area, 1);

        line_write_pair(&line, "key", INK_STRONG, tuned->key);
        line_write_pair(&line, "chunk size", INK_STRONG, FIGURE(COUNT, tuned->settings.chunk_size));
        line_write_pair(&line, "upper bound", INK_STRONG,
                        FIGURE(DECIMAL, tuned->settings.upper_bound));
    }
    area_write_paragraph(&area, LABEL_WIDTH, "Index", INK_GOOD, advice->index_to_add);
    for (size_t i = 0; i < advice->candidate_count; i++) {
        const struct key_candidate *candidate = &advice->candidates[i];
        const char *remark = candidate->rejection ? candidate->rejection : candidate->caution;
        struct area line = area_take_top(&area, 1), name = area_take_left(&line, 20);

        line_write(&name, candidate->rejection ? INK_LABEL : INK_GOOD,
                   candidate->rejection ? "✖ " : "✔ ");
        line_write_name(&name, INK_TEXT, candidate->column);
        if (candidate->largest > 0)
            line_printf(&line, INK_TEXT, " largest %s", FIGURE(COUNT, candidate->largest));
        line_printf(&line, INK_LABEL, " %s", remark ? remark : "");
    }
}

void open_chunks(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct table_advice *advice = table_of(row)->advice;
    const struct chunk_forecast *flink = forecast_of(row);

    if (area.width >= WIDE) {
        struct area right = area_take_right(&area, area.width / 2);
        struct area tuning = area_take_bottom(&right, MAX(right.height / 3, CUTS_HEIGHT));

        if (advice)
            draw_advice(advice, tuning);
        draw_sizes(flink, area_take_share(&right, 2));
        draw_profile(flink, right);
        draw_cuts(row, area_take_bottom(&area, tuning.height));
    } else {
        if (advice && area.height >= CHUNK_DETAIL_LEAST_HEIGHT + 6)
            draw_advice(advice, area_take_bottom(&area, 6));

        struct area lower =
            area_take_bottom(&area, MIN(MAX(area.height / 2, CUTS_HEIGHT), CHUNK_CLASSES + 2));

        draw_sizes(flink, area_take_right(&lower, MAX(lower.width / 3, 28)));
        draw_cuts(row, lower);
    }
    draw_key(scene, row, area);
}
