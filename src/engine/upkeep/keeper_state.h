/* engine/upkeep/keeper_state.h - what the keeper and its workers share. */
#ifndef CDCLAKE_ENGINE_UPKEEP_KEEPER_STATE_H
#define CDCLAKE_ENGINE_UPKEEP_KEEPER_STATE_H

#include <pthread.h>
#include <sys/queue.h>

#include "engine/upkeep/keeper.h"

struct ward {
    struct keeper *keeper;
    struct lane *lane;
    struct sink *sink;
    const char *label;
    STAILQ_ENTRY(ward) link;
    bool is_queued;
    bool is_owed; /* Its turn came while it had uncommitted work. */
    size_t open_tasks;
    int lost_races;
    int64_t rests_until_ms;
    struct ward_record record;
    struct ward_figures figures;
    enum upkeep_goal goal;
    size_t workers; /* That are giving it a turn. */
    bool is_removed;
};

struct worker {
    struct keeper *keeper;
    pthread_t thread;
    struct task_control control;
    struct ward *ward;
    uint64_t input_bytes; /* Of the task that it runs, like the next two. */
    const char *description;
    int64_t started_at_ms;
};

/* The writer's lock may be held when ours is taken, so never call the writer with ours. */
struct keeper {
    struct upkeep_request request;
    pthread_mutex_t wards_lock; /* Comes before both, and keeps the list of wards as it is. */
    pthread_mutex_t lock;
    pthread_cond_t work_came;
    pthread_cond_t turn_ended;
    STAILQ_HEAD(, ward) queue;
    struct ward **wards;
    size_t ward_count;
    struct worker *workers;
    size_t worker_count;
    size_t busy_workers;
    uint64_t bytes_finished;
    bool is_winding_down;
    bool is_cancelled;
};

/* Needs the lock. Gives whether the table will get its turn. */
bool ward_enqueue(struct ward *ward);
/* For whoever has the sink. Gives whether it is backlogged. */
bool ward_note_figures(struct ward *ward, uint64_t new_commits);
/* A thread's function, for a struct worker. */
void *worker_run(void *argument);

#endif
