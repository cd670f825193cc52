#include "tui/grid.h"

#include "base/alloc.h"

enum {
    GAP = 1,
    WIDEST_PICTURE = 64,
};

struct ranked_row {
    struct grid_row row;
    struct reading reading;
    size_t index;
};

struct order {
    const struct grid_column *column;
    bool is_upward;
};

void grid_add(struct grid *grid, struct grid_row row)
{
    *ARRAY_PUSH(grid->rows, grid->row_count) = row;
}

void grid_free(struct grid *grid)
{
    free(grid->rows);
}

static bool holds(const char *text, const char *part)
{
    return text && strcasestr(text, part);
}

static bool passes(const struct grid *grid, const struct grid_row *row, const char *filter)
{
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];

        if (column->notation == AS_TEXT && column->read && holds(column->read(row).text, filter))
            return true;
    }
    return holds(row->table, filter);
}

static bool is_upward(const struct grid_column *column, const struct focus *focus)
{
    return (column->notation == AS_TEXT || column->sorts_upward) != focus->is_reversed;
}

/* What is not known comes last in either direction. */
static int compare_rows(const void *left, const void *right, void *argument)
{
    const struct ranked_row *a = left, *b = right;
    const struct order *order = argument;
    double x = a->reading.number, y = b->reading.number;
    int sign = (x > y) - (x < y);

    if (order->column->notation == AS_TEXT)
        sign = strverscmp(a->reading.text ? a->reading.text : "",
                          b->reading.text ? b->reading.text : "");
    else if (isnan(x) != isnan(y))
        return isnan(x) ? 1 : -1;
    if (sign != 0)
        return order->is_upward ? sign : -sign;
    return (a->index > b->index) - (a->index < b->index);
}

