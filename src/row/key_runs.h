/* row/key_runs.h - merges sorted runs of a key log, holding one record of each.
 *
 * The runs' keys are numbered from 0, one run after the other.
 */
#ifndef CDCLAKE_ROW_KEY_RUNS_H
#define CDCLAKE_ROW_KEY_RUNS_H

#include "row/key_log.h"

struct key_merge;

/* What one key_log_append added: keys that strictly ascend. */
struct key_run {
    uint64_t offset;
    size_t count;
};

/* Borrows the log and the schema. `repeated` has a bit for each key; the merge sets those of the
 * keys that a later run has too. */
struct key_merge *key_merge_new(struct key_log *log, const struct schema *schema,
                                const struct key_run *runs, size_t run_count, uint64_t *repeated);
/* Replaces `keys` with the next distinct ones, in order, and with none at the end. It stops once
 * they fill `bytes` with a key_set of them. */
MUST_CHECK bool key_merge_next(struct key_merge *merge, size_t bytes, struct keys *keys,
                               struct error *err);
void key_merge_free(struct key_merge *merge);

#endif
