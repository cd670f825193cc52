/* Stands in for other programs that maintain a table in a hadoop catalog. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/random.h"
#include "lake/iceberg/commit.h"
#include "lake/iceberg/partition.h"
#include "support/sink_fixture.h"

#define SHUFFLE_STEP 7 /* Shares no factor with the number of keys. */

json_t *foreign_begin(const struct fixture *fixture)
{
    struct iceberg_table *table = fixture_table(fixture);
    json_t *metadata = json_load_file(table->metadata_location, 0, NULL);

    assert_non_null(metadata);
    json_array_append_new(json_object_get(metadata, "metadata-log"),
                          json_pack("{s:s, s:O}", "metadata-file", table->metadata_location,
                                    "timestamp-ms", json_object_get(metadata, "last-updated-ms")));
    fixture_table_free(table);
    return metadata;
}

void foreign_publish(const struct fixture *fixture, json_t *metadata)
{
    struct iceberg_table *table = fixture_table(fixture);
    long version = strtol(strrchr(table->metadata_location, '/') + strlen("/v"), NULL, 10);
    char *path = xasprintf("%s/metadata/v%ld.metadata.json", table->location, version + 1);

    assert_int_equal(json_dump_file(metadata, path, 0), 0);
    json_decref(metadata);
    free(path);
    fixture_table_free(table);
}

static void write_file(const struct iceberg_table *table, const struct batch *rows,
                       const struct partition *partition, struct iceberg_file *file)
{
    struct parquet_options options = {.no_delta_encodings = true};
    char *uuid = random_uuid();
    char *path = xasprintf("%s/data/%s.parquet", table->location, uuid);
    struct parquet_writer *writer;
    struct batch part;
    struct error err;

    batch_init(&part, rows->schema);
    batch_gather(&part, rows, partition->rows, partition->row_count);
    assert_ok(parquet_writer_open(iceberg_catalog_store(table->catalog), path, rows->schema,
                                  &options, &writer, &err));
    assert_ok(parquet_writer_add(writer, &part, 0, part.count, &err));
    assert_ok(parquet_writer_finish(writer, &err));
    iceberg_file_describe(file, CONTENT_DATA, path, table->default_spec_id,
                          buf_span(&partition->tuple), rows->schema,
                          parquet_writer_summary(writer));
    parquet_writer_free(writer);
    batch_free(&part);
    free(path);
    free(uuid);
}

static void append_rows(const struct fixture *fixture, const struct versions *versions)
{
    struct iceberg_table *table = fixture_table(fixture);
    struct iceberg_file *pointers[FIXTURE_KEYS];
    struct iceberg_files files = {0};
    uint32_t numbers[FIXTURE_KEYS];
    struct partitions partitions;
    struct iceberg_table *next;
    struct batch rows;
    struct error err;

    batch_init(&rows, &fixture->schema);
    for (size_t i = 0; i < FIXTURE_KEYS; i++) {
        size_t key = i * SHUFFLE_STEP % FIXTURE_KEYS;

        numbers[i] = (uint32_t)i;
        if (versions->of[key] != 0)
            fixture_add_row(fixture, &rows, key, versions->of[key]);
    }
    partitions_split(&partitions, iceberg_table_spec(table, table->default_spec_id), &rows, numbers,
                     rows.count);
    for (size_t i = 0; i < partitions.count; i++)
        write_file(table, &rows, &partitions.items[i], ARRAY_PUSH(files.items, files.count));
    for (size_t i = 0; i < files.count; i++)
        pointers[i] = &files.items[i];

    struct iceberg_commit commit = {.files = pointers, .file_count = files.count};

    assert_ok(iceberg_commit(table, &commit, &next, &err));
    assert_non_null(next);
    iceberg_table_free(next);
    iceberg_files_free(&files);
    partitions_free(&partitions);
    batch_free(&rows);
    fixture_table_free(table);
}

/* Appends to a table with no current snapshot, then gives the new one its parent back. */
void foreign_rewrite(const struct fixture *fixture, const struct versions *rows, bool remove_old)
{
    struct iceberg_table *old = fixture_table(fixture);
    json_t *metadata = foreign_begin(fixture);
    struct iceberg_files files = {0};
    struct error err;

    assert_ok(iceberg_table_files(old, NULL, 0, &files, &err));
    json_object_del(metadata, "current-snapshot-id");
    json_object_del(metadata, "refs");
    foreign_publish(fixture, metadata);
    append_rows(fixture, rows);

    metadata = foreign_begin(fixture);

    json_t *snapshots = json_object_get(metadata, "snapshots");

    json_object_set_new(json_array_get(snapshots, json_array_size(snapshots) - 1),
                        "parent-snapshot-id", json_integer(old->current->id));
    foreign_publish(fixture, metadata);
    for (size_t i = 0; remove_old && i < files.count; i++)
        assert_int_equal(remove(files.items[i].path), 0);
    iceberg_files_free(&files);
    fixture_table_free(old);
}

void foreign_change_spec(const struct fixture *fixture)
{
    json_t *metadata = foreign_begin(fixture);
    json_t *specs = json_object_get(metadata, "partition-specs");
    json_int_t id = (json_int_t)json_array_size(specs);
    json_int_t field_id = json_integer_value(json_object_get(metadata, "last-partition-id")) + 1;
    json_t *fields = json_deep_copy(json_object_get(json_array_get(specs, id - 1), "fields"));
    const struct field *version = &fixture->schema.fields[schema_find(&fixture->schema, "version")];

    json_array_append_new(fields,
                          json_pack("{s:o, s:s, s:i, s:I}", "name",
                                    json_sprintf("added_%d", (int)id), "transform", "bucket[2]",
                                    "source-id", version->id, "field-id", field_id));
    json_array_append_new(specs, json_pack("{s:I, s:o}", "spec-id", id, "fields", fields));
    json_object_set_new(metadata, "default-spec-id", json_integer(id));
    json_object_set_new(metadata, "last-partition-id", json_integer(field_id));
    foreign_publish(fixture, metadata);
}
