#include "tui/widgets.h"

#include <uchar.h>

#include "base/alloc.h"
#include "tui/glyphs.h"

enum {
    EIGHTHS = 8,
    DOT_ROWS = 4, /* Of a braille cell, which has two columns. */
};

static const char32_t eighths_across[] = U" ▏▎▍▌▋▊▉█";
static const char32_t eighths_up[] = U" ▁▂▃▄▅▆▇█";

struct area panel_open(struct area area, const char *title, const char *note)
{
    int right = area.width - 1, bottom = area.height - 1;
    struct area heading = area_part(area, 1, 0, area.width - 2, 1);

    area_fill(area_part(area, 0, bottom, area.width, 1), INK_FRAME, U'─');
    area_fill(area_part(area, 0, 0, 1, area.height), INK_FRAME, U'│');
    area_fill(area_part(area, right, 0, 1, area.height), INK_FRAME, U'│');
    area_fill(heading, INK_FRAME, U'─');
    area_put(area, 0, bottom, INK_FRAME, U'╰');
    area_put(area, right, bottom, INK_FRAME, U'╯');
    area_put(area, 0, 0, INK_FRAME, U'╭');
    area_put(area, right, 0, INK_FRAME, U'╮');

    struct area name = area_take_left(&heading, text_width(title) + 2);

    area_put(area_take_left(&name, 1), 0, 0, INK_FRAME, ' ');
    area_put(area_take_right(&name, 1), 0, 0, INK_FRAME, ' ');
    line_write_name(&name, INK_ACCENT, title);
    if (note && *note && text_width(note) + 2 <= heading.width) {
        struct area end = area_take_right(&heading, text_width(note) + 2);

        line_printf(&end, INK_LABEL, " %s ", note);
    }
    return area_part(area, 2, 1, area.width - 4, area.height - 2);
}

void area_explain(struct area area, const char *text)
{
    int width = MIN(text_width(text), area.width);
    int height = MIN(text_height(text, width), area.height);
    struct area middle =
        area_part(area, (area.width - width) / 2, (area.height - height) / 2, width, height);

    area_write_wrapped(&middle, INK_LABEL, text);
}

void line_write_reading(struct area *line, enum notation notation, struct reading reading)
{
    if (notation == AS_TEXT)
        line_write(line, reading.ink, reading.text ? reading.text : "");
    else if (reading.text)
        line_write_right(line, reading.ink, reading.text);
    else
        line_write_right(line, isnan(reading.number) ? INK_FRAME : reading.ink,
                         figure_of(notation, reading.number).text);
}

void line_write_pair(struct area *line, const char *label, enum ink ink, const char *value)
{
    if (text_width(label) + 1 + text_width(value) > line->width)
        return;
    line_printf(line, INK_LABEL, "%s ", label);
    line_write(line, ink, value);
    area_take_left(line, 2);
}

struct area area_take_share(struct area *area, int count)
{
    return area_take_left(area, area->width / count);
}

void area_write_entry(struct area *area, const char *label, enum ink ink, const char *value)
{
    struct area line = area_take_top(area, 1);

    line_write(&line, INK_LABEL, label);
    area_take_left(&line, 1);
    line_write_right(&line, ink, value);
}

/* At least one step for any share above 0. */
static int steps_of(double share, int whole)
{
    return share > 0 ? MAX((int)lround(fmin(share, 1) * whole), 1) : 0;
}

void draw_bar(struct area line, enum ink ink, double share)
{
    int left = steps_of(share, line.width * EIGHTHS);

    for (int x = 0; left > 0; x++, left -= EIGHTHS)
        area_put(line, x, 0, ink, left >= EIGHTHS ? U'█' : eighths_across[left]);
}

void draw_gauge(struct area line, enum ink ink, double share)
{
    int filled = steps_of(share, line.width);

    area_fill(area_take_left(&line, filled - (filled == line.width && share < 1)), ink, U'■');
    area_fill(line, INK_FRAME, U'·');
}

void draw_scroll_bar(struct area column, size_t first_shown, size_t count)
{
    size_t height = (size_t)column.height;

    if (count <= height)
        return;

    size_t length = MAX(height * height / count, 1);
    size_t start = first_shown * (height - length) / (count - height);

    area_fill(column, INK_FRAME, U'┊');
    area_fill(area_part(column, 0, (int)MIN(start, height), 1, (int)length), INK_LABEL, U'┃');
}

int cell_of_share(struct area line, double share)
{
    return share > 0 ? MIN((int)(fmin(share, 1) * line.width), line.width - 1) : 0;
}

double log_share(double value, double low, double high)
{
    return value > 0 ? fmax(log(value / low) / log(high / low), 1e-9) : 0;
}

static double peak_between(struct series series, size_t from, size_t to)
{
    double peak = NAN;

    for (size_t i = from; i < MIN(to, series.count); i++)
        peak = fmax(peak, series.values[i]);
    return peak;
}

double series_peak(struct series series)
{
    return fmax(peak_between(series, 0, series.count), 0);
}

