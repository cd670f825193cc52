#include "lake/iceberg/bitmaps.h"

#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"

/* For bitmaps that last for one pass only. */
#define PASSING_BYTES (4 * MIB)
#define MAX_FILE_ROWS (UINT64_C(1) << 31)
#define READ_ROWS 4096

/* The number of the first file whose path is not below `path`. */
static size_t find_path(struct data_files files, struct span path)
{
    size_t low = 0;
    size_t high = files.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(span_of_text(files.items[middle]->file.path), path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The file that `deletes` means by that path, or NULL. */
static struct data_file *find_target(struct data_files files, const struct iceberg_file *deletes,
                                     struct span path)
{
    size_t index = find_path(files, path);
    struct data_file *file = index < files.count ? files.items[index] : NULL;

    return file && span_equal(span_of_text(file->file.path), path) &&
                   file->file.sequence_number <= deletes->sequence_number
               ? file
               : NULL;
}

static bool bounds_reach(struct data_files files, const struct column_bounds *bounds)
{
    size_t index = bounds->has_lower ? find_path(files, buf_span(&bounds->lower)) : 0;

    return index < files.count &&
           (!bounds->has_upper || span_compare(span_of_text(files.items[index]->file.path),
                                               buf_span(&bounds->upper)) <= 0);
}

static void mark_rows(struct data_files files, const struct iceberg_file *deletes,
                      const struct batch *batch)
{
    const struct column *paths = &batch->columns[0];
    const uint64_t *rows = batch->columns[1].values;
    struct data_file *target = NULL;

    for (size_t i = 0; i < batch->count; i++) {
        if (i == 0 || !span_equal(column_span(paths, i), column_span(paths, i - 1)))
            target = find_target(files, deletes, column_span(paths, i));
        if (target && rows[i] < target->file.record_count)
            bitmap_delete_row(target, rows[i]);
    }
}

static bool read_deletes(struct store *store, const struct iceberg_file *deletes,
                         struct data_files files, struct error *err)
{
    struct parquet_reader *reader = NULL;
    struct column_bounds bounds = {0};
    struct batch batch;
    bool ok = true;

    if (!parquet_reader_open(store, deletes->path, &position_delete_schema, &reader, err))
        return false;
    batch_init(&batch, &position_delete_schema);
    for (size_t i = 0; ok && i < parquet_reader_row_group_count(reader); i++) {
        parquet_reader_bounds(reader, i, 0, &bounds);
        if (!bounds_reach(files, &bounds))
            continue;
        parquet_reader_seek(reader, i);
        while ((ok = parquet_reader_next(reader, READ_ROWS, &batch, err)) && batch.count > 0)
            mark_rows(files, deletes, &batch);
    }
    batch_free(&batch);
    column_bounds_free(&bounds);
    parquet_reader_free(reader);
    return ok;
}

static bool fill(const struct file_inventory *inventory, struct data_files files, struct error *err)
{
    int64_t oldest = UNCOMMITTED;

    for (size_t i = 0; i < files.count; i++)
        oldest = MIN(oldest, files.items[i]->file.sequence_number);
    for (size_t i = 0; files.count > 0 && i < inventory->deletes.count; i++) {
        const struct iceberg_file *deletes = &inventory->deletes.items[i];

        if (deletes->content != CONTENT_POSITION_DELETES || deletes->sequence_number < oldest ||
            !same_partition(deletes, &files.items[0]->file) ||
            (deletes->referenced_path &&
             !find_target(files, deletes, span_of_text(deletes->referenced_path))))
            continue;
        if (!read_deletes(inventory->layout->store, deletes, files, err))
            return false;
    }
    return true;
}

bool bitmaps_load(const struct file_inventory *inventory, struct data_files files, size_t *loaded,
                  struct error *err)
{
    struct data_files unknown = {0};
    size_t passing = 0;
    bool ok = true;

    for (*loaded = 0; *loaded < files.count && passing < PASSING_BYTES; ++*loaded) {
        struct data_file *file = files.items[*loaded];
        size_t bytes = (file->file.record_count / 64 + 1) * sizeof *file->deleted;

        if (file->deleted)
            continue;
        if (file->file.record_count > MAX_FILE_ROWS) {
            ok = error_set(err, ERROR_TABLE,
                           "%s is said to hold over 2^31 rows; rewrite it as smaller files",
                           file->file.path);
            break;
        }
        if (budget_take(&inventory->budgets->bitmaps, bytes))
            file->bitmap_charge = bytes;
        else
            passing += bytes;
        file->deleted = xcalloc(bytes, 1);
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
