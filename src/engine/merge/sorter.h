/* engine/merge/sorter.h - hands out the rows of several shards in one pass over their table. */
#ifndef CDCLAKE_ENGINE_MERGE_SORTER_H
#define CDCLAKE_ENGINE_MERGE_SORTER_H

#include "lake/scan.h"

/* `shard` is an index into the labels. It may take the rows. */
typedef bool shard_visitor(void *context, size_t shard, struct batch *rows, struct error *err);

/* All three need the labels sorted. */

/* Gives their count if it is not among them. */
size_t sorter_find(const struct strings *labels, struct span label);
/* Reads to the end a scan of these fields, which hold SOURCE_TABLE_FIELD. The pieces are as large
 * as the memory allows. */
MUST_CHECK bool sorter_run(struct scan *scan, const struct schema *fields,
                           const struct strings *labels, size_t memory_bytes, shard_visitor *visit,
                           void *context, struct error *err);
/* The same for rows that are at hand. */
MUST_CHECK bool sorter_hand_out(const struct batch *rows, const struct strings *labels,
                                shard_visitor *visit, void *context, struct error *err);

#endif
