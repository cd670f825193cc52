/* row/shelf.h - holds back rows that are too few for a file of their own.
 *
 * Changes that are spread over many tables or partitions reach each in small pieces. These wait on
 * disk, in a pile for each label, so that one file takes many of them. Each row has a tag.
 */
#ifndef CDCLAKE_ROW_SHELF_H
#define CDCLAKE_ROW_SHELF_H

#include "base/spool.h"
#include "row/batch.h"

struct shelf_pile {
    struct buf label;
    uint64_t *pieces; /* Offsets in the spool. */
    size_t piece_count;
    size_t bytes;
};

struct shelf {
    struct spool spool;
    size_t pile_bytes;
    struct shelf_pile *piles; /* By label. */
    size_t pile_count;
};

/* Borrows the folder. Taking and sorting a full pile needs about `pile_bytes` of memory. */
void shelf_init(struct shelf *shelf, const char *spill_folder, size_t pile_bytes);
/* Drops all rows and gives back the file. The shelf can be used again. */
void shelf_clear(struct shelf *shelf);

/* Whether so many rows like those of `batch` should wait. */
bool shelf_wants(const struct shelf *shelf, const struct batch *batch, size_t count);
/* Whether its file is so large that all piles should be taken, and the shelf cleared. */
bool shelf_is_full(const struct shelf *shelf);
bool shelf_pile_is_full(const struct shelf *shelf, const struct shelf_pile *pile);

/* The pile may be empty. It keeps its address until the next call. */
struct shelf_pile *shelf_find(struct shelf *shelf, struct span label);
/* `rows` is not empty. `tags` is NULL on a shelf that keeps none. */
MUST_CHECK bool shelf_put(struct shelf *shelf, struct shelf_pile *pile, const struct batch *rows,
                          const uint32_t *tags, struct error *err);
/* Appends one piece's rows and tags, and leaves it on the pile. */
MUST_CHECK bool shelf_read(struct shelf *shelf, const struct shelf_pile *pile, size_t piece,
                           struct batch *rows, struct buf *tags, struct error *err);
/* Empties the pile. Its rows and their tags are appended, in the order in which they were put. */
MUST_CHECK bool shelf_take(struct shelf *shelf, struct shelf_pile *pile, struct batch *rows,
                           struct buf *tags, struct error *err);

#endif
