#include "tui/dialogs.h"

#include <stdio.h>

enum {
    DIALOG_WIDTH = 72,
    KEY_MARGIN = 16,
};

static const struct {
    const char *keys, *meaning;
} help[] = {
    {"1-8 ← → Tab", "Choose a screen; 8 is Flink, l the engine's log"},
    {"↑ ↓ j k", "Select a row; also PgUp, PgDn, g, G"},
    {"Enter  Esc", "Open the row; go back"},
    {"/", "Filter the rows"},
    {"s < >  S", "Sort by another column; reverse"},
    {"Space", "Freeze the display; the sync goes on"},
    {"[ ]  z", "Step through the last 48 hours; zoom out"},
    {"Mouse", "Click tabs, titles, rows and keys; scroll"},
    {"q", "Quit; the sync goes on"},
};

void line_write_key(struct area *line, int key, const char *name, const char *label)
{
    int width = text_width(name) + 1 + text_width(label);

    if (width > line->width)
        return;
    area_on_click(area_part(*line, 0, 0, width, 1), key, 0);
    line_printf(line, INK_ACCENT, "%s ", name);
    line_write(line, INK_TEXT, label);
    area_take_left(line, 2);
}

/* A click beside it closes it. */
static struct area open_dialog(struct area area, int height, const char *title)
{
    int width = MIN(DIALOG_WIDTH, area.width);

    height = MIN(height + 2, area.height);

    struct area box =
        area_part(area, (area.width - width) / 2, (area.height - height) / 2, width, height);
    struct canvas *canvas = area.canvas;

    area_dim(area);
    area_on_click((struct area){canvas, 0, 0, canvas->width, canvas->height}, PRESS_ESCAPE, 0);
    area_on_click(box, PRESS_NOTHING, 0);
    area_clear(box, PAPER_BAND);
    return panel_open(box, title, NULL);
}

static void write_help_line(struct area *area, const char *keys, const char *meaning)
{
    struct area line = area_take_top(area, 1), margin = area_take_left(&line, KEY_MARGIN);

    line_write(&margin, INK_ACCENT, keys);
    line_write(&line, INK_TEXT, meaning);
}

static void write_actions(struct area *area)
{
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        char meaning[80];

        snprintf(meaning, sizeof meaning, "%s%s", actions[i].question,
                 actions[i].on_tables ? " the selected table" : "");
        area_on_click(area_part(*area, 0, 0, area->width, 1), actions[i].key, 0);
        write_help_line(area, (char[]){actions[i].key, '\0'}, meaning);
    }
}

static void draw_help(struct view *view, struct area area)
{
    struct pager pager;

    area = open_dialog(area, COUNT_OF(help) + ACTION_COUNT + 4, "Keys");
    pager_begin(&pager, &view->help, area);
    for (size_t i = 0; i < COUNT_OF(help); i++)
        write_help_line(&pager.rest, help[i].keys, help[i].meaning);
    area_take_top(&pager.rest, 1);
    area_write_wrapped(&pager.rest, INK_LABEL,
                       view->no_actions_because ? view->no_actions_because
                                                : "Actions, each after a confirmation:");
    write_actions(&pager.rest);
    area_take_top(&pager.rest, 1);
    area_write_wrapped(&pager.rest, INK_LABEL,
                       "✖ critical  ▲ warning  ? not measured  i info  – not known");
    pager_end(&pager);
    area_set_paper(area, PAPER_BAND);
}

static void draw_question(const struct view *view, struct area area)
{
    const struct action *action = view->asked;

    area = open_dialog(area, 6, "Confirm");

    struct area line = area_take_top(&area, 1), answers = area_take_bottom(&area, 1);

    line_write(&line, INK_STRONG, action->question);
    if (action->on_tables) {
        struct area name = area_part(line, 1, 0, line.width - 2, 1);

        line_write_name(&name, INK_WARNING, view->asked_table ? view->asked_table : "all tables");
        area_take_left(&line, name.x - line.x);
    }
    if (action->with_number)
        line_printf(&line, INK_WARNING, " to %s█", view->asked_number.text);
    else
        line_write(&line, INK_STRONG, "?");
    area_take_top(&area, area.height > 3);
    area_write_wrapped(&area, INK_TEXT, action->effect);
    if (action->with_number)
        line_write_key(&answers, PRESS_ENTER, "Enter", "set");
    else
        line_write_key(&answers, 'y', "y", "yes");
    if (action->may_take_all_tables && view->asked_table)
        line_write_key(&answers, 'A', "A", "all tables");
    line_write_key(&answers, PRESS_ESCAPE, "Esc", "cancel");
}

void draw_dialog(struct view *view, struct area area)
{
    if (view->mode == MODE_HELP) {
        draw_help(view, area);
    } else if (view->mode == MODE_CONFIRM) {
        draw_question(view, area);
    } else if (view->mode == MODE_MENU) {
        area = open_dialog(area, ACTION_COUNT, "Actions");
        write_actions(&area);
    }
}
