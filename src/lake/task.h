/* lake/task.h - what a table format's tasks are made of. lake/upkeep.h says how they behave. */
#ifndef CDCLAKE_LAKE_TASK_H
#define CDCLAKE_LAKE_TASK_H

#include "lake/upkeep.h"

/* One table for each kind of task. */
struct task_functions {
    bool (*run)(void *task, struct task_control *control, struct error *err);
    bool (*commit)(void *task, struct error *err);
    void (*free)(void *task);
};

struct task {
    const struct task_functions *functions;
    void *self;
    struct task_summary summary;
};

/* A commit costs more than compacting a small partition or bucket, so one task takes many of them.
 * It leaves enough of a table's `group_count` to keep other threads busy. */
static inline bool task_has_room(size_t parts, uint64_t input_bytes, size_t group_count,
                                 uint64_t target_file_bytes)
{
    return parts == 0 || (parts < MIN(group_count / 4, 256) && input_bytes < target_file_bytes / 2);
}

/* Leaves task->functions NULL if it has nothing to do. */
typedef bool task_planner(void *sink, const struct upkeep_request *request, struct task *task,
                          struct error *err);

/* ERROR_TRANSIENT once the flag is set. */
MUST_CHECK static inline bool task_check_wanted(const atomic_bool *cancelled, struct error *err)
{
    return !atomic_load(cancelled) || error_set(err, ERROR_TRANSIENT, "the task was cancelled");
}

/* The commit of a task that only removes files. */
static inline bool task_commit_nothing(void *task, struct error *err)
{
    (void)task;
    (void)err;
    return true;
}

#endif
