/* engine/plan/planner.h - what the files that make a plan share. */
#ifndef CDCLAKE_ENGINE_PLAN_PLANNER_H
#define CDCLAKE_ENGINE_PLAN_PLANNER_H

#include "engine/plan/plan.h"
#include "mysql/retained.h"

#define PLANNER_TIMEOUT_MS 300000

struct planner {
    const struct pipeline *pipeline;
    struct plan *plan;
    struct connection *connection;
    struct retained_binlog retained;
    int64_t replica_deadline_ms;
    bool has_known_table;
    bool has_dropped_table;
    bool has_adopted_table;
    bool is_now_visible; /* SELECTs see all that lies before the plan's `now`. */
    bool has_given_start;
    struct position given_start;   /* By scan.startup.mode. */
    int64_t next_foreign_write_ms; /* When the last of the adopted tables' writers is overdue. */
    struct answer *answers;        /* By table, while the new ones are planned. */
};

typedef bool planning_step(struct planner *planner, struct planned_table *table, struct error *err);

/* An ERROR_TABLE blocks just that table. */
MUST_CHECK bool planner_for_each_table(struct planner *planner, planning_step *step,
                                       struct error *err);
/* For a binlog connection of its own. */
uint32_t planner_server_id(const struct planner *planner);
bool planner_starts_in_the_past(const struct planner *planner);
/* Needs that. */
MUST_CHECK bool planner_find_given_start(struct planner *planner, struct error *err);

/* Reads the definitions of those that have no commit of ours, and starts them. */
MUST_CHECK bool plan_new_tables(struct planner *planner, struct error *err);
/* For a table with its definition, whose lake table is foreign and may be adopted. */
MUST_CHECK bool plan_adoption(struct planner *planner, struct planned_table *table,
                              struct error *err);
/* These two block some of those tables: the ones that are still written to, and the ones whose
 * start would skip a change. */
MUST_CHECK bool plan_await_foreign_writers(struct planner *planner, struct error *err);
MUST_CHECK bool plan_check_gaps(struct planner *planner, struct error *err);

/* For a table that has read a commit of ours: lets it go on there, or gives it a reason to reload.
 */
MUST_CHECK bool plan_known_table(struct planner *planner, struct planned_table *table,
                                 struct error *err);
/* Notes the rules that touch none of the plan's tables. */
void plan_note_settings(struct plan *plan, const struct pipeline *pipeline);

#endif
