/* tui/frame.h - draws a whole frame: the title, the tabs, a screen, and the keys. */
#ifndef CDCLAKE_TUI_FRAME_H
#define CDCLAKE_TUI_FRAME_H

#include "tui/view.h"

#define FRAME_LEAST_WIDTH 40
#define FRAME_LEAST_HEIGHT 10

void frame_draw(struct view *view, const struct model *model, struct area area);
/* Without tabs or keys, and with more lines than `height` if its list needs them. */
void frame_append_text(struct view *view, const struct model *model, struct canvas *canvas,
                       int width, int height, struct buf *out);

#endif
