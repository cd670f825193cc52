#include "support/paimon_judge.h"

#include "base/alloc.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/hash_index.h"
#include "lake/paimon/manifest.h"
#include "lake/paimon/row_hash.h"
#include "row/key_sort.h"
#include "row/keys.h"
#include "row/merge.h"

/* What one partition's files say of a key. A version of 0 is a delete. */
struct sighting {
    bool is_seen;
    int32_t bucket;
    int64_t sequence;
    int64_t merged;
    int32_t level;
    int64_t file_sequence;
    int64_t looked_up;
};

struct reading {
    struct judge *judge;
    struct paimon_layout layout;
    struct batch rows;
    struct sighting sightings[JUDGE_PARTITIONS][FIXTURE_KEYS];
};

void judge_set_options(struct fixture *fixture, const char *options)
{
    char *copy = xstrdup(options);

    properties_free(&fixture->config.table_properties);
    for (char *rest = *copy ? copy : NULL, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");

        properties_set(&fixture->config.table_properties, key, value);
    }
    free(copy);
}

void judge_init(struct judge *judge, struct fixture *fixture, const char *options)
{
    struct error err;

    memset(judge, 0, sizeof *judge);
    fixture->config.type = SINK_PAIMON;
    judge_set_options(fixture, options);
    assert_ok(paimon_catalog_open(&judge->catalog, fixture->config.warehouse, false, &err));
    assert_ok(paimon_table_open(&judge->catalog, "db", "t", &judge->table, &err));
}

void judge_free(struct judge *judge)
{
    for (size_t i = 0; i < JUDGE_PARTITIONS; i++)
        buf_free(&judge->partitions[i]);
    paimon_table_free(judge->table);
    paimon_catalog_free(&judge->catalog);
}

static size_t number_partition(struct judge *judge, const struct buf *partition)
{
    for (size_t i = 0; i < JUDGE_PARTITIONS; i++) {
        if (judge->partitions[i].len == 0)
            buf_append(&judge->partitions[i], partition->data, partition->len);
        if (span_equal(buf_span(&judge->partitions[i]), buf_span(partition)))
            return i;
    }
    test_fail(__FILE__, __LINE__, "the table has too many partitions");
}

static void read_rows(struct reading *reading, const struct paimon_entry *entry)
{
    struct parquet_reader *reader;
    struct batch group;
    struct error err;
    char *path;

    assert_ok(paimon_entry_path(&reading->layout, entry, &path, &err));
    assert_ok(parquet_reader_open_matching(reading->layout.store, path, &reading->layout.rows,
                                           &(struct parquet_matching){.by_name = true}, &reader,
                                           &err));
    batch_init(&group, &reading->layout.rows);
    batch_truncate(&reading->rows, 0);

    uint32_t *all = numbers_from(0, FIXTURE_KEYS);

    for (size_t i = 0; i < parquet_reader_row_group_count(reader); i++) {
        parquet_reader_seek(reader, i);
        assert_ok(parquet_reader_next(reader, FIXTURE_KEYS, &group, &err));
        batch_gather(&reading->rows, &group, all, group.count);
    }
    assert_int_equal(reading->rows.count, entry->file.row_count);
    free(all);
    batch_free(&group);
    parquet_reader_free(reader);
    free(path);
}

static int64_t number_at(const struct batch *rows, const char *name, size_t row)
{
    const struct field *field = &rows->schema->fields[schema_find(rows->schema, name)];
    const void *values = rows->columns[field - rows->schema->fields].values;

    if (field->type.id == TYPE_DOUBLE)
        return (int64_t)(((const double *)values)[row] * 4);
    return field->type.id == TYPE_INT ? ((const int32_t *)values)[row]
                                      : ((const int64_t *)values)[row];
}

/* From the key's columns alone, since a delete holds nothing else. */
static size_t key_at(const struct reading *reading, size_t row)
{
    const struct batch *rows = &reading->rows;
    const struct schema *columns = &reading->layout.schema->columns;
    size_t text_field = schema_find(columns, "text");
    struct span text = column_span(&rows->columns[text_field], row);
    size_t number = 0;

    if (columns->key[0] != text_field)
        return (size_t)(number_at(rows, "number", row) + FIXTURE_KEYS / 2);
    for (size_t i = 0; i < text.len; i++)
        number = text.data[i] >= '0' && text.data[i] <= '9' ? number * 10 + text.data[i] - '0' : 0;
    if (columns->key_count > 1 && columns->key[1] == schema_find(columns, "number"))
        return number * 7 + (size_t)(number_at(rows, "number", row) + 3);
    return number;
}

