/* Reads the rows of a round: all of them on several threads, or only those of the suspects. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/utf8.h"
#include "engine/verify/clerk.h"
#include "engine/verify/lens.h"
#include "mysql/key_reader.h"
#include "row/key_set.h"
#include "row/keys_decode.h"

/* Rows are hashed while they are still in the CPU's cache. */
#define BATCH_BYTES (128 * KIB)
#define SUSPECTS_AT_ONCE 4096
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
struct reader {
    struct sweep *sweep;
    pthread_t thread;
    struct connection **connection;
    struct pen *pen;
    struct clerk clerk;
    struct batch decoded;
    struct lens lens;
    struct chunk_reader chunks;

    /* Only in a focused round: */
    struct key_set *wanted;
    struct batch unfiltered;
    struct buf found;
};

static bool write_wanted(struct reader *reader, enum entry_kind kind, struct error *err)
{
    struct clerk *clerk = &reader->clerk;
    const struct batch *rows = &reader->unfiltered;
    uint32_t *found = (uint32_t *)buf_reserve(&reader->found, rows->count * sizeof *found);

    keys_clear(&clerk->keys);
    keys_encode(&clerk->keys, rows, 0, rows->count);
    batch_truncate(&clerk->rows, 0);
    batch_gather(&clerk->rows, rows, found, key_set_find(reader->wanted, &clerk->keys, found));
    return clerk_write(clerk, kind, reader->pen, err);
}

static struct batch *inbox_of(struct reader *reader)
{
    return reader->wanted ? &reader->unfiltered : &reader->clerk.rows;
}

static bool write_inbox(struct reader *reader, enum entry_kind kind, struct error *err)
{
    return reader->wanted ? write_wanted(reader, kind, err)
                          : clerk_write(&reader->clerk, kind, reader->pen, err);
}

static bool write_source_rows(void *context, struct error *err)
{
    struct reader *reader = context;
    const struct round *round = reader->clerk.round;

    return (round->recipe
                ? lens_look(&reader->lens, round, &reader->decoded, inbox_of(reader), err)
                : projection_move(round->fills, &reader->decoded, inbox_of(reader), err)) &&
           write_inbox(reader, ENTRY_SOURCE, err);
}

static void reader_init(struct reader *reader, struct trial *trial, size_t pen_bytes)
{
    const struct round *round = &trial->round;
    const struct shape *shape = round->shape;

    reader->pen = pen_new(round->ledger, pen_bytes);
    clerk_init(&reader->clerk, round);
    batch_init(&reader->decoded, &shape->decoded);
    batch_init(&reader->unfiltered, &round->compared);
    reader->chunks = (struct chunk_reader){
        .definition = &shape->definition,
        .order = &round->order,
        .decoder = decoder_new(&shape->definition, &shape->decoded, trial->verifier->charsets),
        .rows = &reader->decoded,
        .rows_limit_bytes = BATCH_BYTES,
        .flush = write_source_rows,
        .context = reader};
}

static void reader_free(struct reader *reader)
{
    decoder_free(reader->chunks.decoder);
    chunk_reader_free(&reader->chunks);
    batch_free(&reader->decoded);
    lens_free(&reader->lens);
    batch_free(&reader->unfiltered);
    buf_free(&reader->found);
    clerk_free(&reader->clerk);
    pen_free(reader->pen);
}

/* Gives how many rows it read; none at the end. */
static bool read_lake_rows(struct reader *reader, size_t *count, struct error *err)
{
    bool ok = scan_next(reader->clerk.round->scan, inbox_of(reader), err);

    *count = inbox_of(reader)->count;
    return ok && write_inbox(reader, ENTRY_LAKE, err);
}

static bool read_every_row(struct reader *reader, const struct verifier *verifier,
                           struct error *err)
{
    uint64_t size = (uint64_t)verifier->pipeline->source.chunk_size, rows = 0;
    struct chunk_range range = {0};
    bool ok = true;

    for (bool is_done = false; ok && !is_done;)
        ok = control_goes_on(verifier->options->control, err) &&
             chunk_read(&reader->chunks, &range, size, &rows, &is_done, err);
    chunk_range_free(&range);
    return ok;
}

