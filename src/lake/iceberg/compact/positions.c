/* A task's position deletes go through bitmaps, which sort them and drop those that repeat. */
#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/compact/task.h"
#include "lake/iceberg/equality_marks.h"
#include "lake/iceberg/position_file.h"

static struct data_files sorted_by_path(struct data_files files)
{
    struct data_files sorted = {0};

    for (size_t i = 0; i < files.count; i++)
        *ARRAY_PUSH(sorted.items, sorted.count) = files.items[i];
    data_files_sort_by_path(sorted);
    return sorted;
}

bool compaction_mark_positions(struct compaction *task, struct data_files files, struct error *err)
{
    bool ok = bitmaps_allocate(files, err);

    for (size_t i = 0; ok && i < task->positions.count; i++)
        ok = compaction_advance(task, 0, err) &&
             position_file_mark(task->layout.store, &task->positions.items[i], files, err);
    return ok;
}

bool compaction_mark_equalities(struct compaction *task, struct data_files files, struct error *err)
{
    return equalities_mark(&task->reader, &task->equalities, files, task->memory_bytes, err);
}

/* The caller frees the copies with free_copies. */
static uint64_t **copy_bitmaps(struct data_files files)
{
    uint64_t **copies = xcalloc(files.count, sizeof *copies);

    for (size_t i = 0; i < files.count; i++) {
        size_t bytes = bitmap_words(files.items[i]) * sizeof **copies;

        copies[i] = memcpy(xmalloc(bytes), files.items[i]->deleted, bytes);
    }
    return copies;
}

static void free_copies(uint64_t **copies, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(copies[i]);
    free(copies);
}

/* Leaves only the rows that no position delete names yet. */
static bool mark_converted(struct compaction *task, struct data_files files, struct error *err)
{
    uint64_t **before = copy_bitmaps(files);
    bool ok = compaction_mark_equalities(task, files, err);

    for (size_t i = 0; i < files.count; i++) {
        for (size_t word = 0; word < bitmap_words(files.items[i]); word++)
            files.items[i]->deleted[word] &= ~before[i][word];
    }
    free_copies(before, files.count);
    return ok;
}

static bool run_pass(struct compaction *task, struct data_files files,
                     struct position_writer *writer, struct error *err)
{
    struct data_files sorted = sorted_by_path(files);
    bool ok = compaction_mark_positions(task, sorted, err) &&
              (task->kind == COMPACTION_FOLD || mark_converted(task, sorted, err));

    for (size_t i = 0; ok && i < files.count; i++) {
        const struct iceberg_file *file = &files.items[i]->file;

        if (writer->file.spec_id != file->spec_id ||
            !span_equal(buf_span(&writer->file.partition), buf_span(&file->partition)))
            ok = position_writer_finish(writer, &task->written, err);
        ok = ok &&
             position_writer_add_bitmap(writer, files.items[i], files.items[i]->deleted, err) &&
             compaction_advance(task, file->record_count, err);
    }
    bitmaps_free(files);
    free(sorted.items);
    return ok;
}

static struct data_files next_pass(const struct compaction *task, size_t first)
{
    struct data_files files = {.items = task->order.items + first};
    uint64_t max_rows = compaction_max_rows(task->memory_bytes) / 2;
    uint64_t rows = 0;

    do
        rows += files.items[files.count++]->file.record_count;
    while (first + files.count < task->order.count &&
           rows + files.items[files.count]->file.record_count <= max_rows);
    return files;
}

bool compaction_rewrite_deletes(struct compaction *task, struct error *err)
{
    struct position_writer writer;
    int64_t newest = 0;
    bool ok = true;

    position_writer_init(&writer, &task->layout);
    for (size_t done = 0; ok && done < task->order.count;) {
        struct data_files files = next_pass(task, done);

        ok = run_pass(task, files, &writer, err);
        done += files.count;
    }
    ok = ok && position_writer_finish(&writer, &task->written, err);
    position_writer_free(&writer);

    /* Readers need not open folded deletes for the data files that came after them. */
    for (size_t i = 0; i < task->positions.count; i++)
        newest = MAX(newest, task->positions.items[i].sequence_number);
    for (size_t i = 0; task->kind == COMPACTION_FOLD && i < task->written.count; i++)
        task->written.items[i].file.sequence_number = newest;
    return ok;
}

/* Walks the rows that a rewrite kept. */
struct mapping {
    struct data_file *const *output;
    uint64_t output_start; /* The kept rows before that output. */
    uint64_t input_start;  /* The kept rows before the input being mapped. */
};

static void map_deletes(struct mapping *mapping, const struct data_file *input,
                        const uint64_t *dropped)
{
    uint64_t dropped_before = 0;

    for (size_t word = 0; word < bitmap_words(input); word++) {
        for (uint64_t late = input->deleted[word] & ~dropped[word]; late != 0; late &= late - 1) {
            uint64_t below = (late & -late) - 1;
            uint64_t row = mapping->input_start + word * 64 - dropped_before +
                           (uint64_t)__builtin_popcountll(~dropped[word] & below);

            while (row - mapping->output_start >= (*mapping->output)->file.record_count)
                mapping->output_start += (*mapping->output++)->file.record_count;
            bitmap_delete_row(*mapping->output, row - mapping->output_start);
        }
        dropped_before += (uint64_t)__builtin_popcountll(dropped[word]);
    }
    mapping->input_start += input->file.record_count - dropped_before;
}

/* Leaves the inputs' bitmaps as they were, since the commit may have to be tried again. */
static bool mark_outputs(struct compaction *task, struct delete_list late, struct error *err)
{
    struct mapping mapping = {.output = task->outputs.items};
    uint64_t **dropped = copy_bitmaps(task->order);
    bool ok = bitmaps_allocate(task->outputs, err);

    for (size_t i = 0; ok && i < late.count; i++)
        ok = position_file_mark(task->layout.store, &late.items[i]->file, task->data, err);
    for (size_t i = 0; i < task->order.count; i++) {
        struct data_file *input = task->order.items[i];

        if (ok)
            map_deletes(&mapping, input, dropped[i]);
        memcpy(input->deleted, dropped[i], bitmap_words(input) * sizeof *input->deleted);
    }
    free_copies(dropped, task->order.count);
    return ok;
}

bool compaction_carry_deletes(struct compaction *task, struct delete_list late, struct error *err)
{
    compaction_discard_deletes(task);
    if (late.count == 0 || task->outputs.count == 0)
        return true;

    struct data_files sorted = sorted_by_path(task->outputs);
    struct position_writer writer;
    bool ok = mark_outputs(task, late, err);

    position_writer_init(&writer, &task->layout);
    for (size_t i = 0; ok && i < sorted.count; i++) {
        sorted.items[i]->may_have_deletes = sorted.items[i]->deleted_count > 0;
        ok = position_writer_add_bitmap(&writer, sorted.items[i], sorted.items[i]->deleted, err);
    }
    ok = ok && position_writer_finish(&writer, &task->written, err);
    position_writer_free(&writer);
    bitmaps_free(sorted);
    free(sorted.items);
    return ok;
}
