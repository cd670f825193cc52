#include "lake/iceberg/bitmaps.h"

#include "base/alloc.h"
#include "lake/iceberg/position_file.h"

/* For bitmaps that last for one pass only. */
#define PASSING_BYTES (4 * MIB)
#define MAX_FILE_ROWS (UINT64_C(1) << 31)

/* Gives the file an empty bitmap, which is charged to no budget. */
static bool bitmap_allocate(struct data_file *file, struct error *err)
{
    if (file->file.record_count > MAX_FILE_ROWS)
        return error_set(err, ERROR_TABLE,
                         "%s is said to hold over 2^31 rows; rewrite it as smaller files",
                         file->file.path);
    file->deleted = xcalloc(bitmap_words(file), sizeof *file->deleted);
    file->deleted_count = 0;
    return true;
}

static bool fill(const struct file_inventory *inventory, struct data_files files, struct error *err)
{
    int64_t oldest = data_files_oldest_sequence_number(files);

    for (size_t i = 0; files.count > 0 && i < inventory->deletes.count; i++) {
        const struct iceberg_file *deletes = &inventory->deletes.items[i].file;

        if (deletes->content != CONTENT_POSITION_DELETES || deletes->sequence_number < oldest ||
            !same_partition(deletes, &files.items[0]->file))
            continue;
        if (!position_file_mark(inventory->layout->store, deletes, files, err))
            return false;
    }
    return true;
}

static void add_doomed(struct data_file *file)
{
    for (size_t i = 0; file->doomed && i < bitmap_words(file); i++) {
        file->deleted[i] = file->doomed[i];
        file->deleted_count += (uint64_t)__builtin_popcountll(file->doomed[i]);
    }
}

bool bitmaps_load(const struct file_inventory *inventory, struct data_files files, size_t *loaded,
                  struct error *err)
{
    struct data_files unknown = {0};
    size_t passing = 0;
    bool ok = true;

    for (*loaded = 0; *loaded < files.count && passing < PASSING_BYTES; ++*loaded) {
        struct data_file *file = files.items[*loaded];
        size_t bytes = bitmap_words(file) * sizeof *file->deleted;

        if (file->deleted)
            continue;
        if (!(ok = bitmap_allocate(file, err)))
            break;
        add_doomed(file);
        if (budget_take(&inventory->budgets->bitmaps, bytes))
            file->bitmap_charge = bytes;
        else
            passing += bytes;
        if (file->may_have_deletes)
            *ARRAY_PUSH(unknown.items, unknown.count) = file;
    }
    ok = ok && fill(inventory, unknown, err);
    free(unknown.items);
    return ok;
}

void bitmaps_release(const struct file_inventory *inventory, struct data_files files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i]->bitmap_charge == 0)
            data_file_drop_bitmap(files.items[i], inventory->budgets);
    }
}

size_t bitmap_list_live(const struct data_file *file, uint64_t first_row, size_t count,
                        uint32_t *live)
{
    size_t kept = 0;

    for (uint64_t i = 0, row = first_row; i < count; i++, row++) {
        live[kept] = (uint32_t)i;
        kept += !(file->deleted[row / 64] >> (row % 64) & 1);
    }
    return kept;
}

bool bitmaps_allocate(struct data_files files, struct error *err)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!bitmap_allocate(files.items[i], err))
            return false;
    }
    return true;
}

void bitmaps_free(struct data_files files)
{
    for (size_t i = 0; i < files.count; i++) {
        free(files.items[i]->deleted);
        files.items[i]->deleted = NULL;
        files.items[i]->deleted_count = 0;
    }
}
