/* tui/screen.h - a screen is a list, what stands around it, and what Enter opens from a row. */
#ifndef CDCLAKE_TUI_SCREEN_H
#define CDCLAKE_TUI_SCREEN_H

#include "tui/model.h"
#include "tui/pager.h"
#include "tui/period.h"

/* What a screen may read. */
struct scene {
    const struct model *model;
    const struct facts *facts;
    struct period period;
    struct focus *inner_focus; /* Within what Enter opened, like the filter; otherwise NULL. */
    const char *inner_filter;
};

struct screen {
    const char *name; /* For --screen. */
    const char *title;
    char key;
    bool shows_history;
    /* Its rows' context is the scene. */
    struct grid (*list)(const struct scene *scene);
    /* Gives the area that it leaves for the list. `selected` is NULL if that is empty. */
    struct area (*surround)(const struct scene *scene, const struct grid *list,
                            const struct grid_row *selected, struct area area);
    void (*open)(const struct scene *scene, const struct grid_row *row, struct area area);
};

enum screen_id {
    SCREEN_OVERVIEW,
    SCREEN_CHUNKS,
    SCREEN_BUCKETS,
    SCREEN_COMPACTION,
    SCREEN_BINLOG,
    SCREEN_SCHEMA,
    SCREEN_FINDINGS,
    SCREEN_FLINK, /* Has a tab only where a job is watched. */
    SCREEN_LOG,   /* Part of the findings, at full size. */
    SCREEN_COUNT,
};

extern const struct screen overview_screen, chunks_screen, buckets_screen, compaction_screen,
    binlog_screen, schema_screen, findings_screen, flink_screen, log_screen;

/* The tabs are the first so many screens. */
static inline enum screen_id count_tabs(const struct facts *facts)
{
    return facts->parts[PART_FLINK].is_wanted ? SCREEN_LOG : SCREEN_FLINK;
}

static inline enum screen_id tab_of(enum screen_id screen)
{
    return screen == SCREEN_LOG ? SCREEN_FINDINGS : screen;
}

#endif
