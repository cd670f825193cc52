/* engine/merge/shard_scan.h - reads one shard's rows out of a merged table, in the shard's types.
 *
 * It is put together in the order of these calls, each of which may be left out.
 */
#ifndef CDCLAKE_ENGINE_MERGE_SHARD_SCAN_H
#define CDCLAKE_ENGINE_MERGE_SHARD_SCAN_H

#include "engine/merge/hidden.h"
#include "engine/merge/split.h"

/* A scan holds the changes of the split and of the waiting deliveries, up to so much of each. */
static inline size_t shard_scan_room_for_changes(size_t memory_bytes)
{
    return memory_bytes / 4;
}

/* It has no rows yet. Copies the fields, which go by name, the shard's key and the label. */
struct shard_scan *shard_scan_new(const struct schema *fields, const struct schema *shard,
                                  const char *label, const char *spill_folder);
/* Adds one layer of changes, in the schemas of a delivery, that the stored rows may lack. */
MUST_CHECK bool shard_scan_add_changes(struct shard_scan *scan, const struct delivery *shape,
                                       struct pile *pile, size_t layer, struct error *err);
/* Takes the stored rows from a split that holds the shard, if that gets ready. */
void shard_scan_add_split(struct shard_scan *scan, struct split *split);
/* Takes them, otherwise, from the table and its hidden rows. As sink_scan. */
MUST_CHECK bool shard_scan_add_table(struct shard_scan *scan, const struct dock *dock,
                                     const json_t *hidden, struct error *err);
/* Adds a copy of every row that the pile adds, to follow all those. */
MUST_CHECK bool shard_scan_add_pile(struct shard_scan *scan, struct pile *pile,
                                    const struct schema *schema, struct error *err);
/* As scan_next and scan_free. */
MUST_CHECK bool shard_scan_next(void *self, struct batch *batch, struct error *err);
void shard_scan_free(void *self);

#endif
