#include "engine/metrics/recorder.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

struct recorder {
    struct state *state;
    pthread_t thread;
    int64_t started_at_ms;

    /* The thread's own: */
    struct metric_sample folded; /* Of the step of the history that is under way. */
    size_t folded_count;
    bool has_warned;

    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t changed;
    struct saved_state pending; /* Its activity stays when the rest is taken. */
    bool has_news;
    bool has_all_tables;
    bool is_in_session;
    bool is_stopping;
    bool is_in_outage;
    bool lacks_tables;
};

static void note_event(void *context, bool is_warning, const char *message)
{
    struct recorder *recorder = context;
    struct saved_state *pending = &recorder->pending;

    pthread_mutex_lock(&recorder->lock);
    if (pending->event_count < KEPT_EVENTS)
        *ARRAY_PUSH(pending->events, pending->event_count) = (struct engine_event){
            .at_ms = clock_wall_ms(), .is_warning = is_warning, .text = xstrdup(message)};
    pthread_mutex_unlock(&recorder->lock);
}

static double resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[128];
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;

    if (file)
        fclose(file);
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : -1;
}

static void close_step(struct recorder *recorder, struct metric_series *history)
{
    if (recorder->folded_count == 0)
        return;
    for (size_t i = 0; i < METRIC_RATE_COUNT; i++)
        recorder->folded.values[i] /= (double)recorder->folded_count;
    *ARRAY_PUSH(history->samples, history->count) = recorder->folded;
    recorder->folded_count = 0;
}

static void fold(struct recorder *recorder, const struct metric_sample *sample,
                 struct metric_series *history)
{
    struct metric_sample *folded = &recorder->folded;

    if (folded->at_ms / HISTORY_STEP_MS != sample->at_ms / HISTORY_STEP_MS)
        close_step(recorder, history);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        folded->values[i] = recorder->folded_count == 0 ? sample->values[i]
                            : i < METRIC_RATE_COUNT     ? folded->values[i] + sample->values[i]
                                                        : MAX(folded->values[i], sample->values[i]);
    folded->at_ms = sample->at_ms;
    recorder->folded_count++;
}

/* With the lock. */
static void report_no_session(struct recorder *recorder)
{
    struct saved_state *pending = &recorder->pending;
    struct metric_sample *sample = ARRAY_PUSH(pending->recent.samples, pending->recent.count);

    pending->activity.saved_at_ms = sample->at_ms = clock_wall_ms();
    for (size_t i = METRIC_RATE_COUNT; i < METRIC_COUNT; i++)
        sample->values[i] = -1;
}

static void write_news(struct recorder *recorder, struct saved_state *news, bool has_all_tables,
                       bool is_last)
{
    struct error err;

    news->activity.pid = getpid();
    news->activity.started_at_ms = recorder->started_at_ms;
    for (size_t i = 0; i < news->recent.count; i++) {
        news->recent.samples[i].values[METRIC_MEMORY_BYTES] = resident_bytes();
        fold(recorder, &news->recent.samples[i], &news->history);
    }
    if (is_last)
        close_step(recorder, &news->history);

    bool was_lost = state_close_if_lost(recorder->state);
    bool ok = state_save(recorder->state, news, has_all_tables, &err);

    if (was_lost)
        log_warning("the state database was damaged or removed; a new one takes its place");
    if (!ok && !recorder->has_warned)
        log_warning("`cdclake status` will show only what is committed: %s", err.message);
    recorder->has_warned = !ok;
    pthread_mutex_lock(&recorder->lock);
    recorder->lacks_tables = !ok || (!has_all_tables && (was_lost || recorder->lacks_tables));
    pthread_mutex_unlock(&recorder->lock);
}

static void *work(void *argument)
{
    struct recorder *recorder = argument;

    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&recorder->lock);
        if (!recorder->has_news && !recorder->is_stopping)
            clock_wait_ms(&recorder->changed, &recorder->lock, RECENT_STEP_MS);
        is_last = recorder->is_stopping;
        if (!recorder->is_in_session && !recorder->has_news && !is_last)
            report_no_session(recorder);

        struct saved_state news = recorder->pending;
        bool has_all_tables = recorder->has_all_tables;
        /* A session that gives no news is stuck, and is to look so. */
        bool is_due = recorder->has_news || !recorder->is_in_session || news.event_count > 0;

        recorder->pending = (struct saved_state){.activity = news.activity};
        news.activity.is_in_outage = recorder->is_in_outage;
        recorder->has_news = recorder->has_all_tables = false;
        pthread_mutex_unlock(&recorder->lock);
        if (is_due)
            write_news(recorder, &news, has_all_tables, is_last);
        saved_state_free(&news);
    }
    return NULL;
}

struct recorder *recorder_start(struct state *state)
{
    struct recorder *recorder = xmalloc(sizeof *recorder);
    int64_t now_ms = clock_wall_ms();

    *recorder = (struct recorder){.state = state,
                                  .started_at_ms = now_ms,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .pending.activity = {.saved_at_ms = now_ms, .lag_ms = -1},
                                  .has_news = true};
    log_set_listener(note_event, recorder);
    recorder->thread = thread_start("recorder", work, recorder);
    return recorder;
}

void recorder_stop(struct recorder *recorder, bool has_finished, const struct error *failure)
{
    log_set_listener(NULL, NULL);
    if (failure)
        note_event(recorder, true, failure->message);
    pthread_mutex_lock(&recorder->lock);
    recorder->pending.activity.saved_at_ms = clock_wall_ms();
    recorder->pending.activity.has_finished = has_finished;
    recorder->is_stopping = recorder->has_news = true;
    pthread_cond_signal(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
    free(recorder);
}

bool recorder_is_ready(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);

    bool is_ready = !recorder->has_news;

    pthread_mutex_unlock(&recorder->lock);
    return is_ready;
}

bool recorder_lacks_tables(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);

    bool lacks_tables = recorder->lacks_tables;

    pthread_mutex_unlock(&recorder->lock);
    return lacks_tables;
}

void recorder_set_outage(struct recorder *recorder, bool is_in_outage)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->is_in_outage = is_in_outage;
    recorder->has_news = true;
    pthread_cond_signal(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_take(struct recorder *recorder, struct saved_state *news, bool has_all_tables)
{
    struct saved_state *pending = &recorder->pending;

    pthread_mutex_lock(&recorder->lock);

    struct job *old_jobs = pending->jobs;
    size_t old_job_count = pending->job_count;

    while (has_all_tables && pending->table_count > 0)
        saved_table_free(&pending->tables[--pending->table_count]);
    for (size_t i = 0; i < news->table_count; i++)
        *ARRAY_PUSH(pending->tables, pending->table_count) = news->tables[i];
    for (size_t i = 0; i < news->recent.count; i++)
        *ARRAY_PUSH(pending->recent.samples, pending->recent.count) = news->recent.samples[i];
    pending->activity = news->activity;
    pending->jobs = news->jobs;
    pending->job_count = news->job_count;
    recorder->has_all_tables |= has_all_tables;
    recorder->has_news = recorder->is_in_session = true;
    pthread_cond_signal(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    news->table_count = 0;
    news->jobs = old_jobs;
    news->job_count = old_job_count;
    saved_state_free(news);
}

void recorder_end_session(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->is_in_session = false;
    recorder->pending.activity.lag_ms = -1;
    recorder->pending.activity.binlog_file[0] = '\0';
    pthread_mutex_unlock(&recorder->lock);
}
