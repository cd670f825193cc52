#include "observe/observer.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/replace_file.h"
#include "base/shared.h"
#include "base/thread.h"
#include "observe/collect/parts.h"
#include "observe/figures.h"

#define STOP_PATIENCE_MS 300
#define LONGEST_REST_MS 30000
#define RETRY_MS 5000

static const struct {
    collector *collect;
    const char *subject;
    int64_t shortest_pause_ms;
    int64_t rest_factor; /* It pauses for so many times as long as its round took. */
    int64_t overdue_ms;
} kinds[PART_COUNT] = {
    [PART_SOURCE] = {.collect = collect_source,
                     .subject = "the source",
                     .shortest_pause_ms = 2000,
                     .rest_factor = 2,
                     .overdue_ms = 5000},
    [PART_LAKE] = {.collect = collect_lake,
                   .subject = "the lake",
                   .rest_factor = 4,
                   .overdue_ms = 30000},
    [PART_ENGINE] = {.collect = collect_engine, .subject = "the state folder", .overdue_ms = 5000},
    [PART_ADVICE] = {.collect = collect_advice,
                     .subject = "the analysis of the source's tables",
                     .shortest_pause_ms = 300000,
                     .overdue_ms = 120000},
    [PART_FLINK] = {.collect = collect_flink,
                    .subject = "Flink",
                    .shortest_pause_ms = 1000,
                    .overdue_ms = 20000},
};

struct worker {
    struct observer *observer;
    enum part_id id;
    bool is_wanted;
    pthread_t thread;
    struct interrupter link;

    void *part;
    int64_t collected_at_ms;
    int64_t busy_since_ms; /* On the steady clock; 0 between rounds. */
    bool was_tried;
    bool has_failed;
    struct error failure;
    bool is_forced;
};

struct observer {
    struct observer_options options;
    json_t *remembered_binlog;
    atomic_bool is_stopping;

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t changed;
    struct worker workers[PART_COUNT];
    uint64_t rounds;
    json_t *waits;
};

/* Called with the lock held. Gives how long to pause. */
static int64_t run_round(struct worker *worker)
{
    struct observer *observer = worker->observer;
    struct round round = {.options = &observer->options,
                          .link = &worker->link,
                          .earlier = worker->part,
                          .remembered = observer->remembered_binlog,
                          .is_stopping = &observer->is_stopping,
                          .is_forced = worker->is_forced,
                          .began_at_ms = clock_wall_ms()};
    void *part = NULL;
    struct error err;

    worker->is_forced = false;
    worker->busy_since_ms = clock_steady_ms();
    pthread_mutex_unlock(&observer->lock);

    bool ok = kinds[worker->id].collect(&round, &part, &err);

    pthread_mutex_lock(&observer->lock);
    shared_release(ok ? worker->part : part);
    if (ok) {
        worker->part = part;
        worker->collected_at_ms = round.began_at_ms;
    } else {
        worker->failure = err;
    }

    int64_t rest_ms = (clock_steady_ms() - worker->busy_since_ms) * kinds[worker->id].rest_factor;
    int64_t pause_ms = MAX(kinds[worker->id].shortest_pause_ms, MIN(rest_ms, LONGEST_REST_MS));

    worker->busy_since_ms = 0;
    worker->has_failed = !ok;
    worker->was_tried = true;
    observer->rounds++;
    pthread_cond_broadcast(&observer->changed);
    return MAX(ok ? pause_ms : MIN(pause_ms, RETRY_MS), observer->options.interval_ms);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct observer *observer = worker->observer;

    pthread_mutex_lock(&observer->lock);
    for (int64_t due_ms = 0; !atomic_load(&observer->is_stopping);) {
        int64_t left_ms = due_ms - clock_steady_ms();

        if (left_ms > 0 && !worker->is_forced) {
            clock_wait_ms(&observer->changed, &observer->lock, MIN(left_ms, LONGEST_REST_MS));
            continue;
        }

        int64_t pause_ms = run_round(worker);

        due_ms = observer->options.interval_ms > 0 ? clock_steady_ms() + pause_ms : INT64_MAX;
    }
    pthread_mutex_unlock(&observer->lock);
    interrupter_replace(&worker->link, NULL);
    return NULL;
}

