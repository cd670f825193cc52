/* Changes are upserts: the older rows of all their keys go, and the surviving rows are added. */
#include "base/alloc.h"
#include "lake/iceberg/equality_deletes.h"
#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/partition.h"
#include "lake/iceberg/position_deletes.h"
#include "lake/iceberg/sink_internal.h"

static bool delete_by_position(struct iceberg_sink *sink, const struct keys *keys,
                               struct error *err)
{
    struct data_files targets = {0};

    for (size_t i = 0; i < sink->inventory.data.count; i++) {
        struct data_file *data = sink->inventory.data.items[i];

        if (!equality_deletes_reach(&sink->layout, &data->file))
            *ARRAY_PUSH(targets.items, targets.count) = data;
    }

    bool ok = position_deletes_write(&sink->inventory, targets, keys, err);

    free(targets.items);
    return ok;
}

static bool delete_older_rows(struct iceberg_sink *sink, const struct changes *changes,
                              const struct change_slice *slice, const struct keys *keys,
                              struct error *err)
{
    while (!delete_by_position(sink, keys, err)) {
        if (!iceberg_sink_recover(sink, err))
            return false;
    }
    return sink->layout.delete_mode != DELETE_MODE_EQUALITY ||
           equality_deletes_write(&sink->inventory, changes, slice, err);
}

static bool write_partition(const struct layout *layout, const struct batch *added,
                            const struct partition *partition, struct iceberg_files *written,
                            struct error *err)
{
    struct file_writer writer = {0};
    bool ok = true;

    for (size_t done = 0, taken = 0; ok && done < partition->row_count; done += taken)
        ok = file_writer_open(&writer, layout, FILE_CHANGED_ROWS, layout->spec.id,
                              buf_span(&partition->tuple), err) &&
             file_writer_add_rows(&writer, added, partition->rows + done,
                                  partition->row_count - done, &taken, err) &&
             file_writer_finish(&writer, written, err);
    file_writer_free(&writer);
    return ok;
}

static bool write_rows(struct iceberg_sink *sink, const struct batch *added, uint32_t *rows,
                       size_t count, struct error *err)
{
    struct iceberg_files written = {0};
    struct partitions partitions;
    bool ok = true;

    partitions_split(&partitions, &sink->layout.spec, added, rows, count);
    for (size_t i = 0; ok && i < partitions.count; i++)
        ok = write_partition(&sink->layout, added, &partitions.items[i], &written, err);
    file_inventory_add(&sink->inventory, &written);
    partitions_free(&partitions);
    return ok;
}

bool iceberg_sink_apply(void *self, const struct changes *changes, struct error *err)
{
    struct iceberg_sink *sink = self;
    struct change_slice slice = {0};
    bool ok = true;

    while (ok && changes_next_slice(changes, &slice)) {
        struct reduced reduced;

        changes_reduce(changes, &slice, &sink->layout.key_schema, &reduced);
        ok = iceberg_sink_prepare(sink, err) &&
             delete_older_rows(sink, changes, &slice, &reduced.keys, err) &&
             key_log_append(&sink->log, &reduced.keys, err) &&
             write_rows(sink, &changes->added, reduced.rows, reduced.row_count, err);
        reduced_free(&reduced);
    }
    key_log_settle(&sink->log);
    sink->is_torn |= !ok;
    return ok;
}
