/* engine/merge/split.h - a merged table's rows, set aside on disk shard by shard.
 *
 * A lake can only give one shard's rows by reading those of all. So when shard after shard is
 * scanned, one pass serves them all. The split also keeps each shard's later changes, while they
 * are few, so that it lasts while the source is written to.
 */
#ifndef CDCLAKE_ENGINE_MERGE_SPLIT_H
#define CDCLAKE_ENGINE_MERGE_SPLIT_H

#include <jansson.h>

#include "engine/merge/delivery.h"

/* As base/shared.h has them. */
struct split;
struct shard_scan;

enum split_state {
    SPLIT_UNREAD,
    SPLIT_READY,
    SPLIT_TOO_LARGE, /* For half of the free disk. */
    SPLIT_FAILED,
};

/* These four need the lock of the hub's sink. */

/* Fixes the rows of these shards, hidden ones too, but reads none. Takes over the labels. */
MUST_CHECK bool split_new(const struct dock *dock, const json_t *hidden, struct strings *labels,
                          struct split **split, struct error *err);
/* For each delivery that reaches the table from then on. */
void split_follow(struct split *split, const struct delivery *delivery);
bool split_holds(const struct split *split, const char *label);
/* Gives a scan the changes of a shard that it holds. */
MUST_CHECK bool split_lend_changes(struct split *split, const char *label, struct shard_scan *scan,
                                   struct error *err);

/* The rest are safe from any thread. */

enum split_state split_state(const struct split *split);
const struct schema *split_schema(const struct split *split);
/* Reads the table if nobody has yet, and gives whether the split is ready. */
bool split_fill(struct split *split);
/* For one that is ready: as scan_next, for rows of its schema. *place starts as 0. */
MUST_CHECK bool split_next(struct split *split, const char *label, uint64_t *place,
                           struct batch *rows, struct error *err);

#endif
