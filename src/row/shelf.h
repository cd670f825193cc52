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

/* What a pile comes to. */
struct taken_pile {
    const struct buf *label;
    struct batch rows;
    const uint32_t *tags; /* By row. */
    uint32_t *order;      /* Lists the last row of each key, by key. */
    size_t count;
};

struct shelf_taker {
    const struct schema *schema;
    const struct schema *key_schema;
    /* Several threads may call this at once, each with a hand of its own (base/crew.h). */
    bool (*write)(void *context, const struct taken_pile *pile, size_t hand, struct error *err);
    /* Follows it on the same hand, for one pile at a time and in their order. */
    bool (*keep)(void *context, size_t hand, struct error *err);
    void *context;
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
/* These two need each piece to be sorted, with no key twice. The first empties the pile. */
MUST_CHECK bool shelf_take(struct shelf *shelf, struct shelf_pile *pile,
                           const struct shelf_taker *taker, struct error *err);
/* Clears the shelf, after a failure too. */
MUST_CHECK bool shelf_take_all(struct shelf *shelf, const struct shelf_taker *taker,
                               struct error *err);

#endif
