#include "tui/frame.h"

#include "base/clock.h"
#include "tui/dialogs.h"
#include "tui/screens/shared.h"

#define MOST_ERRAND_LINES 6

static void write_subject(const struct facts *facts, struct area *line)
{
    const struct pipeline *pipeline = facts->pipeline;
    const struct server_config *server = &pipeline->source.server;

    if (facts->flink && facts->flink->name)
        line_printf(line, INK_STRONG, "%s  ", facts->flink->name);
    else if (facts->pipeline_path && pipeline->name)
        line_printf(line, INK_STRONG, "%s  ", pipeline->name);
    if (facts->parts[PART_SOURCE].is_wanted && server->hostname)
        line_printf(line,
                    facts->parts[PART_SOURCE].unknown_because &&
                            !facts->parts[PART_SOURCE].is_pending
                        ? INK_CRITICAL
                        : INK_LABEL,
                    "%s:%d ", server->hostname, (int)server->port);
    if (facts->parts[PART_ENGINE].is_wanted)
        line_printf(line, INK_LABEL, "→ %s", sink_type_name(pipeline->sink.type));
    else if (facts->parts[PART_LAKE].is_wanted && facts->lake_argument)
        line_write(line, INK_LABEL, facts->lake_argument);
}

static void write_badge_right(struct area *line, enum ink ink, const char *text)
{
    struct area end = area_take_right(line, text_width(text) + 3);

    line_badge(&end, ink, text);
}

static void draw_title(const struct view *view, const struct model *model, struct area line)
{
    const struct facts *facts = model->facts;

    area_clear(line, PAPER_BAND);
    line_badge(&line, INK_ACCENT, "cdclake");
    area_take_left(&line, 1);
    line_write_right(&line, INK_TEXT, figure_of_time(" %H:%M:%S ", facts->now_ms).text);
    for (enum severity severity = SEVERITY_UNKNOWN; severity <= SEVERITY_CRITICAL; severity++) {
        if (model->finding_counts[severity] > 0) {
            line_write_right(&line, INK_TEXT, " ");
            line_write_right(&line, severity_ink(severity),
                             FIGURE(COUNT, model->finding_counts[severity]));
            line_write_right(&line, INK_TEXT, " ");
            line_write_right(&line, severity_ink(severity), severity_mark(severity));
            line_write_right(&line, INK_TEXT, " ");
        }
    }
    if (facts->engine)
        write_badge_right(&line, engine_reading(facts).ink, engine_reading(facts).text);
    if (facts->flink)
        write_badge_right(&line, flink_reading(model).ink, flink_reading(model).text);
    if (view->is_frozen)
        write_badge_right(&line, INK_WARNING, "FROZEN");
    write_subject(facts, &line);
}

/* Where the titles do not all fit, only the current one is spelled out. */
static void draw_tabs(const struct view *view, enum screen_id tabs, struct area line)
{
    enum screen_id current = tab_of(view->screen);
    int needed = 0;

    for (enum screen_id id = 0; id < tabs; id++)
        needed += text_width(screens[id]->title) + 4;

    bool has_room = needed <= line.width;

    for (enum screen_id id = 0; id < tabs; id++) {
        const struct screen *screen = screens[id];
        struct area tab =
            area_take_left(&line, has_room || id == current ? text_width(screen->title) + 4 : 3);

        area_on_click(tab, screen->key, 0);
        if (id == current)
            area_set_paper(tab, PAPER_SELECTED);
        line_printf(&tab, INK_ACCENT, " %c ", screen->key);
        line_write(&tab, id == current ? INK_STRONG : INK_LABEL, screen->title);
    }
}

/* A line for each part whose facts are missing or old. */
static void draw_notices(const struct scene *scene, const struct view *view, struct area *area)
{
    const struct part *parts = scene->facts->parts;

    for (enum part_id id = 0; id < PART_COUNT; id++) {
        if (!parts[id].unknown_because ||
            (id == PART_ADVICE && (parts[id].is_pending || parts[PART_SOURCE].unknown_because)) ||
            (parts[id].is_pending && view->is_starting))
            continue;

        struct area line = area_take_top(area, 1);

        line_badge(&line, INK_CRITICAL, parts[id].collected_at_ms > 0 ? "STALE" : "NO DATA");
        line_printf(&line, INK_STRONG, " %s", part_name(id));
        if (parts[id].collected_at_ms > 0)
            line_printf(&line, INK_STRONG, ", as of %s",
                        FIGURE(AGE, age_of(scene, parts[id].collected_at_ms)));
        line_printf(&line, INK_TEXT, ": %s", parts[id].unknown_because);
    }
    if (scene->period.is_past) {
        struct area line = area_take_top(area, 1);

        line_badge(&line, INK_WARNING,
                   figure_of_time("HISTORY %b %d %H:%M", scene->period.to_ms).text);
        if (view->screen != SCREEN_OVERVIEW && view->screen != SCREEN_LOG)
            line_write(&line, INK_LABEL, " Only graphs and the log go back; the rest is of now.");
    }
}

