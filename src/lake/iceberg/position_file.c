#include "lake/iceberg/position_file.h"

#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"

/* Every row repeats a path, which takes room only in memory. */
#define ROW_GROUP_BYTES (2 * MIB)
#define SLICE_ROWS 2048

static void count_rows(struct delete_file *deletes, uint64_t path_hash, uint64_t rows)
{
    if (deletes->target_count == 0 ||
        deletes->targets[deletes->target_count - 1].path_hash != path_hash)
        ARRAY_PUSH(deletes->targets, deletes->target_count)->path_hash = path_hash;
    deletes->targets[deletes->target_count - 1].rows += rows;
}

void position_writer_init(struct position_writer *writer, const struct layout *layout)
{
    *writer = (struct position_writer){.layout = layout};
    batch_init(&writer->pending, &position_delete_schema);
}

void position_writer_free(struct position_writer *writer)
{
    file_writer_free(&writer->file);
    batch_free(&writer->pending);
    free(writer->described.targets);
}

static bool flush(struct position_writer *writer, struct error *err)
{
    struct batch *pending = &writer->pending;
    bool ok = pending->count == 0 ||
              parquet_writer_add(writer->file.parquet, pending, 0, pending->count, err);

    batch_truncate(pending, 0);
    return ok;
}

static bool add_positions(struct position_writer *writer, const struct data_file *target,
                          const uint32_t *rows, size_t count, struct error *err)
{
    struct batch *pending = &writer->pending;
    struct span path = span_of_text(target->file.path);

    if (count == 0)
        return true;
    if (!writer->file.parquet &&
        !file_writer_open(&writer->file, writer->layout, FILE_POSITION_DELETES,
                          target->file.spec_id, buf_span(&target->file.partition), err))
        return false;
    count_rows(&writer->described, target->path_hash, count);
    batch_reserve(pending, count);
    for (size_t i = 0; i < count; i++) {
        buf_append(&pending->columns[0].bytes, path.data, path.len);
        column_end_value(&pending->columns[0], pending->count);
        ((uint64_t *)pending->columns[1].values)[pending->count++] = rows[i];
    }
    return batch_bytes(pending) < ROW_GROUP_BYTES || flush(writer, err);
}

bool position_writer_add_bitmap(struct position_writer *writer, const struct data_file *target,
                                const uint64_t *bitmap, struct error *err)
{
    uint32_t rows[SLICE_ROWS + 64];
    size_t count = 0;

    for (size_t word = 0; word < bitmap_words(target); word++) {
        for (uint64_t bits = bitmap[word]; bits != 0; bits &= bits - 1)
            rows[count++] = (uint32_t)(word * 64 + (size_t)__builtin_ctzll(bits));
        if (count < SLICE_ROWS && word + 1 < bitmap_words(target))
            continue;
        if (!add_positions(writer, target, rows, count, err))
            return false;
        count = 0;
    }
    return true;
}

bool position_writer_finish(struct position_writer *writer, struct delete_files *files,
                            struct error *err)
{
    struct iceberg_files finished = {0};

    if (!writer->file.parquet)
        return true;
    if (!flush(writer, err) || !file_writer_finish(&writer->file, &finished, err))
        return false;
    writer->described.file = finished.items[0];
    writer->described.file.sequence_number = UNCOMMITTED;
    *ARRAY_PUSH(files->items, files->count) = writer->described;
    writer->described = (struct delete_file){0};
    free(finished.items);
    return true;
}

/* Paths cost far more to read than positions, so a row group that names one path is read without
 * them. */
struct reading {
    struct store *store;
    const struct iceberg_file *deletes;
    struct schema rows_schema;
    struct parquet_reader *both;
    struct parquet_reader *rows_only; /* Opened when it is first needed. */
    struct column_bounds paths;
    struct batch pairs;
    struct batch rows;
};

static bool reading_open(struct reading *reading, struct store *store,
                         const struct iceberg_file *deletes, struct error *err)
{
    *reading = (struct reading){
        .store = store,
        .deletes = deletes,
        .rows_schema = {.fields = &position_delete_schema.fields[1], .field_count = 1}};
    batch_init(&reading->pairs, &position_delete_schema);
    batch_init(&reading->rows, &reading->rows_schema);
    return parquet_reader_open(store, deletes->path, &position_delete_schema, &reading->both, err);
}

static void reading_free(struct reading *reading)
{
    parquet_reader_free(reading->both);
    parquet_reader_free(reading->rows_only);
    column_bounds_free(&reading->paths);
    batch_free(&reading->pairs);
    batch_free(&reading->rows);
}

static bool names_one_path(const struct column_bounds *paths)
{
    return paths->has_lower && paths->has_upper && paths->lower.len > 0 &&
           span_equal(buf_span(&paths->lower), buf_span(&paths->upper));
}

/* Gets consecutive rows that name one path. */
typedef void run_visitor(void *context, struct span path, const uint64_t *rows, size_t count);

