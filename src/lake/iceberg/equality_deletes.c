#include "lake/iceberg/equality_deletes.h"

#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/partition.h"
#include "row/key_sort.h"

bool equality_deletes_reach(const struct layout *layout, const struct iceberg_file *file)
{
    return layout->delete_mode == DELETE_MODE_EQUALITY && file->sequence_number != UNCOMMITTED &&
           file->spec_id == layout->spec.id;
}

static void gather_range(struct batch *to, const struct batch *from, struct row_range range)
{
    uint32_t *rows = numbers_from(range.first, range.count);

    batch_gather(to, from, rows, range.count);
    free(rows);
}

/* Keeps the rows whose keys may lie in a file that the deletes would reach, each key once. */
static void keep_needed(const struct file_inventory *inventory, const struct keys *keys,
                        struct partition *partition)
{
    struct key_range range = {0};
    size_t files = 0;
    size_t kept = 0;

    for (size_t i = 0; i < inventory->data.count; i++) {
        const struct data_file *data = inventory->data.items[i];

        if (!equality_deletes_reach(inventory->layout, &data->file) ||
            !span_equal(buf_span(&data->file.partition), buf_span(&partition->tuple)))
            continue;
        if (files++ == 0)
            key_range_copy(&range, &data->range);
        key_range_extend(&range, &data->range);
    }
    for (size_t i = 0; files > 0 && i < partition->row_count; i++) {
        if (key_range_holds(&range, keys_at(keys, partition->rows[i])))
            partition->rows[kept++] = partition->rows[i];
    }
    partition->row_count = keys_sort_unique(keys, partition->rows, kept);
    key_range_free(&range);
}

static bool write_partition(const struct layout *layout, const struct batch *images,
                            const struct partition *partition, struct iceberg_files *written,
                            struct error *err)
{
    struct file_writer writer = {0};
    bool ok =
        file_writer_open(&writer, layout, FILE_EQUALITY_DELETES, layout->spec.id,
                         buf_span(&partition->tuple), err) &&
        file_writer_add_rows(&writer, images, partition->rows, partition->row_count, NULL, err) &&
        file_writer_finish(&writer, written, err);

    file_writer_free(&writer);
    return ok;
}

bool equality_deletes_write(struct file_inventory *inventory, const struct changes *changes,
                            const struct change_slice *slice, struct error *err)
{
    const struct layout *layout = inventory->layout;
    uint32_t *rows = numbers_from(0, slice->steps.count);
    struct iceberg_files written = {0};
    struct partitions partitions;
    struct batch images;
    struct keys keys;
    bool ok = true;

    batch_init(&images, &layout->removed_schema);
    gather_range(&images, &changes->removed, slice->removed);
    gather_range(&images, &changes->added, slice->added);
    partitions_split(&partitions, &layout->spec, &images, rows, images.count);
    keys_init(&keys, &layout->key_schema);
    keys_encode(&keys, &images, 0, images.count);
    for (size_t i = 0; ok && i < partitions.count; i++) {
        keep_needed(inventory, &keys, &partitions.items[i]);
        if (partitions.items[i].row_count > 0)
            ok = write_partition(layout, &images, &partitions.items[i], &written, err);
    }
    file_inventory_add(inventory, &written);
    keys_free(&keys);
    partitions_free(&partitions);
    batch_free(&images);
    free(rows);
    return ok;
}
