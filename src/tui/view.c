#include "tui/view.h"

#include <wctype.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define MAX_DIGITS 12

const struct screen *const screens[SCREEN_COUNT] = {
    [SCREEN_OVERVIEW] = &overview_screen, [SCREEN_CHUNKS] = &chunks_screen,
    [SCREEN_BUCKETS] = &buckets_screen,   [SCREEN_COMPACTION] = &compaction_screen,
    [SCREEN_BINLOG] = &binlog_screen,     [SCREEN_SCHEMA] = &schema_screen,
    [SCREEN_FINDINGS] = &findings_screen, [SCREEN_FLINK] = &flink_screen,
    [SCREEN_LOG] = &log_screen,
};

struct focus *view_focus(struct view *view)
{
    return view->mode == MODE_HELP ? &view->help
           : view->is_opened       ? &view->inner
                                   : &view->lists[view->screen];
}

struct typed_text *view_filter(struct view *view)
{
    return view->is_opened ? &view->inner_filter : &view->filter;
}

void view_free(struct view *view)
{
    for (size_t i = 0; i < SCREEN_COUNT; i++)
        focus_free(&view->lists[i]);
    focus_free(&view->inner);
    free(view->asked_table);
}

static void edit(struct typed_text *typed, int key)
{
    size_t len = strlen(typed->text);

    if (key == PRESS_BACKSPACE) {
        while (len > 0 && (typed->text[--len] & 0xc0) == 0x80)
            continue;
    } else if (key == PRESS_ERASE_LINE) {
        len = 0;
    } else if (key < PRESS_UP && iswprint((wint_t)key) &&
               len + UTF8_MAX_BYTES < sizeof typed->text) {
        len += utf8_encode((uint32_t)key, (uint8_t *)typed->text + len);
    }
    typed->text[len] = '\0';
}

static bool move(struct focus *focus, int key)
{
    int64_t page = (int64_t)MAX(focus->page_size, 1), all = (int64_t)focus->count;
    const struct {
        int key, letter;
        int64_t steps;
    } moves[] = {{PRESS_UP, 'k', -1},          {PRESS_DOWN, 'j', 1},    {PRESS_PAGE_UP, 'K', -page},
                 {PRESS_PAGE_DOWN, 'J', page}, {PRESS_HOME, 'g', -all}, {PRESS_END, 'G', all}};

    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if (key == moves[i].key || key == moves[i].letter) {
            focus_move(focus, moves[i].steps);
            return true;
        }
    }
    return false;
}

/* A table that the operator picked stays picked from screen to screen. */
static void show_screen(struct view *view, enum screen_id screen)
{
    const struct focus *from = &view->lists[view->screen];

    if (screen != view->screen && from->is_chosen && from->table && screen < SCREEN_FLINK)
        focus_choose_table(&view->lists[screen], from->table);
    view->screen = screen;
    view->is_opened = false;
}

static void open_row(struct view *view)
{
    struct focus *list = &view->lists[view->screen];

    if (view->is_opened || list->count == 0)
        return;
    list->is_chosen = view->is_opened = true;
    view->inner_filter.text[0] = '\0';
    focus_free(&view->inner);
}

/* One step at a time. */
static void go_back(struct view *view)
{
    if (errands_dismiss(&view->errands))
        return;
    if (view_filter(view)->text[0])
        view_filter(view)->text[0] = '\0';
    else if (view->is_opened)
        view->is_opened = false;
    else if (view->screen == SCREEN_LOG)
        view->screen = SCREEN_FINDINGS;
    else if (view->period.end_ms || view->period.zoom)
        view->period = (struct period_choice){0};
    else
        view->is_frozen = false;
}

static void step_in_time(struct view *view, const struct facts *facts, int direction)
{
    if (!period_step(&view->period, facts, direction))
        view->message = "Nothing earlier is recorded.";
    else if (!screens[view->screen]->shows_history)
        show_screen(view, SCREEN_OVERVIEW);
}

static void ask(struct view *view, const struct action *action)
{
    const struct focus *list = &view->lists[view->screen];
    const char *table = action->on_tables && list->count > 0 ? list->table : NULL;

    view->mode = MODE_BROWSE;
    view->message = view->no_actions_because;
    if (!view->message && action->on_tables && !table && !action->may_take_all_tables)
        view->message = "Select a table first.";
    if (view->message)
        return;
    free(view->asked_table);
    view->asked_table = table ? xstrdup(table) : NULL;
    view->asked = action;
    view->asked_number.text[0] = '\0';
    view->mode = MODE_CONFIRM;
}

static bool choose_action(struct view *view, int key)
{
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        if (key == actions[i].key) {
            ask(view, &actions[i]);
            return true;
        }
    }
    return false;
}

