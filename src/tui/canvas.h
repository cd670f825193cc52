/* tui/canvas.h - a grid of character cells that screens draw on, without knowing the terminal.
 *
 * Any bytes may be written to it. A cell only ever holds printable characters, nothing leaves
 * the area it was drawn in, and no wide character is cut in half.
 */
#ifndef CDCLAKE_TUI_CANVAS_H
#define CDCLAKE_TUI_CANVAS_H

#include "base/buf.h"

#define CELL_CODE_POINTS 3

/* Colours, by role. Nothing is told by colour alone. */
enum ink {
    INK_TEXT,
    INK_STRONG,
    INK_LABEL,
    INK_FRAME,
    INK_ACCENT,
    INK_SECOND, /* What is compared with the accent. */
    INK_GOOD,
    INK_WARNING,
    INK_CRITICAL,
    INK_COUNT,
};

enum paper {
    PAPER_PLAIN,
    PAPER_BAND,
    PAPER_SELECTED,
    PAPER_BADGE, /* The ink is the background. */
    PAPER_COUNT,
};

struct canvas_cell {
    /* A character and its combining marks; all 0 in the right half of a wide character. */
    uint32_t text[CELL_CODE_POINTS];
    uint8_t ink;
    uint8_t paper;
};

struct area {
    struct canvas *canvas;
    int x, y, width, height;
};

/* Where a click counts as a key. */
struct hotspot {
    struct area area;
    int key;
    size_t index; /* Which row or column, for the keys that need one. */
};

/* Starts as {0}. */
struct canvas {
    bool is_ascii;
    int width, height;
    struct canvas_cell *cells;
    struct hotspot *hotspots;
    size_t hotspot_count;
};

/* Gives the whole of it, blank. */
struct area canvas_begin(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);
/* The last one drawn there, or NULL. */
const struct hotspot *canvas_hotspot_at(const struct canvas *canvas, int x, int y);
/* As lines without colours or trailing blanks. */
void canvas_append_text(const struct canvas *canvas, struct buf *out);

/* The part of the rectangle, given relative to `area`, that lies within it. */
struct area area_part(struct area area, int x, int y, int width, int height);
/* These give a strip from one side, and leave the rest in `area`. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);
struct area area_take_left(struct area *area, int width);
struct area area_take_right(struct area *area, int width);

void area_clear(struct area area, enum paper paper);
/* Keeps the characters. */
void area_set_paper(struct area area, enum paper paper);
/* Puts what is there in the background. */
void area_dim(struct area area);
/* The lines of another canvas from `first_line` on, unless it is wider than the area. */
void area_copy(struct area area, const struct canvas *from, int first_line);
void area_on_click(struct area area, int key, size_t index);
/* For characters that are one cell wide. */
void area_put(struct area area, int x, int y, enum ink ink, uint32_t code_point);
void area_fill(struct area area, enum ink ink, uint32_t code_point);

/* These write at the start of the line, and leave the rest of it in `line`. Text that does not
 * fit ends in an ellipsis. */
void line_write(struct area *line, enum ink ink, const char *text);
void line_printf(struct area *line, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
void line_badge(struct area *line, enum ink ink, const char *text);
/* Writes at the end of the line instead. */
void line_write_right(struct area *line, enum ink ink, const char *text);
/* Gives up the middle of a name that does not fit, since shards differ at the end. */
void line_write_name(struct area *line, enum ink ink, const char *name);
/* Breaks at spaces and newlines, and takes the lines it used off the area. Gives how many it
 * needs. */
int area_write_wrapped(struct area *area, enum ink ink, const char *text);

/* In cells. */
int text_width(const char *text);
/* In lines, once wrapped; 0 for NULL. */
int text_height(const char *text, int width);

#endif
