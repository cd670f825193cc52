#include "lake/iceberg/parked_rows.h"

#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"
#include "row/batch_spool.h"

#define SPOOL_MEMORY_BYTES (256 * KIB)
#define MAX_SPOOL_BYTES (256 * MIB)
#define MAX_PIECES 32768

struct parked_piece {
    struct buf tuple;
    uint64_t offset;
};

void parked_rows_init(struct parked_rows *parked, const struct schema *schema, const char *folder)
{
    *parked = (struct parked_rows){0};
    batch_init(&parked->piece, schema);
    spool_init(&parked->spool, folder, SPOOL_MEMORY_BYTES);
}

bool parked_rows_add(struct parked_rows *parked, const struct batch *rows,
                     const struct partition *partition, struct error *err)
{
    struct parked_piece *piece = ARRAY_PUSH(parked->pieces, parked->piece_count);

    *piece = (struct parked_piece){.offset = spool_size(&parked->spool)};
    buf_append(&piece->tuple, partition->tuple.data, partition->tuple.len);
    batch_truncate(&parked->piece, 0);
    batch_gather(&parked->piece, rows, partition->rows, partition->row_count);
    return batch_spool_write(&parked->spool, &parked->piece, err);
}

bool parked_rows_are_many(const struct parked_rows *parked)
{
    return spool_size(&parked->spool) >= MAX_SPOOL_BYTES || parked->piece_count >= MAX_PIECES;
}

static int compare_pieces(const void *a, const void *b)
{
    const struct parked_piece *left = a, *right = b;
    int order = span_compare(buf_span(&left->tuple), buf_span(&right->tuple));

    return order != 0 ? order : (left->offset > right->offset) - (left->offset < right->offset);
}

static void forget_pieces(struct parked_rows *parked)
{
    for (size_t i = 0; i < parked->piece_count; i++)
        buf_free(&parked->pieces[i].tuple);
    free(parked->pieces);
    parked->pieces = NULL;
    parked->piece_count = 0;
    spool_free(&parked->spool);
}

bool parked_rows_take(struct parked_rows *parked, group_taker *take, void *context,
                      struct error *err)
{
    const struct parked_piece *pieces = parked->pieces;
    size_t count = parked->piece_count;
    struct batch group;
    bool ok = true;

    if (count == 0)
        return true;
    qsort(parked->pieces, count, sizeof *pieces, compare_pieces);
    batch_init(&group, parked->piece.schema);
    for (size_t i = 0; ok && i < count; i++) {
        struct span tuple = buf_span(&pieces[i].tuple);
        bool is_last = i + 1 == count || !span_equal(tuple, buf_span(&pieces[i + 1].tuple));

        ok = batch_spool_read(&parked->spool, pieces[i].offset, &group, err);
        if (ok && (is_last || batch_bytes(&group) >= ICEBERG_ROW_GROUP_BYTES)) {
            ok = take(context, tuple, &group, err);
            batch_truncate(&group, 0);
        }
    }
    batch_free(&group);
    forget_pieces(parked);
    return ok;
}

void parked_rows_free(struct parked_rows *parked)
{
    forget_pieces(parked);
    batch_free(&parked->piece);
}
