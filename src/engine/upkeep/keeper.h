/* engine/upkeep/keeper.h - runs the tables' upkeep tasks on threads of low priority, beside the
 * writer.
 *
 * A table is looked at when it is added, after each commit and after each of its tasks. A task
 * borrows the sink only to be planned and to be committed. Safe from any thread.
 */
#ifndef CDCLAKE_ENGINE_UPKEEP_KEEPER_H
#define CDCLAKE_ENGINE_UPKEEP_KEEPER_H

#include "engine/writer.h"
#include "lake/upkeep.h"
#include "state/activity.h"

struct keeper;
struct ward;

struct keeper_progress {
    size_t running;
    uint64_t bytes_done; /* Of the tasks that were begun. */
    uint64_t bytes_total;
};

/* A table as its last commit or task left it. */
struct ward_figures {
    uint64_t commits; /* The writer's, since the table was added. */
    struct sink_stats stats;
    bool is_backlogged;
};

/* What was done for one table. */
struct ward_record {
    struct strings tasks;  /* Their descriptions, except under UPKEEP_ROUTINE. */
    struct error *failure; /* The last one, or NULL. */
};

/* The request's memory is for all threads together. */
struct keeper *keeper_start(struct upkeep_request request, size_t thread_count);
/* Cancels what is running, and makes no lane wait any more. */
void keeper_cancel(struct keeper *keeper);
/* Before writer_stop. */
void keeper_free(struct keeper *keeper);

/* Borrows the lane, its sink and the label. */
struct ward *keeper_add(struct keeper *keeper, struct lane *lane, struct sink *sink,
                        const char *label);
/* Cancels the table's tasks, waits for them to end, and closes its lane. */
void keeper_remove(struct keeper *keeper, struct ward *ward);
/* Has the table worked on with a higher goal, until nothing is left to do or a task fails. */
void keeper_aim(struct ward *ward, enum upkeep_goal goal);
/* False while that goes on. Afterwards it appends what was done, or why it failed, each with "; "
 * after it. */
bool keeper_has_reached_aim(struct ward *ward, struct buf *outcome, bool *has_failed);
/* For work that only time brings about, such as expiry in an idle table. */
void keeper_look_again(struct keeper *keeper);
/* From now on a commit brings no new work, unless it leaves its table backlogged. */
void keeper_wind_down(struct keeper *keeper);
/* As writer_wait_until_idle. */
bool keeper_wait_until_idle(struct keeper *keeper, int64_t ms);
struct keeper_progress keeper_progress(struct keeper *keeper);
/* Appends the tasks that are running. */
void keeper_list_jobs(struct keeper *keeper, struct job **jobs, size_t *count);
struct ward_figures ward_figures(struct ward *ward);
/* Once the keeper is idle. */
const struct ward_record *ward_record(const struct ward *ward);

#endif
