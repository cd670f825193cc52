/* Where the scan of a shard finds its rows. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared.h"
#include "engine/memory.h"
#include "engine/merge/hub.h"
#include "engine/merge/shard_scan.h"
#include "engine/merge/sorter.h"
#include "engine/merge/union.h"

/* A split costs about as much as so many scans. */
#define SCANS_BEFORE_SPLIT 2
#define SPLIT_IDLE_MS (INT64_C(10) * 60 * 1000)
#define SHRINKAGE 4

static void drop_split(struct hub *hub)
{
    if (hub->split && split_state(hub->split) == SPLIT_TOO_LARGE)
        hub->split_divisor *= SHRINKAGE;
    shared_release(hub->split);
    hub->split = NULL;
}

void hub_drop_idle_split(struct hub *hub)
{
    if (clock_steady_ms() - hub->scanned_at_ms > SPLIT_IDLE_MS) {
        drop_split(hub);
        hub->table_scans = 0;
    }
}

/* Of the shards from this one on, as many as the disk is likely to hold. */
static bool split_anew(struct hub *hub, const struct dock *dock, const char *label,
                       struct error *err)
{
    struct strings all = {0}, chosen = {0};

    drop_split(hub);
    roll_list_labels(&hub->stored, &all);
    strings_sort(&all);

    size_t first = sorter_find(&all, span_of_text(label));

    for (size_t i = 0; i < all.count / hub->split_divisor; i++)
        strings_add(&chosen, all.items[(first + i) % all.count]);

    bool ok = chosen.count <= SCANS_BEFORE_SPLIT ||
              split_new(dock, hub->stored.hidden, &chosen, &hub->split, err);

    hub->table_scans = 0;
    strings_free(&chosen);
    strings_free(&all);
    return ok;
}

/* Gives copies, which borrow from deliveries that only a flush can take away. */
static struct delivery *list_waiting(struct hub *hub, const char *label, size_t *count)
{
    struct delivery *own = NULL;

    pthread_mutex_lock(&hub->depot->lock);
    for (size_t i = 0; i < hub->delivery_count; i++) {
        if (strcmp(hub->deliveries[i].label, label) == 0)
            *ARRAY_PUSH(own, *count) = hub->deliveries[i];
    }
    pthread_mutex_unlock(&hub->depot->lock);
    return own;
}

static bool are_few_changes(const struct hub *hub, const struct delivery *deliveries, size_t count)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++) {
        if (!delivery_is_plain(&deliveries[i]))
            return false;
        bytes += delivery_bytes(&deliveries[i]);
    }
    return bytes <= shard_scan_room_for_changes(memory_for_each_loader(hub->pipeline));
}

static bool add_stored_rows(struct hub *hub, const char *label, struct shard_scan *scan,
                            size_t memory_bytes, struct error *err)
{
    struct dock dock = {hub->sink, sink_facts(hub->sink).existing_schema, hub->spill_folder,
                        memory_for_each_loader(hub->pipeline), NULL};

    hub_drop_idle_split(hub);
    hub->scanned_at_ms = clock_steady_ms();
    if (!union_check_labels(dock.schema, err))
        return false;
    if (!(hub->split && split_holds(hub->split, label)) &&
        ++hub->table_scans > SCANS_BEFORE_SPLIT && !split_anew(hub, &dock, label, err))
        return false;
    if (hub->split && split_holds(hub->split, label)) {
        shard_scan_add_split(scan, hub->split);
        if (!split_lend_changes(hub->split, label, scan, err))
            return false;
        if (split_state(hub->split) == SPLIT_READY)
            return true;
    }
    dock.memory_bytes = memory_bytes;
    return shard_scan_add_table(scan, &dock, hub->stored.hidden, err);
}

/* A DDL that is rolled over all shards must not make a lake commit for each. */
bool hub_scan(struct hub *hub, const char *label, struct shard_scan *scan, size_t memory_bytes,
              struct error *err)
{
    size_t count = 0;
    struct delivery *waiting = list_waiting(hub, label, &count);
    bool ok = hub_check(hub, err);

    if (ok && !(sink_facts(hub->sink).committed.progress && are_few_changes(hub, waiting, count))) {
        ok = hub_flush(hub, err);
        count = 0;
    }
    ok = ok && add_stored_rows(hub, label, scan, memory_bytes, err);
    for (size_t i = 0; i < count; i++) {
        for (size_t layer = 0; ok && layer < waiting[i].first_changes->layer_count; layer++)
            ok = shard_scan_add_changes(scan, &waiting[i], waiting[i].first_changes, layer, err);
    }
    free(waiting);
    return ok;
}
