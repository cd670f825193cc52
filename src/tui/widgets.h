/* tui/widgets.h - panels, labelled figures, bars and graphs. Each stays within the area it is
 * given, however small, and takes NAN for a value that is not known. */
#ifndef CDCLAKE_TUI_WIDGETS_H
#define CDCLAKE_TUI_WIDGETS_H

#include "tui/canvas.h"
#include "tui/figure.h"

/* A figure or a text, and how it is judged. */
struct reading {
    double number;    /* Also what it sorts by, unless its notation is text. */
    const char *text; /* Shown in the number's place. */
    enum ink ink;
};

#define NUMBER(value) ((struct reading){.number = (double)(value)})
#define JUDGED(value, judgement) ((struct reading){.number = (double)(value), .ink = (judgement)})
#define TEXT(words, judgement) ((struct reading){.text = (words), .ink = (judgement)})

/* Draws a frame, and gives what is inside it. The note, which may be NULL, goes top right. */
struct area panel_open(struct area area, const char *title, const char *note);
/* Says why the area has nothing to show. */
void area_explain(struct area area, const char *text);

void line_write_reading(struct area *line, enum notation notation, struct reading reading);
/* "label value  ", or nothing unless all of it fits. */
void line_write_pair(struct area *line, const char *label, enum ink ink, const char *value);
/* One of `count` equal parts, side by side, of what is left of the area. */
struct area area_take_share(struct area *area, int count);
/* Takes a line off the area: the label at its left, and the value at its right. */
void area_write_entry(struct area *area, const char *label, enum ink ink, const char *value);

/* Fills a share of the line, from 0 to 1. Anything above 0 shows. */
void draw_bar(struct area line, enum ink ink, double share);
/* As draw_bar, over a track that shows the rest. Only 1 fills it. */
void draw_gauge(struct area line, enum ink ink, double share);
/* Nothing if all `count` lines fit. */
void draw_scroll_bar(struct area column, size_t first_shown, size_t count);
/* The cell of the line in which a share of it ends. */
int cell_of_share(struct area line, double share);
/* Where `value` lies between `low` and `high` on a logarithmic scale. */
double log_share(double value, double low, double high);

/* Values from left to right. They are stretched over the area, or else each cell shows the
 * largest that falls into it, so that no peak is lost. */
struct series {
    const double *values;
    size_t count;
    enum ink ink;
};

/* Times its peak, the top for a line of columns that must not touch the line above. */
#define SPARKLINE_HEADROOM 1.34

/* 0 if none is known. */
double series_peak(struct series series);
/* Solid columns, as high as the area at `top`. Those over `limit`, unless it is 0, are drawn as
 * warnings. */
void draw_columns(struct area area, struct series series, double top, double limit);
/* In dots, as high as the area at `top`. */
void draw_dots(struct area area, struct series series, double top);
/* The same with a scale. That is at the left, and reaches at least `least_top`. */
void draw_graph(struct area area, enum notation notation, double least_top, struct series series);

/* A line for each class from the first to the last that is not empty: name, count and bar. */
struct histogram {
    const uint64_t *counts;
    size_t class_count;
    struct figure (*name)(size_t size_class);
    enum ink ink;
    size_t first_good, last_good; /* Classes outside these are drawn as warnings. */
};

void draw_histogram(struct area area, const struct histogram *histogram);

#endif
