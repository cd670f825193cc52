#include "lake/iceberg/position_deletes.h"

#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/key_scan.h"
#include "row/key_set.h"

/* Every row repeats a path, which takes room only in memory. */
#define ROW_GROUP_BYTES (2 * MIB)

struct pass {
    struct file_inventory *inventory;
    struct key_set set;
    struct data_file *file; /* The one being scanned. */
    struct batch pending;
    struct file_writer writer; /* Opened for the first row group of a partition. */
};

static bool flush(struct pass *pass, struct error *err)
{
    const struct iceberg_file *target = &pass->file->file;

    if (pass->pending.count == 0)
        return true;
    if (!pass->writer.parquet &&
        !file_writer_open(&pass->writer, pass->inventory->layout, FILE_POSITION_DELETES,
                          target->spec_id, buf_span(&target->partition), err))
        return false;
    if (!parquet_writer_add(pass->writer.parquet, &pass->pending, 0, pass->pending.count, err))
        return false;
    batch_truncate(&pass->pending, 0);
    return true;
}

static bool wants(void *context, const struct key_range *range)
{
    return key_set_overlaps(&((struct pass *)context)->set, range);
}

static bool delete_matches(void *context, const struct keys *keys, uint64_t first_row,
                           struct error *err)
{
    struct pass *pass = context;
    struct batch *pending = &pass->pending;
    struct span path = span_of_text(pass->file->file.path);
    uint32_t found[KEY_SCAN_SLICE_ROWS];
    size_t count = key_set_find(&pass->set, keys, found);

    batch_reserve(pending, count);
    for (size_t i = 0; i < count; i++) {
        if (!bitmap_delete_row(pass->file, first_row + found[i]))
            continue;
        buf_append(&pending->columns[0].bytes, path.data, path.len);
        column_end_value(&pending->columns[0], pending->count);
        ((uint64_t *)pending->columns[1].values)[pending->count++] = first_row + found[i];
        pass->file->may_have_deletes = true;
    }
    return batch_bytes(pending) < ROW_GROUP_BYTES || flush(pass, err);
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
    struct iceberg_files written = {0};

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
    if (!flush(pass, err) ||
        (pass->writer.parquet && !file_writer_finish(&pass->writer, &written, err)))
        return false;
    file_inventory_add(pass->inventory, &written);
    return true;
}

static int by_partition_and_path(const void *left, const void *right)
{
    const struct iceberg_file *a = &(*(struct data_file *const *)left)->file;
    const struct iceberg_file *b = &(*(struct data_file *const *)right)->file;
    int order = (a->spec_id > b->spec_id) - (a->spec_id < b->spec_id);

    if (order == 0)
        order = span_compare(buf_span(&a->partition), buf_span(&b->partition));
    return order != 0 ? order : strcmp(a->path, b->path);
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
    qsort(files.items, files.count, sizeof *files.items, by_partition_and_path);
    batch_init(&pass.pending, &position_delete_schema);
    for (size_t first = 0, end = 1; ok && end <= files.count; end++) {
        if (end < files.count && same_partition(&files.items[first]->file, &files.items[end]->file))
            continue;
        ok = scan_partition(&pass, (struct data_files){files.items + first, end - first}, err);
        first = end;
    }
    file_writer_free(&pass.writer);
    batch_free(&pass.pending);
    key_set_free(&pass.set);
    free(files.items);
    return ok;
}