static void sort_rows(struct grid *grid, const struct focus *focus)
{
    const struct grid_column *column = &grid->columns[focus->sort_column - 1];
    struct order order = {column, is_upward(column, focus)};
    struct ranked_row *ranked = xcalloc(grid->row_count, sizeof *ranked);

    for (size_t i = 0; i < grid->row_count; i++)
        ranked[i] = (struct ranked_row){grid->rows[i], column->read(&grid->rows[i]), i};
    qsort_r(ranked, grid->row_count, sizeof *ranked, compare_rows, &order);
    for (size_t i = 0; i < grid->row_count; i++)
        grid->rows[i] = ranked[i].row;
    free(ranked);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Of rows with equal names, the one that is already selected. */
static size_t find_chosen(const struct grid *grid, const struct focus *focus)
{
    size_t found = grid->row_count;

    for (size_t i = 0; i < grid->row_count; i++) {
        const struct grid_row *row = &grid->rows[i];

        if (same_text(row->table, focus->table) &&
            (!focus->name || same_text(row->name, focus->name)) &&
            (found == grid->row_count || i == focus->place))
            found = i;
    }
    return found < grid->row_count ? found : focus->place;
}

static void remember(struct focus *focus, const char *table, const char *name)
{
    char *table_copy = table ? xstrdup(table) : NULL;

    free(focus->table);
    free(focus->name);
    focus->table = table_copy;
    focus->name = name ? xstrdup(name) : NULL;
}

const struct grid_row *grid_arrange(struct grid *grid, struct focus *focus, const char *filter)
{
    size_t kept = 0;

    for (size_t i = 0; i < grid->row_count; i++) {
        if (!*filter || passes(grid, &grid->rows[i], filter))
            grid->rows[kept++] = grid->rows[i];
    }
    if (kept == 0 && grid->row_count > 0)
        grid->when_empty = "Nothing matches the filter. Esc clears it.";
    focus->count = grid->row_count = kept;
    if (kept == 0)
        return NULL;
    if (focus->sort_column > grid->column_count ||
        (focus->sort_column > 0 && !grid->columns[focus->sort_column - 1].read))
        focus->sort_column = 0;
    if (focus->sort_column > 0)
        sort_rows(grid, focus);
    if (focus->is_chosen && !focus->is_moved)
        focus->place = find_chosen(grid, focus);
    focus->is_moved = false;
    focus->place = MIN(focus->place, kept - 1);

    const struct grid_row *selected = &grid->rows[focus->place];

    remember(focus, selected->table, selected->name);
    return selected;
}

/* The mark of the sorted column needs a cell beside the title. */
static int least_width(const struct grid_column *column)
{
    return MAX(column->width, text_width(column->title) + 1) + (column->draw != NULL);
}

static bool has_something_to_tell(const struct grid *grid, const struct grid_column *column)
{
    for (size_t i = 0; column->read && i < grid->row_count; i++) {
        struct reading reading = column->read(&grid->rows[i]);

        if (reading.text || (column->notation != AS_TEXT && !isnan(reading.number)))
            return true;
    }
    return !column->read;
}

static int widest_text(const struct grid *grid, const struct grid_column *column, int enough)
{
    int widest = least_width(column);

    for (size_t i = 0; i < grid->row_count && widest < enough; i++) {
        const char *text = column->read(&grid->rows[i]).text;

        if (text && strlen(text) > (size_t)widest)
            widest = MAX(widest, text_width(text));
    }
    return widest;
}

/* Gives the room that is then left. A width of 0 hides a column. */
static int drop_spare_columns(const struct grid *grid, int *widths, int room)
{
    while (room < 0) {
        size_t last = 0;
        int highest = 0;

        for (size_t i = 0; i < grid->column_count; i++) {
            if (widths[i] > 0 && grid->columns[i].spare >= highest) {
                highest = grid->columns[i].spare;
                last = i;
            }
        }
        if (highest == 0)
            break;
        room += widths[last] + GAP;
        widths[last] = 0;
    }
    return room;
}

/* A cell at a time, so that all that want more get a like share. */
static int grow_columns(const struct grid *grid, int *widths, const int *wanted, int room)
{
    for (int before = 0; room != before;) {
        before = room;
        for (size_t i = 0; i < grid->column_count && room > 0; i++) {
            if (widths[i] > 0 && widths[i] < wanted[i]) {
                widths[i]++;
                room--;
            }
        }
    }
    return room;
}

static void fit_columns(const struct grid *grid, int width, int *widths)
{
    int wanted[GRID_MAX_COLUMNS] = {0}, roomy[GRID_MAX_COLUMNS] = {0}, room = width + GAP;

    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];

        if (column->spare > 0 && !has_something_to_tell(grid, column))
            continue;
        widths[i] = least_width(column);
        if (column->draw)
            wanted[i] = column->widest > 0 ? column->widest : WIDEST_PICTURE;
        else if (column->notation == AS_TEXT)
            wanted[i] = widest_text(grid, column, width) + !column->is_name;
        if (column->is_name)
            widths[i] = MAX(widths[i], MIN(wanted[i], width / 4));
        roomy[i] = MAX(wanted[i], widths[i]) + (i > 0 ? 2 : 0);
        room -= widths[i] + GAP;
    }
    room = grow_columns(grid, widths, wanted, drop_spare_columns(grid, widths, room));
    grow_columns(grid, widths, roomy, room);
}

/* Texts and pictures stand clear of a number before them, where that costs nothing needed. */
static struct area take_cell(struct area *line, const struct grid *grid, const int *widths,
                             size_t index)
{
    const struct grid_column *column = &grid->columns[index];
    struct area cell = area_take_left(line, widths[index]);

    area_take_left(line, GAP);
    if (index > 0 && (column->draw || column->notation == AS_TEXT) && !column->is_name &&
        widths[index] > least_width(column))
        area_take_left(&cell, 1);
    return cell;
}

