#include "engine/writer.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

/* A commit of fewer changes needs little memory, and mostly waits for the storage. */
#define LIGHT_COMMIT_BYTES MIB

/* Just one of changes, errand, load and progress is set. */
struct job {
    STAILQ_ENTRY(job) link;
    struct changes *changes;
    struct errand errand;
    size_t bytes;
    struct sink_load *load;
    char *progress;
    char *definition;
    char *news;
};

struct lane {
    struct writer *writer;
    struct sink *sink;
    const char *label;
    STAILQ_HEAD(, job) jobs; /* The first stays here while it runs. */
    STAILQ_ENTRY(lane) link; /* In `ready`, `light` or `failed`. */
    bool is_busy;            /* Ready, running or lent. */
    bool is_paused;
    bool is_closed;
    bool is_uncommitted;
    size_t borrowers[BORROW_AS_IT_IS + 1]; /* That wait. */
    bool (*committed)(void *context);
    void *context;
    size_t commits_waiting;
    size_t uncommitted_bytes;
    struct error *failure;
    bool is_reported;
};

struct writer {
    pthread_mutex_t lock;
    pthread_cond_t work_came;
    pthread_cond_t light_work_came;
    pthread_cond_t job_ended;
    STAILQ_HEAD(lane_queue, lane) ready;
    struct lane_queue light; /* Ready for a light commit. */
    STAILQ_HEAD(, lane) failed;
    size_t job_count;
    size_t idle_count; /* Of the threads that take any job. */
    size_t backlog;
    size_t backlog_limit;
    bool stopping;
    pthread_t *threads;
    size_t thread_count;
    struct lane **lanes;
    size_t lane_count;
};

static void release(struct job *job)
{
    changes_free(job->changes);
    if (job->errand.free)
        job->errand.free(job->errand.context);
    sink_load_free(job->load);
    free(job->definition);
    free(job->news);
}

static void forget(struct job *job)
{
    free(job->progress);
    free(job);
}

static bool run(const struct lane *lane, const struct job *job, struct error *err)
{
    if (job->changes)
        return sink_apply(lane->sink, job->changes, err);
    if (job->errand.run)
        return job->errand.run(job->errand.context, lane->sink, err);
    if (job->load)
        return sink_load_add(job->load, err);
    if (!sink_commit(lane->sink, (struct sink_state){job->progress, job->definition}, err))
        return false;
    if (job->news)
        log_info("%s: %s", lane->label, job->news);
    return true;
}

/* This and the next three are called with the lock held. */
static void retire_first(struct lane *lane)
{
    struct job *job = STAILQ_FIRST(&lane->jobs);

    STAILQ_REMOVE_HEAD(&lane->jobs, link);
    lane->commits_waiting -= job->progress != NULL;
    lane->writer->backlog -= job->bytes;
    lane->writer->job_count--;
    forget(job);
}

static void drop_jobs(struct lane *lane)
{
    while (!STAILQ_EMPTY(&lane->jobs)) {
        release(STAILQ_FIRST(&lane->jobs));
        retire_first(lane);
    }
}

/* Borrowers go first, or a busy lane would never be lent. */
static void schedule(struct lane *lane)
{
    size_t borrowers = lane->borrowers[BORROW_AS_IT_IS] + lane->borrowers[BORROW_IF_COMMITTED] +
                       (lane->is_uncommitted ? 0 : lane->borrowers[BORROW_ONCE_COMMITTED]);

    if (lane->is_busy || (lane->is_paused && !lane->is_closed) || borrowers > 0 ||
        STAILQ_EMPTY(&lane->jobs))
        return;
    lane->is_busy = true;
    if (STAILQ_FIRST(&lane->jobs)->progress && lane->uncommitted_bytes < LIGHT_COMMIT_BYTES) {
        /* A thread that has worked keeps some memory, so committers are woken only at need. */
        if (lane->writer->idle_count == 0 || !STAILQ_EMPTY(&lane->writer->light))
            pthread_cond_signal(&lane->writer->light_work_came);
        STAILQ_INSERT_TAIL(&lane->writer->light, lane, link);
    } else {
        STAILQ_INSERT_TAIL(&lane->writer->ready, lane, link);
    }
    pthread_cond_signal(&lane->writer->work_came);
}