/* Enter does not confirm what needs no typing, since it is pressed so often. */
static void confirm(struct view *view, const struct facts *facts, int key)
{
    const struct action *action = view->asked;
    struct typed_text *number = &view->asked_number;
    bool takes_all = key == 'A' && action->may_take_all_tables;

    if (action->with_number ? key == PRESS_ENTER && number->text[0]
                            : key == 'y' || key == 'Y' || takes_all) {
        errands_start(&view->errands, facts->pipeline, action, takes_all ? NULL : view->asked_table,
                      strtoll(number->text, NULL, 10));
        view->mode = MODE_BROWSE;
        view->is_frozen = false;
    } else if (key == PRESS_ESCAPE || key == 'n' || key == 'N' || key == 'q') {
        view->mode = MODE_BROWSE;
    } else if (action->with_number && key >= '0' && key <= '9') {
        if (strlen(number->text) < MAX_DIGITS)
            edit(number, key);
    } else if (key == PRESS_BACKSPACE || key == PRESS_ERASE_LINE) {
        edit(number, key);
    } else if (action->with_number && key != PRESS_ENTER) {
        view->message = "Type a whole number, in digits only.";
    }
}

static void type_filter(struct view *view, int key)
{
    if (key == PRESS_ESCAPE)
        view_filter(view)->text[0] = '\0';
    if (key == PRESS_ESCAPE || key == PRESS_ENTER)
        view->mode = MODE_BROWSE;
    else if (key < PRESS_UP || !move(view_focus(view), key))
        edit(view_filter(view), key);
}

static void click_row(struct view *view, size_t index)
{
    struct focus *focus = view_focus(view);

    if (index == focus->place && focus->is_chosen)
        open_row(view);
    focus_move(focus, (int64_t)index - (int64_t)focus->place);
}

static void browse(struct view *view, const struct facts *facts, struct press press)
{
    struct focus *focus = view_focus(view);
    enum screen_id tab = tab_of(view->screen), tabs = count_tabs(facts);

    for (enum screen_id screen = 0; screen < SCREEN_COUNT; screen++) {
        if (press.key == screens[screen]->key)
            show_screen(view, screen);
    }
    if (move(focus, press.key) || choose_action(view, press.key))
        return;
    switch (press.key) {
    case PRESS_TAB:
    case PRESS_RIGHT:
        show_screen(view, (tab + 1) % tabs);
        break;
    case PRESS_BACK_TAB:
    case PRESS_LEFT:
        show_screen(view, (tab + tabs - 1) % tabs);
        break;
    case PRESS_ENTER:
        open_row(view);
        break;
    case PRESS_ESCAPE:
    case PRESS_BACKSPACE:
        go_back(view);
        break;
    case PRESS_ROW:
        click_row(view, press.index);
        break;
    case PRESS_COLUMN:
        focus_sort_by(focus, press.index);
        break;
    case PRESS_MOMENT:
        period_go_to(&view->period, facts, (int64_t)press.index * 1000);
        break;
    case 's':
    case '>':
    case '<':
        focus_shift_sort(focus, press.key == '<' ? -1 : 1);
        break;
    case 'S':
        focus->is_reversed = !focus->is_reversed;
        break;
    case '[':
    case ']':
        step_in_time(view, facts, press.key == '[' ? -1 : 1);
        break;
    case 'z':
        period_zoom(&view->period);
        break;
    case '/':
        view->mode = MODE_FILTER;
        break;
    case ' ':
        view->is_frozen = !view->is_frozen;
        break;
    case 'a':
        view->message = view->no_actions_because;
        view->mode = view->message ? MODE_BROWSE : MODE_MENU;
        break;
    case '?':
    case 'h':
    case PRESS_HELP:
        view->mode = MODE_HELP;
        break;
    case 'q':
        view->wants_quit = true;
        break;
    }
}

void view_press(struct view *view, const struct model *model, const struct canvas *canvas,
                struct press press)
{
    if (press.key == PRESS_CLICK) {
        const struct hotspot *spot = canvas_hotspot_at(canvas, press.x, press.y);

        press = spot ? (struct press){.key = spot->key, .index = spot->index} : (struct press){0};
        if (view->mode == MODE_FILTER && press.key != PRESS_ESCAPE) {
            view->mode = MODE_BROWSE;
            press.key = press.key == PRESS_ENTER ? PRESS_NOTHING : press.key;
        }
    }
    view->wants_quit |= press.key == PRESS_QUIT;
    if (press.key == PRESS_NOTHING)
        return;
    view->message = NULL;
    switch (view->mode) {
    case MODE_BROWSE:
        browse(view, model->facts, press);
        break;
    case MODE_FILTER:
        type_filter(view, press.key);
        break;
    case MODE_HELP:
        if (!move(&view->help, press.key))
            view->mode = MODE_BROWSE;
        break;
    case MODE_MENU:
        if (!choose_action(view, press.key))
            view->mode = MODE_BROWSE;
        break;
    case MODE_CONFIRM:
        confirm(view, model->facts, press.key);
        break;
    }
}
