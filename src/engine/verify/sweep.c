/* Reads the rows of a round, all of them, on several threads. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/utf8.h"
#include "engine/verify/reader.h"

#define WATCH_MS 200
#define LOG_MS 10000

struct sweep {
    struct trial *trial;
    size_t reader_count;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    struct chunk_range *unread;
    size_t unread_count;
    size_t reading;
    size_t running;
    uint64_t source_rows;
    bool has_failed;
    struct error err;
};

/* Takes the rows of one side, on one thread. */
struct sweeper {
    struct sweep *sweep;
    pthread_t thread;
    struct connection **connection;
    struct reader reader;
};

/* The next three need the lock. */

static void fail(struct sweep *sweep, const struct error *err)
{
    if (!sweep->has_failed)
        sweep->err = *err;
    sweep->has_failed = true;
    pthread_cond_broadcast(&sweep->changed);
}

static bool take_range(struct sweep *sweep, struct chunk_range *range)
{
    while (!sweep->has_failed && sweep->unread_count == 0 && sweep->reading > 0)
        pthread_cond_wait(&sweep->changed, &sweep->lock);
    if (sweep->has_failed || sweep->unread_count == 0)
        return false;
    *range = sweep->unread[--sweep->unread_count];
    sweep->reading++;
    return true;
}

static bool wait_for_turn(struct sweep *sweep, uint64_t size)
{
    struct verifier *verifier = sweep->trial->verifier;

    while (!sweep->has_failed && pacer_waits(&verifier->pacer, &sweep->changed, &sweep->lock))
        continue;
    pacer_begin_chunk(&verifier->pacer, verifier->pipeline->source.rows_per_second, size);
    return !sweep->has_failed;
}

/* Gives the second half of the range to an idle reader, if there is one. */
static bool share_range(struct sweeper *sweeper, struct chunk_range *range, uint64_t size,
                        bool *may_split, struct error *err)
{
    struct sweep *sweep = sweeper->sweep;
    struct strings middle = {0};

    pthread_mutex_lock(&sweep->lock);

    bool is_needed = *may_split && sweep->unread_count == 0 && sweep->reading < sweep->reader_count;

    pthread_mutex_unlock(&sweep->lock);
    if (!is_needed)
        return true;

    bool ok = chunk_find_middle(&sweeper->reader.chunks, range, size, &middle, err);

    *may_split = ok && middle.count > 0;
    if (*may_split) {
        struct chunk_range rest = {.through = range->through};

        strings_copy(&rest.after, &middle);
        strings_copy(&range->through, &middle);
        pthread_mutex_lock(&sweep->lock);
        sweep->unread[sweep->unread_count++] = rest;
        pthread_cond_broadcast(&sweep->changed);
        pthread_mutex_unlock(&sweep->lock);
    }
    strings_free(&middle);
    return ok;
}

/* Gives true, too, if another thread has failed. */
static bool read_range(struct sweeper *sweeper, struct chunk_range *range, struct error *err)
{
    struct sweep *sweep = sweeper->sweep;
    struct verifier *verifier = sweep->trial->verifier;
    const struct source_config *source = &verifier->pipeline->source;
    uint64_t size = pacer_chunk_size(verifier->pipeline, source->rows_per_second);
    bool may_split = true;
    uint64_t rows = 0;

    if (!*sweeper->connection &&
        !connection_open(&source->server, QUERY_TIMEOUT_MS, sweeper->connection, err))
        return false;
    sweeper->reader.chunks.connection = *sweeper->connection;
    for (bool is_done = false; !is_done;) {
        pthread_mutex_lock(&sweep->lock);

        bool goes_on = wait_for_turn(sweep, size);

        pthread_mutex_unlock(&sweep->lock);
        if (!goes_on)
            break;
        if (!chunk_read(&sweeper->reader.chunks, range, size, &rows, &is_done, err))
            return false;
        pthread_mutex_lock(&sweep->lock);
        sweep->source_rows += rows;
        pacer_end_chunk(&verifier->pacer, source->rows_per_second, size, rows);
        pthread_mutex_unlock(&sweep->lock);
        if (!is_done && !share_range(sweeper, range, size, &may_split, err))
            return false;
    }
    return true;
}

static void *end_thread(struct sweeper *sweeper, bool ok, struct error *err)
{
    struct sweep *sweep = sweeper->sweep;

    ok = ok && pen_finish(sweeper->reader.pen, err);
    pthread_mutex_lock(&sweep->lock);
    if (!ok)
        fail(sweep, err);
    sweep->running--;
    pthread_cond_broadcast(&sweep->changed);
    pthread_mutex_unlock(&sweep->lock);
    return NULL;
}

