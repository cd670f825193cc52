/* All that is known of one table. */
#include "tui/screens/shared.h"

static void draw_source(const struct grid_row *row, struct area area)
{
    const struct table_facts *table = table_of(row);

    area = panel_open(area, "Source", stale_note(scene_of(row), PART_SOURCE));
    if (!table->source) {
        area_explain(area, explain_part(scene_of(row), PART_SOURCE, "Not on the server"));
        return;
    }
    write_figure(&area, "Rows, about", AS_COUNT, NUMBER(table->source->rows));
    write_figure(&area, "Changed", AS_AGE,
                 NUMBER(age_of(scene_of(row), table->source->updated_at_ms)));
    write_figure(&area, "Behind", AS_BYTES, read_behind(row));
    write_figure(&area, "Loss in", AS_DURATION, read_loss(row));
}

static void draw_sync(const struct grid_row *row, struct area area)
{
    const struct table_facts *table = table_of(row);

    area = panel_open(area, "Sync", phase_of(row));
    if (!table->live && !table->position) {
        area_explain(area, "cdclake has not written it");
        return;
    }
    write_figure(&area, "Rows loaded", AS_COUNT, NUMBER(table->tally.rows_loaded));
    write_figure(&area, "Changes", AS_COUNT, NUMBER(table->tally.changes));
    write_figure(&area, "Reloads", AS_COUNT, NUMBER(table->repairs.reloads));
    write_figure(&area, "Keys re-read", AS_COUNT, NUMBER(table->repairs.reread_keys));
    write_figure(&area, "Zero dates", AS_COUNT, NUMBER(table->tally.zero_dates));
}

static void draw_stored(const struct grid_row *row, struct area area)
{
    const struct lake_table *lake = table_of(row)->lake;

    area = panel_open(area, "Lake", stale_note(scene_of(row), PART_LAKE));
    if (!lake || lake->is_unreadable) {
        area_explain(area, lake ? "Unreadable"
                                : explain_part(scene_of(row), PART_LAKE, "Not in the lake yet"));
        return;
    }
    write_figure(&area, "Size", AS_BYTES, NUMBER(lake->stats.bytes));
    write_figure(&area, "Data files", AS_COUNT, NUMBER(lake->stats.data_files));
    write_figure(&area, "Delete files", AS_COUNT, NUMBER(lake->stats.delete_files));
    write_figure(&area, "Snapshots", AS_COUNT, NUMBER(lake->stats.snapshot_count));
    write_figure(&area, "Last commit", AS_AGE, read_commit_age(row));
}

static void write_texts(const struct table_facts *table, struct area *area)
{
    struct buf position = {0};

    if (table->position) {
        position_append_text(table->position, &position);
        area_write_paragraph(area, FINDING_MARGIN, "Position", INK_TEXT, buf_text(&position));
    }
    if (table->lake) {
        area_write_paragraph(area, FINDING_MARGIN, "Location", INK_TEXT, table->lake->location);
        area_write_paragraph(area, FINDING_MARGIN, "Unread", INK_WARNING,
                             table->lake->unknown_because);
    }
    buf_free(&position);
}

void open_table(const struct scene *scene, const struct grid_row *row, struct area area)
{
    const struct findings *findings = &scene->model->assessment.findings;
    struct area heading = area_take_top(&area, 1), panels = area_take_top(&area, 7);
    struct pager pager;

    area_take_left(&heading, 1);
    line_write_name(&heading, INK_STRONG, row->table);
    draw_source(row, area_take_share(&panels, 3));
    draw_sync(row, area_take_share(&panels, 2));
    draw_stored(row, panels);
    area_take_left(&area, 1);
    pager_begin(&pager, scene->inner_focus, area);
    write_texts(table_of(row), &pager.rest);
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].table && strcmp(findings->items[i].table, row->table) == 0) {
            area_take_top(&pager.rest, 1);
            write_finding(&pager.rest, &findings->items[i]);
        }
    }
    pager_end(&pager);
}