/* A file that is missing or damaged is as good as an empty one. */
static void recall(struct observer *observer)
{
    const char *path = observer->options.memory_path;
    json_t *memory = path ? json_load_file(path, 0, NULL) : NULL;
    json_t *waits = json_object_get(memory, "waiting_since_ms");

    observer->remembered_binlog = json_incref(json_object_get(memory, "binlog"));
    observer->waits = json_is_object(waits) ? json_incref(waits) : json_object();
    json_decref(memory);
}

struct observer *observer_start(const struct observer_options *options)
{
    const struct tool_options *subject = options->subject;
    const bool is_there[PART_COUNT] = {[PART_SOURCE] = subject->has_source,
                                       [PART_LAKE] = subject->has_lake,
                                       [PART_ENGINE] = subject->has_engine && !subject->flink.url,
                                       [PART_ADVICE] = subject->has_source,
                                       [PART_FLINK] = subject->flink.url != NULL};
    struct observer *observer = xcalloc(1, sizeof *observer);

    observer->options = *options;
    pthread_mutex_init(&observer->lock, NULL);
    pthread_cond_init(&observer->changed, NULL);
    recall(observer);
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        struct worker *worker = &observer->workers[id];

        *worker = (struct worker){.observer = observer,
                                  .id = id,
                                  .is_wanted = is_there[id] && (options->parts & PART_BIT(id)),
                                  .link = INTERRUPTER_INIT};
        if (worker->is_wanted)
            worker->thread = thread_start(part_name(id), work, worker);
    }
    return observer;
}

static bool were_tried(const struct observer *observer, unsigned parts)
{
    for (enum part_id id = 0; id < PART_COUNT; id++) {
        const struct worker *worker = &observer->workers[id];

        if ((parts & PART_BIT(id)) && worker->is_wanted && !worker->was_tried)
            return false;
    }
    return true;
}

bool observer_wait(struct observer *observer, unsigned parts, int64_t ms)
{
    int64_t began_ms = clock_steady_ms();

    pthread_mutex_lock(&observer->lock);
    for (int64_t left_ms = ms; left_ms > 0 && !were_tried(observer, parts);
         left_ms = ms - (clock_steady_ms() - began_ms))
        clock_wait_ms(&observer->changed, &observer->lock, MIN(left_ms, LONGEST_REST_MS));

    bool is_done = were_tried(observer, parts);

    pthread_mutex_unlock(&observer->lock);
    return is_done;
}

uint64_t observer_rounds(struct observer *observer)
{
    pthread_mutex_lock(&observer->lock);

    uint64_t rounds = observer->rounds;

    pthread_mutex_unlock(&observer->lock);
    return rounds;
}

static struct part describe_part(const struct worker *worker)
{
    int64_t busy_ms = worker->busy_since_ms > 0 ? clock_steady_ms() - worker->busy_since_ms : 0;
    struct part part = {.is_wanted = worker->is_wanted,
                        .collected_at_ms = worker->collected_at_ms,
                        .is_pending = worker->is_wanted && !worker->was_tried,
                        .failure_kind = ERROR_TRANSIENT};

    if (part.is_pending || busy_ms > kinds[worker->id].overdue_ms) {
        part.unknown_because = xasprintf("no answer from %s for %s", kinds[worker->id].subject,
                                         figure_duration(busy_ms).text);
    } else if (worker->has_failed) {
        part.unknown_because = xstrdup(worker->failure.message);
        part.failure_kind = worker->failure.kind;
    }
    return part;
}

