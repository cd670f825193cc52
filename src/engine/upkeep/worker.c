/* One of the keeper's threads. It gives tables their turns: a task is planned, run and committed.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crew.h"
#include "base/log.h"
#include "engine/stored/progress.h"
#include "engine/upkeep/keeper_state.h"

#define NICENESS 5
#define LOST_RACES_IN_A_ROW 5
#define REST_AFTER_FAILURE_MS 60000

/* Needs the lock. A lost race is tried again at once, a few times. */
static void note_failure(struct ward *ward, const struct error *err)
{
    struct keeper *keeper = ward->keeper;
    bool is_routine = keeper->request.goal == UPKEEP_ROUTINE;

    if (keeper->is_cancelled || ward->is_removed ||
        (err->kind == ERROR_TRANSIENT && ++ward->lost_races < LOST_RACES_IN_A_ROW))
        return;
    if (is_routine &&
        (!ward->record.failure || strcmp(ward->record.failure->message, err->message) != 0))
        log_warning("%s: upkeep failed, and will be tried again: %s", ward->label, err->message);
    if (!ward->record.failure)
        ward->record.failure = xmalloc(sizeof *err);
    *ward->record.failure = *err;
    ward->goal = keeper->request.goal;
    ward->rests_until_ms = is_routine ? clock_steady_ms() + REST_AFTER_FAILURE_MS : INT64_MAX;
}

/* The lane stays paused only while there is a backlog and a task to end it. */
static void give_back(struct ward *ward, bool has_more_coming)
{
    if (!ward_note_figures(ward, 0) || !has_more_coming)
        writer_resume(ward->lane);
    writer_give_back(ward->lane);
}

static struct task *plan(struct worker *worker, struct ward *ward)
{
    struct keeper *keeper = worker->keeper;
    struct upkeep_request request = keeper->request;
    struct task *task = NULL;
    struct error err;
    bool is_lent = writer_borrow(ward->lane, BORROW_IF_COMMITTED) != NULL;

    pthread_mutex_lock(&keeper->lock);
    request.goal = ward->goal;
    pthread_mutex_unlock(&keeper->lock);
    request.is_loading = is_lent && progress_is_loading(sink_facts(ward->sink).committed.progress);

    bool ok = !is_lent || sink_plan_task(ward->sink, &request, &task, &err);

    pthread_mutex_lock(&keeper->lock);
    ward->is_owed |= !is_lent;
    ward->open_tasks += task != NULL;
    worker->input_bytes = task ? task_summary(task).input_bytes : 0;
    worker->description = task ? task_summary(task).description : NULL;
    worker->started_at_ms = clock_wall_ms();
    if (!ok)
        note_failure(ward, &err);
    if (is_lent && ward->open_tasks == 0 && request.goal == ward->goal)
        ward->goal = keeper->request.goal;

    /* Another thread may find a second task, as in another bucket. */
    bool has_more_coming = ((task || !ok) && ward_enqueue(ward)) || ward->open_tasks > 0;

    pthread_mutex_unlock(&keeper->lock);
    if (is_lent)
        give_back(ward, has_more_coming);
    return task;
}

static bool fail_errand(void *cause, struct sink *sink, struct error *err)
{
    (void)sink;
    *err = *(const struct error *)cause;
    err->kind = ERROR_TABLE;
    return false;
}

/* Needs the lock. Readers need the file too, and without compaction the table would only grow. */
static bool must_block(const struct ward *ward, const struct task *task, const struct error *err)
{
    return ward->keeper->request.goal == UPKEEP_ROUTINE && !ward->is_removed &&
           task_summary(task).kind == TASK_COMPACT && err->is_damage &&
           (err->kind == ERROR_TABLE || ward->lost_races >= LOST_RACES_IN_A_ROW);
}

static void carry_out(struct worker *worker, struct ward *ward, struct task *task)
{
    struct keeper *keeper = worker->keeper;
    struct error err;
    bool ok = task_run(task, &worker->control, &err);
    bool can_commit = ok && writer_borrow(ward->lane, BORROW_ONCE_COMMITTED);

    if (can_commit)
        ok = task_commit(task, &err);
    else
        writer_borrow(ward->lane, BORROW_AS_IT_IS);
    pthread_mutex_lock(&keeper->lock);
    if (!ok) {
        note_failure(ward, &err);
    } else if (can_commit) {
        ward->lost_races = 0;
        if (ward->goal != UPKEEP_ROUTINE)
            strings_add(&ward->record.tasks, task_summary(task).description);
    }
    keeper->bytes_finished += worker->input_bytes;
    worker->input_bytes = 0;
    worker->description = NULL;
    atomic_store(&worker->control.bytes_done, 0);
    ward->open_tasks--;

    bool has_more_coming = ward_enqueue(ward) || ward->open_tasks > 0;
    bool blocks = !ok && must_block(ward, task, &err);

    pthread_mutex_unlock(&keeper->lock);
    if (blocks) {
        struct error *cause = NULL;

        error_keep(&cause, &err);
        writer_run(ward->lane, (struct errand){.run = fail_errand, .free = free, .context = cause},
                   0);
    }
    task_free(task);
    give_back(ward, has_more_coming);
}

void *worker_run(void *argument)
{
    struct worker *worker = argument;
    struct keeper *keeper = worker->keeper;

    /* On Linux this touches only the calling thread. */
    if (keeper->request.goal == UPKEEP_ROUTINE)
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    pthread_mutex_lock(&keeper->lock);
    while (!keeper->is_cancelled) {
        struct ward *ward = STAILQ_FIRST(&keeper->queue);

        if (!ward) {
            pthread_cond_wait(&keeper->work_came, &keeper->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&keeper->queue, link);
        ward->is_queued = false;
        ward->workers++;
        worker->ward = ward;
        atomic_store(&worker->control.cancelled, false);
        keeper->busy_workers++;
        /* Helpers have the usual priority, so they would slow the stream. */
        crew_refuse_help(keeper->request.goal == UPKEEP_ROUTINE && !keeper->is_winding_down);
        pthread_mutex_unlock(&keeper->lock);

        struct task *task = plan(worker, ward);

        if (task)
            carry_out(worker, ward, task);
        pthread_mutex_lock(&keeper->lock);
        ward->workers--;
        worker->ward = NULL;
        keeper->busy_workers--;
        pthread_cond_broadcast(&keeper->turn_ended);
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}
