#include "engine/upkeep/keeper.h"

#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/damage.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/stored/progress.h"

#define NICENESS 5
#define LOST_RACES_IN_A_ROW 5
#define REST_AFTER_FAILURE_MS 60000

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
static bool enqueue(struct ward *ward)
{
    struct keeper *keeper = ward->keeper;

    if (keeper->is_cancelled || ward->is_removed || clock_steady_ms() < ward->rests_until_ms)
        return false;
    if (!ward->is_queued)
        STAILQ_INSERT_TAIL(&keeper->queue, ward, link);
    ward->is_queued = true;
    ward->is_owed = false;
    pthread_cond_signal(&keeper->work_came);
    return true;
}

/* For whoever has the sink. Gives whether it is backlogged. */
static bool note_figures(struct ward *ward, uint64_t new_commits)
{
    struct sink_facts facts = sink_facts(ward->sink);

    pthread_mutex_lock(&ward->keeper->lock);
    ward->figures = (struct ward_figures){ward->figures.commits + new_commits, facts.stats,
                                          facts.is_backlogged};
    pthread_mutex_unlock(&ward->keeper->lock);
    return facts.is_backlogged;
}

static bool on_commit(void *context)
{
    struct ward *ward = context;
    struct keeper *keeper = ward->keeper;
    bool is_backlogged = note_figures(ward, 1);

    pthread_mutex_lock(&keeper->lock);

    bool gets_turn = (!keeper->is_winding_down || ward->is_owed || is_backlogged) && enqueue(ward);

    pthread_mutex_unlock(&keeper->lock);
    return is_backlogged && gets_turn;
}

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
    if (!note_figures(ward, 0) || !has_more_coming)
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
    bool has_more_coming = ((task || !ok) && enqueue(ward)) || ward->open_tasks > 0;

    pthread_mutex_unlock(&keeper->lock);
    if (is_lent)
        give_back(ward, has_more_coming);
    return task;
}

static bool fail_errand(void *cause, struct sink *sink, struct error *err)
{
    (void)sink;
    return error_set(err, ERROR_TABLE, "%s", (const char *)cause);
}

/* Needs the lock. Readers need the file too, and without compaction the table would only grow. */
static bool must_block(const struct ward *ward, const struct task *task, const struct error *err)
{
    return ward->keeper->request.goal == UPKEEP_ROUTINE && !ward->is_removed &&
           task_summary(task).kind == TASK_COMPACT && tells_of_damage(err->message) &&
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

    bool has_more_coming = enqueue(ward) || ward->open_tasks > 0;
    bool blocks = !ok && must_block(ward, task, &err);

    pthread_mutex_unlock(&keeper->lock);
    if (blocks)
        writer_run(
            ward->lane,
            (struct errand){.run = fail_errand, .free = free, .context = xstrdup(err.message)}, 0);
    task_free(task);
    give_back(ward, has_more_coming);
}

static void *work(void *argument)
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

struct keeper *keeper_start(struct upkeep_request request, size_t thread_count)
{
    struct keeper *keeper = xmalloc(sizeof *keeper);

    request.memory_bytes /= thread_count;
    *keeper = (struct keeper){.request = request,
                              .wards_lock = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .work_came = PTHREAD_COND_INITIALIZER,
                              .turn_ended = PTHREAD_COND_INITIALIZER,
                              .workers = xcalloc(thread_count, sizeof *keeper->workers),
                              .worker_count = thread_count};
    STAILQ_INIT(&keeper->queue);
    for (size_t i = 0; i < thread_count; i++) {
        keeper->workers[i].keeper = keeper;
        keeper->workers[i].thread = thread_start("upkeep", work, &keeper->workers[i]);
    }
    return keeper;
}

void keeper_cancel(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);

    bool was_cancelled = keeper->is_cancelled;

    keeper->is_cancelled = true;
    pthread_cond_broadcast(&keeper->work_came);
    pthread_mutex_unlock(&keeper->lock);
    for (size_t i = 0; i < keeper->worker_count; i++)
        atomic_store(&keeper->workers[i].control.cancelled, true);
    pthread_mutex_lock(&keeper->wards_lock);
    for (size_t i = 0; !was_cancelled && i < keeper->ward_count; i++)
        writer_close_lane(keeper->wards[i]->lane);
    pthread_mutex_unlock(&keeper->wards_lock);
}

static void clear_record(struct ward *ward)
{
    strings_free(&ward->record.tasks);
    free(ward->record.failure);
    ward->record.failure = NULL;
}

static void free_ward(struct ward *ward)
{
    writer_on_commit(ward->lane, NULL, NULL);
    clear_record(ward);
    free(ward);
}

void keeper_free(struct keeper *keeper)
{
    keeper_cancel(keeper);
    for (size_t i = 0; i < keeper->worker_count; i++)
        pthread_join(keeper->workers[i].thread, NULL);
    for (size_t i = 0; i < keeper->ward_count; i++)
        free_ward(keeper->wards[i]);
    free(keeper->wards);
    free(keeper->workers);
    free(keeper);
}

