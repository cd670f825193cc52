/* Reads a table the slow, plain way, with none of the sink's lookups. */
#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"
#include "row/key_sort.h"
#include "support/sink_fixture.h"

struct reading {
    const struct iceberg_table *table;
    struct iceberg_files files;
    struct batch *contents; /* One for each file. */
    struct schema key_schema;
    bool may_delete_twice;
};

static void read_file(const struct iceberg_table *table, const char *path, struct batch *all)
{
    struct parquet_reader *reader;
    struct batch part;
    struct error err;

    assert_ok(parquet_reader_open(iceberg_catalog_store(table->catalog), path, all->schema, &reader,
                                  &err));
    batch_init(&part, all->schema);
    for (size_t i = 0; i < parquet_reader_row_group_count(reader); i++) {
        parquet_reader_seek(reader, i);
        do {
            assert_ok(parquet_reader_next(reader, FIXTURE_KEYS, &part, &err));

            uint32_t *rows = numbers_from(0, part.count);

            batch_gather(all, &part, rows, part.count);
            free(rows);
        } while (part.count > 0);
    }
    batch_free(&part);
    parquet_reader_free(reader);
}

static struct span value_of(const struct batch *batch, int32_t id, size_t row)
{
    const struct column *column = &batch->columns[schema_find_id(batch->schema, id)];

    if (column->width == 0)
        return column_span(column, row);
    return (struct span){(uint8_t *)column->values + row * column->width, column->width};
}

static int64_t long_of(const struct batch *batch, size_t field, size_t row)
{
    return ((const int64_t *)batch->columns[field].values)[row];
}

static void assert_sorted(const struct batch *deletes)
{
    for (size_t i = 1; i < deletes->count; i++) {
        int order = span_compare(column_span(&deletes->columns[0], i - 1),
                                 column_span(&deletes->columns[0], i));

        assert_true(order < 0 ||
                    (order == 0 && long_of(deletes, 1, i - 1) < long_of(deletes, 1, i)));
    }
}

static void apply_positions(const struct batch *deletes, const struct iceberg_file *data,
                            bool may_repeat, uint8_t *deleted)
{
    for (size_t i = 0; i < deletes->count; i++) {
        if (span_equal(column_span(&deletes->columns[0], i), span_of_text(data->path))) {
            assert_true((uint64_t)long_of(deletes, 1, i) < data->record_count);
            /* Each row is deleted once, or delete files would grow without need. */
            assert_true(may_repeat ||
                        !(deleted[long_of(deletes, 1, i)] & CONTENT_POSITION_DELETES));
            deleted[long_of(deletes, 1, i)] |= CONTENT_POSITION_DELETES;
        }
    }
}

static void apply_equalities(const struct iceberg_file *file, const struct batch *deletes,
                             const struct batch *rows, uint8_t *deleted)
{
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; !deleted[row] && i < deletes->count; i++) {
            bool equal = true;

            for (size_t k = 0; equal && k < file->equality_id_count; k++)
                equal = span_equal(value_of(deletes, file->equality_ids[k], i),
                                   value_of(rows, file->equality_ids[k], row));
            if (equal)
                deleted[row] = CONTENT_EQUALITY_DELETES;
        }
    }
}

static void note_row(const struct batch *rows, size_t row, struct versions *versions)
{
    int64_t key = long_of(rows, schema_find(rows->schema, "row"), row);

    assert_int_equal(versions->of[key], 0);
    versions->of[key] = long_of(rows, schema_find(rows->schema, "version"), row);
}

static void add_live_rows(const struct reading *reading, size_t index, struct versions *versions)
{
    const struct iceberg_file *data = &reading->files.items[index];
    const struct batch *rows = &reading->contents[index];
    uint8_t *deleted = xcalloc(rows->count, 1);

    for (size_t i = 0; i < reading->files.count; i++) {
        const struct iceberg_file *file = &reading->files.items[i];
        bool is_global = iceberg_table_spec(reading->table, file->spec_id)->field_count == 0;
        bool is_beside = file->spec_id == data->spec_id &&
                         span_equal(buf_span(&file->partition), buf_span(&data->partition));

        if (file->content == CONTENT_POSITION_DELETES && is_beside &&
            file->sequence_number >= data->sequence_number)
            apply_positions(&reading->contents[i], data, reading->may_delete_twice, deleted);
        if (file->content == CONTENT_EQUALITY_DELETES && (is_beside || is_global) &&
            file->sequence_number > data->sequence_number)
            apply_equalities(file, &reading->contents[i], rows, deleted);
    }
    for (size_t row = 0; row < rows->count; row++) {
        if (!deleted[row])
            note_row(rows, row, versions);
    }
    free(deleted);
}

void fixture_assert_rows(const struct fixture *fixture, const struct versions *expected)
{
    struct iceberg_table *table = fixture_table(fixture);
    struct reading reading = {.table = table, .may_delete_twice = fixture->may_delete_twice};
    const struct schema *schemas[] = {[CONTENT_DATA] = &fixture->schema,
                                      [CONTENT_POSITION_DELETES] = &position_delete_schema,
                                      [CONTENT_EQUALITY_DELETES] = &reading.key_schema};
    struct versions actual = {0};
    struct error err;

    schema_of_key(&reading.key_schema, &fixture->schema);
    assert_ok(iceberg_table_files(table, NULL, 0, &reading.files, &err));
    reading.contents = xcalloc(reading.files.count, sizeof *reading.contents);
    for (size_t i = 0; i < reading.files.count; i++) {
        const struct iceberg_file *file = &reading.files.items[i];

        batch_init(&reading.contents[i], schemas[file->content]);
        read_file(table, file->path, &reading.contents[i]);
        assert_int_equal(reading.contents[i].count, file->record_count);
        if (file->content == CONTENT_POSITION_DELETES)
            assert_sorted(&reading.contents[i]);
    }
    for (size_t i = 0; i < reading.files.count; i++) {
        if (reading.files.items[i].content == CONTENT_DATA)
            add_live_rows(&reading, i, &actual);
    }
    for (size_t key = 0; key < FIXTURE_KEYS; key++)
        assert_int_equal(actual.of[key], expected->of[key]);
    for (size_t i = 0; i < reading.files.count; i++)
        batch_free(&reading.contents[i]);
    free(reading.contents);
    schema_free(&reading.key_schema);
    iceberg_files_free(&reading.files);
    fixture_table_free(table);
}

struct scan *fixture_scan(const struct fixture *fixture, const struct schema *fields,
                          size_t memory_bytes)
{
    struct scan *scan;
    struct error err;

    assert_ok(sink_scan(fixture->sink, fields, memory_bytes, &scan, &err));
    return scan;
}

void fixture_assert_scan(struct scan *scan, const struct schema *fields,
                         const struct versions *expected)
{
    struct versions actual = {0};
    struct batch rows;
    struct error err;

    batch_init(&rows, fields);
    do {
        assert_ok(scan_next(scan, &rows, &err));
        for (size_t row = 0; row < rows.count; row++)
            note_row(&rows, row, &actual);
    } while (rows.count > 0);
    assert_memory_equal(&actual, expected, sizeof actual);
    batch_free(&rows);
    scan_free(scan);
}