static bool visit_runs(struct reading *reading, size_t group, run_visitor *visit, void *context,
                       struct error *err)
{
    struct batch *pairs = &reading->pairs;
    const struct column *paths = &pairs->columns[0];

    parquet_reader_seek(reading->both, group);
    while (parquet_reader_next(reading->both, SLICE_ROWS, pairs, err)) {
        if (pairs->count == 0)
            return true;
        for (size_t first = 0, end = 1; end <= pairs->count; end++) {
            if (end < pairs->count &&
                span_equal(column_span(paths, end), column_span(paths, first)))
                continue;
            visit(context, column_span(paths, first),
                  (const uint64_t *)pairs->columns[1].values + first, end - first);
            first = end;
        }
    }
    return false;
}

/* The file that `deletes` means by that path, or NULL. */
static struct data_file *find_target(struct data_files files, const struct iceberg_file *deletes,
                                     struct span path)
{
    struct data_file *file = data_files_find(files, path);

    return file && file->file.sequence_number <= deletes->sequence_number &&
                   same_partition(&file->file, deletes)
               ? file
               : NULL;
}

static bool bounds_reach(struct data_files files, const struct column_bounds *bounds)
{
    size_t index = bounds->has_lower ? data_files_search(files, buf_span(&bounds->lower)) : 0;

    return index < files.count &&
           (!bounds->has_upper || span_compare(span_of_text(files.items[index]->file.path),
                                               buf_span(&bounds->upper)) <= 0);
}

static void mark_rows(struct data_file *target, const uint64_t *rows, size_t count)
{
    for (size_t i = 0; target && i < count; i++) {
        if (rows[i] < target->file.record_count)
            bitmap_delete_row(target, rows[i]);
    }
}

static bool mark_one_file(struct reading *reading, size_t group, struct data_file *target,
                          struct error *err)
{
    struct batch *rows = &reading->rows;

    if (!reading->rows_only && !parquet_reader_open(reading->store, reading->deletes->path,
                                                    rows->schema, &reading->rows_only, err))
        return false;
    parquet_reader_seek(reading->rows_only, group);
    while (parquet_reader_next(reading->rows_only, SLICE_ROWS, rows, err)) {
        if (rows->count == 0)
            return true;
        mark_rows(target, rows->columns[0].values, rows->count);
    }
    return false;
}

struct marking {
    const struct iceberg_file *deletes;
    struct data_files files;
};

static void mark_run(void *context, struct span path, const uint64_t *rows, size_t count)
{
    const struct marking *marking = context;

    mark_rows(find_target(marking->files, marking->deletes, path), rows, count);
}

static bool mark_group(struct reading *reading, size_t group, struct data_files files,
                       struct error *err)
{
    parquet_reader_bounds(reading->both, group, 0, &reading->paths);
    if (!bounds_reach(files, &reading->paths))
        return true;
    if (names_one_path(&reading->paths))
        return mark_one_file(reading, group,
                             find_target(files, reading->deletes, buf_span(&reading->paths.lower)),
                             err);
    return visit_runs(reading, group, mark_run, &(struct marking){reading->deletes, files}, err);
}

bool position_file_mark(struct store *store, const struct iceberg_file *deletes,
                        struct data_files files, struct error *err)
{
    struct reading reading;

    if (deletes->referenced_path &&
        !find_target(files, deletes, span_of_text(deletes->referenced_path)))
        return true;

    bool ok = reading_open(&reading, store, deletes, err);

    for (size_t i = 0; ok && i < parquet_reader_row_group_count(reading.both); i++)
        ok = mark_group(&reading, i, files, err);
    reading_free(&reading);
    return ok;
}

static void count_run(void *context, struct span path, const uint64_t *rows, size_t count)
{
    (void)rows;
    count_rows(context, iceberg_path_hash(path), count);
}

static bool count_group(struct reading *reading, size_t group, struct delete_file *deletes,
                        struct error *err)
{
    parquet_reader_bounds(reading->both, group, 0, &reading->paths);
    if (!names_one_path(&reading->paths))
        return visit_runs(reading, group, count_run, deletes, err);
    count_rows(deletes, iceberg_path_hash(buf_span(&reading->paths.lower)),
               parquet_reader_row_count(reading->both, group));
    return true;
}

bool position_file_count(struct store *store, struct delete_file *deletes, struct error *err)
{
    const struct iceberg_file *file = &deletes->file;
    struct reading reading;

    if (deletes->target_count > 0)
        return true;
    if (file->referenced_path) {
        count_rows(deletes, iceberg_path_hash(span_of_text(file->referenced_path)),
                   file->record_count);
        return true;
    }

    bool ok = reading_open(&reading, store, file, err);

    for (size_t i = 0; ok && i < parquet_reader_row_group_count(reading.both); i++)
        ok = count_group(&reading, i, deletes, err);
    if (!ok)
        deletes->target_count = 0;
    reading_free(&reading);
    return ok;
}
