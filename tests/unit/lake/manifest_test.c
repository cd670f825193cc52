#include "lake/iceberg/manifest_read.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "format/avro_file.h"
#include "lake/iceberg/manifest_schema.h"
#include "lake/single_value.h"
#include "support/damage.h"
#include "support/warehouse.h"

#define VALUE(type, number) ((struct span){(const uint8_t *)&(type){number}, sizeof(type)})
#define FILE_COUNT 8

/* Column i has the id i + 1 and this type. */
static const struct type types[] = {
    {.id = TYPE_BOOLEAN}, {.id = TYPE_INT},       {.id = TYPE_LONG},        {.id = TYPE_FLOAT},
    {.id = TYPE_DOUBLE},  {TYPE_DECIMAL, 9, 2},   {TYPE_DECIMAL, 38, 0},    {.id = TYPE_DATE},
    {.id = TYPE_STRING},  {.id = TYPE_TIMESTAMP}, {.id = TYPE_TIMESTAMPTZ}, {.id = TYPE_BINARY},
};
static const int32_t all_ids[COUNT_OF(types)] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
static struct error err;

static void random_value(struct type type, uint64_t *seed, struct buf *out)
{
    int128 number = (int64_t)test_random(seed);

    if (type.id == TYPE_DECIMAL)
        number = type.precision == 9 ? number % 1000000000 : number * (number >> 8 | 1) * -3;
    if (type.id == TYPE_BOOLEAN)
        number &= 1;
    if (type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE)
        number &= ~(INT64_C(1) << 30 | INT64_C(1) << 62); /* Never NaN. */
    buf_append(out, &number, type_width(type) > 0 ? type_width(type) : test_random_below(seed, 4));
}

/* Keeps the bounds in the file, where reading would put them. */
static void random_file(const struct schema *schema, size_t number, uint64_t *seed,
                        struct iceberg_file *file)
{
    struct parquet_column_summary columns[COUNT_OF(types)] = {0};
    struct parquet_summary summary = {1000 + number, number, columns, (uint64_t[]){4, 500}, 2};
    struct column_bounds *bounds = xcalloc(COUNT_OF(types), sizeof *bounds);
    struct buf tuple = {0};
    char path[24];

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if ((bounds[i].has_upper = test_random_below(seed, 4) > 0))
            random_value(types[i], seed, &bounds[i].upper);
        if ((bounds[i].has_lower = test_random_below(seed, 4) > 0)) {
            random_value(types[i], seed, &bounds[i].lower);
            iceberg_tuple_add(&tuple, buf_span(&bounds[i].lower));
        } else {
            iceberg_tuple_add_null(&tuple);
        }
        columns[i].bounds = bounds[i];
    }
    snprintf(path, sizeof path, "%zu", number);
    iceberg_file_describe(file, (enum iceberg_content)(number % 3), path, 0, buf_span(&tuple),
                          schema, &summary);
    file->bounds = bounds;
    file->bound_count = COUNT_OF(types);
    buf_free(&tuple);
}

/* A table that is partitioned by a column of every type, with two commits of files. */
static struct iceberg_table *random_table(struct warehouse *warehouse, uint64_t seed,
                                          struct iceberg_files *files)
{
    struct iceberg_table *table = warehouse_load(warehouse);
    struct iceberg_file *pointers[FILE_COUNT];
    struct iceberg_spec spec = {0};
    struct schema schema = {0};

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char name[] = {'1', ' ', (char)('a' + i), '\0'};

        schema_add_field(
            &schema,
            (struct field){.id = all_ids[i], .name = name, .type = types[i], .nullable = i != 2});
        iceberg_spec_add_field(&spec, (struct iceberg_partition_field){
                                          .source_id = all_ids[i],
                                          .field_id = ICEBERG_FIRST_PARTITION_FIELD_ID + (int)i,
                                          .name = name,
                                      });
    }
    schema_add_key(&schema, 2);
    *files = (struct iceberg_files){xcalloc(FILE_COUNT, sizeof *files->items), FILE_COUNT};
    for (size_t i = 0; i < FILE_COUNT; i++)
        random_file(&schema, i, &seed, pointers[i] = &files->items[i]);
    for (size_t first = 0; first < FILE_COUNT; first += FILE_COUNT / 2)
        warehouse_commit(&table, (struct iceberg_commit){.schema = &schema,
                                                         .spec = &spec,
                                                         .files = pointers + first,
                                                         .file_count = FILE_COUNT / 2});
    iceberg_spec_free(&spec);
    schema_free(&schema);
    return table;
}

