/* A loader's work on a range of keys. */
#include "base/clock.h"
#include "engine/load/kept_values.h"
#include "engine/load/loader_state.h"
#include "engine/load/segment.h"
#include "engine/memory.h"
#include "engine/mender/mender.h"

/* Work is shared, paused and ended only between chunks, so large rows make shorter ones. */
#define MAX_CHUNK_BYTES (16 * MIB)
#define MIN_CHUNK_ROWS 100

struct reading {
    struct loader *loader;
    struct session *session;
    struct segment *segment;
    const struct shape *shape;
    struct kept_values *kept;
    struct source_index order;
    struct chunk_range rest;
    uint64_t chunk_size;
    uint64_t row_bytes; /* The last chunk's mean, or the source's estimate; 0 if unknown. */
    bool is_done;
    bool may_split;
    struct sink_load *load;
    struct batch decoded;
    struct batch rows;
    struct chunk_reader reader;
};

static bool write_batch(struct reading *reading, struct batch *rows, struct error *err)
{
    bool ok = sink_load_write(reading->load, rows, err);

    batch_truncate(rows, 0);
    return ok;
}

static bool write_rows(void *context, struct error *err)
{
    struct reading *reading = context;

    if (reading->decoded.count == 0)
        return true;
    /* Most tables need no second batch, which would double a loader's memory. */
    if (reading->shape->is_plain)
        return write_batch(reading, &reading->decoded, err);
    return projection_move(reading->shape->fills, &reading->decoded, &reading->rows, err) &&
           (!reading->kept || kept_values_fill(reading->kept, &reading->rows, err)) &&
           write_batch(reading, &reading->rows, err);
}

/* The functions from here to the next such note need the lock. */

static bool is_wanted(const struct reading *reading)
{
    const struct session *session = reading->session;

    return session->phase == SESSION_RUNNING && !reading->segment->is_orphan &&
           !session->controls->is_paused && !mender_holds_loads(reading->segment->table);
}

static bool has_other_work(const struct reading *reading, bool only_urgent)
{
    int64_t wait_ms = 0;

    return segment_find_ready(reading->session, only_urgent, &wait_ms) != NULL;
}

static bool has_idle_loader(const struct reading *reading)
{
    return reading->loader->all->reading < reading->loader->all->count;
}

/* Ends the segment at `bound`, and offers the rest to all. */
static void cut_segment(struct reading *reading, const struct strings *bound)
{
    struct segment *segment = reading->segment;
    struct chunk_range rest = {.through = segment->range.through};

    strings_copy(&rest.after, bound);
    strings_copy(&segment->range.through, bound);
    segment_add_rows(reading->session, segment->table, segment, rest);
}

static void choose_chunk_size(struct reading *reading)
{
    const struct session *session = reading->session;
    uint64_t most = MAX(MAX_CHUNK_BYTES / MAX(reading->row_bytes, 1), MIN_CHUNK_ROWS);

    reading->chunk_size =
        MIN(most, pacer_chunk_size(session->pipeline, session->controls->rows_per_second));
}

static bool wait_for_turn(struct reading *reading)
{
    struct session *session = reading->session;
    struct pacer *pacer = &reading->loader->all->pacer;

    while (is_wanted(reading) && pacer_waits(pacer, &session->changed, &session->lock))
        continue;
    if (!is_wanted(reading))
        return false;
    choose_chunk_size(reading);
    pacer_begin_chunk(pacer, session->controls->rows_per_second, reading->chunk_size);
    return true;
}

/* Gives false if the loader is needed for something more urgent. */
static bool count_chunk(struct reading *reading, uint64_t rows)
{
    struct tally chunk = {.rows_loaded = rows,
                          .chunks = rows > 0,
                          .largest_chunk = rows,
                          .zero_dates = decoder_take_zero_dates(reading->reader.decoder)};

    tally_add(&reading->segment->tally, &chunk);
    reading->segment->table->needs_saving = true;
    reading->row_bytes = reading->reader.chunk_bytes / MAX(rows, 1);
    pacer_end_chunk(&reading->loader->all->pacer, reading->session->controls->rows_per_second,
                    reading->chunk_size, rows);
    if (rows < reading->chunk_size)
        pthread_cond_broadcast(&reading->session->changed);
    return has_idle_loader(reading) || !has_other_work(reading, true);
}

