#include "tui/canvas.h"

#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "tui/glyphs.h"

struct character {
    uint32_t code_point;
    int width;
    size_t bytes;
};

struct area canvas_begin(struct canvas *canvas, int width, int height)
{
    struct area whole = {canvas, 0, 0, MAX(width, 1), MAX(height, 1)};
    size_t count = (size_t)whole.width * (size_t)whole.height;

    canvas_free(canvas);
    canvas->width = whole.width;
    canvas->height = whole.height;
    canvas->cells = xmalloc(count * sizeof *canvas->cells);
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = (struct canvas_cell){.text = {' '}};
    return whole;
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->cells);
    free(canvas->hotspots);
    *canvas = (struct canvas){.is_ascii = canvas->is_ascii};
}

const struct hotspot *canvas_hotspot_at(const struct canvas *canvas, int x, int y)
{
    for (size_t i = canvas->hotspot_count; i-- > 0;) {
        struct area area = canvas->hotspots[i].area;

        if (x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height)
            return &canvas->hotspots[i];
    }
    return NULL;
}

void canvas_append_text(const struct canvas *canvas, struct buf *out)
{
    const struct canvas_cell *cell = canvas->cells;

    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++, cell++) {
            for (size_t i = 0; i < CELL_CODE_POINTS && cell->text[i]; i++)
                out->len += utf8_encode(cell->text[i], buf_reserve(out, UTF8_MAX_BYTES));
        }
        while (out->len > 0 && out->data[out->len - 1] == ' ')
            out->len--;
        buf_append_byte(out, '\n');
    }
}

static int clamp(int value, int low, int high)
{
    return MIN(MAX(value, low), high);
}

struct area area_part(struct area area, int x, int y, int width, int height)
{
    int left = clamp(x, 0, area.width), top = clamp(y, 0, area.height);

    return (struct area){area.canvas, area.x + left, area.y + top,
                         clamp(x + width, left, area.width) - left,
                         clamp(y + height, top, area.height) - top};
}

struct area area_take_top(struct area *area, int height)
{
    struct area taken = area_part(*area, 0, 0, area->width, height);

    area->y += taken.height;
    area->height -= taken.height;
    return taken;
}

struct area area_take_bottom(struct area *area, int height)
{
    struct area taken = area_part(*area, 0, area->height - height, area->width, height);

    area->height -= taken.height;
    return taken;
}

struct area area_take_left(struct area *area, int width)
{
    struct area taken = area_part(*area, 0, 0, width, area->height);

    area->x += taken.width;
    area->width -= taken.width;
    return taken;
}

struct area area_take_right(struct area *area, int width)
{
    struct area taken = area_part(*area, area->width - width, 0, width, area->height);

    area->width -= taken.width;
    return taken;
}

static struct canvas_cell *cell_at(struct area area, int x, int y)
{
    return &area.canvas->cells[(size_t)(area.y + y) * area.canvas->width + area.x + x];
}

/* Overwriting one half of a wide character blanks the other. */
static struct canvas_cell *claim_cell(struct area area, int x, int y, enum ink ink)
{
    struct canvas_cell *cell = cell_at(area, x, y);

    if (cell->text[0] == 0)
        cell[-1] = (struct canvas_cell){.text = {' '}, .paper = cell[-1].paper};
    if (area.x + x + 1 < area.canvas->width && cell[1].text[0] == 0)
        cell[1].text[0] = ' ';
    *cell = (struct canvas_cell){.text = {' '}, .ink = ink, .paper = cell->paper};
    return cell;
}

void area_clear(struct area area, enum paper paper)
{
    area_fill(area, INK_TEXT, ' ');
    area_set_paper(area, paper);
}

void area_set_paper(struct area area, enum paper paper)
{
    for (int y = 0; y < area.height; y++) {
        for (int x = 0; x < area.width; x++)
            cell_at(area, x, y)->paper = paper;
    }
}

void area_dim(struct area area)
{
    area_set_paper(area, PAPER_PLAIN);
    for (int y = 0; y < area.height; y++) {
        for (int x = 0; x < area.width; x++)
            cell_at(area, x, y)->ink = INK_FRAME;
    }
}

void area_copy(struct area area, const struct canvas *from, int first_line)
{
    area_fill(area, INK_TEXT, ' ');
    for (int y = 0; from->width <= area.width && y < MIN(area.height, from->height - first_line);
         y++)
        memcpy(cell_at(area, 0, y), &from->cells[(size_t)(first_line + y) * from->width],
               from->width * sizeof *from->cells);
}

void area_on_click(struct area area, int key, size_t index)
{
    struct canvas *canvas = area.canvas;

    *ARRAY_PUSH(canvas->hotspots, canvas->hotspot_count) = (struct hotspot){area, key, index};
}

void area_put(struct area area, int x, int y, enum ink ink, uint32_t code_point)
{
    if (x >= 0 && x < area.width && y >= 0 && y < area.height) {
        claim_cell(area, x, y, ink)->text[0] =
            area.canvas->is_ascii ? glyph_in_ascii(code_point) : code_point;
    }
}

void area_fill(struct area area, enum ink ink, uint32_t code_point)
{
    for (int y = 0; y < area.height; y++) {
        for (int x = 0; x < area.width; x++)
            area_put(area, x, y, ink, code_point);
    }
}

