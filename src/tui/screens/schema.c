/* What happened to each table besides changes of its rows, and the changes that are under way. */
#include <stdio.h>

#include "tui/screens/shared.h"

enum {
    LEAST_DETAIL_HEIGHT = 8,
    LINES_PER_CHANGE = 2,
};

/* NULL unless cdclake has committed to the table. */
static const struct dossier *dossier_of(const struct table_facts *table)
{
    return table->lake && table->lake->is_ours ? &table->lake->dossier : NULL;
}

static const struct happening *newest_of(const struct table_facts *table)
{
    const struct dossier *dossier = dossier_of(table);

    return dossier && dossier->history.count > 0
               ? &dossier->history.items[dossier->history.count - 1]
               : NULL;
}

static enum ink ink_of_happening(const struct happening *happening)
{
    return happening->tag || happening->kind == HAPPENING_DROP ? INK_WARNING : INK_ACCENT;
}

static struct reading read_column_count(const struct grid_row *row)
{
    const struct dossier *dossier = dossier_of(table_of(row));

    return NUMBER(dossier ? (double)dossier->definition.column_count : NAN);
}

static struct reading read_change_count(const struct grid_row *row)
{
    const struct dossier *dossier = dossier_of(table_of(row));

    return NUMBER(dossier ? (double)dossier->history.count : NAN);
}

static struct reading read_age(const struct grid_row *row)
{
    const struct happening *newest = newest_of(table_of(row));

    return NUMBER(age_of(scene_of(row), newest ? newest->at_ms : 0));
}

static struct reading read_kind(const struct grid_row *row)
{
    const struct happening *newest = newest_of(table_of(row));

    if (table_of(row)->change.shadow)
        return TEXT("under way", INK_WARNING);
    return newest ? TEXT(happening_kind_name(newest->kind), ink_of_happening(newest))
                  : TEXT(NULL, INK_TEXT);
}

static struct reading read_text(const struct grid_row *row)
{
    const struct happening *newest = newest_of(table_of(row));

    if (table_of(row)->change.shadow)
        return TEXT(shadow_tool_name(table_of(row)->change.tool), INK_TEXT);
    return TEXT(newest ? newest->text : NULL, INK_TEXT);
}

static const struct grid_column columns[] = {
    TABLE_COLUMN,
    {.title = "COLUMNS", .notation = AS_COUNT, .spare = 3, .read = read_column_count},
    {.title = "CHANGES", .notation = AS_COUNT, .read = read_change_count},
    {.title = "LAST", .notation = AS_AGE, .width = 10, .sorts_upward = true, .read = read_age},
    {.title = "KIND", .width = 14, .spare = 2, .read = read_kind},
    {.title = "WHAT", .width = 20, .read = read_text},
};

static int64_t last_changed_ms(const struct table_facts *table)
{
    return table->change.shadow ? INT64_MAX : newest_of(table) ? newest_of(table)->at_ms : 0;
}