static void *read_source(void *argument)
{
    struct sweeper *sweeper = argument;
    struct sweep *sweep = sweeper->sweep;
    struct chunk_range range;
    struct error err;
    bool ok = true;

    pthread_mutex_lock(&sweep->lock);
    while (ok && take_range(sweep, &range)) {
        pthread_mutex_unlock(&sweep->lock);
        ok = read_range(sweeper, &range, &err);
        chunk_range_free(&range);
        pthread_mutex_lock(&sweep->lock);
        sweep->reading--;
        pthread_cond_broadcast(&sweep->changed);
    }
    pthread_mutex_unlock(&sweep->lock);
    return end_thread(sweeper, ok && reader_flush(&sweeper->reader, &err), &err);
}

static void *read_lake(void *argument)
{
    struct sweeper *sweeper = argument;
    struct sweep *sweep = sweeper->sweep;
    struct error err;
    bool ok = true;

    for (size_t count = 1; ok && count > 0;) {
        ok = reader_read_lake(&sweeper->reader, &count, &err);
        pthread_mutex_lock(&sweep->lock);
        sweep->trial->result->lake_rows += count;
        count = sweep->has_failed ? 0 : count;
        pthread_mutex_unlock(&sweep->lock);
    }
    return end_thread(sweeper, ok, &err);
}

static void show_progress(const struct sweep *sweep, int64_t elapsed_ms)
{
    const struct verified_table *result = sweep->trial->result;
    struct buf line = {0};

    utf8_append_printable(&line, span_of_text(result->label));
    buf_append_text(&line, ": read ");
    units_append_things(&line, sweep->source_rows, "row");
    buf_append_text(&line, " of the source at ");
    units_append_count(&line, sweep->source_rows * 1000 / (uint64_t)elapsed_ms);
    buf_append_text(&line, "/s, and ");
    units_append_count(&line, result->lake_rows);
    buf_append_text(&line, log_is_on_terminal() ? " of the lake\n" : " of the lake");
    if (log_is_on_terminal())
        log_set_footer(buf_text(&line));
    else
        log_info("%s", buf_text(&line));
    buf_free(&line);
}

static void watch(struct sweep *sweep)
{
    const struct verify_options *options = sweep->trial->verifier->options;
    int64_t began_ms = clock_steady_ms();
    int64_t shown_ms = began_ms;
    struct error err;

    pthread_mutex_lock(&sweep->lock);
    while (sweep->running > 0) {
        if (!control_goes_on(options->control, &err))
            fail(sweep, &err);
        if (options->shows_progress &&
            clock_steady_ms() - shown_ms >= (log_is_on_terminal() ? WATCH_MS : LOG_MS)) {
            shown_ms = clock_steady_ms();
            show_progress(sweep, shown_ms - began_ms);
        }
        clock_wait_ms(&sweep->changed, &sweep->lock, WATCH_MS);
    }
    pthread_mutex_unlock(&sweep->lock);
    if (shown_ms > began_ms)
        log_set_footer("");
}

bool trial_sweep(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    size_t count = (size_t)verifier->pipeline->parallelism;
    struct sweeper *sweepers = xcalloc(count + 1, sizeof *sweepers);
    struct sweep sweep = {.trial = trial,
                          .reader_count = count,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .unread = xcalloc(count, sizeof *sweep.unread),
                          .unread_count = 1,
                          .running = count + 1};

    trial->result->lake_rows = 0;
    for (size_t i = 0; i <= count; i++) {
        sweepers[i].sweep = &sweep;
        sweepers[i].connection = i < count ? &verifier->readers[i] : NULL;
        reader_init(&sweepers[i].reader, trial, verifier_ledger_bytes(verifier) / (count + 1));
        sweepers[i].thread =
            thread_start("verifier", i < count ? read_source : read_lake, &sweepers[i]);
    }
    watch(&sweep);
    for (size_t i = 0; i <= count; i++) {
        pthread_join(sweepers[i].thread, NULL);
        reader_free(&sweepers[i].reader);
    }
    while (sweep.unread_count > 0)
        chunk_range_free(&sweep.unread[--sweep.unread_count]);
    free(sweep.unread);
    free(sweepers);
    trial->result->source_rows = sweep.source_rows;
    if (sweep.has_failed)
        *err = sweep.err;
    return !sweep.has_failed && verifier_read_end(verifier, &trial->round.high, err);
}
