/* lake/paimon/changed_rows.h - gives a bucket's changes the columns of a data file. */
#ifndef CDCLAKE_LAKE_PAIMON_CHANGED_ROWS_H
#define CDCLAKE_LAKE_PAIMON_CHANGED_ROWS_H

#include "lake/paimon/data_file.h"
#include "row/reduce.h"

/* The last step of each key, by key. As no key is there twice, all can share a sequence number,
 * which then takes no room. */
struct paimon_rows {
    const struct changes *changes;
    struct change_slice slice;
    const uint32_t *numbers; /* As changes_reduce_to_steps gives them. At least one. */
    size_t count;
    const uint32_t *kinds; /* By number; NULL if the number tells. */
    int64_t sequence;
};

/* Starts as {0}. */
struct paimon_group {
    struct batch columns; /* The table's. */
    struct buf kinds;     /* Of int32_t. */
    struct buf sequences;
    struct batch view;
};

/* Replaces the group's rows with a part of `rows`, and gives them as a batch of layout->rows. */
const struct batch *paimon_group_fill(struct paimon_group *group,
                                      const struct paimon_layout *layout,
                                      const struct paimon_rows *rows, struct row_range part);
void paimon_group_free(struct paimon_group *group);

#endif
