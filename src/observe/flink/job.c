#include "observe/flink/job.h"

const char *flink_state_name(const struct flink_job *job)
{
    switch (job->condition) {
    case FLINK_UNREACHABLE:
        return "UNREACHABLE";
    case FLINK_MISSING:
        return "MISSING";
    case FLINK_RESTARTING:
        return "RESTARTING";
    case FLINK_STARTING:
        return "STARTING";
    case FLINK_ENDED:
    case FLINK_RUNNING:
        break;
    }
    return job->state;
}

const struct flink_task *flink_most_held_task(const struct flink_job *job)
{
    const struct flink_task *held = NULL;

    for (size_t i = 0; i < job->task_count; i++) {
        if (job->tasks[i].back_pressure > (held ? held->back_pressure : -1))
            held = &job->tasks[i];
    }
    return held;
}