static void assert_same_file(const struct iceberg_file *a, const struct iceberg_file *b)
{
    assert_int_equal(a->content, b->content);
    assert_int_equal(a->bytes, b->bytes);
    assert_int_equal(a->sequence_number, b->sequence_number);
    assert_true(span_equal(buf_span(&a->partition), buf_span(&b->partition)));
    assert_int_equal(a->equality_id_count, a->content == CONTENT_EQUALITY_DELETES);
    assert_true(a->equality_id_count == 0 || a->equality_ids[0] == 3);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        assert_int_equal(a->bounds[i].has_lower, b->bounds[i].has_lower);
        assert_int_equal(a->bounds[i].has_upper, b->bounds[i].has_upper);
        assert_true(span_equal(buf_span(&a->bounds[i].lower), buf_span(&b->bounds[i].lower)));
        assert_true(span_equal(buf_span(&a->bounds[i].upper), buf_span(&b->bounds[i].upper)));
    }
}

static void files_come_back_as_committed(void **state)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct iceberg_files written;
        struct iceberg_files read = {0};
        struct iceberg_table *table = random_table(*state, seed, &written);

        assert_ok(iceberg_table_files(table, all_ids, COUNT_OF(all_ids), &read, &err));
        assert_int_equal(read.count, FILE_COUNT * (seed + 1));
        /* The newest manifests are listed first. */
        for (size_t i = 0; i < FILE_COUNT; i++)
            assert_same_file(&read.items[i], &written.items[read.items[i].record_count]);
        iceberg_files_free(&read);
        iceberg_files_free(&written);
        iceberg_table_free(table);
    }
}

static void commit_kinds(struct warehouse *warehouse, struct iceberg_table **table,
                         const enum iceberg_content *kinds, size_t count, const char *operation)
{
    struct iceberg_file files[3];
    struct iceberg_file *pointers[] = {&files[0], &files[1], &files[2]};

    for (size_t i = 0; i < count; i++)
        files[i] = warehouse_file(warehouse, kinds[i], "/f");
    warehouse_commit(table, (struct iceberg_commit){.schema = &warehouse->schema,
                                                    .files = pointers,
                                                    .file_count = count});
    assert_string_equal(properties_get(&(*table)->current->summary, "operation"), operation);
    for (size_t i = 0; i < count; i++)
        iceberg_file_free(&files[i]);
}

static void summaries_name_the_operation_and_add_up(void **state)
{
    static const enum iceberg_content kinds[] = {CONTENT_DATA, CONTENT_POSITION_DELETES,
                                                 CONTENT_EQUALITY_DELETES};
    static const struct iceberg_totals expected = {2, 3, 500, 20, 20, 10};
    struct iceberg_table *table = warehouse_load(*state);

    commit_kinds(*state, &table, kinds, 0, "append");
    commit_kinds(*state, &table, kinds, 1, "append");
    commit_kinds(*state, &table, kinds + 1, 1, "delete");
    commit_kinds(*state, &table, kinds, 3, "overwrite");
    assert_string_equal(properties_get(&table->current->summary, "added-delete-files"), "2");
    assert_memory_equal(&table->totals, &expected, sizeof expected);

    /* Without totals in the summary, they are counted. */
    json_t *document = json_load_file(table->metadata_location, 0, NULL);

    json_object_del(json_array_get(json_object_get(document, "snapshots"), 3), "summary");
    json_dump_file(document, table->metadata_location, 0);
    json_decref(document);
    iceberg_table_free(table);
    table = warehouse_load(*state);
    assert_memory_equal(&table->totals, &expected, sizeof expected);
    iceberg_table_free(table);
}

static bool note_path(struct datum manifest, void *paths, struct error *unused)
{
    struct span path;

    (void)unused;
    assert_true(datum_bytes(datum_field(manifest, MANIFEST_PATH), &path));
    strings_adopt(paths, xstrndup((const char *)path.data, path.len));
    return true;
}

static void a_commit_reads_no_old_manifest(void **state)
{
    struct iceberg_files files;
    struct iceberg_table *table = random_table(*state, 1, &files);
    struct strings paths = {0};

    assert_ok(manifest_list_read(table, table->current->manifest_list, note_path, &paths, &err));
    for (size_t i = 0; i < paths.count; i++)
        remove(paths.items[i]);
    warehouse_commit(&table, (struct iceberg_commit){0});
    assert_ok(manifest_list_read(table, table->current->manifest_list, note_path, &paths, &err));
    assert_int_equal(paths.count, 8);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(paths.items[i], paths.items[4 + i]);
    strings_free(&paths);
    iceberg_files_free(&files);
    iceberg_table_free(table);
}