static void draw_titles(const struct grid *grid, struct focus *focus, struct area line,
                        const int *widths, bool takes_clicks)
{
    area_clear(line, PAPER_BAND);
    area_take_left(&line, 1);
    focus->sortable = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];

        if (widths[i] == 0)
            continue;

        struct area cell = take_cell(&line, grid, widths, i);
        bool is_sorted = focus->sort_column == i + 1;
        const char *mark = !is_sorted ? "" : is_upward(column, focus) ? "▴" : "▾";
        enum ink ink = is_sorted ? INK_ACCENT : INK_LABEL;

        if (column->read && takes_clicks) {
            focus->sortable |= 1U << i;
            area_on_click(cell, PRESS_COLUMN, i);
        }
        if (column->notation == AS_TEXT || column->draw) {
            line_printf(&cell, ink, "%s%s", column->title, mark);
        } else {
            line_write_right(&cell, ink, column->title);
            line_write_right(&cell, ink, mark);
        }
    }
}

static void draw_row(const struct grid *grid, const struct grid_row *row, struct area line,
                     const int *widths)
{
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];

        if (widths[i] == 0)
            continue;

        struct area cell = take_cell(&line, grid, widths, i);

        if (column->draw) {
            column->draw(cell, row);
            continue;
        }

        struct reading reading = column->read(row);

        if (column->is_name && reading.text)
            line_write_name(&cell, reading.ink, reading.text);
        else
            line_write_reading(&cell, column->notation, reading);
    }
}

void grid_draw(const struct grid *grid, struct focus *focus, struct area area)
{
    int widths[GRID_MAX_COLUMNS] = {0};
    struct focus still = {0};
    bool is_live = focus != NULL;

    focus = is_live ? focus : &still;
    fit_columns(grid, area.width - 2, widths);
    draw_titles(grid, focus, area_take_top(&area, 1), widths, is_live);
    if (grid->row_count == 0) {
        area_explain(area_part(area, 1, 0, area.width - 2, area.height), grid->when_empty);
        return;
    }

    size_t shown = MIN((size_t)MAX(area.height, 1), grid->row_count);
    size_t first = MIN(MIN(focus->first_shown, focus->place), grid->row_count - shown);

    if (focus->place >= first + shown)
        first = focus->place + 1 - shown;
    focus->first_shown = first;
    focus->page_size = shown;
    draw_scroll_bar(area_part(area, area.width - 1, 0, 1, area.height), first, grid->row_count);
    for (size_t i = first; i < first + shown; i++) {
        struct area line = area_take_top(&area, 1);

        if (is_live)
            area_on_click(line, PRESS_ROW, i);
        if (is_live && i == focus->place) {
            area_set_paper(line, PAPER_SELECTED);
            area_put(line, 0, 0, INK_ACCENT, U'▸');
        }
        draw_row(grid, &grid->rows[i], area_part(line, 1, 0, line.width - 2, 1), widths);
    }
}

void focus_move(struct focus *focus, int64_t steps)
{
    int64_t place = MIN((int64_t)focus->place + steps, (int64_t)focus->count - 1);

    focus->place = (size_t)MAX(place, 0);
    focus->is_moved = focus->is_chosen = true;
}

void focus_choose_table(struct focus *focus, const char *table)
{
    remember(focus, table, NULL);
    focus->is_chosen = true;
    focus->is_moved = false;
}

void focus_shift_sort(struct focus *focus, int direction)
{
    size_t choices = GRID_MAX_COLUMNS + 1, *column = &focus->sort_column;

    do
        *column = (*column + (direction > 0 ? 1 : choices - 1)) % choices;
    while (*column > 0 && !(focus->sortable & 1U << (*column - 1)));
    focus->is_reversed = false;
}

void focus_sort_by(struct focus *focus, size_t column)
{
    focus->is_reversed = focus->sort_column == column + 1 && !focus->is_reversed;
    focus->sort_column = column + 1;
}

void focus_free(struct focus *focus)
{
    free(focus->table);
    free(focus->name);
    *focus = (struct focus){0};
}
