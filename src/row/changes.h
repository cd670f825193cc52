/* row/changes.h - a table's row changes, in the order in which they happened.
 *
 * An insert adds a row, a delete removes one, and an update does both, removal first. For each
 * key the last step wins, so applying the same changes twice does no harm.
 */
#ifndef CDCLAKE_ROW_CHANGES_H
#define CDCLAKE_ROW_CHANGES_H

#include "row/batch.h"

enum change_step {
    CHANGE_ADD,    /* The next row of `added`. */
    CHANGE_REMOVE, /* The next row of `removed`. */
};

/* The binlog event that the steps from `first_step` on came from. */
struct change_event {
    size_t first_step;
    uint32_t seconds;
    bool is_update;
};

struct changes {
    struct batch added;   /* After images. */
    struct batch removed; /* Before images: only the fields that a sink needs to find the row. */
    struct buf steps;     /* One enum change_step a byte. */
    struct buf events;    /* Of struct change_event; empty where they are unwanted or unknown. */
};

/* Borrows the schemas. */
struct changes *changes_new(const struct schema *added, const struct schema *removed);
void changes_free(struct changes *changes);
/* Keeps the memory. */
void changes_clear(struct changes *changes);
/* Before an event's steps are added. */
void changes_begin_event(struct changes *changes, uint32_t seconds, bool is_update);
/* The memory that the changes fill. */
size_t changes_bytes(const struct changes *changes);
/* With what a sink needs to sort and look up their keys, however narrow the rows. */
size_t changes_cost(const struct changes *changes);

#endif
