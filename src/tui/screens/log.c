/* The engine's log, as a panel and as a screen. */
#include "tui/screens/shared.h"

/* Up to the end of the period. */
static size_t count_events(const struct scene *scene)
{
    const struct engine_facts *engine = scene->facts->engine;
    size_t count = engine ? engine->event_count : 0;

    while (scene->period.is_past && count > 0 &&
           engine->events[count - 1].at_ms > scene->period.to_ms)
        count--;
    return count;
}

void draw_log(const struct scene *scene, struct area area)
{
    const struct engine_facts *engine = scene->facts->engine;
    size_t end = count_events(scene);

    area_on_click(area, log_screen.key, 0);
    area = panel_open(area, "Engine log", "l for all");
    if (end == 0)
        area_explain(area, explain_part(scene, PART_ENGINE, "Nothing logged"));
    for (size_t i = end - MIN(end, (size_t)area.height); i < end; i++) {
        const struct engine_event *event = &engine->events[i];
        struct area line = area_take_top(&area, 1);
        bool is_today = age_of(scene, event->at_ms) < 12 * 3600e3;

        line_write(&line, INK_LABEL,
                   figure_of_time(is_today ? "%H:%M:%S " : "%b %d %H:%M ", event->at_ms).text);
        if (event->is_warning)
            line_write(&line, INK_WARNING, "▲ ");
        line_write(&line, event->is_warning ? INK_WARNING : INK_TEXT, event->text);
    }
}

static const struct engine_event *event_of(const struct grid_row *row)
{
    return row->subject;
}

static struct reading read_time(const struct grid_row *row)
{
    return JUDGED(event_of(row)->at_ms, INK_LABEL);
}

static struct reading read_level(const struct grid_row *row)
{
    return event_of(row)->is_warning ? TEXT("warning", INK_WARNING) : TEXT(NULL, INK_TEXT);
}

static const struct grid_column event_columns[] = {
    {.title = "TIME", .notation = AS_MOMENT, .width = 15, .read = read_time},
    {.title = "LEVEL", .width = 7, .spare = 1, .read = read_level},
    {.title = "ENGINE LOG, NEWEST FIRST", .read = read_row_name},
};

static struct grid list_events(const struct scene *scene)
{
    struct grid grid = GRID_OF(event_columns);

    for (size_t i = count_events(scene); i-- > 0;) {
        const struct engine_event *event = &scene->facts->engine->events[i];

        grid_add(&grid, (struct grid_row){.name = event->text, .subject = event, .context = scene});
    }
    grid.when_empty = explain_part(scene, PART_ENGINE, "Nothing logged");
    return grid;
}

static void open_event(const struct scene *scene, const struct grid_row *row, struct area area)
{
    struct pager pager;

    area = panel_open(area, FIGURE(MOMENT, event_of(row)->at_ms), NULL);
    pager_begin(&pager, scene->inner_focus, area);
    area_write_wrapped(&pager.rest, event_of(row)->is_warning ? INK_WARNING : INK_TEXT, row->name);
    pager_end(&pager);
}

static struct area surround_events(const struct scene *scene, const struct grid *events,
                                   const struct grid_row *selected, struct area area)
{
    (void)events;
    if (selected)
        open_event(scene, selected, area_take_bottom(&area, 5));
    return area;
}

const struct screen log_screen = {.name = "log",
                                  .title = "Log",
                                  .key = 'l',
                                  .shows_history = true,
                                  .list = list_events,
                                  .surround = surround_events,
                                  .open = open_event};
