#include "observe/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/console.h"
#include "base/utf8.h"

#define USUAL_WIDTH 100
#define LEAST_WIDTH 60
#define EIGHTHS 8

struct page page_open(struct buf *out)
{
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    struct winsize size = {0};
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;

    return (struct page){.out = out,
                         .width = size.ws_col > 0 ? MAX(LEAST_WIDTH, MIN(size.ws_col, USUAL_WIDTH))
                                                  : USUAL_WIDTH,
                         .has_colour = is_terminal && terminal && strcmp(terminal, "dumb") != 0 &&
                                       !(no_colour && *no_colour),
                         .has_unicode = console_locale_is_utf8(false)};
}

enum ink ink_of_severity(enum severity severity)
{
    static const enum ink inks[] = {[SEVERITY_OK] = INK_GOOD,
                                    [SEVERITY_NOTE] = INK_NOTE,
                                    [SEVERITY_UNKNOWN] = INK_WARNING,
                                    [SEVERITY_WARNING] = INK_WARNING,
                                    [SEVERITY_CRITICAL] = INK_CRITICAL};

    return inks[severity];
}

static char *format_printable(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

static char *format_printable(const char *format, va_list arguments)
{
    struct buf printable = {0};
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        abort();
    utf8_append_printable(&printable, span_of_text(text));
    free(text);
    return buf_take_text(&printable);
}

static void write_inked(struct page *page, enum ink ink, const char *text)
{
    static const char *const codes[] = {
        [INK_QUIET] = "2", [INK_STRONG] = "1",   [INK_GOOD] = "32",
        [INK_NOTE] = "36", [INK_WARNING] = "33", [INK_CRITICAL] = "1;31"};

    if (page->has_colour && ink != INK_PLAIN && *text)
        buf_printf(page->out, "\033[%sm%s\033[0m", codes[ink], text);
    else
        buf_append_text(page->out, text);
    page->column += utf8_screen_width(span_of_text(text));
}

void page_print(struct page *page, enum ink ink, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = format_printable(format, arguments);

    va_end(arguments);
    write_inked(page, ink, text);
    free(text);
}

void page_end_line(struct page *page)
{
    while (page->out->len > 0 && page->out->data[page->out->len - 1] == ' ')
        page->out->len--;
    buf_append_byte(page->out, '\n');
    page->column = 0;
}

static void move_to(struct page *page, size_t column)
{
    if (column > page->column)
        page_print(page, INK_PLAIN, "%*s", (int)(column - page->column), "");
}

void page_wrap(struct page *page, enum ink ink, size_t indent, const char *text)
{
    for (size_t len; *text; text += len + (text[len] == ' ')) {
        len = strcspn(text, " ");
        if (page->column > indent &&
            page->column + utf8_screen_width((struct span){(const uint8_t *)text, len}) >
                page->width)
            page_end_line(page);
        move_to(page, indent);
        page_print(page, ink, "%.*s", (int)len, text);
        page_print(page, INK_PLAIN, " ");
    }
    page_end_line(page);
}

void page_heading(struct page *page, enum ink ink, const char *title)
{
    const char *line = page->has_unicode ? "─" : "-";
    struct buf rest = {0};

    page_end_line(page);
    page_print(page, INK_QUIET, "%s%s ", line, line);
    page_print(page, ink, "%s", title);
    for (size_t column = page->column + 1; column < page->width; column++)
        buf_append_text(&rest, line);
    page_print(page, INK_QUIET, " %s", buf_text(&rest));
    page_end_line(page);
    buf_free(&rest);
}

void page_append_bar(const struct page *page, double share, size_t width, struct buf *out)
{
    static const char *const parts[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t eighths = (size_t)ceil(MAX(0, MIN(share, 1)) * (double)(width * EIGHTHS));

    for (size_t part; eighths > 0; eighths -= part) {
        part = MIN(eighths, EIGHTHS);
        buf_append_text(out, page->has_unicode ? parts[part] : part > EIGHTHS / 2 ? "#" : "|");
    }
}

void page_append_sparks(const struct page *page, const uint64_t *values, size_t count,
                        struct buf *out)
{
    static const char *const blocks[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char letters[] = "._,-~=+*#";
    uint64_t most = 1;

    for (size_t i = 0; i < count; i++)
        most = MAX(most, values[i]);
    for (size_t i = 0; i < count; i++) {
        size_t height = (size_t)ceil((double)values[i] / (double)most * EIGHTHS);

        if (page->has_unicode)
            buf_append_text(out, blocks[height]);
        else
            buf_append_byte(out, (uint8_t)letters[height]);
    }
}

void sheet_add(struct sheet *sheet, enum ink ink, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    *ARRAY_PUSH(sheet->cells, sheet->count) =
        (struct sheet_cell){format_printable(format, arguments), ink};
    va_end(arguments);
}

void sheet_add_titles(struct sheet *sheet, const char *titles)
{
    for (size_t len; *titles; titles += len + (titles[len] == '|')) {
        len = strcspn(titles, "|");
        sheet_add(sheet, INK_QUIET, "%.*s", (int)len, titles);
    }
    sheet_end_row(sheet);
}

void sheet_end_row(struct sheet *sheet)
{
    while (sheet->count % strlen(sheet->alignment) != 0)
        sheet_add(sheet, INK_PLAIN, "%s", "");
}

void sheet_print(struct sheet *sheet, struct page *page, size_t indent)
{
    size_t columns = strlen(sheet->alignment);
    size_t *widths = xcalloc(columns, sizeof *widths);
    size_t start = indent;

    for (size_t i = 0; i < sheet->count; i++)
        widths[i % columns] =
            MAX(widths[i % columns], utf8_screen_width(span_of_text(sheet->cells[i].text)));
    for (size_t i = 0; i < sheet->count; i++) {
        const struct sheet_cell *cell = &sheet->cells[i];
        size_t column = i % columns;
        size_t spare = widths[column] - utf8_screen_width(span_of_text(cell->text));

        move_to(page, start + (sheet->alignment[column] == 'r' ? spare : 0));
        write_inked(page, cell->ink, cell->text);
        start += widths[column] + (widths[column] > 0 ? 2 : 0);
        if (column + 1 == columns) {
            page_end_line(page);
            start = indent;
        }
        free(cell->text);
    }
    free(widths);
    free(sheet->cells);
    *sheet = (struct sheet){0};
}
