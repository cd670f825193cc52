/* engine/merge/delivery.h - what one commit of a shard brings, and how it gets into the table.
 *
 * Changes beat loaded rows by coming after them: all that came since a load began are applied once
 * more behind it, which does no harm, as the last step for each key wins.
 */
#ifndef CDCLAKE_ENGINE_MERGE_DELIVERY_H
#define CDCLAKE_ENGINE_MERGE_DELIVERY_H

#include "engine/merge/pile.h"
#include "lake/scan.h"

struct delivery {
    char *label;
    struct schema schema;
    struct schema removed;
    bool empties; /* The shard's earlier rows go first. */
    /* Then its loads come as changes, since in Paimon a loaded row loses to any earlier delete. */
    bool was_emptied;
    struct pile **loads;
    size_t load_count;
    size_t carried_count;       /* So many of them, the first, beat the others. */
    struct pile *first_changes; /* The chain from here holds the last. */
    const struct pile *last_changes;
};

/* A started sink, with the schema that it borrows. */
struct dock {
    struct sink *sink;
    const struct schema *schema;
    const char *spill_folder;
    size_t memory_bytes;
    struct owners *owners; /* Only for deliveries to a table whose key spans its shards. */
};

/* Whether it holds only changes, which are then in one pile. */
static inline bool delivery_is_plain(const struct delivery *delivery)
{
    return !delivery->empties && delivery->load_count == 0;
}

uint64_t delivery_bytes(const struct delivery *delivery);
void delivery_free(struct delivery *delivery);

/* Applies the changes, and empties them. */
MUST_CHECK bool dock_apply(const struct dock *dock, struct changes *changes, struct error *err);
/* Gathers them into few loads and applies, however many shards they come from. */
MUST_CHECK bool deliveries_unload(const struct delivery *deliveries, size_t count,
                                  const struct dock *dock, struct error *err);
/* Writes all rows of a scan, of the table before sink_replace, into it again. */
MUST_CHECK bool dock_carry(const struct dock *dock, struct scan *scan, const struct schema *scanned,
                           struct error *err);

#endif