static char *name_lake(const struct tool_options *subject)
{
    struct buf text = {0};

    if (subject->catalogs.folder) {
        buf_append_text(&text, "--warehouse ");
        append_shell_word(&text, subject->catalogs.folder);
    } else {
        append_shell_word(&text, subject->pipeline_path ? subject->pipeline_path : "PIPELINE");
    }
    return buf_take_text(&text);
}

struct facts *observer_look(struct observer *observer)
{
    const struct tool_options *subject = observer->options.subject;
    struct facts *facts = xcalloc(1, sizeof *facts);

    facts->pipeline = &subject->pipeline;
    facts->pipeline_path = subject->pipeline_path;
    facts->lake_argument = name_lake(subject);
    facts->names_tables = tool_options_name_tables(subject);
    facts->holdings = xcalloc(1, sizeof *facts->holdings);
    pthread_mutex_lock(&observer->lock);
    facts->now_ms = clock_wall_ms();
    for (size_t i = 0; i < PART_COUNT; i++) {
        facts->parts[i] = describe_part(&observer->workers[i]);
        facts->holdings->parts[i] = shared_keep(observer->workers[i].part);
    }
    facts_join(facts, observer->waits);
    pthread_mutex_unlock(&observer->lock);
    return facts;
}

void observer_refresh(struct observer *observer, unsigned parts)
{
    pthread_mutex_lock(&observer->lock);
    for (enum part_id id = 0; id < PART_COUNT; id++)
        observer->workers[id].is_forced |= (parts & PART_BIT(id)) != 0;
    pthread_cond_broadcast(&observer->changed);
    pthread_mutex_unlock(&observer->lock);
}

bool observer_remember(struct observer *observer, struct error *err)
{
    pthread_mutex_lock(&observer->lock);

    const struct source_part *source = observer->workers[PART_SOURCE].part;
    json_t *memory = json_pack("{s:o?, s:O}", "binlog",
                               source ? binlog_files_to_json(&source->facts)
                                      : json_deep_copy(observer->remembered_binlog),
                               "waiting_since_ms", observer->waits);
    char *text = json_dumps(memory, JSON_COMPACT);

    json_decref(memory);
    pthread_mutex_unlock(&observer->lock);

    bool ok = replace_file(observer->options.memory_path, span_of_text(text), err);

    free(text);
    return ok;
}

bool observer_stop(struct observer *observer)
{
    pthread_mutex_lock(&observer->lock);
    atomic_store(&observer->is_stopping, true);
    pthread_cond_broadcast(&observer->changed);
    pthread_mutex_unlock(&observer->lock);
    for (size_t i = 0; i < PART_COUNT; i++) {
        struct worker *worker = &observer->workers[i];

        /* An idle connection is closed in good order, which keeps it out of the server's log. */
        pthread_mutex_lock(&observer->lock);
        if (worker->busy_since_ms > 0)
            interrupter_fire(&worker->link);
        pthread_mutex_unlock(&observer->lock);
    }

    bool is_stuck = false;

    for (size_t i = 0; i < PART_COUNT; i++) {
        struct worker *worker = &observer->workers[i];

        if (!worker->is_wanted)
            continue;
        /* One that has tried once is not stuck unless it tries again. */
        if (observer->options.interval_ms == 0 && observer_wait(observer, PART_BIT(i), 0)) {
            pthread_join(worker->thread, NULL);
        } else if (is_stuck || !thread_join_within(worker->thread, STOP_PATIENCE_MS)) {
            pthread_detach(worker->thread);
            is_stuck = true;
        }
    }
    if (is_stuck)
        return false;
    for (size_t i = 0; i < PART_COUNT; i++)
        shared_release(observer->workers[i].part);
    json_decref(observer->remembered_binlog);
    json_decref(observer->waits);
    free(observer);
    return true;
}

struct facts *observe_once(const struct observer_options *options)
{
    struct observer *observer = observer_start(options);

    observer_wait(observer, ALL_PARTS, TIME_NEVER);

    struct facts *facts = observer_look(observer);

    observer_stop(observer); /* Every round has ended, so no thread can be stuck. */
    return facts;
}
