#include "engine/loader.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "engine/memory.h"
#include "engine/table.h"
#include "mysql/interrupter.h"
#include "mysql/watermark.h"

#define VISIBILITY_POLL_MS 5
#define MISSED_HEARTBEATS 3

struct loader {
    struct loaders *all;
    struct session *session;
    pthread_t thread;
    struct interrupter link;
    int failures; /* In a row. */

    /* While it has a segment: */
    struct segment *segment;
    struct chunk_range rest;
    bool is_done;
    bool may_split;
    struct sink_load *load;
    struct batch rows;
    struct chunk_reader reader;
};

/* The session's lock guards what changes. */
struct loaders {
    struct loader *each;
    size_t count;
    size_t reading;
    size_t next_table;    /* None before it has an unread segment. */
    double next_chunk_ms; /* Under a limit on rows per second. */
};

static bool write_rows(void *context, struct error *err)
{
    struct loader *loader = context;
    bool ok = loader->rows.count == 0 || sink_load_write(loader->load, &loader->rows, err);

    batch_truncate(&loader->rows, 0);
    return ok;
}

static bool read_end(struct loader *loader, struct place *end, struct error *err)
{
    struct session *session = loader->session;

    if (!server_read_end(loader->link.connection, end, err))
        return false;
    if (place_same_server(end, &session->plan->server.end))
        return true;
    error_format(err, ERROR_TRANSIENT, "another server now answers at the source's address");
    pthread_mutex_lock(&session->lock);
    session_restart(session, err);
    pthread_mutex_unlock(&session->lock);
    return false;
}

static bool connect_if_needed(struct loader *loader, struct error *err)
{
    const struct source_config *source = &loader->session->pipeline->source;
    /* A silent link and a slow query look alike, so wait longer each time. */
    int64_t timeout_ms =
        MAX(source->server.connect_timeout_ms, MISSED_HEARTBEATS * source->heartbeat_ms)
        << MIN(loader->failures, 6);
    struct connection *connection;
    struct place end;

    if (loader->link.connection)
        return true;
    if (!connection_open(&source->server, timeout_ms, &connection, err))
        return false;
    interrupter_replace(&loader->link, connection);
    return read_end(loader, &end, err);
}

/* Comes after sink_load_begin, so that no change falls between the two. */
static bool wait_for_low_watermark(struct loader *loader, struct error *err)
{
    struct session *session = loader->session;
    struct position low;
    bool visible = false;
    bool ok = true;

    pthread_mutex_lock(&session->lock);
    position_copy(&low, &loader->segment->table->planned->progress.position);
    position_take_later(&low, &session->position);
    pthread_mutex_unlock(&session->lock);
    for (int polls = 0; ok && !visible; polls++) {
        if (polls > 0)
            clock_sleep_ms(VISIBILITY_POLL_MS);
        ok = watermark_is_visible(loader->link.connection, &session->plan->server, &low, &visible,
                                  err);
    }
    position_free(&low);
    return ok;
}

/* The functions from here to the next such note need the lock. */

static bool is_wanted(const struct loader *loader)
{
    return loader->session->phase == SESSION_RUNNING && !table_is_blocked(loader->segment->table);
}

static struct segment *find_unread(struct loaders *all, struct session *session)
{
    for (; all->next_table < session->plan->table_count; all->next_table++) {
        struct segment *segment;

        TAILQ_FOREACH (segment, &session->tables[all->next_table].segments, link) {
            if (segment->state == SEGMENT_UNREAD)
                return segment;
        }
    }
    return NULL;
}

static void offer(struct loader *loader)
{
    size_t table = (size_t)(loader->segment->table - loader->session->tables);

    loader->all->next_table = MIN(loader->all->next_table, table);
    pthread_cond_broadcast(&loader->session->changed);
}

/* Ends the loader's segment at `bound`, and offers the rest to all. */
static void cut_segment(struct loader *loader, const struct strings *bound)
{
    struct segment *segment = loader->segment;
    struct chunk_range rest = {.through = segment->range.through};

    strings_copy(&rest.after, bound);
    strings_copy(&segment->range.through, bound);
    table_add_segment(loader->session, segment->table, segment, rest);
    offer(loader);
}