struct ward *keeper_add(struct keeper *keeper, struct lane *lane, struct sink *sink,
                        const char *label)
{
    struct ward *ward = xmalloc(sizeof *ward);

    *ward = (struct ward){
        .keeper = keeper, .lane = lane, .sink = sink, .label = label, .goal = keeper->request.goal};
    writer_on_commit(lane, on_commit, ward);
    pthread_mutex_lock(&keeper->wards_lock);
    pthread_mutex_lock(&keeper->lock);
    *ARRAY_PUSH(keeper->wards, keeper->ward_count) = ward;
    enqueue(ward);
    pthread_mutex_unlock(&keeper->lock);
    pthread_mutex_unlock(&keeper->wards_lock);
    return ward;
}

void keeper_remove(struct keeper *keeper, struct ward *ward)
{
    size_t at = 0;

    writer_close_lane(ward->lane);
    pthread_mutex_lock(&keeper->wards_lock);
    pthread_mutex_lock(&keeper->lock);
    while (keeper->wards[at] != ward)
        at++;
    keeper->wards[at] = keeper->wards[--keeper->ward_count];
    pthread_mutex_unlock(&keeper->wards_lock);
    ward->is_removed = true;
    if (ward->is_queued)
        STAILQ_REMOVE(&keeper->queue, ward, ward, link);
    for (size_t i = 0; i < keeper->worker_count; i++) {
        if (keeper->workers[i].ward == ward)
            atomic_store(&keeper->workers[i].control.cancelled, true);
    }
    while (ward->workers > 0)
        pthread_cond_wait(&keeper->turn_ended, &keeper->lock);
    pthread_mutex_unlock(&keeper->lock);
    free_ward(ward);
}

void keeper_aim(struct ward *ward, enum upkeep_goal goal)
{
    pthread_mutex_lock(&ward->keeper->lock);
    clear_record(ward);
    ward->goal = goal;
    ward->rests_until_ms = 0;
    enqueue(ward);
    pthread_mutex_unlock(&ward->keeper->lock);
}

bool keeper_has_reached_aim(struct ward *ward, struct buf *outcome, bool *has_failed)
{
    const struct ward_record *record = &ward->record;

    pthread_mutex_lock(&ward->keeper->lock);

    bool has_reached = ward->goal == ward->keeper->request.goal;

    if (has_reached && record->failure) {
        buf_printf(outcome, "%s: %s; ", ward->label, record->failure->message);
        *has_failed = true;
    }
    for (size_t i = 0; has_reached && i < record->tasks.count; i++)
        buf_printf(outcome, "%s: %s; ", ward->label, record->tasks.items[i]);
    pthread_mutex_unlock(&ward->keeper->lock);
    return has_reached;
}

void keeper_look_again(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    for (size_t i = 0; i < keeper->ward_count; i++)
        enqueue(keeper->wards[i]);
    pthread_mutex_unlock(&keeper->lock);
}

void keeper_wind_down(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);
    keeper->is_winding_down = true;
    pthread_mutex_unlock(&keeper->lock);
}

static bool is_idle(const struct keeper *keeper)
{
    return keeper->busy_workers == 0 && (keeper->is_cancelled || STAILQ_EMPTY(&keeper->queue));
}

bool keeper_wait_until_idle(struct keeper *keeper, int64_t ms)
{
    pthread_mutex_lock(&keeper->lock);
    if (!is_idle(keeper))
        clock_wait_ms(&keeper->turn_ended, &keeper->lock, ms);

    bool has_ended = is_idle(keeper);

    pthread_mutex_unlock(&keeper->lock);
    return has_ended;
}

struct keeper_progress keeper_progress(struct keeper *keeper)
{
    pthread_mutex_lock(&keeper->lock);

    struct keeper_progress progress = {.bytes_done = keeper->bytes_finished,
                                       .bytes_total = keeper->bytes_finished};

    for (size_t i = 0; i < keeper->worker_count; i++) {
        struct worker *worker = &keeper->workers[i];
        uint64_t done = atomic_load(&worker->control.bytes_done);

        progress.running += worker->input_bytes > 0;
        progress.bytes_done += MIN(done, worker->input_bytes);
        progress.bytes_total += worker->input_bytes;
    }
    pthread_mutex_unlock(&keeper->lock);
    return progress;
}

void keeper_list_jobs(struct keeper *keeper, struct job **jobs, size_t *count)
{
    pthread_mutex_lock(&keeper->lock);
    for (size_t i = 0; i < keeper->worker_count; i++) {
        struct worker *worker = &keeper->workers[i];
        uint64_t done = atomic_load(&worker->control.bytes_done);

        if (worker->description)
            *ARRAY_PUSH(*jobs, *count) = (struct job){.table = xstrdup(worker->ward->label),
                                                      .description = xstrdup(worker->description),
                                                      .started_at_ms = worker->started_at_ms,
                                                      .bytes_done = MIN(done, worker->input_bytes),
                                                      .bytes_total = worker->input_bytes};
    }
    pthread_mutex_unlock(&keeper->lock);
}

struct ward_figures ward_figures(struct ward *ward)
{
    pthread_mutex_lock(&ward->keeper->lock);

    struct ward_figures figures = ward->figures;

    pthread_mutex_unlock(&ward->keeper->lock);
    return figures;
}

const struct ward_record *ward_record(const struct ward *ward)
{
    return &ward->record;
}