/* These would reorder or break the line on terminals that obey them. */
static bool steers_layout(uint32_t code_point)
{
    return code_point == 0x61c || (code_point >= 0x200d && code_point <= 0x200f) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

static struct character first_character(struct span text)
{
    uint32_t code_point = 0;
    size_t bytes = utf8_decode(text, &code_point);
    int width = bytes > 0 && code_point >= ' ' ? wcwidth((wchar_t)code_point) : -1;

    if (width < 0 || steers_layout(code_point))
        return (struct character){GLYPH_UNPRINTABLE, 1, MAX(bytes, 1)};
    return (struct character){code_point, width, bytes};
}

static struct span after(struct span text, size_t bytes)
{
    return (struct span){text.data + bytes, text.len - bytes};
}

/* The longest start of the text that fits in `*width` cells, which becomes what it takes. */
static struct span fitting_start(struct span text, int *width)
{
    int room = *width;
    size_t len = 0;

    for (*width = 0; len < text.len;) {
        struct character next = first_character(after(text, len));

        if (*width + next.width > room)
            break;
        *width += next.width;
        len += next.bytes;
    }
    return (struct span){text.data, len};
}

int text_width(const char *text)
{
    int width = INT32_MAX / 2;

    fitting_start(span_of_text(text), &width);
    return width;
}

static void add_combining_mark(struct canvas_cell *cell, uint32_t code_point)
{
    for (size_t i = 1; i < CELL_CODE_POINTS; i++) {
        if (cell->text[i] == 0) {
            cell->text[i] = code_point;
            return;
        }
    }
}

static void write_fitting(struct area *line, enum ink ink, struct span text)
{
    struct canvas_cell *last = NULL;
    bool is_ascii = line->canvas->is_ascii;

    for (struct character next; text.len > 0; text = after(text, next.bytes)) {
        next = first_character(text);
        if (next.width == 0) {
            if (last && !is_ascii)
                add_combining_mark(last, next.code_point);
            continue;
        }

        struct area place = area_take_left(line, next.width);

        area_fill(area_part(place, 0, 0, next.width, 1), ink, next.code_point);
        last = cell_at(place, 0, 0);
        if (next.width == 2 && !is_ascii)
            last[1].text[0] = 0;
    }
}

static void write_span(struct area *line, enum ink ink, struct span text)
{
    int width = line->width;

    if (line->height == 0 || width == 0)
        return;
    if (fitting_start(text, &width).len == text.len) {
        write_fitting(line, ink, text);
        return;
    }
    width = line->width - 1;
    write_fitting(line, ink, fitting_start(text, &width));
    area_put(area_take_left(line, line->width), 0, 0, ink, GLYPH_ELLIPSIS);
}

void line_write(struct area *line, enum ink ink, const char *text)
{
    write_span(line, ink, span_of_text(text));
}

void line_printf(struct area *line, enum ink ink, const char *format, ...)
{
    char text[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    line_write(line, ink, text);
}

void line_badge(struct area *line, enum ink ink, const char *text)
{
    struct area start = *line;

    line_printf(line, ink, " %s ", text);
    area_set_paper(area_part(start, 0, 0, line->x - start.x, 1), PAPER_BADGE);
}

void line_write_right(struct area *line, enum ink ink, const char *text)
{
    struct area end = area_take_right(line, text_width(text));

    line_write(&end, ink, text);
}

void line_write_name(struct area *line, enum ink ink, const char *name)
{
    struct span text = span_of_text(name);
    int whole = text_width(name);

    if (whole > line->width && line->width > 4) {
        int head = line->width / 3;

        write_span(line, ink, fitting_start(text, &head));
        area_put(area_take_left(line, 1), 0, 0, ink, GLYPH_ELLIPSIS);

        int skipped = whole - line->width;

        text = after(text, fitting_start(text, &skipped).len);
        if (whole - skipped > line->width)
            text = after(text, first_character(text).bytes);
    }
    write_span(line, ink, text);
}

/* Never empty unless the text starts with a newline, so wrapping always gets on. */
static struct span first_wrapped_line(struct span text, int width)
{
    struct span line = fitting_start(text, &width);
    const uint8_t *end = memchr(text.data, '\n', MIN(line.len + 1, text.len));

    if (!end && line.len < text.len)
        end = memrchr(text.data + 1, ' ', line.len);
    if (end)
        line.len = (size_t)(end - text.data);
    else if (line.len == 0)
        line.len = first_character(text).bytes;
    return line;
}

int area_write_wrapped(struct area *area, enum ink ink, const char *text)
{
    int count = 0;

    for (struct span rest = span_of_text(text); rest.len > 0; count++) {
        struct span part = first_wrapped_line(rest, area->width), whole = rest;
        struct area line = area_take_top(area, 1);

        rest = after(rest, part.len);
        if (rest.len > 0 && (rest.data[0] == ' ' || rest.data[0] == '\n'))
            rest = after(rest, 1);
        if (area->height > 0 || rest.len == 0) {
            write_span(&line, ink, part);
        } else if (whole.data[part.len] == '\n') {
            write_span(&line, ink, part);
            line_write(&line, ink, " …");
        } else {
            write_span(&line, ink, whole);
        }
    }
    return count;
}

int text_height(const char *text, int width)
{
    return text ? area_write_wrapped(&(struct area){.width = MAX(width, 0)}, INK_TEXT, text) : 0;
}