static int64_t version_at(const struct reading *reading, size_t row)
{
    if (row_kind_deletes((int32_t)number_at(&reading->rows, "_VALUE_KIND", row)))
        return 0;
    assert_int_equal(number_at(&reading->rows, "row", row), key_at(reading, row));
    return number_at(&reading->rows, "version", row);
}

static void assert_encodes(const struct schema *fields, const struct batch *rows, size_t row,
                           const struct buf *expected)
{
    struct buf encoded = {0};

    paimon_row_encode(fields, rows, row, &encoded);
    assert_true(span_equal(buf_span(&encoded), buf_span(expected)));
    buf_free(&encoded);
}

static void check_entry(const struct reading *reading, const struct paimon_entry *entry)
{
    const struct paimon_schema *schema = reading->layout.schema;
    const struct batch *rows = &reading->rows;
    int64_t deletes = 0;
    struct keys keys;

    keys_init(&keys, rows->schema);
    keys_encode(&keys, rows, 0, rows->count);
    for (size_t row = 0; row < rows->count; row++) {
        assert_true(row == 0 || span_compare(keys_at(&keys, row - 1), keys_at(&keys, row)) < 0);
        assert_in_range(number_at(rows, "_SEQUENCE_NUMBER", row), entry->file.min_sequence,
                        entry->file.max_sequence);
        assert_encodes(&schema->partition, rows, row, &entry->partition);
        deletes += version_at(reading, row) == 0;
    }
    assert_int_equal(deletes, entry->file.delete_row_count);
    assert_encodes(&schema->key, rows, 0, &entry->file.min_key);
    assert_encodes(&schema->key, rows, rows->count - 1, &entry->file.max_key);
    keys_free(&keys);
}

static void check_bucket_of(const struct reading *reading, size_t row,
                            const struct paimon_bucket *bucket, const struct buf *index)
{
    const struct paimon_schema *schema = reading->layout.schema;
    size_t listed = 0;
    int32_t hash;

    paimon_hash_rows(&schema->bucket_key, &reading->rows, row, 1, &hash);
    for (size_t i = 0; i < index->len / sizeof hash; i++)
        listed += ((const int32_t *)index->data)[i] == hash;
    if (schema->options.bucket == PAIMON_DYNAMIC_BUCKETS)
        assert_int_equal(listed, 1);
    else
        assert_int_equal(paimon_bucket_of_hash(hash, bucket->total_buckets), bucket->number);
}

static void sight(struct sighting *sighting, const struct paimon_entry *entry, int64_t sequence,
                  int64_t version)
{
    const struct paimon_file *file = &entry->file;

    if (sighting->is_seen) {
        assert_int_equal(entry->bucket, sighting->bucket);
        assert_int_not_equal(sequence, sighting->sequence);
    }
    if (!sighting->is_seen || sequence > sighting->sequence) {
        sighting->sequence = sequence;
        sighting->merged = version;
    }
    if (!sighting->is_seen || file->level < sighting->level ||
        (file->level == sighting->level && file->max_sequence > sighting->file_sequence)) {
        sighting->level = file->level;
        sighting->file_sequence = file->max_sequence;
        sighting->looked_up = version;
    }
    sighting->bucket = entry->bucket;
    sighting->is_seen = true;
}

static void check_levels(const struct paimon_schema *schema, const struct paimon_bucket *bucket)
{
    struct batch ends;
    struct keys keys;

    batch_init(&ends, &schema->key);
    keys_init(&keys, &schema->key);
    for (size_t i = 0; i < bucket->file_count; i++) {
        const struct paimon_file *file = bucket->files[i];

        assert_true(paimon_row_decode(buf_span(&file->min_key), &ends) &&
                    paimon_row_decode(buf_span(&file->max_key), &ends));
        keys_encode(&keys, &ends, 2 * i, 2);
        for (size_t k = 0; file->level > 0 && k < i; k++)
            assert_true(bucket->files[k]->level != file->level ||
                        span_compare(keys_at(&keys, 2 * k + 1), keys_at(&keys, 2 * i)) < 0 ||
                        span_compare(keys_at(&keys, 2 * i + 1), keys_at(&keys, 2 * k)) < 0);
    }
    keys_free(&keys);
    batch_free(&ends);
}

