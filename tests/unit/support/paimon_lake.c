#include "support/paimon_lake.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/hash_index.h"
#include "support/warehouse.h"

int test_lake_setup(void **state)
{
    struct test_lake *lake = *state = xcalloc(1, sizeof *lake);
    struct error err;

    test_folder_setup(&lake->folder);
    assert_ok(paimon_catalog_open(&lake->catalog, lake->folder, false, &err));
    lake->table = test_lake_open(lake);
    return 0;
}

int test_lake_teardown(void **state)
{
    struct test_lake *lake = *state;

    paimon_table_free(lake->table);
    paimon_catalog_free(&lake->catalog);
    test_folder_teardown(&lake->folder);
    free(lake);
    return 0;
}

struct properties test_options(const char *text)
{
    struct properties options = {0};
    char *copy = xstrdup(text);

    for (char *rest = copy, *value; (value = strsep(&rest, ";")) && *value;) {
        const char *key = strsep(&value, "=");

        properties_set(&options, key, value);
    }
    free(copy);
    return options;
}

struct paimon_schema test_lake_schema(const char *options)
{
    struct field fields[] = {
        {.id = 1, .name = "id", .type = {.id = TYPE_LONG}},
        {.id = 2, .name = "day", .type = {.id = TYPE_INT}},
    };
    struct schema columns = {fields, COUNT_OF(fields), (size_t[]){0, 1}, 2};
    struct properties map = test_options(options);
    struct paimon_schema schema;
    struct error err;

    assert_ok(paimon_schema_create(&schema, &columns, &(struct strings){(char *[]){"day"}, 1}, &map,
                                   &err));
    properties_free(&map);
    return schema;
}

void test_lake_create(struct test_lake *lake, const char *options)
{
    struct paimon_schema schema = test_lake_schema(options);

    test_lake_commit(lake->table, (struct paimon_change){.schema = &schema});
    paimon_schema_free(&schema);
}

struct paimon_table *test_lake_open(const struct test_lake *lake)
{
    struct paimon_table *table;
    struct error err;

    assert_ok(paimon_table_open(&lake->catalog, "shop", "orders", &table, &err));
    return table;
}

void test_lake_commit(struct paimon_table *table, struct paimon_change change)
{
    enum paimon_outcome outcome;
    struct error err;

    assert_ok(paimon_commit(table, &change, &outcome, &err));
    assert_int_equal(outcome, PAIMON_COMMITTED);
    paimon_entries_free(&change.entries);
    paimon_index_entries_free(&change.indexes);
}

static char *new_file(struct test_lake *lake, int32_t day, int32_t bucket, const char *suffix)
{
    char *name = xasprintf("data-%" PRIu64 ".%s", lake->files_made, suffix);
    char *path = xasprintf("day=%d/bucket-%d/%s", day, bucket, name);

    test_lake_write(lake, path, span_of_text(""));
    free(path);
    return name;
}

struct paimon_entry *test_lake_add_file(struct test_lake *lake, struct paimon_entries *entries,
                                        int32_t day, int32_t bucket)
{
    int64_t number = (int64_t)++lake->files_made;
    struct paimon_value value = {.bytes = {(const uint8_t *)&day, sizeof day}};
    struct buf partition = {0};
    struct paimon_file file = {
        .name = new_file(lake, day, bucket, "parquet"),
        .bytes = 100 + number,
        .row_count = 1 + number % 7,
        .max_sequence = number,
    };

    if (number % 5 == 0)
        strings_adopt(&file.extra_files, new_file(lake, day, bucket, "index"));
    paimon_row_encode_values(&lake->table->schema->partition, &value, &partition);

    struct paimon_entry *entry =
        paimon_entries_add(entries, buf_span(&partition), bucket, PAIMON_DYNAMIC_BUCKETS, &file);

    paimon_file_free(&file);
    buf_free(&partition);
    return entry;
}

