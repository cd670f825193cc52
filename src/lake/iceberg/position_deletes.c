#include "lake/iceberg/position_deletes.h"

#include <pthread.h>

#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/key_scan.h"
#include "lake/iceberg/position_file.h"
#include "row/key_set.h"

#define MAX_DOOMED_BYTES (8 * MIB)

struct pass {
    struct file_inventory *inventory;
    struct key_set set;
    struct data_file *file; /* The one being scanned. */
    pthread_mutex_t lock;   /* For its bitmaps, and for building the set. */
};

void position_deletes_doom(struct file_inventory *inventory, struct data_file *file, uint64_t row)
{
    if (!file->doomed) {
        file->doomed = xcalloc(bitmap_words(file), sizeof *file->doomed);
        file->may_have_deletes = true;
        inventory->doomed_bytes += bitmap_words(file) * sizeof *file->doomed;
    }
    file->doomed[row / 64] |= UINT64_C(1) << row % 64;
}

static bool wants(void *context, const struct key_range *range)
{
    return key_set_overlaps(&((struct pass *)context)->set, range);
}

static bool doom_matches(void *context, const struct keys *keys, uint64_t first_row,
                         struct error *err)
{
    struct pass *pass = context;
    uint32_t found[KEY_SCAN_SLICE_ROWS];

    (void)err;
    pthread_mutex_lock(&pass->lock);
    key_set_build(&pass->set);
    pthread_mutex_unlock(&pass->lock);

    size_t count = key_set_find(&pass->set, keys, found);

    pthread_mutex_lock(&pass->lock);
    for (size_t i = 0; i < count; i++) {
        if (bitmap_delete_row(pass->file, first_row + found[i]))
            position_deletes_doom(pass->inventory, pass->file, first_row + found[i]);
    }
    pthread_mutex_unlock(&pass->lock);
    return true;
}

static bool scan_file(struct pass *pass, struct data_file *file, struct error *err)
{
    struct key_visitor visitor = {
        .wants = wants, .visit = doom_matches, .context = pass, .is_concurrent = true};

    pass->file = file;
    if (file->deleted_count < file->file.record_count &&
        !key_scan(pass->inventory, file, &visitor, err))
        return false;
    if (file->deleted_count == file->file.record_count) {
        file->all_deleted = true;
        data_file_drop_bitmap(file, pass->inventory->budgets);
        data_file_drop_keys(file, pass->inventory->budgets);
    }
    return pass->inventory->doomed_bytes < MAX_DOOMED_BYTES ||
           position_deletes_write(pass->inventory, err);
}

static bool scan_partition(struct pass *pass, struct data_files files, struct error *err)
{
    while (files.count > 0) {
        struct data_files some = {.items = files.items};
        bool ok = bitmaps_load(pass->inventory, files, &some.count, err);

        for (size_t i = 0; ok && i < some.count; i++)
            ok = scan_file(pass, some.items[i], err);
        bitmaps_release(pass->inventory, some);
        if (!ok)
            return false;
        files.items += some.count;
        files.count -= some.count;
    }
    return true;
}

static bool ends_partition(struct data_files files, size_t index)
{
    return index + 1 == files.count ||
           !same_partition(&files.items[index]->file, &files.items[index + 1]->file);
}

bool position_deletes_find(struct file_inventory *inventory, struct data_files targets,
                           const struct keys *keys, struct error *err)
{
    struct pass pass = {.inventory = inventory, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct data_files files = {0};
    bool ok = true;

    key_set_init(&pass.set, keys);
    for (size_t i = 0; i < targets.count; i++) {
        if (!targets.items[i]->all_deleted && key_set_overlaps(&pass.set, &targets.items[i]->range))
            *ARRAY_PUSH(files.items, files.count) = targets.items[i];
    }
    data_files_sort_by_partition(files);
    for (size_t first = 0, last = 0; ok && last < files.count; last++) {
        if (!ends_partition(files, last))
            continue;
        ok = scan_partition(&pass, (struct data_files){files.items + first, last + 1 - first}, err);
        first = last + 1;
    }
    key_set_free(&pass.set);
    free(files.items);
    return ok;
}

bool position_deletes_write(struct file_inventory *inventory, struct error *err)
{
    struct delete_files written = {0};
    struct data_files files = {0};
    struct position_writer writer;
    bool ok = true;

    for (size_t i = 0; i < inventory->data.count; i++) {
        if (inventory->data.items[i]->doomed)
            *ARRAY_PUSH(files.items, files.count) = inventory->data.items[i];
    }
    data_files_sort_by_partition(files);
    position_writer_init(&writer, inventory->layout);
    for (size_t i = 0; i < files.count; i++) {
        struct data_file *file = files.items[i];

        ok = ok && position_writer_add_bitmap(&writer, file, file->doomed, err) &&
             (!ends_partition(files, i) || position_writer_finish(&writer, &written, err));
        data_file_drop_doomed(file);
    }
    inventory->doomed_bytes = 0;
    file_inventory_add_deletes(inventory, &written);
    position_writer_free(&writer);
    free(files.items);
    return ok;
}