static void assert_stored(struct type type, struct span value, const char *hex)
{
    struct buf stored = {0};
    struct buf text = {0};

    single_value_encode(type, value, &stored);
    buf_append_hex(&text, buf_span(&stored));
    assert_string_equal(buf_text(&text), hex);
    buf_free(&text);
    buf_free(&stored);
}

static void assert_promoted(enum type_id id, struct span stored, struct span expected)
{
    struct buf value = {0};

    assert_true(single_value_decode((struct type){.id = id}, stored, &value));
    assert_true(span_equal(buf_span(&value), expected));
    assert_false(single_value_decode((struct type){.id = id}, VALUE(int16_t, 1), &value));
    buf_free(&value);
}

static void values_take_the_specified_forms(void **state)
{
    static const double ascending[] = {-INFINITY, -2, -1, -0.0, 0, 1e-300, 2, INFINITY};
    struct type decimal = {TYPE_DECIMAL, 9, 2};

    (void)state;
    assert_stored(decimal, VALUE(int64_t, 0), "00");
    assert_stored(decimal, VALUE(int64_t, 128), "0080");
    assert_stored(decimal, VALUE(int64_t, -128), "80");
    assert_stored(decimal, VALUE(int64_t, -129), "ff7f");
    assert_promoted(TYPE_LONG, VALUE(int32_t, -5), VALUE(int64_t, -5));
    assert_promoted(TYPE_DOUBLE, VALUE(float, 1.5F), VALUE(double, 1.5));
    for (size_t i = 1; i < COUNT_OF(ascending); i++)
        assert_true(single_value_compare((struct type){.id = TYPE_DOUBLE},
                                         VALUE(double, ascending[i - 1]),
                                         VALUE(double, ascending[i])) < 0);
}

/* The file's records without compression, so that damage reaches them. */
static struct container_writer *uncompressed(const struct iceberg_table *table, const char *path)
{
    struct container_reader *reader;
    struct container_writer *writer;
    struct buf bytes = {0};
    struct datum record;
    struct span schema;

    assert_ok(store_read(iceberg_catalog_store(table->catalog), path, &bytes, &err));
    assert_ok(container_reader_open(buf_span(&bytes), &reader, &err));
    assert_true(container_reader_metadata(reader, "avro.schema", &schema));

    char *text = xstrndup((const char *)schema.data, schema.len);

    assert_ok(container_writer_open(text, &(struct properties){0}, CODEC_NONE, &writer, &err));
    while (container_reader_next(reader, &record, &err) && !datum_is_null(record))
        assert_true(datum_copy(container_writer_add(writer), record));
    container_reader_free(reader);
    buf_free(&bytes);
    free(text);
    return writer;
}

static void fuzz_file(const struct iceberg_table *table, const char *path, uint64_t seed)
{
    struct container_writer *writer = uncompressed(table, path);
    struct span original = container_writer_finish(writer);
    int refused = 0;

    for (int round = 0; round < 400; round++) {
        struct buf damaged = damaged_copy(original, &seed);
        struct iceberg_files files = {0};

        overwrite_file(path, buf_span(&damaged));
        refused += !iceberg_table_files(table, all_ids, COUNT_OF(all_ids), &files, &err);
        iceberg_files_free(&files);
        buf_free(&damaged);
    }
    assert_in_range(refused, 200, 399);
    overwrite_file(path, original);
    container_writer_free(writer);
}

static void damaged_manifests_give_errors(void **state)
{
    struct iceberg_files files;
    struct iceberg_table *table = random_table(*state, 3, &files);
    struct strings paths = {0};

    assert_ok(manifest_list_read(table, table->current->manifest_list, note_path, &paths, &err));
    fuzz_file(table, table->current->manifest_list, 1);
    fuzz_file(table, paths.items[1], 2);
    iceberg_files_free(&files);

    /* A header alone is a valid file of no records. */
    char *schema = manifest_schema(&table->specs[0]);
    struct container_writer *empty;

    assert_ok(container_writer_open(schema, &(struct properties){0}, CODEC_NONE, &empty, &err));
    overwrite_file(paths.items[0], container_writer_finish(empty));
    assert_fails(iceberg_table_files(table, NULL, 0, &files, &err), "ends early");
    container_writer_free(empty);
    free(schema);
    strings_free(&paths);
    iceberg_files_free(&files);
    iceberg_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        hadoop_test(files_come_back_as_committed),
        hadoop_test(summaries_name_the_operation_and_add_up),
        hadoop_test(a_commit_reads_no_old_manifest),
        cmocka_unit_test(values_take_the_specified_forms),
        hadoop_test(damaged_manifests_give_errors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
