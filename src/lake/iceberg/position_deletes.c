#include "lake/iceberg/position_deletes.h"

#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/key_scan.h"
#include "lake/iceberg/position_file.h"
#include "row/key_set.h"

struct pass {
    struct file_inventory *inventory;
    struct key_set set;
    struct data_file *file; /* The one being scanned. */
    struct position_writer writer;
};

static bool wants(void *context, const struct key_range *range)
{
    return key_set_overlaps(&((struct pass *)context)->set, range);
}

static bool delete_matches(void *context, const struct keys *keys, uint64_t first_row,
                           struct error *err)
{
    struct pass *pass = context;
    uint32_t found[KEY_SCAN_SLICE_ROWS];
    size_t count = key_set_find(&pass->set, keys, found);
    size_t live = 0;

    for (size_t i = 0; i < count; i++) {
        if (bitmap_delete_row(pass->file, first_row + found[i]))
            found[live++] = found[i];
    }
    pass->file->may_have_deletes |= live > 0;
    return position_writer_add(&pass->writer, pass->file, first_row, found, live, err);
}

static bool scan_file(struct pass *pass, struct data_file *file, struct error *err)
{
    struct key_visitor visitor = {.wants = wants, .visit = delete_matches, .context = pass};

    pass->file = file;
    if (file->deleted_count < file->file.record_count &&
        !key_scan(pass->inventory, file, &visitor, err))
        return false;
    if (file->deleted_count == file->file.record_count) {
        file->all_deleted = true;
        data_file_drop_bitmap(file, pass->inventory->budgets);
        data_file_drop_keys(file, pass->inventory->budgets);
    }
    return true;
}

static bool scan_partition(struct pass *pass, struct data_files files, struct error *err)
{
    struct delete_files written = {0};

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
    if (!position_writer_finish(&pass->writer, &written, err))
        return false;
    file_inventory_add_deletes(pass->inventory, &written);
    return true;
}

bool position_deletes_write(struct file_inventory *inventory, struct data_files targets,
                            const struct keys *keys, struct error *err)
{
    struct pass pass = {.inventory = inventory};
    struct data_files files = {0};
    bool ok = true;

    key_set_init(&pass.set, keys);
    for (size_t i = 0; i < targets.count; i++) {
        if (!targets.items[i]->all_deleted && key_set_overlaps(&pass.set, &targets.items[i]->range))
            *ARRAY_PUSH(files.items, files.count) = targets.items[i];
    }
    if (files.count == 0)
        return true;
    data_files_sort_by_partition(files);
    position_writer_init(&pass.writer, inventory->layout);
    for (size_t first = 0, end = 1; ok && end <= files.count; end++) {
        if (end < files.count && same_partition(&files.items[first]->file, &files.items[end]->file))
            continue;
        ok = scan_partition(&pass, (struct data_files){files.items + first, end - first}, err);
        first = end;
    }
    position_writer_free(&pass.writer);
    key_set_free(&pass.set);
    free(files.items);
    return ok;
}
