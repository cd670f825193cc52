/* engine/plan/planner.h - what the files that make a plan share. */
#ifndef CDCLAKE_ENGINE_PLAN_PLANNER_H
#define CDCLAKE_ENGINE_PLAN_PLANNER_H

#include "engine/plan/plan.h"

struct planner {
    const struct pipeline *pipeline;
    struct plan *plan;
    struct connection *connection;
    struct retained_binlog retained;
    int64_t replica_deadline_ms;
    bool has_known_table;
    bool has_dropped_table;
    bool has_start;
    struct position start; /* Of new tables. */
};

/* For a table whose sink has a commit of ours: starts it there, or gives it a reason to reload. */
MUST_CHECK bool plan_known_table(struct planner *planner, struct planned_table *table,
                                 struct error *err);
/* Notes the rules that touch none of the plan's tables. */
void plan_note_settings(struct plan *plan, const struct pipeline *pipeline);

#endif
