#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "engine/upkeep/keeper_state.h"

bool ward_enqueue(struct ward *ward)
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

bool ward_note_figures(struct ward *ward, uint64_t new_commits)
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
    bool is_backlogged = ward_note_figures(ward, 1);

    pthread_mutex_lock(&keeper->lock);

    bool gets_turn =
        (!keeper->is_winding_down || ward->is_owed || is_backlogged) && ward_enqueue(ward);

    pthread_mutex_unlock(&keeper->lock);
    return is_backlogged && gets_turn;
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
        keeper->workers[i].thread = thread_start("upkeep", worker_run, &keeper->workers[i]);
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
    ward_enqueue(ward);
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
    ward_enqueue(ward);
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
        ward_enqueue(keeper->wards[i]);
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
