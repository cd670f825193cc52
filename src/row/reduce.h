/* row/reduce.h - what a sequence of changes comes to: for each key, its last step. */
#ifndef CDCLAKE_ROW_REDUCE_H
#define CDCLAKE_ROW_REDUCE_H

#include "row/changes.h"
#include "row/keys.h"

struct row_range {
    size_t first;
    size_t count;
};

/* Consecutive steps, and the rows that they use. Starts as {0}. */
struct change_slice {
    struct row_range steps;
    struct row_range added;
    struct row_range removed;
};

struct reduced {
    struct keys keys; /* All that were touched: sorted, and no two equal. */
    uint32_t *rows;   /* The rows of `added` that survive, in the order of their keys. */
    size_t row_count;
    /* From changes_reduce: where a surviving row's key is, by the row's number in the slice. */
    uint32_t *key_numbers;
};

/* Moves on to the next slice, or gives false at the end. Sorting needs memory for each step, so
 * many narrow rows come in several slices; other changes come in one. */
bool changes_next_slice(const struct changes *changes, struct change_slice *slice);
/* Borrows the schema, whose key is used. */
void changes_reduce(const struct changes *changes, const struct change_slice *slice,
                    const struct schema *schema, struct reduced *reduced);
/* The same, but `rows` has the last step of every key, as a number within the slice: its added rows
 * count from 0, and its removed rows follow them. */
void changes_reduce_to_steps(const struct changes *changes, const struct change_slice *slice,
                             const struct schema *schema, struct reduced *reduced);
void reduced_free(struct reduced *reduced);

/* Initialises `keys` with those of the slice's rows, under these numbers. */
void changes_encode_keys(const struct changes *changes, const struct change_slice *slice,
                         const struct schema *schema, struct keys *keys);
/* Appends the rows that have these numbers. A field that removed rows lack is NULL in them, or else
 * zero or empty. */
void changes_gather(struct batch *to, const struct changes *changes,
                    const struct change_slice *slice, const uint32_t *numbers, size_t count);

#endif
