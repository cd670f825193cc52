/* Finds the hub of a lake table, and decides when its deliveries are committed. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared.h"
#include "base/thread.h"
#include "engine/merge/hub.h"
#include "engine/merge/owners.h"
#include "lake/companion.h"

/* The first delivery waits for others: for this part of the checkpoint interval, or so long. */
#define LINGERS_PER_CHECKPOINT 4
#define LONGEST_LINGER_MS 1000
#define IDLE_MS 60000
#define MAX_WAITING_BYTES GIB

void depot_init(struct depot *depot)
{
    *depot = (struct depot){.opening_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
}

static void free_hub(struct hub *hub)
{
    for (size_t i = 0; i < hub->delivery_count; i++)
        delivery_free(&hub->deliveries[i]);
    free(hub->deliveries);
    shared_release(hub->split);
    owners_free(hub->owners);
    sink_free(hub->sink);
    if (hub->schema)
        schema_free(hub->schema);
    free(hub->schema);
    schema_free(&hub->wanted);
    strings_free(&hub->removed_names);
    roll_free(&hub->roll);
    roll_free(&hub->stored);
    free(hub->database);
    free(hub->table);
    free(hub->location);
    free(hub->first_label);
    free(hub->refusal);
    free(hub);
}

void depot_free(struct depot *depot)
{
    pthread_mutex_lock(&depot->lock);
    depot->is_stopping = true;
    pthread_cond_broadcast(&depot->changed);
    pthread_mutex_unlock(&depot->lock);
    for (size_t i = 0; i < depot->courier_count; i++)
        pthread_join(depot->couriers[i], NULL);
    for (size_t i = 0; i < depot->hub_count; i++)
        free_hub(depot->hubs[i]);
    free((void *)depot->hubs);
    free(depot->couriers);
    free(depot->failure);
}

bool depot_check(struct depot *depot, struct error *err)
{
    pthread_mutex_lock(&depot->lock);

    bool ok = error_check_kept(depot->failure, err);

    pthread_mutex_unlock(&depot->lock);
    return ok;
}

bool hub_check(struct hub *hub, struct error *err)
{
    pthread_mutex_lock(&hub->depot->lock);

    bool ok = error_check_kept(hub->refusal, err);

    pthread_mutex_unlock(&hub->depot->lock);
    return ok && depot_check(hub->depot, err);
}

bool depot_take_refusal(struct depot *depot, struct strings *labels, struct error *err)
{
    bool is_found = false;

    pthread_mutex_lock(&depot->lock);
    for (size_t i = 0; !is_found && i < depot->hub_count; i++) {
        struct hub *hub = depot->hubs[i];

        if (hub->refusal && !hub->has_told_refusal) {
            is_found = hub->has_told_refusal = true;
            roll_list_labels(&hub->roll, labels);
            *err = *hub->refusal;
        }
    }
    pthread_mutex_unlock(&depot->lock);
    return is_found;
}

bool depot_is_behind(struct depot *depot, const char *label)
{
    bool is_behind = false;

    pthread_mutex_lock(&depot->lock);
    for (size_t i = 0; i < depot->hub_count; i++)
        is_behind |= roll_differs(&depot->hubs[i]->roll, &depot->hubs[i]->stored, label);
    pthread_mutex_unlock(&depot->lock);
    return is_behind;
}

/* Needs the depot's lock. */
static struct hub *find_due(const struct depot *depot, int64_t *wait_ms)
{
    struct hub *due = NULL;

    for (size_t i = 0; !depot->failure && i < depot->hub_count; i++) {
        struct hub *hub = depot->hubs[i];

        if (hub->delivery_count > 0 && !hub->has_courier && (!due || hub->due_ms < due->due_ms))
            due = hub;
    }
    *wait_ms = due ? due->due_ms - clock_steady_ms() : IDLE_MS;
    return *wait_ms <= 0 ? due : NULL;
}

static void *run_courier(void *argument)
{
    struct depot *depot = argument;

    pthread_mutex_lock(&depot->lock);
    while (!depot->is_stopping) {
        int64_t wait_ms;
        struct hub *hub = find_due(depot, &wait_ms);
        struct error kept_by_depot;

        if (!hub) {
            clock_wait_ms(&depot->changed, &depot->lock, wait_ms);
            continue;
        }
        hub->has_courier = true;
        pthread_mutex_unlock(&depot->lock);
        pthread_mutex_lock(&hub->sink_lock);
        (void)!hub_flush(hub, &kept_by_depot);
        pthread_mutex_unlock(&hub->sink_lock);
        pthread_mutex_lock(&depot->lock);
        hub->has_courier = false;
        pthread_cond_broadcast(&depot->changed);
    }
    pthread_mutex_unlock(&depot->lock);
    return NULL;
}

bool depot_settle(struct depot *depot)
{
    pthread_mutex_lock(&depot->opening_lock);
    pthread_mutex_lock(&depot->lock);

    bool has_hub = depot->hub_count > 0;

    for (size_t i = 0; i < depot->hub_count; i++)
        depot->hubs[i]->due_ms = 0;
    pthread_cond_broadcast(&depot->changed);
    for (size_t i = 0; i < depot->hub_count; i++) {
        while (depot->hubs[i]->has_courier ||
               (depot->hubs[i]->delivery_count > 0 && !depot->failure))
            pthread_cond_wait(&depot->changed, &depot->lock);
    }
    pthread_mutex_unlock(&depot->lock);
    pthread_mutex_unlock(&depot->opening_lock);
    return has_hub;
}

static bool read_hub(struct hub *hub, struct error *err)
{
    if (!sink_open(hub->lake, hub->database, hub->table, &hub->sink, err))
        return false;

    struct sink_facts facts = sink_facts(hub->sink);

    if (facts.committed.progress && !roll_is_in(facts.committed))
        return error_set(err, ERROR_TABLE,
                         "lake table %s holds one table's rows, and its route can now match "
                         "several; choose another sink-table, or move that lake table away",
                         facts.location);
    if (!roll_read(facts.committed, &hub->stored, err))
        return false;
    hub->roll = roll_copy(&hub->stored);
    hub->location = xstrdup(facts.location);
    hub_note_figures(hub);
    return true;
}

/* Needs both of the depot's locks. One that has ever been written to is never out of date. */
static bool forget_if_unused(struct depot *depot, size_t index)
{
    struct hub *hub = depot->hubs[index];

    if (hub->holders > 0 || hub->is_started)
        return false;
    depot->hubs[index] = depot->hubs[--depot->hub_count];
    free_hub(hub);
    return true;
}

void depot_forget_unused(struct depot *depot)
{
    pthread_mutex_lock(&depot->opening_lock);
    pthread_mutex_lock(&depot->lock);
    for (size_t i = depot->hub_count; i-- > 0;)
        forget_if_unused(depot, i);
    pthread_mutex_unlock(&depot->lock);
    pthread_mutex_unlock(&depot->opening_lock);
}

/* Needs both of the depot's locks. */
static struct hub *take_known(struct depot *depot, const struct destination *at)
{
    for (size_t i = 0; i < depot->hub_count; i++) {
        struct hub *hub = depot->hubs[i];

        if (strcmp(hub->database, at->database) != 0 || strcmp(hub->table, at->table) != 0)
            continue;
        if (!depot->reads_once && forget_if_unused(depot, i))
            break;
        hub->holders++;
        return hub;
    }
    return NULL;
}

bool hub_open(struct depot *depot, struct lake *lake, const struct pipeline *pipeline,
              const struct destination *at, struct hub **hub, struct error *err)
{
    bool ok = true;

    pthread_mutex_lock(&depot->opening_lock);
    pthread_mutex_lock(&depot->lock);
    *hub = take_known(depot, at);
    pthread_mutex_unlock(&depot->lock);
    if (!*hub) {
        *hub = xmalloc(sizeof **hub);
        **hub = (struct hub){.depot = depot,
                             .lake = lake,
                             .pipeline = pipeline,
                             .database = xstrdup(at->database),
                             .table = xstrdup(at->table),
                             .spill_folder = lake_options_of(lake)->spill_folder,
                             .holders = 1,
                             .split_divisor = 1,
                             .sink_lock = PTHREAD_MUTEX_INITIALIZER};
        ok = read_hub(*hub, err);
        pthread_mutex_lock(&depot->lock);
        if (ok)
            *ARRAY_PUSH(depot->hubs, depot->hub_count) = *hub;
        else
            free_hub(*hub);
        pthread_mutex_unlock(&depot->lock);
    }
    pthread_mutex_unlock(&depot->opening_lock);
    return ok;
}

void hub_release(struct hub *hub, const char *label)
{
    pthread_mutex_lock(&hub->depot->lock);
    hub->holders--;
    if (!hub->depot->reads_once && hub->first_label && strcmp(hub->first_label, label) == 0) {
        free(hub->first_label);
        hub->first_label = NULL;
    }
    pthread_mutex_unlock(&hub->depot->lock);
}

bool hub_deliver(struct hub *hub, struct delivery *delivery, const struct shard *shard,
                 struct error *err)
{
    const struct pipeline *pipeline = hub->pipeline;
    struct depot *depot = hub->depot;

    pthread_mutex_lock(&depot->lock);
    if (hub->delivery_count == 0) {
        hub->due_ms =
            clock_steady_ms() +
            MIN(pipeline->checkpoint_interval_ms / LINGERS_PER_CHECKPOINT, LONGEST_LINGER_MS);
        pthread_cond_broadcast(&depot->changed);
    }
    if (!hub->refusal) {
        hub->waiting_bytes += delivery_bytes(delivery);
        *ARRAY_PUSH(hub->deliveries, hub->delivery_count) = *delivery;
        *delivery = (struct delivery){0};
    }
    roll_put(&hub->roll, shard);
    if (depot->courier_count < MIN(depot->hub_count, (size_t)pipeline->parallelism))
        *ARRAY_PUSH(depot->couriers, depot->courier_count) =
            thread_start("courier", run_courier, depot);
    pthread_mutex_unlock(&depot->lock);
    delivery_free(delivery);
    return hub_check(hub, err);
}

void hub_wait_for_room(struct hub *hub)
{
    struct depot *depot = hub->depot;

    pthread_mutex_lock(&depot->lock);
    while (hub->waiting_bytes > MAX_WAITING_BYTES && !depot->failure)
        pthread_cond_wait(&depot->changed, &depot->lock);
    pthread_mutex_unlock(&depot->lock);
}