static uint64_t chunk_size(const struct session *session)
{
    const struct source_config *source = &session->pipeline->source;
    int64_t each_second = MAX(source->rows_per_second / session->pipeline->parallelism, 1);

    /* Under a limit we pause between statements, never inside one, so keep them short. */
    return (uint64_t)(source->rows_per_second > 0 ? MIN(source->chunk_size, each_second)
                                                  : source->chunk_size);
}

static void charge_rows(struct loader *loader, double rows)
{
    int64_t limit = loader->session->pipeline->source.rows_per_second;

    if (limit > 0)
        loader->all->next_chunk_ms += rows * 1000 / (double)limit;
}

static bool wait_for_turn(struct loader *loader)
{
    struct session *session = loader->session;
    struct loaders *all = loader->all;
    int64_t now;

    while (is_wanted(loader) && (double)(now = clock_steady_ms()) < all->next_chunk_ms)
        clock_wait_ms(&session->changed, &session->lock, (int64_t)all->next_chunk_ms - now + 1);
    all->next_chunk_ms = (double)clock_steady_ms();
    charge_rows(loader, (double)chunk_size(session));
    return is_wanted(loader);
}

static void count_chunk(struct loader *loader, uint64_t rows)
{
    struct tally chunk = {.rows_loaded = rows,
                          .chunks = rows > 0,
                          .largest_chunk = rows,
                          .zero_dates = decoder_take_zero_dates(loader->reader.decoder)};

    tally_add(&loader->segment->tally, &chunk);
    loader->segment->table->needs_saving = true;
    charge_rows(loader, (double)rows - (double)chunk_size(loader->session));
    if (rows < chunk_size(loader->session))
        pthread_cond_broadcast(&loader->session->changed);
}

/* The next three take the lock as they need it. */

static bool share_with_idle_loader(struct loader *loader, struct error *err)
{
    struct session *session = loader->session;
    struct strings middle = {0};

    pthread_mutex_lock(&session->lock);

    bool is_needed = loader->may_split && loader->all->reading < loader->all->count &&
                     !find_unread(loader->all, session);

    pthread_mutex_unlock(&session->lock);
    if (!is_needed)
        return true;

    bool ok = chunk_find_middle(&loader->reader, &loader->rest, chunk_size(session), &middle, err);

    loader->may_split = ok && middle.count > 0;
    pthread_mutex_lock(&session->lock);
    if (loader->may_split && is_wanted(loader)) {
        cut_segment(loader, &middle);
        strings_free(&loader->rest.through);
        strings_copy(&loader->rest.through, &middle);
    }
    pthread_mutex_unlock(&session->lock);
    strings_free(&middle);
    return ok;
}

/* Stops at the checkpoint interval too, which bounds the work that a crash can lose. */
static bool read_chunks(struct loader *loader, struct error *err)
{
    struct session *session = loader->session;
    int64_t deadline = clock_steady_ms() + session->pipeline->checkpoint_interval_ms;
    uint64_t rows;

    do {
        if (!share_with_idle_loader(loader, err))
            return false;
        pthread_mutex_lock(&session->lock);

        bool goes_on = wait_for_turn(loader);

        pthread_mutex_unlock(&session->lock);
        if (!goes_on)
            break;
        if (!chunk_read(&loader->reader, &loader->rest, chunk_size(session), &rows,
                        &loader->is_done, err))
            return false;
        pthread_mutex_lock(&session->lock);
        count_chunk(loader, rows);
        pthread_mutex_unlock(&session->lock);
    } while (!loader->is_done && !sink_load_is_full(loader->load) && clock_steady_ms() < deadline);
    return true;
}

static bool read_segment(struct loader *loader, struct place *high, struct error *err)
{
    const struct session *session = loader->session;
    const struct planned_table *planned = loader->segment->table->planned;

    if (!connect_if_needed(loader, err))
        return false;
    batch_init(&loader->rows, &planned->schema);
    loader->load = sink_load_begin(planned->sink);
    loader->reader = (struct chunk_reader){
        .connection = loader->link.connection,
        .definition = &planned->definition,
        .order = &planned->progress.order,
        .decoder = decoder_new(&planned->definition, &planned->schema, session->plan->charsets),
        .rows = &loader->rows,
        .rows_limit_bytes = memory_for_each_loader(session->pipeline),
        .flush = write_rows,
        .context = loader};

    bool ok = wait_for_low_watermark(loader, err) && read_chunks(loader, err) &&
              read_end(loader, high, err) && write_rows(loader, err) &&
              sink_load_finish(loader->load, err);

    decoder_free(loader->reader.decoder);
    chunk_reader_free(&loader->reader);
    batch_free(&loader->rows);
    return ok;
}

