/* lake/upkeep.h - keeps a lake table healthy: compaction, snapshot expiry and orphan removal.
 *
 * Work comes as tasks. Planning and committing one are calls on its sink, and are made only while
 * the sink has nothing uncommitted. In between it runs on another thread, beside the sink's writes,
 * commits and loads, beside the table's other tasks, and beside other programs. No task changes the
 * table's rows, and each carries the engine's stored state forward.
 *
 * A sink need not have been started, and its table need not be ours.
 */
#ifndef CDCLAKE_LAKE_UPKEEP_H
#define CDCLAKE_LAKE_UPKEEP_H

#include <stdatomic.h>

#include "lake/sink.h"

struct task;

enum upkeep_goal {
    UPKEEP_ROUTINE, /* Beside the stream: only what is due by the table's options. */
    UPKEEP_TIDY,    /* On request: all that is worth doing now. */
    UPKEEP_FULL,    /* Until no deletes, and no more files than the data needs, are left. */
    UPKEEP_RESCALE, /* Paimon: rewrite every partition into `bucket_count` buckets. */
};

struct upkeep_request {
    enum upkeep_goal goal;
    int32_t bucket_count;
    size_t memory_bytes; /* For each task, however large its input. */
    bool is_loading;     /* Loaded rows are still to come, and must lose to today's deletes. */
};

enum task_kind {
    TASK_COMPACT,  /* Rewrites or promotes data files, or folds delete files. */
    TASK_METADATA, /* Merges manifests. */
    TASK_EXPIRE,
    TASK_ORPHANS,
};

struct task_summary {
    enum task_kind kind;
    const char *description; /* Such as "merge 5 sorted runs of bucket 3". Owned by the task. */
    uint64_t input_files;
    uint64_t input_bytes;
};

/* Shared with the thread that watches a task. */
struct task_control {
    atomic_bool cancelled;
    atomic_uint_fast64_t bytes_done; /* Rises to about input_bytes. */
};

/* Gives the most urgent task whose inputs no other open task holds, or NULL. Writes nothing, and is
 * cheap when there is nothing to do, since it follows every commit. Planning and committing over
 * and over with one request comes to an end. */
MUST_CHECK bool sink_plan_task(struct sink *sink, const struct upkeep_request *request,
                               struct task **task, struct error *err);

struct task_summary task_summary(const struct task *task);
/* Soon after it is cancelled it fails with ERROR_TRANSIENT, as it does if another program has
 * removed its inputs. No failure of a task harms its sink. */
MUST_CHECK bool task_run(struct task *task, struct task_control *control, struct error *err);
/* After a successful run. Our own commits since the plan never make it fail; if another program's
 * do, it gives ERROR_TRANSIENT and changes nothing. */
MUST_CHECK bool task_commit(struct task *task, struct error *err);
/* Removes its output unless that was committed. A call on its sink, but allowed while that has
 * uncommitted work. Accepts NULL. */
void task_free(struct task *task);

#endif
