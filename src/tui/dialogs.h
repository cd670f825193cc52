/* tui/dialogs.h - the help, the menu of actions, and the question before one. */
#ifndef CDCLAKE_TUI_DIALOGS_H
#define CDCLAKE_TUI_DIALOGS_H

#include "tui/view.h"

/* Over what is in the area; nothing if the view's mode has no dialog. */
void draw_dialog(struct view *view, struct area area);
/* "KEY label", which a click presses; nothing unless all of it fits. */
void line_write_key(struct area *line, int key, const char *name, const char *label);

#endif
