/* tui/view.h - what the operator is looking at, and how each key changes that. */
#ifndef CDCLAKE_TUI_VIEW_H
#define CDCLAKE_TUI_VIEW_H

#include "tui/actions.h"
#include "tui/screen.h"

enum mode {
    MODE_BROWSE,
    MODE_FILTER,
    MODE_HELP,
    MODE_MENU, /* Of the actions. */
    MODE_CONFIRM,
};

struct typed_text {
    char text[128];
};

/* Starts as {0}, and stays where it is. */
struct view {
    enum screen_id screen;
    enum mode mode;
    bool is_opened; /* The selected row fills the screen. */
    struct focus lists[SCREEN_COUNT], inner, help;
    struct typed_text filter, inner_filter;
    struct period_choice period;
    bool is_starting; /* Facts that have not come yet are no cause for alarm. */
    bool is_frozen;
    bool wants_quit;
    const char *message; /* Static text, shown until the next key. */

    const char *no_actions_because; /* NULL if they are allowed. */
    const struct action *asked;     /* Of MODE_CONFIRM, like the next two. */
    char *asked_table;
    struct typed_text asked_number;
    struct errands errands;
};

extern const struct screen *const screens[SCREEN_COUNT];

/* Clicks are held against `canvas`, which the view was last drawn on. */
void view_press(struct view *view, const struct model *model, const struct canvas *canvas,
                struct press press);
/* The one that the keys move. */
struct focus *view_focus(struct view *view);
struct typed_text *view_filter(struct view *view);
/* Does not stop the errands. */
void view_free(struct view *view);

#endif
