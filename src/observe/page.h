/* observe/page.h - text with colours, bars and aligned columns, as far as standard output
 * can show them. All text is made printable. */
#ifndef CDCLAKE_OBSERVE_PAGE_H
#define CDCLAKE_OBSERVE_PAGE_H

#include "base/buf.h"
#include "observe/findings.h"

enum ink {
    INK_PLAIN,
    INK_QUIET,
    INK_STRONG,
    INK_GOOD,
    INK_NOTE,
    INK_WARNING,
    INK_CRITICAL,
};

struct page {
    struct buf *out;
    size_t width;
    size_t column;
    bool has_colour;
    bool has_unicode;
};

struct page page_open(struct buf *out);
enum ink ink_of_severity(enum severity severity);

void page_print(struct page *page, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
void page_end_line(struct page *page);
/* Goes on from the current column, breaks between words, and ends the line. */
void page_wrap(struct page *page, enum ink ink, size_t indent, const char *text);
/* An empty line, and a rule with a title in it. */
void page_heading(struct page *page, enum ink ink, const char *title);

/* Both append to any buffer. A bar's share runs from 0 to 1. */
void page_append_bar(const struct page *page, double share, size_t width, struct buf *out);
/* A cell for each value, as high as its share of the largest. Zero is a dot. */
void page_append_sparks(const struct page *page, const uint64_t *values, size_t count,
                        struct buf *out);

/* Cells in aligned columns. Starts with a letter for each column: l for left, r for right. */
struct sheet {
    const char *alignment;
    struct sheet_cell {
        char *text;
        enum ink ink;
    } * cells;
    size_t count;
};

void sheet_add(struct sheet *sheet, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
/* Titles, parted by |. */
void sheet_add_titles(struct sheet *sheet, const char *titles);
/* Fills the rest of the row with empty cells. */
void sheet_end_row(struct sheet *sheet);
/* Also frees the sheet. */
void sheet_print(struct sheet *sheet, struct page *page, size_t indent);

#endif