bool trial_read_suspects(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    const struct control *control = verifier->options->control;
    struct key_set wanted;
    struct reader reader = {.wanted = &wanted};
    struct batch keys;
    bool ok = true;

    key_set_init(&wanted, &trial->suspects);
    batch_init(&keys, &trial->key_schema);
    reader_init(&reader, trial, verifier_ledger_bytes(verifier));
    reader.chunks.connection = verifier->connection;
    /* The source comes first, so that it has the least time to move on from the snapshot. */
    if (trial->has_other_key)
        ok = read_every_row(&reader, verifier, err);
    for (size_t first = 0; ok && !trial->has_other_key && first < trial->suspects.count;
         first += SUSPECTS_AT_ONCE) {
        batch_truncate(&keys, 0);
        for (size_t i = first; i < MIN(first + SUSPECTS_AT_ONCE, trial->suspects.count); i++)
            key_decode(keys_at(&trial->suspects, i), &keys);
        ok = control_goes_on(control, err) && key_reader_read(&reader.chunks, &keys, err);
    }
    ok = ok && write_source_rows(&reader, err) &&
         server_read_end(verifier->connection, &trial->round.high, err);
    for (size_t count = 1; ok && count > 0;)
        ok = control_goes_on(control, err) && read_lake_rows(&reader, &count, err);
    ok = ok && pen_finish(reader.pen, err);
    reader_free(&reader);
    batch_free(&keys);
    key_set_free(&wanted);
    return ok;
}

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
static bool share_range(struct reader *reader, struct chunk_range *range, uint64_t size,
                        bool *may_split, struct error *err)
{
    struct sweep *sweep = reader->sweep;
    struct strings middle = {0};

    pthread_mutex_lock(&sweep->lock);

    bool is_needed = *may_split && sweep->unread_count == 0 && sweep->reading < sweep->reader_count;

    pthread_mutex_unlock(&sweep->lock);
    if (!is_needed)
        return true;

    bool ok = chunk_find_middle(&reader->chunks, range, size, &middle, err);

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
static bool read_range(struct reader *reader, struct chunk_range *range, struct error *err)
{
    struct sweep *sweep = reader->sweep;
    struct verifier *verifier = sweep->trial->verifier;
    const struct source_config *source = &verifier->pipeline->source;
    uint64_t size = pacer_chunk_size(verifier->pipeline, source->rows_per_second);
    bool may_split = true;
    uint64_t rows = 0;

    if (!*reader->connection &&
        !connection_open(&source->server, QUERY_TIMEOUT_MS, reader->connection, err))
        return false;
    reader->chunks.connection = *reader->connection;
    for (bool is_done = false; !is_done;) {
        pthread_mutex_lock(&sweep->lock);

        bool goes_on = wait_for_turn(sweep, size);

        pthread_mutex_unlock(&sweep->lock);
        if (!goes_on)
            break;
        if (!chunk_read(&reader->chunks, range, size, &rows, &is_done, err))
            return false;
        pthread_mutex_lock(&sweep->lock);
        sweep->source_rows += rows;
        pacer_end_chunk(&verifier->pacer, source->rows_per_second, size, rows);
        pthread_mutex_unlock(&sweep->lock);
        if (!is_done && !share_range(reader, range, size, &may_split, err))
            return false;
    }
    return true;
}

static void *end_thread(struct reader *reader, bool ok, struct error *err)
{
    struct sweep *sweep = reader->sweep;

    ok = ok && pen_finish(reader->pen, err);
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
    struct reader *reader = argument;
    struct sweep *sweep = reader->sweep;
    struct chunk_range range;
    struct error err;
    bool ok = true;

    pthread_mutex_lock(&sweep->lock);
    while (ok && take_range(sweep, &range)) {
        pthread_mutex_unlock(&sweep->lock);
        ok = read_range(reader, &range, &err);
        chunk_range_free(&range);
        pthread_mutex_lock(&sweep->lock);
        sweep->reading--;
        pthread_cond_broadcast(&sweep->changed);
    }
    pthread_mutex_unlock(&sweep->lock);
    return end_thread(reader, ok && write_source_rows(reader, &err), &err);
}

static void *read_lake(void *argument)
{
    struct reader *reader = argument;
    struct sweep *sweep = reader->sweep;
    struct error err;
    bool ok = true;

    for (size_t count = 1; ok && count > 0;) {
        ok = read_lake_rows(reader, &count, &err);
        pthread_mutex_lock(&sweep->lock);
        sweep->trial->result->lake_rows += count;
        count = sweep->has_failed ? 0 : count;
        pthread_mutex_unlock(&sweep->lock);
    }
    return end_thread(reader, ok, &err);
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
    struct reader *readers = xcalloc(count + 1, sizeof *readers);
    struct sweep sweep = {.trial = trial,
                          .reader_count = count,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .unread = xcalloc(count, sizeof *sweep.unread),
                          .unread_count = 1,
                          .running = count + 1};

    trial->result->lake_rows = 0;
    for (size_t i = 0; i <= count; i++) {
        readers[i].sweep = &sweep;
        readers[i].connection = i < count ? &verifier->readers[i] : NULL;
        reader_init(&readers[i], trial, verifier_ledger_bytes(verifier) / (count + 1));
        readers[i].thread =
            thread_start("verifier", i < count ? read_source : read_lake, &readers[i]);
    }
    watch(&sweep);
    for (size_t i = 0; i <= count; i++) {
        pthread_join(readers[i].thread, NULL);
        reader_free(&readers[i]);
    }
    while (sweep.unread_count > 0)
        chunk_range_free(&sweep.unread[--sweep.unread_count]);
    free(sweep.unread);
    free(readers);
    trial->result->source_rows = sweep.source_rows;
    if (sweep.has_failed)
        *err = sweep.err;
    return !sweep.has_failed && verifier_read_end(verifier, &trial->round.high, err);
}
