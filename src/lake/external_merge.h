/* lake/external_merge.h - merges any number of sorted runs, of any length, in bounded memory.
 *
 * The result is that of row/merge.h, except that a tie of sequence numbers may go to either row.
 * Runs that cannot all be open at once are first merged, smallest first, into a nameless temporary
 * file. Only one run that alone needs more than the memory makes it take more.
 */
#ifndef CDCLAKE_LAKE_EXTERNAL_MERGE_H
#define CDCLAKE_LAKE_EXTERNAL_MERGE_H

#include <stdatomic.h>

#include "row/merge.h"

struct external_merge;

/* All is borrowed. */
struct external_merge_options {
    struct merge_options merge;
    size_t memory_bytes;
    const char *spill_folder;
    const atomic_bool *cancelled; /* Once it is set, the merge fails with ERROR_TRANSIENT. */
};

/* It should hold no memory and no descriptor before its first batch, nor after its end. */
struct external_run {
    struct merge_run run;
    uint64_t size;       /* About its bytes when compressed. */
    size_t memory_bytes; /* What it holds while it is read, besides its batch. */
};

struct external_merge *external_merge_new(const struct external_merge_options *options);
/* How large the batches of a run should be. */
size_t external_merge_batch_bytes(const struct external_merge *merge);

/* Both add a run, and must come before the first external_merge_next. The second writes the listed
 * rows out at once, in the order given. */
void external_merge_add(struct external_merge *merge, struct external_run run);
MUST_CHECK bool external_merge_add_rows(struct external_merge *merge, const struct batch *batch,
                                        const uint32_t *rows, size_t count, struct error *err);

/* Replaces the rows of `batch` with about `byte_limit` bytes of the next ones, and with none at the
 * end. After a failure the merge can only be freed. */
MUST_CHECK bool external_merge_next(struct external_merge *merge, size_t byte_limit,
                                    struct batch *batch, struct error *err);
/* Accepts NULL. */
void external_merge_free(struct external_merge *merge);

#endif
