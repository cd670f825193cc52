/* A load writes its files without looking at the table. Adding it then deletes the rows that lost
 * to a change, which is free when there was none.
 */
#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/parked_rows.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/sweep.h"
#include "row/key_sort.h"

/* Eight loads stay below the usual limit of 1024 descriptors. */
#define MAX_OPEN_FILES 100
/* A footer holds about this much for each column of each row group. */
#define COLUMN_CHUNK_BYTES 128
#define MAX_FOOTER_BYTES (4 * MIB)
/* Less of a partition than these waits for more. */
#define MIN_GROUP_BYTES MIB
#define MIN_STRETCH_ROWS 100

struct open_file {
    struct file_writer writer;
    uint64_t last_write;
};

struct iceberg_load {
    struct iceberg_sink *sink;
    enum file_kind kind;
    struct batch gathered; /* Carried rows, which come in pieces too small for row groups. */
    struct parked_rows parked;
    struct key_log_mark begun;
    struct open_file *open;
    size_t open_count;
    struct iceberg_files finished;
    uint64_t write_count;
    size_t footer_bytes;
    bool has_full_file;
};

static void *begin_load(void *self)
{
    struct iceberg_sink *sink = self;
    struct iceberg_load *load = xcalloc(1, sizeof *load);

    load->sink = sink;
    load->kind = FILE_LOADED_ROWS;
    parked_rows_init(&load->parked, sink->layout.schema, sink->lake->options.spill_folder);
    key_log_set_mark(&sink->log, &load->begun);
    return load;
}

static void *begin_carried_load(void *self)
{
    struct iceberg_load *load = begin_load(self);

    load->kind = FILE_CARRIED_ROWS;
    batch_init(&load->gathered, load->sink->layout.schema);
    return load;
}

/* Rows either drift through the partitions, or each write visits them all in turn. So close a file
 * that was left behind; if there is none, the newest, whose turn is furthest away. */
static struct open_file *choose_to_close(struct iceberg_load *load)
{
    struct open_file *oldest = load->open;
    struct open_file *newest = load->open;

    for (struct open_file *file = load->open; file < load->open + load->open_count; file++) {
        if (file->last_write < oldest->last_write)
            oldest = file;
        if (file->last_write >= newest->last_write)
            newest = file;
    }
    return oldest->last_write + 1 < load->write_count ? oldest : newest;
}

static bool find_file(struct iceberg_load *load, struct span tuple, struct open_file **found,
                      struct error *err)
{
    const struct layout *layout = &load->sink->layout;

    for (size_t i = 0; i < load->open_count; i++) {
        *found = &load->open[i];
        if (span_equal(buf_span(&(*found)->writer.partition), tuple))
            return true;
    }
    if (load->open_count < MAX_OPEN_FILES) {
        *found = ARRAY_PUSH(load->open, load->open_count);
    } else {
        *found = choose_to_close(load);
        if (!file_writer_finish(&(*found)->writer, &load->finished, err))
            return false;
    }
    return file_writer_open(&(*found)->writer, layout, load->kind, layout->spec.id, tuple, err);
}

/* As when rows are partitioned by the time of their making. */
static bool is_one_stretch(const struct partition *partition)
{
    uint32_t strays = 0;

    for (uint32_t i = 0; i < partition->row_count; i++)
        strays |= partition->rows[i] ^ (partition->rows[0] + i);
    return strays == 0;
}

static void count_write(struct iceberg_load *load, struct open_file *file)
{
    file->last_write = load->write_count;
    load->footer_bytes += load->sink->layout.schema->field_count * COLUMN_CHUNK_BYTES;
    load->has_full_file |= file_writer_is_full(&file->writer);
}

static bool write_parked(void *self, struct span tuple, const struct batch *rows, struct error *err)
{
    struct open_file *file;

    if (!find_file(self, tuple, &file, err) ||
        !parquet_writer_add(file->writer.parquet, rows, 0, rows->count, err))
        return false;
    count_write(self, file);
    return true;
}

static bool write_partition(struct iceberg_load *load, const struct batch *rows,
                            const struct partition *partition, struct error *err)
{
    size_t count = partition->row_count;
    bool is_all = count == rows->count;
    bool is_stretch = is_all || (count >= MIN_STRETCH_ROWS && is_one_stretch(partition));
    struct open_file *file;

    if (!is_stretch && batch_row_bytes(rows) * count < MIN_GROUP_BYTES)
        return parked_rows_add(&load->parked, rows, partition, err) &&
               (!parked_rows_are_many(&load->parked) ||
                parked_rows_take(&load->parked, write_parked, load, err));
    if (!find_file(load, buf_span(&partition->tuple), &file, err))
        return false;

    bool ok = is_stretch
                  ? parquet_writer_add(file->writer.parquet, rows, is_all ? 0 : partition->rows[0],
                                       count, err)
                  : file_writer_add_rows(&file->writer, rows, partition->rows, count, NULL, err);

    count_write(load, file);
    return ok;
}

