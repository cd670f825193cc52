#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "engine/load/carry.h"
#include "engine/load/loader_state.h"
#include "engine/load/segment.h"
#include "mysql/watermark.h"

/* Long enough to serve a run of small tables. */
#define IDLE_CONNECTION_MS 1000
#define LONGEST_WAIT_MS 60000

bool loader_wait_for_low_watermark(struct loader *loader, struct error *err)
{
    struct session *session = loader->session;
    struct position low;

    pthread_mutex_lock(&session->lock);

    const struct planned_table *planned = loader->segment->table->planned;

    position_copy(&low, planned->is_tracked ? &planned->progress.position : &session->position);
    position_take_later(&low, &session->position);
    pthread_mutex_unlock(&session->lock);

    bool ok = watermark_wait(loader->link.connection, &session->plan->server, &low, err);

    position_free(&low);
    return ok;
}

static bool probe(struct loader *loader, struct error *err)
{
    const struct session *session = loader->session;
    const struct planned_table *planned = loader->segment->table->planned;
    struct prober prober = {loader->link.connection, &session->pipeline->source,
                            &session->plan->server, session->plan->charsets, NULL};

    if (loader_wait_for_low_watermark(loader, err) &&
        table_probe_take(&prober, planned->database, planned->name, loader->segment->probe, err))
        return true;
    if (err->kind == ERROR_CONFIG)
        err->kind = ERROR_TABLE; /* One table's missing grant is no reason to stop the others. */
    return false;
}

/* What is wrong with the table is noted in the segment, and is no failure here. */
static bool read_segment(struct loader *loader, struct error **failure, struct place *high,
                         struct error *err)
{
    const struct segment *segment = loader->segment;
    bool is_carry = segment->kind == SEGMENT_CARRY;

    if (!is_carry && !session_connect(loader->session, &loader->link, loader->failures, err))
        return false;
    if (!(is_carry                         ? carry_run(segment->carry, err)
          : segment->kind == SEGMENT_PROBE ? probe(loader, err)
                                           : loader_read_rows(loader, err))) {
        if (err->kind != ERROR_TABLE && !(is_carry && err->kind == ERROR_TRANSIENT))
            return false;
        error_keep(failure, err);
        /* The connection may be in the middle of a result. */
        interrupter_replace(&loader->link, NULL);
    }
    return is_carry || (session_connect(loader->session, &loader->link, loader->failures, err) &&
                        session_read_end(loader->session, loader->link.connection, high, err));
}

/* The rest need the lock. */

static bool take_segment(struct loader *loader)
{
    struct session *session = loader->session;
    int64_t idle_since_ms = clock_steady_ms();

    while (session->phase == SESSION_RUNNING && !session->wants_restart) {
        int64_t wait_ms = loader->link.connection ? IDLE_CONNECTION_MS : LONGEST_WAIT_MS;

        loader->segment = segment_find_ready(session, false, &wait_ms);
        if (loader->segment) {
            segment_take(session, loader->segment);
            loader->all->reading++;
            return true;
        }
        clock_wait_ms(&session->changed, &session->lock, wait_ms);
        if (loader->link.connection && clock_steady_ms() - idle_since_ms >= IDLE_CONNECTION_MS) {
            pthread_mutex_unlock(&session->lock);
            interrupter_replace(&loader->link, NULL);
            pthread_mutex_lock(&session->lock);
        }
    }
    return false;
}

/* Gives false if the loader is to end. */
static bool work_on_segment(struct loader *loader)
{
    struct session *session = loader->session;
    struct segment *segment = loader->segment;
    struct error *failure = NULL;
    struct place high = {0};
    struct error err;

    pthread_mutex_unlock(&session->lock);

    bool ok = read_segment(loader, &failure, &high, &err);

    if (!ok) {
        interrupter_replace(&loader->link, NULL);
        error_prefix(&err, "cannot load %s", segment->table->planned->label);
    }
    pthread_mutex_lock(&session->lock);
    segment->failure = failure;
    segment->high = high;
    segment_hand_in(session, segment,
                    ok && (segment->kind != SEGMENT_ROWS || segment->load || failure));
    loader->all->reading--;
    loader->failures = ok ? 0 : loader->failures + 1;
    return ok || (!session->wants_restart && session_back_off(session, loader->failures, &err));
}

static void *run(void *argument)
{
    struct loader *loader = argument;

    pthread_mutex_lock(&loader->session->lock);
    while (take_segment(loader) && work_on_segment(loader))
        continue;
    pthread_mutex_unlock(&loader->session->lock);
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
