#include "lake/iceberg/parked_rows.h"

#include "lake/iceberg/file_writer.h"

#define MAX_PIECES 32768

void parked_rows_init(struct parked_rows *parked, const struct schema *schema, const char *folder)
{
    *parked = (struct parked_rows){0};
    batch_init(&parked->piece, schema);
    shelf_init(&parked->shelf, folder, ICEBERG_ROW_GROUP_BYTES);
}

bool parked_rows_add(struct parked_rows *parked, const struct batch *rows,
                     const struct partition *partition, struct error *err)
{
    batch_truncate(&parked->piece, 0);
    batch_gather(&parked->piece, rows, partition->rows, partition->row_count);
    parked->piece_count++;
    return shelf_put(&parked->shelf, shelf_find(&parked->shelf, buf_span(&partition->tuple)),
                     &parked->piece, NULL, err);
}

bool parked_rows_are_many(const struct parked_rows *parked)
{
    return shelf_is_full(&parked->shelf) || parked->piece_count >= MAX_PIECES;
}

bool parked_rows_take(struct parked_rows *parked, group_taker *take, void *context,
                      struct error *err)
{
    struct shelf *shelf = &parked->shelf;
    struct batch group;
    bool ok = true;

    if (parked->piece_count == 0)
        return true;
    batch_init(&group, parked->piece.schema);
    for (const struct shelf_pile *pile = shelf->piles;
         ok && pile < shelf->piles + shelf->pile_count; pile++) {
        for (size_t i = 0; ok && i < pile->piece_count; i++) {
            ok = shelf_read(shelf, pile, i, &group, NULL, err);
            if (ok &&
                (i + 1 == pile->piece_count || batch_bytes(&group) >= ICEBERG_ROW_GROUP_BYTES)) {
                ok = take(context, buf_span(&pile->label), &group, err);
                batch_truncate(&group, 0);
            }
        }
    }
    batch_free(&group);
    shelf_clear(shelf);
    parked->piece_count = 0;
    return ok;
}

void parked_rows_free(struct parked_rows *parked)
{
    shelf_clear(&parked->shelf);
    batch_free(&parked->piece);
}
