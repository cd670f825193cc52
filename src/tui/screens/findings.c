/* Each finding with its evidence and its fix. */
#include "tui/screens/shared.h"

#define LEAST_DETAIL_HEIGHT 8

static const struct finding *finding_of(const struct grid_row *row)
{
    return row->subject;
}

static struct reading read_severity(const struct grid_row *row)
{
    return severity_reading(finding_of(row)->severity);
}

static struct reading read_id(const struct grid_row *row)
{
    return TEXT(row->name, severity_ink(finding_of(row)->severity));
}

static struct reading read_evidence(const struct grid_row *row)
{
    return TEXT(finding_of(row)->evidence, INK_TEXT);
}

static const struct grid_column finding_columns[] = {
    {.title = "", .notation = AS_COUNT, .read = read_severity},
    {.title = "FINDING", .is_name = true, .read = read_id},
    {.title = "TABLE", .spare = 1, .is_name = true, .read = read_table_name},
    {.title = "EVIDENCE", .width = 16, .read = read_evidence},
};

static struct grid list_findings(const struct scene *scene)
{
    const struct findings *findings = &scene->model->assessment.findings;
    struct grid grid = GRID_OF(finding_columns);

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        grid_add(&grid, (struct grid_row){.table = finding->table,
                                          .name = finding->id,
                                          .subject = finding,
                                          .context = scene});
    }
    grid.when_empty = model_is_pending(scene->model) ? "Still looking…" : "✔ Nothing is wrong";
    return grid;
}

static void open_finding(const struct scene *scene, const struct grid_row *row, struct area area)
{
    size_t rule = rule_find(row->name);
    struct pager pager;

    area = panel_open(area, rule < rule_count() ? rule_at(rule)->title : "Finding", NULL);
    pager_begin(&pager, scene->inner_focus, area);
    write_finding(&pager.rest, finding_of(row));
    pager_end(&pager);
}

static int height_of_finding(const struct grid_row *row, int width)
{
    width -= 6 + FINDING_MARGIN; /* The panel, and the pager's bar. */
    return 3 + text_height(finding_of(row)->evidence, width) +
           text_height(finding_of(row)->fix, width);
}

static struct area surround_findings(const struct scene *scene, const struct grid *findings,
                                     const struct grid_row *selected, struct area area)
{
    bool has_log = scene->facts->parts[PART_ENGINE].is_wanted;

    if (has_log && area.width < WIDE)
        draw_log(scene,
                 area_take_bottom(&area, selected ? MAX(area.height / 4, 5) : area.height - 4));

    struct area top =
        selected ? take_list_area(&area, findings, LEAST_DETAIL_HEIGHT) : area_take_top(&area, 4);

    if (has_log && area.width >= WIDE)
        draw_log(scene, area_take_right(&area, selected ? area.width / 2 : area.width));
    stack_previews(scene, findings, selected, area, height_of_finding, open_finding);
    return top;
}

const struct screen findings_screen = {.name = "findings",
                                       .title = "Findings",
                                       .key = '7',
                                       .shows_history = true,
                                       .list = list_findings,
                                       .surround = surround_findings,
                                       .open = open_finding};