/* The rest need the lock. */

static bool take_segment(struct loader *loader)
{
    struct session *session = loader->session;
    struct loaders *all = loader->all;

    /* No row is read before the binlog is known to be readable. */
    while (session->phase == SESSION_RUNNING && !session->wants_restart &&
           session->segment_count > session->segments_read) {
        loader->segment = session->lag_ms >= 0 ? find_unread(all, session) : NULL;
        if (loader->segment) {
            loader->segment->state = SEGMENT_READING;
            chunk_range_copy(&loader->rest, &loader->segment->range);
            loader->is_done = false;
            loader->may_split = true;
            all->reading++;
            return true;
        }
        pthread_cond_wait(&session->changed, &session->lock);
    }
    return false;
}

/* With no high watermark, what was read is thrown away. */
static void hand_in_segment(struct loader *loader, const struct place *high)
{
    struct session *session = loader->session;
    struct segment *segment = loader->segment;
    bool is_blocked = table_is_blocked(segment->table);

    if (high && !is_blocked && (loader->is_done || segment->tally.chunks > 0)) {
        if (!loader->is_done)
            cut_segment(loader, &loader->rest.after);
        segment->state = SEGMENT_READ;
        segment->high = *high;
        segment->load = loader->load;
        session->segments_read++;
    } else {
        segment->state = SEGMENT_UNREAD;
        segment->tally = (struct tally){0};
        sink_load_free(loader->load);
    }
    offer(loader);
    if (is_blocked)
        table_remove_segment(session, segment);
    chunk_range_free(&loader->rest);
    loader->load = NULL;
    loader->all->reading--;
}

static bool survive(struct loader *loader, struct table *table, struct error *err)
{
    if (err->kind == ERROR_TABLE) {
        if (loader->session->phase != SESSION_CLOSED)
            table_block_for_now(loader->session, table, err->message);
        return true;
    }
    error_prefix(err, "cannot load %s", table->planned->label);
    return !loader->session->wants_restart &&
           session_back_off(loader->session, ++loader->failures, err);
}

static void *run(void *argument)
{
    struct loader *loader = argument;
    struct session *session = loader->session;

    pthread_mutex_lock(&session->lock);
    for (bool goes_on = true; goes_on && take_segment(loader);) {
        struct table *table = loader->segment->table;
        struct place high;
        struct error err;

        pthread_mutex_unlock(&session->lock);

        bool ok = read_segment(loader, &high, &err);

        if (!ok)
            interrupter_replace(&loader->link, NULL);
        pthread_mutex_lock(&session->lock);
        hand_in_segment(loader, ok ? &high : NULL);
        if (ok)
            loader->failures = 0;
        goes_on = ok || survive(loader, table, &err);
    }
    pthread_mutex_unlock(&session->lock);
    interrupter_replace(&loader->link, NULL);
    return NULL;
}

struct loaders *loaders_start(struct session *session)
{
    struct loaders *all = xcalloc(1, sizeof *all);

    all->count = (size_t)session->pipeline->parallelism;
    all->each = xcalloc(all->count, sizeof *all->each);
    for (size_t i = 0; i < all->count; i++) {
        all->each[i] = (struct loader){.all = all, .session = session, .link = INTERRUPTER_INIT};
        all->each[i].thread = thread_start("loader", run, &all->each[i]);
    }
    return all;
}

bool loaders_are_reading(const struct loaders *loaders)
{
    return loaders->reading > 0;
}

bool loaders_stop(struct loaders *loaders, int64_t patience_ms)
{
    for (size_t i = 0; i < loaders->count; i++)
        interrupter_fire(&loaders->each[i].link);
    for (size_t i = 0; i < loaders->count; i++) {
        if (!thread_join_within(loaders->each[i].thread, patience_ms))
            return false;
    }
    free(loaders->each);
    free(loaders);
    return true;
}
