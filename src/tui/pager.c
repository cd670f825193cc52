#include "tui/pager.h"

/* Drawn beyond what is in sight, for the scroll bar and for the keys to go to. */
#define LINES_AHEAD 400

void pager_begin(struct pager *pager, struct focus *focus, struct area area)
{
    int lines = focus ? (int)focus->place + area.height + LINES_AHEAD : 2 * area.height;

    pager->canvas = (struct canvas){.is_ascii = area.canvas->is_ascii};
    pager->rest = canvas_begin(&pager->canvas, area.width - 2, lines);
    pager->focus = focus;
    pager->area = area;
}

void pager_end(struct pager *pager)
{
    struct area area = pager->area;
    size_t lines = (size_t)pager->rest.y, shown = (size_t)area.height;
    struct focus still = {0}, *focus = pager->focus ? pager->focus : &still;

    focus->count = lines > shown ? lines - shown + 1 : 1;
    focus->place = MIN(focus->place, focus->count - 1);
    focus->page_size = shown;
    draw_scroll_bar(area_take_right(&area, 1), focus->place, lines);
    area_copy(area, &pager->canvas, (int)focus->place);
    canvas_free(&pager->canvas);
}

void area_write_paragraph(struct area *area, int margin, const char *label, enum ink ink,
                          const char *text)
{
    struct area body = *area, side = area_take_left(&body, margin);

    if (!text)
        return;
    line_write(&side, INK_LABEL, label);
    area_take_top(area, area_write_wrapped(&body, ink, *text ? text : " "));
}
