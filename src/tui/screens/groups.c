#include "tui/screens/groups.h"

enum {
    MARGIN = 4,
    MOST_PREVIEWED_GROUPS = 32,
};

static void list_groups(struct grid *grid, const struct scene *scene,
                        const struct table_facts *table)
{
    const struct inspection *inspection = &table->lake->inspection;

    for (size_t i = 0; i < inspection->group_count; i++) {
        const struct file_group *group = &inspection->groups[i];

        grid_add(grid, (struct grid_row){.name = *group->partition ? group->partition : NULL,
                                         .subject = table,
                                         .part = group,
                                         .context = scene});
    }
}

static const struct lake_table *inspected_of(const struct grid_row *row)
{
    const struct lake_table *lake = table_of(row)->lake;

    return lake && lake->is_inspected ? lake : NULL;
}

const struct file_group *group_of(const struct grid_row *row)
{
    return row->part ? row->part : inspected_of(row) ? &inspected_of(row)->layout.total : NULL;
}

const struct lake_table *paimon_of(const struct grid_row *row)
{
    return inspected_of(row) && inspected_of(row)->format == SINK_PAIMON ? inspected_of(row) : NULL;
}

const struct lake_table *iceberg_of(const struct grid_row *row)
{
    return paimon_of(row) ? NULL : inspected_of(row);
}

struct reading read_bucket(const struct grid_row *row)
{
    return NUMBER(known(group_of(row)->bucket));
}

struct reading read_data_files(const struct grid_row *row)
{
    return NUMBER(group_of(row) ? (double)group_of(row)->data_files : NAN);
}

struct reading read_small_files(const struct grid_row *row)
{
    if (!group_of(row))
        return NUMBER(NAN);
    return JUDGED(group_of(row)->small_files,
                  group_of(row)->small_files > 1 ? ink_of(row, TOPIC_SMALL_FILES) : INK_TEXT);
}

static size_t count_groups(const struct grid_row *row)
{
    return inspected_of(row) ? inspected_of(row)->inspection.group_count : 0;
}

static int height_of_finding(const struct finding *finding, int width)
{
    return finding ? text_height(finding->evidence, width - MARGIN) +
                         text_height(finding->fix, width - MARGIN)
                   : 0;
}

int groups_side_width(const struct grid_row *row, int width)
{
    return group_of(row) && width >= WIDE ? width / 4 : 0;
}

int groups_panel_height(const struct grid_row *row, const struct finding *finding, int width)
{
    return (int)MIN(count_groups(row), MOST_PREVIEWED_GROUPS) + 3 +
           height_of_finding(finding, width - 4) + (finding != NULL);
}

void draw_groups_panel(const struct grid_row *row, struct groups_panel panel, struct area area)
{
    const struct scene *scene = scene_of(row);
    const struct lake_table *lake = table_of(row)->lake;
    const struct finding *finding = panel.finding;

    area = panel_open(area, row->table,
                      stale_note(scene, PART_LAKE) ? stale_note(scene, PART_LAKE) : panel.note);
    if (count_groups(row) == 0) {
        area_explain(area, !lake ? explain_part(scene, PART_LAKE, "It is not in the lake yet.")
                           : lake->unknown_because ? lake->unknown_because
                           : lake->stats.is_repeat
                               ? "Its files are shown with the first shard of its merged table."
                               : "It has no files.");
        return;
    }

    int height = height_of_finding(finding, area.width);

    if (finding && area.height > height + (int)MIN(count_groups(row), 4)) {
        struct area lines = area_take_bottom(&area, height);

        area_write_paragraph(&lines, MARGIN, severity_mark(finding->severity),
                             severity_ink(finding->severity), finding->evidence);
        area_write_paragraph(&lines, MARGIN, "Fix", INK_GOOD, finding->fix);
    }
    list_groups(&panel.grid, scene, table_of(row));
    show_inner_grid(scene, &panel.grid, panel.worst_column, area);
}