static void delete_or_promote(const struct paimon_bucket *bucket, struct paimon_entries *entries,
                              uint64_t *seed)
{
    for (size_t i = 0; i < bucket->file_count; i++) {
        uint64_t fate = test_random_below(seed, 4);

        for (uint64_t step = 0; fate < 2 && step <= fate; step++) {
            struct paimon_entry *entry =
                paimon_entries_add(entries, buf_span(&bucket->partition), bucket->number,
                                   bucket->total_buckets, bucket->files[i]);

            entry->is_delete = step == 0;
            entry->file.level += (int32_t)step;
        }
    }
}

void test_lake_random_commit(struct test_lake *lake, struct paimon_table *table, uint64_t *seed)
{
    const struct paimon_live_files *live = &table->live;
    struct paimon_change change = {.kind = PAIMON_APPEND};
    struct paimon_index_file index;
    struct error err;

    if (live->bucket_count > 0 && test_random_below(seed, 2) == 0) {
        change.kind = PAIMON_COMPACT;
        delete_or_promote(live->buckets[test_random_below(seed, live->bucket_count)],
                          &change.entries, seed);
    }
    for (uint64_t left = test_random_below(seed, 4); left > 0; left--) {
        int32_t place = (int32_t)test_random_below(seed, 6);
        const struct paimon_entry *entry =
            test_lake_add_file(lake, &change.entries, place / 2, place % 2);

        if (left != 3)
            continue;
        assert_ok(paimon_hash_index_write(table->store, table->location, &place, 1, &index, &err));
        paimon_index_entries_add(&change.indexes, buf_span(&entry->partition), entry->bucket,
                                 &index);
        free(index.name);
    }
    test_lake_commit(table, change);
}

char *test_lake_path(const struct test_lake *lake, const char *path)
{
    return xasprintf("%s/%s", lake->table->location, path);
}

void test_lake_write(const struct test_lake *lake, const char *path, struct span bytes)
{
    char *whole = test_lake_path(lake, path);
    char *folder = files_parent(whole);
    struct error err;

    assert_ok(files_make_folder(folder, &err));
    overwrite_file(whole, bytes);
    free(folder);
    free(whole);
}

bool test_lake_has(const struct test_lake *lake, const char *path)
{
    char *whole = test_lake_path(lake, path);
    bool exists = access(whole, F_OK) == 0;

    free(whole);
    return exists;
}

void test_lake_remove(const struct test_lake *lake, const char *path)
{
    char *whole = test_lake_path(lake, path);

    assert_int_equal(unlink(whole), 0);
    free(whole);
}

void test_lake_copy(const struct test_lake *lake, const char *from, const char *to)
{
    char *whole = test_lake_path(lake, from);
    struct buf bytes = {0};
    struct error err;

    assert_ok(store_read(lake->catalog.store, whole, &bytes, &err));
    test_lake_write(lake, to, buf_span(&bytes));
    buf_free(&bytes);
    free(whole);
}

static void assert_same_bucket(const struct paimon_bucket *a, const struct paimon_bucket *b)
{
    assert_true(span_equal(buf_span(&a->partition), buf_span(&b->partition)));
    assert_int_equal(a->number, b->number);
    assert_int_equal(a->total_buckets, b->total_buckets);
    assert_string_equal(a->index.name ? a->index.name : "", b->index.name ? b->index.name : "");
    assert_int_equal(a->file_count, b->file_count);
    for (size_t i = 0; i < a->file_count; i++) {
        assert_string_equal(a->files[i]->name, b->files[i]->name);
        assert_int_equal(a->files[i]->level, b->files[i]->level);
    }
}

void assert_same_files(const struct paimon_live_files *a, const struct paimon_live_files *b)
{
    assert_int_equal(a->bytes, b->bytes);
    assert_int_equal(a->row_count, b->row_count);
    assert_int_equal(a->bucket_count, b->bucket_count);
    for (size_t i = 0; i < a->bucket_count; i++)
        assert_same_bucket(a->buckets[i], b->buckets[i]);
}
