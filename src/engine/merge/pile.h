/* engine/merge/pile.h - rows or changes that wait, on disk but for a few kilobytes. */
#ifndef CDCLAKE_ENGINE_MERGE_PILE_H
#define CDCLAKE_ENGINE_MERGE_PILE_H

#include "base/spool.h"
#include "row/changes.h"

/* As base/shared.h has them. One thread at a time writes or reads. */
struct pile {
    struct spool spool;
    struct layer *layers;
    size_t layer_count;
    /* A shard's changes form a chain, with one pile for each commit. Each holds the next. */
    struct pile *next;
    uint64_t number;
};

/* Borrows the folder. */
struct pile *pile_new(const char *spill_folder);
/* Each adds one layer. Rows count as changes that add them. */
MUST_CHECK bool pile_add_changes(struct pile *pile, const struct changes *changes,
                                 struct error *err);
MUST_CHECK bool pile_add_rows(struct pile *pile, const struct batch *rows, struct error *err);
/* Replaces changes, of the schemas that were added, with one layer. */
MUST_CHECK bool pile_read(struct pile *pile, size_t layer, struct changes *changes,
                          struct error *err);
/* The same for just its added rows. */
MUST_CHECK bool pile_read_rows(struct pile *pile, size_t layer, struct batch *rows,
                               struct error *err);

#endif
