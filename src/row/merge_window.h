/* row/merge_window.h - orders the rows that a merge has in memory, and keeps each key's newest. */
#ifndef CDCLAKE_ROW_MERGE_WINDOW_H
#define CDCLAKE_ROW_MERGE_WINDOW_H

#include "row/interleave.h"
#include "row/keys.h"

/* Rows [first, end) of a run's batch, whose keys strictly ascend. */
struct merge_slice {
    struct keys keys; /* Of the whole batch, like the sequence numbers. */
    const int64_t *sequences;
    size_t first;
    size_t end;
};

/* Starts as {0}. */
struct merge_window {
    struct pick *picks; /* The result, in key order. A source is the index of a slice. */
    size_t count;
    struct buf memory;
};

/* Replaces the picks. At least one slice has rows, and no key is above `highest`. */
void merge_window_order(struct merge_window *window, const struct merge_slice *slices,
                        size_t slice_count, struct span highest);
void merge_window_free(struct merge_window *window);

#endif