static void run_first(struct lane *lane)
{
    struct writer *writer = lane->writer;
    struct job *job = STAILQ_FIRST(&lane->jobs);
    struct error err;

    pthread_mutex_unlock(&writer->lock);

    bool ok = run(lane, job, &err);

    release(job);
    pthread_mutex_lock(&writer->lock);
    lane->is_busy = false;
    lane->uncommitted_bytes = job->progress ? 0 : lane->uncommitted_bytes + job->bytes;
    if (!job->errand.run || job->errand.writes)
        lane->is_uncommitted = !job->progress;
    if (ok && job->progress && lane->committed)
        lane->is_paused = lane->committed(lane->context);
    retire_first(lane);
    if (!ok) {
        drop_jobs(lane);
        lane->is_closed = true;
        error_keep(&lane->failure, &err);
        STAILQ_INSERT_TAIL(&writer->failed, lane, link);
    }
    schedule(lane);
    pthread_cond_broadcast(&writer->job_ended);
}

/* Light commits go first, which frees what their sinks hold. */
static void serve(struct writer *writer, bool only_light)
{
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping) {
        struct lane_queue *queue =
            only_light || !STAILQ_EMPTY(&writer->light) ? &writer->light : &writer->ready;
        struct lane *lane = STAILQ_FIRST(queue);

        if (lane) {
            STAILQ_REMOVE_HEAD(queue, link);
            run_first(lane);
        } else if (only_light) {
            pthread_cond_wait(&writer->light_work_came, &writer->lock);
        } else {
            writer->idle_count++;
            pthread_cond_wait(&writer->work_came, &writer->lock);
            writer->idle_count--;
        }
    }
    pthread_mutex_unlock(&writer->lock);
}

static void *work(void *writer)
{
    serve(writer, false);
    return NULL;
}

static void *commit_lightly(void *writer)
{
    serve(writer, true);
    return NULL;
}

struct writer *writer_start(size_t thread_count, size_t committer_count, size_t backlog_bytes)
{
    struct writer *writer = xmalloc(sizeof *writer);

    *writer = (struct writer){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .work_came = PTHREAD_COND_INITIALIZER,
                              .light_work_came = PTHREAD_COND_INITIALIZER,
                              .job_ended = PTHREAD_COND_INITIALIZER,
                              .backlog_limit = backlog_bytes,
                              .threads = xcalloc(thread_count + committer_count, sizeof(pthread_t)),
                              .thread_count = thread_count + committer_count};
    STAILQ_INIT(&writer->ready);
    STAILQ_INIT(&writer->light);
    STAILQ_INIT(&writer->failed);
    for (size_t i = 0; i < writer->thread_count; i++)
        writer->threads[i] =
            thread_start("writer", i < thread_count ? work : commit_lightly, writer);
    return writer;
}

void writer_stop(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_broadcast(&writer->work_came);
    pthread_cond_broadcast(&writer->light_work_came);
    pthread_mutex_unlock(&writer->lock);
    for (size_t i = 0; i < writer->thread_count; i++)
        pthread_join(writer->threads[i], NULL);
    for (size_t i = 0; i < writer->lane_count; i++) {
        drop_jobs(writer->lanes[i]);
        free(writer->lanes[i]->failure);
        free(writer->lanes[i]);
    }
    free(writer->lanes);
    free(writer->threads);
    free(writer);
}

struct lane *writer_add_lane(struct writer *writer, struct sink *sink, const char *label)
{
    struct lane *lane = xmalloc(sizeof *lane);

    *lane = (struct lane){.writer = writer, .sink = sink, .label = label};
    STAILQ_INIT(&lane->jobs);
    *ARRAY_PUSH(writer->lanes, writer->lane_count) = lane;
    return lane;
}

void writer_wait_for_lane(struct lane *lane)
{
    pthread_mutex_lock(&lane->writer->lock);
    while (!STAILQ_EMPTY(&lane->jobs))
        pthread_cond_wait(&lane->writer->job_ended, &lane->writer->lock);
    pthread_mutex_unlock(&lane->writer->lock);
}

bool writer_remove_lane(struct lane *lane, struct error *err)
{
    struct writer *writer = lane->writer;
    size_t i = 0;

    writer_wait_for_lane(lane);
    pthread_mutex_lock(&writer->lock);

    bool ok = !lane->failure || lane->is_reported;

    if (!ok) {
        *err = *lane->failure;
        STAILQ_REMOVE(&writer->failed, lane, lane, link);
    }
    while (writer->lanes[i] != lane)
        i++;
    writer->lanes[i] = writer->lanes[--writer->lane_count];
    pthread_mutex_unlock(&writer->lock);
    free(lane->failure);
    free(lane);
    return ok;
}

