/* lake/iceberg/bitmaps.h - learns from the position delete files which rows are already deleted. */
#ifndef CDCLAKE_LAKE_ICEBERG_BITMAPS_H
#define CDCLAKE_LAKE_ICEBERG_BITMAPS_H

#include "lake/iceberg/inventory.h"

/* Takes files of one partition, sorted by path, and gives a bitmap to the first *loaded of them: as
 * many as fit in memory, and at least one. Each delete file is read at most once. */
MUST_CHECK bool bitmaps_load(const struct file_inventory *inventory, struct data_files files,
                             size_t *loaded, struct error *err);
/* Drops the bitmaps that the budget has no room for. */
void bitmaps_release(const struct file_inventory *inventory, struct data_files files);

MUST_CHECK bool bitmaps_allocate(struct data_files files, struct error *err);
/* Only for bitmaps that are charged to no budget. */
void bitmaps_free(struct data_files files);

static inline size_t bitmap_words(const struct data_file *file)
{
    return file->file.record_count / 64 + 1;
}

/* Gives false if the row was deleted before. */
static inline bool bitmap_delete_row(struct data_file *file, uint64_t row)
{
    uint64_t bit = UINT64_C(1) << (row % 64);
    bool was_live = !(file->deleted[row / 64] & bit);

    file->deleted[row / 64] |= bit;
    file->deleted_count += was_live;
    return was_live;
}

/* Lists which of `count` rows from `first_row` on are not deleted, counting from 0. */
size_t bitmap_list_live(const struct data_file *file, uint64_t first_row, size_t count,
                        uint32_t *live);

#endif
