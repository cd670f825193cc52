/* A piece is two records of the spool: its tags, then its rows. */
#include "row/shelf.h"

#include "base/alloc.h"
#include "base/crew.h"
#include "row/batch_spool.h"
#include "row/key_sort.h"

/* Each of thousands of tables may have a shelf. */
#define MEMORY_BYTES (4 * KIB)
#define MIN_PILE_BYTES (64 * KIB)
#define MAX_PILE_BYTES (32 * MIB)
#define PIECES_IN_A_PILE 4 /* At least. */
#define PILES_IN_THE_FILE 128
/* For its tag, and for sorting it. */
#define EXTRA_ROW_BYTES 40

void shelf_init(struct shelf *shelf, const char *spill_folder, size_t pile_bytes)
{
    *shelf = (struct shelf){.pile_bytes = MIN(MAX(pile_bytes, MIN_PILE_BYTES), MAX_PILE_BYTES)};
    spool_init(&shelf->spool, spill_folder, MEMORY_BYTES);
}

void shelf_clear(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->pile_count; i++) {
        buf_free(&shelf->piles[i].label);
        free(shelf->piles[i].pieces);
    }
    free(shelf->piles);
    shelf->piles = NULL;
    shelf->pile_count = 0;
    spool_free(&shelf->spool);
}

bool shelf_wants(const struct shelf *shelf, const struct batch *batch, size_t count)
{
    return count * (batch_row_bytes(batch) + EXTRA_ROW_BYTES) <
           shelf->pile_bytes / PIECES_IN_A_PILE;
}

bool shelf_is_full(const struct shelf *shelf)
{
    return spool_size(&shelf->spool) / PILES_IN_THE_FILE >= shelf->pile_bytes;
}

bool shelf_pile_is_full(const struct shelf *shelf, const struct shelf_pile *pile)
{
    return pile->bytes >= shelf->pile_bytes;
}

struct shelf_pile *shelf_find(struct shelf *shelf, struct span label)
{
    size_t low = 0;

    for (size_t high = shelf->pile_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = span_compare(buf_span(&shelf->piles[middle].label), label);

        if (order == 0)
            return &shelf->piles[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    (void)ARRAY_PUSH(shelf->piles, shelf->pile_count);

    struct shelf_pile *pile = &shelf->piles[low];

    memmove(pile + 1, pile, (shelf->pile_count - 1 - low) * sizeof *pile);
    *pile = (struct shelf_pile){0};
    buf_append(&pile->label, label.data, label.len);
    return pile;
}

bool shelf_put(struct shelf *shelf, struct shelf_pile *pile, const struct batch *rows,
               const uint32_t *tags, struct error *err)
{
    struct span tag_bytes = {(const uint8_t *)tags, tags ? rows->count * sizeof *tags : 0};

    *ARRAY_PUSH(pile->pieces, pile->piece_count) = spool_size(&shelf->spool);
    pile->bytes += batch_bytes(rows) + rows->count * EXTRA_ROW_BYTES;
    return spool_append(&shelf->spool, (struct span){0}, tag_bytes, err) &&
           batch_spool_write(&shelf->spool, rows, err);
}

bool shelf_read(struct shelf *shelf, const struct shelf_pile *pile, size_t piece,
                struct batch *rows, struct buf *tags, struct error *err)
{
    uint64_t offset = pile->pieces[piece];
    struct span record;

    if (!spool_read(&shelf->spool, &offset, &record, err))
        return false;
    if (record.len > 0)
        buf_append(tags, record.data, record.len);
    return batch_spool_read(&shelf->spool, offset, rows, err);
}

struct taking {
    const struct shelf *shelf;
    const struct shelf_pile *piles;
    const struct shelf_taker *taker;
};

static bool write_pile(void *context, size_t number, size_t hand, struct error *err)
{
    const struct taking *taking = context;
    const struct shelf_taker *taker = taking->taker;
    const struct shelf_pile *pile = &taking->piles[number];
    struct taken_pile taken = {.label = &pile->label};
    struct shelf view = *taking->shelf; /* With a buffer of its own for reading. */
    struct buf tags = {0};
    bool ok = true;

    if (pile->piece_count == 0)
        return true;
    view.spool.record = (struct buf){0};
    batch_init(&taken.rows, taker->schema);
    for (size_t i = 0; ok && i < pile->piece_count; i++)
        ok = shelf_read(&view, pile, i, &taken.rows, &tags, err);
    buf_free(&view.spool.record);
    taken.tags = (const uint32_t *)tags.data;
    taken.order = numbers_from(0, taken.rows.count);
    taken.count = ok && pile->piece_count > 1
                      ? rows_sort_unique(&taken.rows, taker->key_schema, taken.order)
                      : taken.rows.count;
    ok = ok && taker->write(taker->context, &taken, hand, err);
    free(taken.order);
    buf_free(&tags);
    batch_free(&taken.rows);
    return ok;
}

static bool keep_pile(void *context, size_t number, size_t hand, struct error *err)
{
    const struct taking *taking = context;

    return taking->piles[number].piece_count == 0 ||
           taking->taker->keep(taking->taker->context, hand, err);
}

bool shelf_take(struct shelf *shelf, struct shelf_pile *pile, const struct shelf_taker *taker,
                struct error *err)
{
    struct taking taking = {shelf, pile, taker};
    bool ok = write_pile(&taking, 0, 0, err) && keep_pile(&taking, 0, 0, err);

    free(pile->pieces);
    *pile = (struct shelf_pile){.label = pile->label};
    return ok;
}

bool shelf_take_all(struct shelf *shelf, const struct shelf_taker *taker, struct error *err)
{
    size_t largest = 0;

    for (size_t i = 0; i < shelf->pile_count; i++)
        largest = MAX(largest, shelf->piles[i].bytes);

    /* Large piles go one at a time, to stay within the memory of one. */
    bool ok = crew_do((struct chores){shelf->pile_count, write_pile, keep_pile,
                                      &(struct taking){shelf, shelf->piles, taker},
                                      largest > shelf->pile_bytes / CREW_MAX_HANDS},
                      err);

    shelf_clear(shelf);
    return ok;
}
