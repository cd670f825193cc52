/* engine/merge/shard_scan.h - reads one shard's rows out of a merged table, in the shard's types.
 */
#ifndef CDCLAKE_ENGINE_MERGE_SHARD_SCAN_H
#define CDCLAKE_ENGINE_MERGE_SHARD_SCAN_H

#include "engine/merge/hidden.h"
#include "engine/merge/pile.h"
#include "lake/sink.h"

struct shard_scan;

/* It has no rows yet. Copies the fields, which go by name, and the label. */
struct shard_scan *shard_scan_new(const struct schema *fields, const char *label,
                                  const char *spill_folder);
/* Once at most: adds the shard's rows in a table of this schema. As sink_scan. */
MUST_CHECK bool shard_scan_add_table(struct shard_scan *scan, struct sink *sink,
                                     const struct schema *schema, size_t memory_bytes,
                                     struct error *err);
/* Adds a copy of every row that the pile adds, to follow those of the table. */
MUST_CHECK bool shard_scan_add_pile(struct shard_scan *scan, struct pile *pile,
                                    const struct schema *schema, struct error *err);
/* The same for the shard's hidden rows. */
MUST_CHECK bool shard_scan_add_hidden(struct shard_scan *scan, const json_t *hidden,
                                      struct error *err);
/* As scan_next and scan_free. */
MUST_CHECK bool shard_scan_next(void *self, struct batch *batch, struct error *err);
void shard_scan_free(void *self);

#endif
