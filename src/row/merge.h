/* row/merge.h - merges sorted runs into one that holds the newest row of each key.
 *
 * Keys are those of the schema, in the order of row/keys.h. Among rows of one key the highest
 * sequence number wins, and among those the run listed first. A merge holds one batch of each run,
 * however long the runs are.
 */
#ifndef CDCLAKE_ROW_MERGE_H
#define CDCLAKE_ROW_MERGE_H

#include "base/error.h"
#include "row/batch.h"

struct merge;

enum row_kind {
    ROW_INSERT,
    ROW_UPDATE_BEFORE,
    ROW_UPDATE_AFTER,
    ROW_DELETE,
};

static inline bool row_kind_deletes(int32_t kind)
{
    return kind == ROW_UPDATE_BEFORE || kind == ROW_DELETE;
}

struct merge_run {
    /* Replaces the rows of `batch`, which has the merge's schema, with the run's next ones, and
     * with none at its end. A few thousand rows at a time are fastest. */
    bool (*next)(void *context, struct batch *batch, struct error *err);
    void *context;
};

struct merge_options {
    const struct schema *schema; /* Borrowed. */
    size_t sequence_field;       /* The index of a TYPE_LONG field. */
    size_t kind_field;           /* That of a TYPE_INT field of enum row_kind, for drop_deletes. */
    bool drop_deletes;           /* Leave a key out if its newest row deletes it. */
};

/* Copies the options and the list of runs, and reads nothing yet. */
struct merge *merge_new(const struct merge_options *options, const struct merge_run *runs,
                        size_t run_count);
/* Appends merged rows to `batch`, which has the merge's schema, until it holds `row_limit` rows or
 * about `byte_limit` bytes (under 1 GiB). Appends at least one row unless the merge has ended. A
 * run whose keys do not strictly ascend is an ERROR_TABLE. After a failure the merge can only be
 * freed. */
MUST_CHECK bool merge_next(struct merge *merge, size_t row_limit, size_t byte_limit,
                           struct batch *batch, struct error *err);
/* Accepts NULL. */
void merge_free(struct merge *merge);

#endif