/* The rest take the lock as they need it. */

static bool share_with_idle_loader(struct reading *reading, struct error *err)
{
    struct session *session = reading->session;
    struct strings middle = {0};

    pthread_mutex_lock(&session->lock);

    bool is_needed =
        reading->may_split && has_idle_loader(reading) && !has_other_work(reading, false);

    pthread_mutex_unlock(&session->lock);
    if (!is_needed)
        return true;

    bool ok =
        chunk_find_middle(&reading->reader, &reading->rest, reading->chunk_size, &middle, err);

    reading->may_split = ok && middle.count > 0;
    pthread_mutex_lock(&session->lock);
    if (reading->may_split && is_wanted(reading)) {
        cut_segment(reading, &middle);
        strings_free(&reading->rest.through);
        strings_copy(&reading->rest.through, &middle);
    }
    pthread_mutex_unlock(&session->lock);
    strings_free(&middle);
    return ok;
}

/* Stops at the checkpoint interval too, which bounds the work that a crash can lose. */
static bool read_chunks(struct reading *reading, struct error *err)
{
    struct session *session = reading->session;
    int64_t deadline = clock_steady_ms() + session->pipeline->checkpoint_interval_ms;
    uint64_t rows;
    bool goes_on;

    do {
        if (!share_with_idle_loader(reading, err))
            return false;
        pthread_mutex_lock(&session->lock);
        goes_on = wait_for_turn(reading);
        pthread_mutex_unlock(&session->lock);
        if (!goes_on)
            break;
        if (!chunk_read(&reading->reader, &reading->rest, reading->chunk_size, &rows,
                        &reading->is_done, err))
            return false;
        pthread_mutex_lock(&session->lock);
        goes_on = count_chunk(reading, rows);
        pthread_mutex_unlock(&session->lock);
    } while (goes_on && !reading->is_done && !sink_load_is_full(reading->load) &&
             clock_steady_ms() < deadline);
    return true;
}

static void begin(struct reading *reading)
{
    struct session *session = reading->session;
    struct table *table = reading->segment->table;

    pthread_mutex_lock(&session->lock);
    reading->shape = table->planned->shape;
    reading->kept = table->kept;
    source_index_copy(&reading->order, &table->planned->progress.order);
    chunk_range_copy(&reading->rest, &reading->segment->range);
    reading->row_bytes = table->planned->size.source_bytes / MAX(table->planned->size.rows, 1);
    choose_chunk_size(reading);
    pthread_mutex_unlock(&session->lock);
    batch_init(&reading->decoded, &reading->shape->decoded);
    batch_init(&reading->rows, &reading->shape->lake);
    reading->load = sink_load_begin(table->planned->sink);
    reading->reader = (struct chunk_reader){
        .connection = reading->loader->link.connection,
        .definition = &reading->shape->definition,
        .order = &reading->order,
        .decoder = decoder_new(&reading->shape->definition, &reading->shape->decoded,
                               session->plan->charsets),
        .rows = &reading->decoded,
        .rows_limit_bytes = memory_for_each_loader(session->pipeline),
        .flush = write_rows,
        .context = reading};
}

static void end(struct reading *reading, bool ok)
{
    struct segment *segment = reading->segment;

    pthread_mutex_lock(&reading->session->lock);
    if (ok && !segment->is_orphan && (reading->is_done || segment->tally.chunks > 0)) {
        if (!reading->is_done)
            cut_segment(reading, &reading->rest.after);
        segment->load = reading->load;
        reading->load = NULL;
    }
    pthread_mutex_unlock(&reading->session->lock);
    sink_load_free(reading->load);
    decoder_free(reading->reader.decoder);
    chunk_reader_free(&reading->reader);
    batch_free(&reading->decoded);
    batch_free(&reading->rows);
    chunk_range_free(&reading->rest);
    source_index_free(&reading->order);
}

bool loader_read_rows(struct loader *loader, struct error *err)
{
    struct reading reading = {.loader = loader,
                              .session = loader->session,
                              .segment = loader->segment,
                              .may_split = true};

    /* The load begins before the low watermark is taken, so that no change falls between them. */
    begin(&reading);

    bool ok = loader_wait_for_low_watermark(loader, err) && read_chunks(&reading, err) &&
              write_rows(&reading, err) && sink_load_finish(reading.load, err);

    end(&reading, ok);
    return ok;
}