static double value_at(struct series series, int place, int places)
{
    size_t from = (size_t)place * series.count / (size_t)places;
    size_t to = (size_t)(place + 1) * series.count / (size_t)places;

    return peak_between(series, from, MAX(to, from + 1));
}

void draw_columns(struct area area, struct series series, double top, double limit)
{
    for (int x = 0; x < area.width; x++) {
        double value = value_at(series, x, area.width);
        enum ink ink = limit > 0 && value > limit ? INK_WARNING : series.ink;
        int left = steps_of(value / top, area.height * EIGHTHS);

        if (left == 0 && !isnan(value))
            area_put(area, x, area.height - 1, INK_FRAME, U'·');
        for (int y = area.height - 1; left > 0; y--, left -= EIGHTHS)
            area_put(area, x, y, ink, eighths_up[MIN(left, EIGHTHS)]);
    }
}

/* So many dots of one side of a cell, from its floor. */
static uint32_t dots_up_to(int side, int count)
{
    static const uint8_t dots[2][DOT_ROWS] = {{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}};
    uint32_t chosen = 0;

    for (int row = 0; row < MIN(count, DOT_ROWS); row++)
        chosen |= dots[side][row];
    return chosen;
}

/* A zero has one, which tells it from what is not known. */
static int dots_of(struct area area, struct series series, int place, double top)
{
    double value = value_at(series, place, area.width * 2);

    return isnan(value) ? 0 : 1 + (int)lround(fmin(value / top, 1) * (area.height * DOT_ROWS - 1));
}

void draw_dots(struct area area, struct series series, double top)
{
    for (int x = 0; x < area.width; x++) {
        int left = dots_of(area, series, 2 * x, top), right = dots_of(area, series, 2 * x + 1, top);

        for (int y = area.height - 1; left > 0 || right > 0;
             y--, left -= DOT_ROWS, right -= DOT_ROWS)
            area_put(area, x, y, series.ink,
                     GLYPH_BRAILLE | dots_up_to(0, left) | dots_up_to(1, right));
    }
}

static void write_scale(struct area scale, int y, enum notation notation, double value)
{
    struct area line = area_part(scale, 0, y, scale.width - 1, 1);

    line_write_right(&line, INK_LABEL, figure_of(notation, value).text);
}

void draw_graph(struct area area, enum notation notation, double least_top, struct series series)
{
    double top = fmax(series_peak(series), least_top);
    enum notation short_form = notation == AS_RATE        ? AS_COUNT
                               : notation == AS_BYTE_RATE ? AS_BYTES
                                                          : notation;
    int scale_width = short_form == AS_BYTES ? 11 : 7;

    if (area.width > 2 * scale_width) {
        struct area scale = area_take_left(&area, scale_width);

        if (area.height > 1)
            write_scale(scale, area.height - 1, AS_COUNT, 0);
        write_scale(scale, 0, short_form, top);
    }
    draw_dots(area, series, top);
}

struct histogram_line {
    struct figure name;
    uint64_t count;
    enum ink ink;
};

/* Empty classes go first if there is no room, and then the lowest are joined. */
static size_t choose_lines(const struct histogram *histogram, size_t room,
                           struct histogram_line *lines)
{
    const uint64_t *counts = histogram->counts;
    size_t first = 0, end = histogram->class_count, count = 0;

    while (first < end && counts[first] == 0)
        first++;
    while (end > first && counts[end - 1] == 0)
        end--;
    for (size_t i = first; i < end; i++) {
        bool is_good = i >= histogram->first_good && i <= histogram->last_good;

        if (counts[i] > 0 || end - first <= room)
            lines[count++] = (struct histogram_line){histogram->name(i), counts[i],
                                                     is_good ? histogram->ink : INK_WARNING};
    }
    for (; count > MAX(room, 1); count--) {
        lines[1] =
            (struct histogram_line){{"smaller"}, lines[0].count + lines[1].count, histogram->ink};
        memmove(lines, lines + 1, (count - 1) * sizeof *lines);
    }
    return count;
}

void draw_histogram(struct area area, const struct histogram *histogram)
{
    struct histogram_line *lines = xcalloc(histogram->class_count, sizeof *lines);
    size_t count = choose_lines(histogram, (size_t)area.height, lines);
    double most = 0;
    int name_width = 0;

    for (size_t i = 0; i < count; i++) {
        most = fmax(most, (double)lines[i].count);
        name_width = MAX(name_width, text_width(lines[i].name.text));
    }
    for (size_t i = 0; i < count; i++) {
        struct area line = area_take_top(&area, 1);
        struct area name = area_take_left(&line, name_width), number = area_take_left(&line, 7);

        line_write_right(&name, INK_LABEL, lines[i].name.text);
        line_write_right(&number, lines[i].count > 0 ? INK_TEXT : INK_FRAME,
                         FIGURE(COUNT, lines[i].count));
        area_take_left(&line, 1);
        draw_bar(line, lines[i].ink, (double)lines[i].count / most);
    }
    free(lines);
}
