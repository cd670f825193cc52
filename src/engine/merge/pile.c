#include "engine/merge/pile.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "row/batch_spool.h"

#define MEMORY_BYTES (8 * KIB)
#define ABSENT UINT64_MAX

/* Offsets in the spool. */
struct layer {
    uint64_t steps;
    uint64_t added;
    uint64_t removed;
};

static void empty_pile(void *object)
{
    struct pile *pile = object;

    spool_free(&pile->spool);
    free(pile->layers);
    shared_release(pile->next);
}

struct pile *pile_new(const char *spill_folder)
{
    struct pile *pile = shared_new(sizeof *pile, empty_pile);

    spool_init(&pile->spool, spill_folder, MEMORY_BYTES);
    return pile;
}

static bool write_batch(struct pile *pile, const struct batch *rows, uint64_t *offset,
                        struct error *err)
{
    *offset = rows->count > 0 ? spool_size(&pile->spool) : ABSENT;
    return rows->count == 0 || batch_spool_write(&pile->spool, rows, err);
}

bool pile_add_changes(struct pile *pile, const struct changes *changes, struct error *err)
{
    struct layer *layer = ARRAY_PUSH(pile->layers, pile->layer_count);

    layer->steps = spool_size(&pile->spool);
    return spool_append(&pile->spool, (struct span){0}, buf_span(&changes->steps), err) &&
           write_batch(pile, &changes->added, &layer->added, err) &&
           write_batch(pile, &changes->removed, &layer->removed, err);
}

bool pile_add_rows(struct pile *pile, const struct batch *rows, struct error *err)
{
    struct layer *layer = ARRAY_PUSH(pile->layers, pile->layer_count);

    layer->steps = layer->removed = ABSENT;
    return write_batch(pile, rows, &layer->added, err);
}

static bool read_batch(struct pile *pile, uint64_t offset, struct batch *rows, struct error *err)
{
    batch_truncate(rows, 0);

    bool ok = offset == ABSENT || batch_spool_read(&pile->spool, offset, rows, err);

    buf_free(&pile->spool.record); /* Hundreds of piles may wait for the same commit. */
    return ok;
}

bool pile_read_rows(struct pile *pile, size_t layer, struct batch *rows, struct error *err)
{
    return read_batch(pile, pile->layers[layer].added, rows, err);
}

bool pile_read(struct pile *pile, size_t layer, struct changes *changes, struct error *err)
{
    struct layer at = pile->layers[layer];
    struct span steps;

    changes->steps.len = 0;
    if (!pile_read_rows(pile, layer, &changes->added, err))
        return false;
    if (at.steps == ABSENT) {
        memset(buf_reserve(&changes->steps, changes->added.count), CHANGE_ADD,
               changes->added.count);
        changes->steps.len = changes->added.count;
    } else if (spool_read(&pile->spool, &at.steps, &steps, err)) {
        buf_append(&changes->steps, steps.data, steps.len);
    } else {
        return false;
    }
    return read_batch(pile, at.removed, &changes->removed, err);
}
