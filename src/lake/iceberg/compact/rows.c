/* Copies the live rows of data files into new ones, a row group at a time. */
#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/compact/task.h"
#include "lake/iceberg/file_writer.h"

struct copier {
    struct compaction *task;
    enum file_kind kind;
    size_t group_bytes;
    const struct data_file *input;
    struct batch group;
    struct file_writer writer; /* Opened for the first row group of a file. */
};

static bool finish_file(struct copier *copier, struct error *err)
{
    struct compaction *task = copier->task;
    struct iceberg_files finished = {0};

    if (!copier->writer.parquet)
        return true;
    if (!file_writer_finish(&copier->writer, &finished, err))
        return false;

    struct data_file *output = data_file_new(&finished.items[0], &task->layout.key_schema);

    /* Equality deletes that were committed since the plan thus still apply. */
    output->file.sequence_number = task->sequence_number;
    output->is_rewritten = true;
    *ARRAY_PUSH(task->outputs.items, task->outputs.count) = output;
    free(finished.items);
    return true;
}

static bool flush(struct copier *copier, struct error *err)
{
    const struct compaction *task = copier->task;

    if (copier->group.count == 0)
        return true;
    if (!copier->writer.parquet &&
        !file_writer_open(&copier->writer, &task->layout, copier->kind, task->partition.spec_id,
                          buf_span(&task->partition.partition), err))
        return false;
    if (!parquet_writer_add(copier->writer.parquet, &copier->group, 0, copier->group.count, err))
        return false;
    batch_truncate(&copier->group, 0);
    return !file_writer_is_full(&copier->writer) || finish_file(copier, err);
}

static bool copy_live(void *context, const struct batch *rows, uint64_t first_row,
                      struct error *err)
{
    struct copier *copier = context;
    size_t row_bytes = batch_row_bytes(rows);
    uint32_t live[INPUT_SLICE_ROWS];
    size_t count = bitmap_list_live(copier->input, first_row, rows->count, live);

    for (size_t done = 0, taken; done < count; done += taken) {
        taken =
            MIN(count - done, (copier->group_bytes - batch_bytes(&copier->group)) / row_bytes + 1);
        batch_gather(&copier->group, rows, live + done, taken);
        if (batch_bytes(&copier->group) >= copier->group_bytes && !flush(copier, err))
            return false;
    }
    return compaction_advance(copier->task, rows->count, err);
}

static bool copy_file(struct copier *copier, const struct data_file *input, struct error *err)
{
    struct input_visitor visitor = {.visit = copy_live, .context = copier};
    struct compaction *task = copier->task;

    copier->input = input;
    return input->deleted_count == input->file.record_count
               ? compaction_advance(task, input->file.record_count, err)
               : table_reader_visit(&task->reader, &input->file, &task->reader.schema, &visitor,
                                    err);
}

bool compaction_rewrite_rows(struct compaction *task, struct error *err)
{
    /* A file ends with the row group that fills it. */
    uint64_t room = MIN(task->memory_bytes, task->layout.settings.target_file_bytes) / 4;
    struct copier copier = {.task = task,
                            .kind = FILE_REWRITTEN_LOADS,
                            .group_bytes = MIN(room + 1, ICEBERG_ROW_GROUP_BYTES)};
    bool ok = compaction_mark_positions(task, task->data, err) &&
              compaction_mark_equalities(task, task->data, err);

    for (size_t i = 0; i < task->data.count; i++) {
        if (!file_came_from_load(&task->data.items[i]->file))
            copier.kind = FILE_REWRITTEN_ROWS;
    }
    batch_init(&copier.group, &task->reader.schema);
    for (size_t i = 0; ok && i < task->order.count; i++)
        ok = copy_file(&copier, task->order.items[i], err);
    ok = ok && flush(&copier, err) && finish_file(&copier, err);
    file_writer_free(&copier.writer);
    batch_free(&copier.group);
    return ok;
}