static void submit(struct lane *lane, struct job contents)
{
    struct writer *writer = lane->writer;
    struct job *job = xmalloc(sizeof *job);

    *job = contents;
    pthread_mutex_lock(&writer->lock);
    while (job->bytes > 0 && writer->backlog > 0 &&
           writer->backlog + job->bytes > writer->backlog_limit)
        pthread_cond_wait(&writer->job_ended, &writer->lock);
    STAILQ_INSERT_TAIL(&lane->jobs, job, link);
    lane->commits_waiting += job->progress != NULL;
    writer->backlog += job->bytes;
    writer->job_count++;
    if (lane->failure)
        drop_jobs(lane);
    schedule(lane);
    pthread_mutex_unlock(&writer->lock);
}

void writer_on_commit(struct lane *lane, bool (*committed)(void *context), void *context)
{
    pthread_mutex_lock(&lane->writer->lock);
    lane->committed = committed;
    lane->context = context;
    pthread_mutex_unlock(&lane->writer->lock);
}

/* Sets one of the lane's flags, and lets whoever that frees go on. */
static void set_flag(struct lane *lane, bool *flag, bool value)
{
    pthread_mutex_lock(&lane->writer->lock);
    *flag = value;
    schedule(lane);
    pthread_cond_broadcast(&lane->writer->job_ended);
    pthread_mutex_unlock(&lane->writer->lock);
}

void writer_resume(struct lane *lane)
{
    set_flag(lane, &lane->is_paused, false);
}

void writer_give_back(struct lane *lane)
{
    set_flag(lane, &lane->is_busy, false);
}

void writer_expect_commit(struct lane *lane)
{
    set_flag(lane, &lane->is_uncommitted, true);
}

void writer_close_lane(struct lane *lane)
{
    set_flag(lane, &lane->is_closed, true);
}

struct sink *writer_borrow(struct lane *lane, enum borrowing how)
{
    struct writer *writer = lane->writer;
    bool is_refused;

    pthread_mutex_lock(&writer->lock);
    lane->borrowers[how]++;
    for (;; pthread_cond_wait(&writer->job_ended, &writer->lock)) {
        bool is_unfit = how != BORROW_AS_IT_IS && lane->is_uncommitted;

        is_refused =
            how != BORROW_AS_IT_IS && (lane->is_closed || (how == BORROW_IF_COMMITTED && is_unfit));
        if (is_refused || (!lane->is_busy && !is_unfit))
            break;
    }
    lane->borrowers[how]--;
    lane->is_busy |= !is_refused;
    schedule(lane);
    pthread_mutex_unlock(&writer->lock);
    return is_refused ? NULL : lane->sink;
}

void writer_apply(struct lane *lane, struct changes *changes, size_t bytes)
{
    submit(lane, (struct job){.changes = changes, .bytes = bytes});
}

void writer_run(struct lane *lane, struct errand errand, size_t bytes)
{
    submit(lane, (struct job){.errand = errand, .bytes = bytes});
}

void writer_add_load(struct lane *lane, struct sink_load *load)
{
    submit(lane, (struct job){.load = load});
}

void writer_commit(struct lane *lane, char *progress, char *definition, char *news)
{
    submit(lane, (struct job){.progress = progress, .definition = definition, .news = news});
}

bool writer_has_commit_waiting(struct lane *lane)
{
    pthread_mutex_lock(&lane->writer->lock);

    bool waiting = lane->commits_waiting > 0;

    pthread_mutex_unlock(&lane->writer->lock);
    return waiting;
}

bool writer_is_uncommitted(struct lane *lane)
{
    pthread_mutex_lock(&lane->writer->lock);

    bool is_uncommitted = lane->is_uncommitted;

    pthread_mutex_unlock(&lane->writer->lock);
    return is_uncommitted;
}

bool writer_has_failed(struct lane *lane)
{
    pthread_mutex_lock(&lane->writer->lock);

    bool has_failed = lane->failure != NULL;

    pthread_mutex_unlock(&lane->writer->lock);
    return has_failed;
}

bool writer_wait_until_idle(struct writer *writer, int64_t ms)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->job_count > 0)
        clock_wait_ms(&writer->job_ended, &writer->lock, ms);

    bool is_idle = writer->job_count == 0;

    pthread_mutex_unlock(&writer->lock);
    return is_idle;
}

bool writer_take_failure(struct writer *writer, struct lane **lane, struct error *err)
{
    pthread_mutex_lock(&writer->lock);
    *lane = STAILQ_FIRST(&writer->failed);
    if (*lane) {
        STAILQ_REMOVE_HEAD(&writer->failed, link);
        *err = *(*lane)->failure;
        (*lane)->is_reported = true;
    }
    pthread_mutex_unlock(&writer->lock);
    return *lane != NULL;
}
