/* Reads a partition at a time, and of that as many data files as there is room for a bit a row:
 * first their deletes, then their rows.
 */
#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "lake/iceberg/compact/survey.h"
#include "lake/iceberg/equality_marks.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/position_file.h"

struct iceberg_scan {
    struct iceberg_table *version; /* Only its names, and where its metadata was. */
    struct table_reader reader;
    struct schema fields;
    size_t memory_bytes;
    const char *sought; /* In the first field; NULL for all rows. */

    /* Copies. All but the global deletes are sorted by partition. */
    struct data_files data;
    struct iceberg_files deletes;
    struct iceberg_files global;
    size_t next_deletes; /* The first that is not of an earlier partition. */

    struct data_files pass; /* Those that have a bitmap. */
    size_t next_file;
    size_t pass_end;
    struct data_file *file; /* NULL between files. */
    struct file_cursor cursor;
    struct batch read;
};

static void free_scan(void *self)
{
    struct iceberg_scan *scan = self;

    file_cursor_free(&scan->cursor);
    batch_free(&scan->read);
    for (size_t i = 0; i < scan->data.count; i++)
        data_file_free(scan->data.items[i]);
    free(scan->data.items);
    iceberg_files_free(&scan->deletes);
    iceberg_files_free(&scan->global);
    schema_free(&scan->fields);
    table_reader_free(&scan->reader);
    iceberg_table_free(scan->version);
    free(scan);
}

static int by_partition(const void *left, const void *right)
{
    return iceberg_partition_compare(left, right);
}

static bool copy_files(struct iceberg_scan *scan, const struct iceberg_sink *sink,
                       struct error *err)
{
    const struct file_inventory *inventory = &sink->inventory;
    struct iceberg_files equalities = {0}; /* Borrows its files. */

    for (size_t i = 0; i < inventory->data.count; i++) {
        if (!inventory->data.items[i]->all_deleted)
            *ARRAY_PUSH(scan->data.items, scan->data.count) =
                data_file_copy(inventory->data.items[i]);
    }
    for (size_t i = 0; i < inventory->deletes.count; i++) {
        const struct iceberg_file *file = &inventory->deletes.items[i].file;
        bool is_equality = file->content == CONTENT_EQUALITY_DELETES;
        struct iceberg_files *list = is_equality && equalities_are_global(sink->table, file)
                                         ? &scan->global
                                         : &scan->deletes;

        *ARRAY_PUSH(list->items, list->count) = iceberg_file_copy(file);
        if (is_equality)
            *ARRAY_PUSH(equalities.items, equalities.count) = *file;
    }
    data_files_sort_by_partition(scan->data);
    if (scan->deletes.count > 1)
        qsort(scan->deletes.items, scan->deletes.count, sizeof *scan->deletes.items, by_partition);

    bool ok = table_reader_init(&scan->reader, sink, &equalities, err);

    free(equalities.items);
    return ok;
}

/* The files of an older version may be gone. A sink that was not started stays with the state that
 * it has told its caller. */
static bool prepare(struct iceberg_sink *sink, struct error *err)
{
    bool changed;

    if (sink->layout.schema && iceberg_table_is_overtaken(sink->table) &&
        !iceberg_sink_refresh(sink, &changed, err)) {
        sink->is_torn = true;
        return false;
    }
    return iceberg_sink_prepare(sink, err) && iceberg_sink_settle(sink, err) &&
           (!sink->is_overtaken ||
            error_set(err, ERROR_TRANSIENT,
                      "lake table %s has changed since it was opened; try again", sink->location));
}

static bool open_scan(void *self, const struct schema *fields, size_t memory_bytes, void **opened,
                      struct error *err)
{
    struct iceberg_sink *sink = self;
    bool had_inventory = sink->has_inventory;

    if (!prepare(sink, err))
        return false;

    struct iceberg_scan *scan = xcalloc(1, sizeof *scan);
    bool ok = copy_files(scan, sink, err);

    if (!had_inventory)
        iceberg_sink_drop_inventory(sink);
    if (!ok) {
        free_scan(scan);
        return false;
    }
    scan->version = table_new_like(sink->table);
    if (sink->table->exists)
        scan->version->metadata_location = xstrdup(sink->table->metadata_location);
    scan->memory_bytes = memory_bytes;
    schema_copy(&scan->fields, fields);
    batch_init(&scan->read, &scan->fields);
    *opened = scan;
    return true;
}

static struct data_files next_pass(const struct iceberg_scan *scan)
{
    struct data_files files = {.items = scan->data.items + scan->next_file};
    uint64_t rows = 0;

    do
        rows += files.items[files.count++]->file.record_count;
    while (scan->next_file + files.count < scan->data.count &&
           same_partition(&files.items[0]->file, &files.items[files.count]->file) &&
           rows + files.items[files.count]->file.record_count <=
               compaction_max_rows(scan->memory_bytes));
    return files;
}

