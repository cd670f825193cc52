/* observe/flink/job.h - what a Flink cluster tells of one job. Part of facts.h, and as there, times
 * are on our wall clock and 0 where unknown. */
#ifndef CDCLAKE_OBSERVE_FLINK_JOB_H
#define CDCLAKE_OBSERVE_FLINK_JOB_H

#include "observe/flink/offset_line.h"

#define FLINK_NOT_RUNNING "the Flink job is not seen to run, so not all of it can be measured"

/* A chain of operators. Its figures are negative where they are unknown. */
struct flink_task {
    char *id;
    char *name;
    char *label; /* The name, and what tells it from another task of that name. */
    char *state;
    int64_t parallelism;
    bool has_inputs;
    double records_in; /* From other tasks and to them, since it last started. */
    double records_out;
    double back_pressure; /* Both are shares of the last minute, of the subtask with most. */
    double busy;
};

/* One of Flink CDC's source operators. */
struct flink_source {
    int64_t sampled_at_ms;
    int64_t read_at_ms; /* When it last gave a record, or else started. */
    int64_t lag_ms;     /* Of that record, at that time; negative for none, or a snapshot's. */
    double records;
};

struct flink_failure {
    int64_t at_ms;
    char *cause; /* The innermost exception. */
};

struct flink_checkpoints {
    char *unknown_because;
    int64_t interval_ms; /* 0 if it takes none. Never less than the pause between two. */
    int64_t timeout_ms;
    int64_t completed;
    int64_t failed;
    int64_t failed_in_a_row; /* Since the last that completed, among the ten that Flink keeps. */
    char *failure;           /* Why the newest of those failed, or NULL. */
    int64_t restored_at_ms;

    int64_t begun_at_ms; /* Of the last that completed, like the rest. */
    int64_t ended_at_ms;
    int64_t bytes;
};

/* The first change after a logged position that the job's counters do not account for. */
struct flink_unread {
    char *label;
    int64_t since_ms;
};

/* Where the job would resume. */
struct flink_positions {
    struct offset_line *lines; /* One for each source, all of one completed checkpoint; or none. */
    size_t count;
    char *unknown_because;
    int64_t checkpoint_at_ms;
    int64_t read_at_ms;

    struct flink_unread *unread;
    size_t unread_count;
    bool are_drained; /* The binlog was read to its end from each, and had nothing for the job. */
};

enum flink_condition {
    FLINK_UNREACHABLE,
    FLINK_MISSING,
    FLINK_ENDED,      /* Finished, cancelled, failed or suspended, or on its way there. */
    FLINK_RESTARTING, /* Also while it starts again after a failure. */
    FLINK_STARTING,   /* Also if it is RUNNING, and some of its tasks are not. */
    FLINK_RUNNING,
};

struct flink_job {
    enum flink_condition condition;
    char *absent_because; /* "why; remedy" for the first two conditions, which have nothing else. */

    char *id;
    char *name;
    char *state; /* Flink's word. */
    bool is_batch;
    int64_t started_at_ms;
    int64_t state_since_ms;
    int64_t parallelism; /* Of the task with most. */
    struct flink_task *tasks;
    size_t task_count;

    char *failures_unknown_because;
    struct flink_failure *failures; /* Newest first; Flink keeps 16. */
    size_t failure_count;
    int64_t restarts; /* Negative if unknown. */

    struct flink_checkpoints checkpoints;

    char *counters_unknown_because; /* If not, there is a source. */
    struct flink_source *sources;
    size_t source_count;
    int64_t sampled_at_ms; /* The oldest of the sources', and then their first and last record. */
    int64_t oldest_read_ms;
    int64_t newest_read_ms;
    double records;
    double records_per_second;

    struct flink_positions *positions; /* Never NULL. They are read only beside a server. */
};

/* Flink's word, or ours where that is missing or would mislead. */
const char *flink_state_name(const struct flink_job *job);
/* The one with most back-pressure; NULL if that is known of none. */
const struct flink_task *flink_most_held_task(const struct flink_job *job);

#endif