static int compare_by_last_change(const void *left, const void *right)
{
    const struct table_facts *a = table_of(left), *b = table_of(right);
    int64_t x = last_changed_ms(a), y = last_changed_ms(b);

    return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

static struct grid list(const struct scene *scene)
{
    struct grid grid = GRID_OF(columns);

    list_tables(&grid, scene, TOPIC_ANY, TOPIC_ANY);
    if (grid.row_count > 0)
        qsort(grid.rows, grid.row_count, sizeof *grid.rows, compare_by_last_change);
    return grid;
}

static void draw_change(const struct scene *scene, const struct table_facts *table,
                        struct area area)
{
    const struct online_change *change = &table->change;
    struct area line = area_take_top(&area, 1), progress = area_take_right(&line, line.width / 2);
    double rows = table->source ? (double)table->source->rows : NAN;
    char text[96];

    line_printf(&line, INK_STRONG, "%s ", table->label);
    line_printf(&line, INK_LABEL, "→ %s", change->shadow);
    snprintf(text, sizeof text, " %s of ≈%s rows", FIGURE(COUNT, change->rows_copied),
             FIGURE(COUNT, rows));
    line_write_right(&progress, INK_TEXT, text);
    area_take_left(&progress, 1);
    draw_gauge(progress, INK_WARNING, (double)change->rows_copied / rows);
    line_printf(&area, INK_TEXT, "  %s", shadow_tool_name(change->tool));
    if (change->started_at_ms > 0)
        line_printf(&area, INK_TEXT, ", for %s",
                    FIGURE(DURATION, age_of(scene, change->started_at_ms)));
    if (change->instant == INSTANT_WOULD_SERVE)
        line_write(&area, INK_WARNING, " · ALGORITHM=INSTANT would serve");
    if (dossier_of(table))
        line_write(&area, change->is_followed ? INK_GOOD : INK_WARNING,
                   change->is_followed ? " · no reload" : " · will reload");
}

static void draw_changes(const struct scene *scene, struct area *area)
{
    const struct facts *facts = scene->facts;
    int count = 0, most = area->height >= TALL ? 8 : 2;
    char title[64];

    for (size_t i = 0; i < facts->table_count; i++)
        count += facts->tables[i].change.shadow != NULL;
    snprintf(title, sizeof title, count > 0 ? "Online schema changes %d" : "Online schema changes",
             count);

    struct area inside =
        panel_open(area_take_top(area, MAX(MIN(count, most) * LINES_PER_CHANGE, 1) + 2), title,
                   stale_note(scene, PART_SOURCE));

    if (count == 0)
        line_write(&inside, INK_LABEL, explain_part(scene, PART_SOURCE, "None in progress"));
    for (size_t i = 0; i < facts->table_count; i++) {
        if (facts->tables[i].change.shadow)
            draw_change(scene, &facts->tables[i], area_take_top(&inside, LINES_PER_CHANGE));
    }
}

static void write_history(const struct history *history, struct area *area)
{
    if (history->count == 0)
        area_write_wrapped(area, INK_LABEL, "No changes since its first sync.");
    for (size_t i = history->count; i-- > 0;) {
        const struct happening *happening = &history->items[i];
        struct area line = area_take_top(area, 1);

        line_printf(&line, INK_LABEL, "%s  ", FIGURE(MOMENT, known_moment(happening->at_ms)));
        line_write(&line, ink_of_happening(happening), happening_kind_name(happening->kind));
        area_write_paragraph(area, 2, "", INK_TEXT, happening->text);
        area_write_paragraph(area, 10, "  kept as", INK_GOOD, happening->tag);
    }
}

static void write_columns(const struct table_definition *definition, struct area *area)
{
    for (size_t i = 0; i < definition->column_count && area->height > 0; i++) {
        const struct source_column *column = &definition->columns[i];
        struct area line = area_take_top(area, 1),
                    name = area_take_left(&line, MIN(line.width * 2 / 5, 28));

        line_write(&name, INK_ACCENT, definition_is_key(definition, i) ? "● " : "  ");
        line_write_name(&name, INK_TEXT, column->name);
        line_printf(&line, INK_LABEL, " %s%s", column->type, column->nullable ? "" : " not null");
    }
}

static int width_of_columns(int width)
{
    return MIN(width / 2, 70);
}

static int height_of_history(const struct grid_row *row, int width)
{
    const struct dossier *dossier = dossier_of(table_of(row));
    int height = 0;

    width -= 6; /* The panel, and the pager's bar. */
    for (size_t i = 0; dossier && i < dossier->history.count; i++) {
        const struct happening *happening = &dossier->history.items[i];

        height += 1 + text_height(happening->text, width - width_of_columns(width) - 4) +
                  (happening->tag != NULL);
    }
    return MAX(height, dossier ? (int)MIN(dossier->definition.column_count, 16) : 1) + 2;
}

static void open_history(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct dossier *dossier = dossier_of(table_of(row));
    struct pager pager;

    area = panel_open(area, row->table, stale_note(scene, PART_LAKE));
    if (!dossier) {
        area_explain(area, explain_part(scene, PART_LAKE,
                                        "Only tables that cdclake has written keep a history."));
        return;
    }
    pager_begin(&pager, scene->inner_focus, area);

    struct area side = area_take_right(&pager.rest, width_of_columns(pager.rest.width));

    area_take_right(&pager.rest, 2);
    write_history(&dossier->history, &pager.rest);
    write_columns(&dossier->definition, &side);
    area_take_top(&pager.rest, side.y - pager.rest.y);
    pager_end(&pager);
}

static struct area surround(const struct scene *scene, const struct grid *tables,
                            const struct grid_row *selected, struct area area)
{
    draw_changes(scene, &area);

    struct area top = take_list_area(&area, tables, LEAST_DETAIL_HEIGHT);

    stack_previews(scene, tables, selected, area, height_of_history, open_history);
    return top;
}

const struct screen schema_screen = {.name = "schema",
                                     .title = "Schema",
                                     .key = '6',
                                     .list = list,
                                     .surround = surround,
                                     .open = open_history};