/* Marks position deletes at once, and lists the equality deletes that are new enough to matter. */
static bool take_deletes(struct iceberg_scan *scan, const struct iceberg_file *deletes,
                         int64_t oldest, struct iceberg_files *equalities, struct error *err)
{
    if (deletes->content == CONTENT_POSITION_DELETES)
        return deletes->sequence_number < oldest ||
               position_file_mark(scan->reader.store, deletes, scan->pass, err);
    if (deletes->sequence_number > oldest)
        *ARRAY_PUSH(equalities->items, equalities->count) = *deletes;
    return true;
}

static bool begin_pass(struct iceberg_scan *scan, struct error *err)
{
    const struct iceberg_files *deletes = &scan->deletes;
    struct iceberg_files equalities = {0}; /* Borrows its files. */

    bitmaps_free(scan->pass);
    scan->pass = next_pass(scan);
    scan->pass_end = scan->next_file + scan->pass.count;

    const struct iceberg_file *first = &scan->pass.items[0]->file;
    int64_t oldest = data_files_oldest_sequence_number(scan->pass);
    bool ok = bitmaps_allocate(scan->pass, err);

    while (scan->next_deletes < deletes->count &&
           iceberg_partition_compare(&deletes->items[scan->next_deletes], first) < 0)
        scan->next_deletes++;
    for (size_t i = scan->next_deletes;
         ok && i < deletes->count && same_partition(&deletes->items[i], first); i++)
        ok = take_deletes(scan, &deletes->items[i], oldest, &equalities, err);
    for (size_t i = 0; ok && i < scan->global.count; i++)
        ok = take_deletes(scan, &scan->global.items[i], oldest, &equalities, err);
    ok = ok && equalities_mark(&scan->reader, &equalities, scan->pass, scan->memory_bytes, err);
    free(equalities.items);
    return ok;
}

static void narrow(void *self, const char *text)
{
    ((struct iceberg_scan *)self)->sought = text;
}

static bool may_hold_sought(void *context, const struct column_bounds *bounds)
{
    struct span sought = span_of_text(((const struct iceberg_scan *)context)->sought);

    return (!bounds->has_lower || span_compare(buf_span(&bounds->lower), sought) <= 0) &&
           (!bounds->has_upper || span_compare(buf_span(&bounds->upper), sought) >= 0);
}

static bool begin_file(struct iceberg_scan *scan, struct error *err)
{
    if (scan->next_file == scan->pass_end && !begin_pass(scan, err))
        return false;

    struct data_file *file = scan->data.items[scan->next_file++];

    if (file->deleted_count < file->file.record_count) {
        scan->file = file;
        scan->cursor = (struct file_cursor){.table = &scan->reader,
                                            .file = &file->file,
                                            .schema = &scan->fields,
                                            .wants = scan->sought ? may_hold_sought : NULL,
                                            .context = scan};
    }
    return true;
}

/* May give no rows before the file's end. Rows of a file without deletes are not copied. */
static bool read_slice(struct iceberg_scan *scan, struct batch *batch, struct error *err)
{
    struct batch *rows = scan->file->deleted_count == 0 ? batch : &scan->read;
    uint32_t live[INPUT_SLICE_ROWS];
    uint64_t first_row = 0;

    if (!file_cursor_next(&scan->cursor, rows, &first_row, err))
        return false;
    if (rows->count == 0) {
        file_cursor_free(&scan->cursor);
        scan->file = NULL;
    } else if (rows != batch) {
        batch_gather(batch, rows, live, bitmap_list_live(scan->file, first_row, rows->count, live));
    }
    return true;
}

/* A committed file that is missing from the newest version is lost, not removed. */
static bool was_removed(const struct iceberg_scan *scan, const struct iceberg_file *file)
{
    struct error ignored;
    bool exists = true;

    return store_exists(scan->reader.store, file->path, &exists, &ignored) && !exists &&
           (file->sequence_number == UNCOMMITTED || iceberg_table_is_overtaken(scan->version));
}

static bool any_was_removed(const struct iceberg_scan *scan)
{
    bool found = false;

    for (size_t i = 0; !found && i < scan->pass.count; i++)
        found = was_removed(scan, &scan->pass.items[i]->file);
    for (size_t i = scan->next_deletes; !found && i < scan->deletes.count; i++)
        found = was_removed(scan, &scan->deletes.items[i]);
    for (size_t i = 0; !found && i < scan->global.count; i++)
        found = was_removed(scan, &scan->global.items[i]);
    return found;
}

static bool next_rows(void *self, struct batch *batch, struct error *err)
{
    struct iceberg_scan *scan = self;
    bool ok = true;

    batch_truncate(batch, 0);
    while (ok && batch->count == 0 && (scan->file || scan->next_file < scan->data.count))
        ok = scan->file ? read_slice(scan, batch, err) : begin_file(scan, err);
    if (!ok && any_was_removed(scan)) {
        err->kind = ERROR_TRANSIENT;
        error_prefix(err, "files of lake table %s were removed while it was read",
                     scan->version->location);
    }
    return ok;
}

const struct scan_functions iceberg_scan_functions = {
    .open = open_scan, .narrow = narrow, .next = next_rows, .free = free_scan};