static bool write_out(struct iceberg_load *load, const struct batch *rows, struct error *err)
{
    uint32_t *numbers = numbers_from(0, rows->count);
    struct partitions partitions;
    bool ok = true;

    load->write_count++;
    partitions_split(&partitions, &load->sink->layout.spec, rows, numbers, rows->count);
    for (size_t i = 0; ok && i < partitions.count; i++)
        ok = write_partition(load, rows, &partitions.items[i], err);
    partitions_free(&partitions);
    free(numbers);
    return ok;
}

static bool write_gathered(struct iceberg_load *load, struct error *err)
{
    if (load->gathered.count == 0)
        return true;

    bool ok = write_out(load, &load->gathered, err);

    batch_truncate(&load->gathered, 0);
    return ok;
}

static bool write_rows(void *self, const struct batch *rows, struct error *err)
{
    struct iceberg_load *load = self;

    if (load->kind != FILE_CARRIED_ROWS)
        return write_out(load, rows, err);

    uint32_t *numbers = numbers_from(0, rows->count);

    batch_gather(&load->gathered, rows, numbers, rows->count);
    free(numbers);
    return batch_bytes(&load->gathered) < ICEBERG_ROW_GROUP_BYTES || write_gathered(load, err);
}

static bool is_full(const void *self)
{
    const struct iceberg_load *load = self;

    return load->has_full_file || load->footer_bytes >= MAX_FOOTER_BYTES;
}

static bool finish_load(void *self, struct error *err)
{
    struct iceberg_load *load = self;

    if (!write_gathered(load, err) || !parked_rows_take(&load->parked, write_parked, load, err))
        return false;
    while (load->open_count > 0) {
        if (!file_writer_finish(&load->open[--load->open_count].writer, &load->finished, err))
            return false;
    }
    return true;
}

static bool drop_changed_rows(struct iceberg_load *load, struct data_files loaded,
                              struct error *err)
{
    struct iceberg_sink *sink = load->sink;
    struct file_inventory *inventory = &sink->inventory;
    struct sweep_sources sources = {.log = &sink->log,
                                    .since = sink->reshape.replaces_rows ? &sink->last_commit
                                                                         : &load->begun};

    /* Carried rows can lose only to changes since the last commit, which are all in the log. */
    for (size_t i = 0; load->kind != FILE_CARRIED_ROWS && i < inventory->data.count; i++) {
        if (!file_came_from_load(&inventory->data.items[i]->file))
            *ARRAY_PUSH(sources.files.items, sources.files.count) = inventory->data.items[i];
    }

    bool ok = sweep_keys(inventory, loaded, &sources, err);

    free(sources.files.items);
    return ok;
}

static bool add_files(struct iceberg_load *load, struct error *err)
{
    struct file_inventory *inventory = &load->sink->inventory;
    size_t first = inventory->data.count;
    struct data_files loaded = {0};
    bool ok;

    file_inventory_add(inventory, &load->finished);
    for (size_t i = first; i < inventory->data.count; i++)
        *ARRAY_PUSH(loaded.items, loaded.count) = inventory->data.items[i];
    do
        ok = drop_changed_rows(load, loaded, err);
    while (!ok && iceberg_sink_recover(load->sink, err));
    free(loaded.items);
    return ok;
}

static bool add_load(void *self, struct error *err)
{
    struct iceberg_load *load = self;
    struct iceberg_sink *sink = load->sink;
    bool ok =
        iceberg_sink_prepare(sink, err) && iceberg_sink_settle(sink, err) && add_files(load, err);

    sink->is_torn |= !ok;
    key_log_drop_mark(&sink->log, &load->begun);
    key_log_trim(&sink->log);
    return ok;
}

static void free_load(void *self)
{
    struct iceberg_load *load = self;

    key_log_drop_mark(&load->sink->log, &load->begun);
    for (size_t i = 0; i < load->open_count; i++)
        file_writer_free(&load->open[i].writer);
    for (size_t i = 0; i < load->finished.count; i++)
        store_discard(load->sink->layout.store, load->finished.items[i].path);
    iceberg_files_free(&load->finished);
    batch_free(&load->gathered);
    parked_rows_free(&load->parked);
    free(load->open);
    free(load);
}

const struct load_functions iceberg_load_functions = {.begin = begin_load,
                                                      .begin_carried = begin_carried_load,
                                                      .write = write_rows,
                                                      .is_full = is_full,
                                                      .finish = finish_load,
                                                      .add = add_load,
                                                      .free = free_load};
