/* tui/pager.h - text that may be longer than its area, and scrolls. */
#ifndef CDCLAKE_TUI_PAGER_H
#define CDCLAKE_TUI_PAGER_H

#include "tui/grid.h"

struct pager {
    struct area rest; /* Draw by taking lines off this. */
    struct canvas canvas;
    struct focus *focus;
    struct area area;
};

/* For showing in `area` from the focus's line on, or with NULL from the first. */
void pager_begin(struct pager *pager, struct focus *focus, struct area area);
/* Shows what was drawn, and frees the pager. */
void pager_end(struct pager *pager);

/* A label in a margin so wide, and wrapped text beside it. Nothing if the text is NULL. */
void area_write_paragraph(struct area *area, int margin, const char *label, enum ink ink,
                          const char *text);

#endif
