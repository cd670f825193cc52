/* tui/grid.h - the scrolling table: it filters, sorts and keeps its selection by name, and gives up
 * its least important columns as the terminal narrows. */
#ifndef CDCLAKE_TUI_GRID_H
#define CDCLAKE_TUI_GRID_H

#include "tui/keys.h"
#include "tui/widgets.h"

#define GRID_MAX_COLUMNS 20

/* Both names together tell a row from the others, and either may be NULL. */
struct grid_row {
    const char *table;
    const char *name;
    const void *subject;
    const void *part;    /* Of the subject, if the row is for no more. */
    const void *context; /* What its columns need besides. */
};

struct grid_column {
    const char *title;
    enum notation notation;
    int width;    /* The least it takes. A text takes more, as far as there is room. */
    int widest;   /* Of a picture; 0 for as wide as is pleasant. */
    int spare;    /* 0 stays. Of the others, those with nothing to tell go, then the highest. */
    bool is_name; /* Loses its middle rather than its end. */
    bool sorts_upward;
    struct reading (*read)(const struct grid_row *row);
    /* For a picture, which takes the room that is left. It needs `read` only to be sorted by. */
    void (*draw)(struct area cell, const struct grid_row *row);
};

/* Where the operator is in a grid or on a page. Starts as {0}. */
struct focus {
    size_t place; /* The selected row, or a page's first line. */
    size_t count; /* The places that there were when it was last drawn. */
    size_t first_shown;
    size_t page_size;
    bool is_moved;  /* `place` was set since. */
    bool is_chosen; /* The operator picked this row, so it stays selected wherever it goes. */
    char *table;    /* The selected row's names. */
    char *name;

    size_t sort_column; /* From 1; 0 keeps the rows' own order. */
    bool is_reversed;
    uint32_t sortable; /* A bit for each column that was last drawn, and can be sorted by. */
};

struct grid {
    const struct grid_column *columns;
    size_t column_count;
    struct grid_row *rows;
    size_t row_count;
    const char *when_empty;
};

#define GRID_OF(list) ((struct grid){.columns = (list), .column_count = COUNT_OF(list)})

void grid_add(struct grid *grid, struct grid_row row);
/* Keeps the rows that hold the filter's text, in any letter case, and sorts them. Gives the
 * selected one, or NULL. */
const struct grid_row *grid_arrange(struct grid *grid, struct focus *focus, const char *filter);
/* After grid_arrange. Without a focus it shows the first rows, and takes no clicks. */
void grid_draw(const struct grid *grid, struct focus *focus, struct area area);
void grid_free(struct grid *grid);

void focus_move(struct focus *focus, int64_t steps);
/* Selects the first row of that table, once there is one. */
void focus_choose_table(struct focus *focus, const char *table);
/* By the next column to the right, or to the left for -1; past the last, in the rows' order. */
void focus_shift_sort(struct focus *focus, int direction);
/* By the column with that index; in reverse if it already is. */
void focus_sort_by(struct focus *focus, size_t column);
void focus_free(struct focus *focus);

#endif
