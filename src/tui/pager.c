#include "tui/pager.h"

#define PAGE_LINES 400

void pager_begin(struct pager *pager, struct area area)
{
    pager->canvas = (struct canvas){.is_ascii = area.canvas->is_ascii};
    pager->rest = canvas_begin(&pager->canvas, area.width - 2, PAGE_LINES);
}

void pager_end(struct pager *pager, struct focus *focus, struct area area)
{
    size_t lines = (size_t)pager->rest.y, shown = (size_t)area.height;
    struct focus still = {0};

    focus = focus ? focus : &still;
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
