/* tui/screens/shared.h - the columns and panels that several screens have. */
#ifndef CDCLAKE_TUI_SCREENS_SHARED_H
#define CDCLAKE_TUI_SCREENS_SHARED_H

#include "tui/screen.h"

/* From these sizes on, a screen shows more panels. */
#define WIDE 130
#define TALL 36

#define FINDING_MARGIN 10

#define TABLE_COLUMN                                                                               \
    {                                                                                              \
        .title = "TABLE", .width = 12, .is_name = true, .read = read_table_name                    \
    }
#define LOAD_COLUMN(rank)                                                                          \
    {                                                                                              \
        .title = "LOAD", .notation = AS_SHARE, .width = 10, .widest = 28, .spare = (rank),         \
        .read = read_load, .draw = draw_load                                                       \
    }

/* For rows that list_tables made. */
const struct table_facts *table_of(const struct grid_row *row);
enum ink ink_of(const struct grid_row *row, enum topic topic);
/* It does not say "streaming" unless an engine is seen to. */
const char *phase_of(const struct grid_row *row);
struct reading read_load(const struct grid_row *row);
void draw_load(struct area cell, const struct grid_row *row);
struct reading read_commit_age(const struct grid_row *row);
struct reading read_behind(const struct grid_row *row);
struct reading read_loss(const struct grid_row *row);
/* For any row whose context is the scene. */
const struct scene *scene_of(const struct grid_row *row);
struct reading read_table_name(const struct grid_row *row);
struct reading read_row_name(const struct grid_row *row);

/* Adds every table: the worst on any topic from `first` to `last` first. */
void list_tables(struct grid *grid, const struct scene *scene, enum topic first, enum topic last);
/* Draws a grid, and frees it. It scrolls if Enter opened it. Otherwise, unless all rows fit, it
 * starts with the highest in the column with that index. */
void show_inner_grid(const struct scene *scene, struct grid *grid, size_t column, struct area area);
/* Takes the list's share off the top of the area, which keeps at least `least` lines if it can. */
struct area take_list_area(struct area *area, const struct grid *list, int least);
/* Fills the area with what Enter would open, from the selected row on, each as high as it needs. */
void stack_previews(const struct scene *scene, const struct grid *list,
                    const struct grid_row *selected, struct area area,
                    int (*height_of)(const struct grid_row *row, int width),
                    void (*open)(const struct scene *scene, const struct grid_row *row,
                                 struct area area));

/* NAN for a moment of 0. */
double age_of(const struct scene *scene, int64_t at_ms);
/* Why a part has no facts, or else `otherwise`. */
const char *explain_part(const struct scene *scene, enum part_id part, const char *otherwise);
/* For a panel's corner: "stale" if the part's facts are, or else NULL. */
const char *stale_note(const struct scene *scene, enum part_id part);
/* The time until a position is purged. */
struct reading loss_reading(const struct scene *scene, const struct table_facts *table,
                            const struct standing *standing);
struct reading severity_reading(enum severity severity);
struct reading engine_reading(const struct facts *facts);
struct reading flink_reading(const struct model *model);
struct reading catch_up_reading(const struct facts *facts);
/* As area_write_entry. What is not known shows as "unknown". */
void write_figure(struct area *area, const char *label, enum notation notation,
                  struct reading reading);
void write_lag(const struct scene *scene, struct area *area);
/* Its severity, id and table, and then its evidence and its fix. */
void write_finding(struct area *area, const struct finding *finding);

/* A panel with the graph of one of the engine's figures over the scene's period. */
void draw_metric(const struct scene *scene, enum metric metric, struct area area);
/* A panel with the last lines of the engine's log within the period. */
void draw_log(const struct scene *scene, struct area area);
/* A panel with what the source keeps of its binlog. */
void draw_retention(const struct scene *scene, struct area area);
/* A panel with the main figures of the Flink job. */
void draw_flink_summary(const struct scene *scene, struct area area);
/* All that is known of the row's table. */
void open_table(const struct scene *scene, const struct grid_row *row, struct area area);

#endif
