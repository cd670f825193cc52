/* tui/screens/groups.h - rows for the buckets of a Paimon table, or the partitions of an Iceberg
 * one, and the figures that they share with rows for whole tables. */
#ifndef CDCLAKE_TUI_SCREENS_GROUPS_H
#define CDCLAKE_TUI_SCREENS_GROUPS_H

#include "tui/screens/shared.h"

#define PARTITION_COLUMN                                                                           \
    {                                                                                              \
        .title = "PARTITION", .spare = 1, .is_name = true, .read = read_row_name                   \
    }
#define BUCKET_COLUMN                                                                              \
    {                                                                                              \
        .title = "BUCKET", .notation = AS_COUNT, .spare = 1, .sorts_upward = true,                 \
        .read = read_bucket                                                                        \
    }

/* These take the row of a table or of a group, and give NULL for a table that was not inspected.
 * The group of a whole table is the sum of all. */
const struct file_group *group_of(const struct grid_row *row);
const struct lake_table *paimon_of(const struct grid_row *row);
const struct lake_table *iceberg_of(const struct grid_row *row);

struct reading read_bucket(const struct grid_row *row);
struct reading read_data_files(const struct grid_row *row);
struct reading read_small_files(const struct grid_row *row);

/* A panel with the groups of the row's table, or why it has none, and a finding about them. */
struct groups_panel {
    struct grid grid;    /* Without rows. */
    size_t worst_column; /* What comes first if they do not all fit. */
    const char *note;
    const struct finding *finding; /* May be NULL. */
};

void draw_groups_panel(const struct grid_row *row, struct groups_panel panel, struct area area);
/* Of the graph beside that panel, if there is room for one. */
int groups_side_width(const struct grid_row *row, int width);
int groups_panel_height(const struct grid_row *row, const struct finding *finding, int width);

#endif