static void draw_errands(const struct errands *errands, struct area *area)
{
    for (size_t i = errands->count, lines = 0; i-- > 0 && lines < MOST_ERRAND_LINES;) {
        const struct errand *errand = errands->items[i];
        bool has_ended = errand->ended_at_ms != 0;
        enum ink ink = !has_ended ? INK_ACCENT : errand->succeeded ? INK_GOOD : INK_CRITICAL;

        struct buf text = {0};

        buf_printf(&text, "%s%s%s: ", errand->action->name, errand->tables.count > 0 ? " " : "",
                   errand->tables.count > 0 ? errand->tables.items[0] : "");
        if (has_ended)
            buf_append(&text, errand->answer.data, errand->answer.len);
        else
            buf_printf(&text, "under way for %s",
                       FIGURE(DURATION, clock_steady_ms() - errand->started_at_ms));

        struct area strip =
            area_take_bottom(area, MIN(text_height(buf_text(&text), area->width - 2), 3));

        lines += (size_t)strip.height;
        area_write_paragraph(&strip, 2,
                             !has_ended          ? "…"
                             : errand->succeeded ? "✔"
                                                 : "✖",
                             ink, buf_text(&text));
        buf_free(&text);
    }
}

static void draw_keys(struct view *view, const struct facts *facts, struct area line)
{
    const char *filter = view_filter(view)->text;
    const struct focus *focus = view_focus(view);

    area_clear(line, PAPER_BAND);
    area_take_left(&line, 1);
    if (view->message) {
        line_write(&line, INK_WARNING, view->message);
        return;
    }

    struct area end = area_take_right(&line, 15);

    area_take_right(&line, 2);

    if (view->mode == MODE_FILTER) {
        line_printf(&line, INK_STRONG, "/%s█  ", filter);
        line_write_key(&line, PRESS_ENTER, "Enter", "keep");
        line_write_key(&line, PRESS_ESCAPE, "Esc", "clear");
        return;
    }
    line_write_key(&end, '?', "?", "help");
    line_write_key(&end, 'q', "q", "quit");
    if (!view->is_opened && focus->count > focus->page_size && view->mode == MODE_BROWSE)
        line_printf(&line, INK_LABEL, "%zu/%zu  ", focus->place + 1, focus->count);
    if (*filter)
        line_printf(&line, INK_WARNING, "/%s  ", filter);
    if (view->is_opened || *filter || view->screen == SCREEN_LOG)
        line_write_key(&line, PRESS_ESCAPE, "Esc", "back");
    else if (view->period.end_ms)
        line_write_key(&line, PRESS_ESCAPE, "Esc", "now");
    if (view->period.end_ms) {
        line_write_key(&line, '[', "[", "earlier");
        line_write_key(&line, ']', "]", "later");
        line_write_key(&line, 'z', "z", "zoom");
    } else if (!view->is_opened) {
        line_write_key(&line, PRESS_ENTER, "Enter", "open");
    }
    line_write_key(&line, '/', "/", "filter");
    line_write_key(&line, 's', "s", "sort");
    if (!view->no_actions_because)
        line_write_key(&line, 'a', "a", "actions");
    if (facts->parts[PART_ENGINE].is_wanted && !view->period.end_ms)
        line_write_key(&line, '[', "[", "history");
    line_write_key(&line, ' ', "Space", view->is_frozen ? "thaw" : "freeze");
}

static void draw_screen(struct view *view, const struct model *model, struct area area)
{
    const struct screen *screen = screens[view->screen];
    struct focus *focus = &view->lists[view->screen];
    struct scene scene = {model, model->facts, period_of(view->period, model->facts), NULL, ""};
    struct grid list = screen->list(&scene);
    const struct grid_row *selected = grid_arrange(&list, focus, view->filter.text);

    draw_notices(&scene, view, &area);
    view->is_opened &= selected != NULL;
    if (view->is_opened) {
        scene.inner_focus = &view->inner;
        scene.inner_filter = view->inner_filter.text;
        screen->open(&scene, selected, area);
    } else {
        area = screen->surround(&scene, &list, selected, area);
        if (area.height > 0)
            grid_draw(&list, focus, area);
        else
            focus->count = 0; /* No key may act on a row that is not in sight. */
    }
    grid_free(&list);
}

void frame_draw(struct view *view, const struct model *model, struct area area)
{
    if (area.width < FRAME_LEAST_WIDTH || area.height < FRAME_LEAST_HEIGHT) {
        area_explain(area, "Too small; enlarge the terminal, or press q.");
        return;
    }
    draw_title(view, model, area_take_top(&area, 1));
    draw_tabs(view, count_tabs(model->facts), area_take_top(&area, 1));

    struct area keys = area_take_bottom(&area, 1), body = area;

    draw_errands(&view->errands, &area);
    draw_screen(view, model, area);
    draw_keys(view, model->facts, keys);
    draw_dialog(view, body);
}

void frame_append_text(struct view *view, const struct model *model, struct canvas *canvas,
                       int width, int height, struct buf *out)
{
    const struct focus *focus = &view->lists[view->screen];

    for (size_t hidden = 1; hidden > 0; height += (int)hidden) {
        struct area area = canvas_begin(canvas, width, height);

        draw_title(view, model, area_take_top(&area, 1));
        draw_screen(view, model, area);
        hidden = focus->count > focus->page_size ? focus->count - focus->page_size : 0;
    }
    canvas_append_text(canvas, out);
}