static void read_bucket(struct reading *reading, const struct paimon_bucket *bucket)
{
    struct sighting *sightings =
        reading->sightings[number_partition(reading->judge, &bucket->partition)];
    struct buf index = {0};
    struct error err;

    if (bucket->index.name)
        assert_ok(paimon_hash_index_read(reading->layout.store, reading->layout.location,
                                         &bucket->index, &index, &err));
    check_levels(reading->layout.schema, bucket);
    for (size_t i = 0; i < bucket->file_count; i++) {
        struct paimon_entry entry = {
            .partition = bucket->partition, .bucket = bucket->number, .file = *bucket->files[i]};

        read_rows(reading, &entry);
        check_entry(reading, &entry);
        for (size_t row = 0; row < reading->rows.count; row++) {
            check_bucket_of(reading, row, bucket, &index);
            sight(&sightings[key_at(reading, row)], &entry,
                  number_at(&reading->rows, "_SEQUENCE_NUMBER", row), version_at(reading, row));
        }
    }
    buf_free(&index);
}

static bool stream_file(const struct paimon_entry *entry, void *context, struct error *err)
{
    struct reading *reading = context;
    struct judge *judge = reading->judge;
    size_t partition = number_partition(judge, &entry->partition);

    assert_false(entry->is_delete);
    read_rows(reading, entry);
    for (size_t row = 0; row < reading->rows.count; row++) {
        size_t key = key_at(reading, row);
        int64_t version = version_at(reading, row);
        int64_t *newest = &judge->newest_change[partition].of[key];

        if (version != 0 && version < *newest)
            return error_set(err, ERROR_FAILED, "the stream takes row %zu back in time", key);
        /* A loaded row may be ahead of the changes that follow it in its own commit. */
        if (entry->file.max_sequence > 0)
            *newest = MAX(*newest, version);
        judge->streamed[partition].of[key] = version;
    }
    return true;
}

static void stream_next_snapshot(struct reading *reading)
{
    struct paimon_root root = {reading->layout.store, reading->layout.location};
    struct paimon_manifests delta = {0};
    struct paimon_snapshot snapshot;
    struct error err;

    assert_ok(paimon_snapshot_read(root, ++reading->judge->streamed_snapshot, &snapshot, &err));
    assert_ok(paimon_list_read(root, snapshot.delta_list, snapshot.delta_list_bytes, &delta, &err));
    for (size_t i = 0; snapshot.kind == PAIMON_APPEND && i < delta.count; i++)
        assert_ok(paimon_manifest_read(root, &delta.items[i], stream_file, reading, &err));
    paimon_manifests_free(&delta);
    paimon_snapshot_free(&snapshot);
}

void judge_assert_rows(struct judge *judge, const struct versions *expected)
{
    struct reading *reading = xcalloc(1, sizeof *reading);
    const struct paimon_table *table = judge->table;
    struct error err;

    assert_ok(paimon_table_refresh(judge->table, &err));
    reading->judge = judge;
    paimon_layout_init(&reading->layout, table, table->schema);
    batch_init(&reading->rows, &reading->layout.rows);
    for (size_t i = 0; i < table->live.bucket_count; i++)
        read_bucket(reading, table->live.buckets[i]);
    while (judge->streamed_snapshot < table->snapshot.id)
        stream_next_snapshot(reading);
    for (size_t key = 0; key < FIXTURE_KEYS; key++) {
        int64_t sum = 0;

        for (size_t i = 0; i < JUDGE_PARTITIONS; i++) {
            const struct sighting *sighting = &reading->sightings[i][key];

            assert_true(sum == 0 || sighting->merged == 0);
            assert_int_equal(sighting->looked_up, sighting->merged);
            assert_int_equal(judge->streamed[i].of[key], sighting->merged);
            sum += sighting->merged;
        }
        assert_int_equal(sum, expected->of[key]);
    }
    batch_free(&reading->rows);
    paimon_layout_free(&reading->layout);
    free(reading);
}
