/* Commits that remove files and merge manifests. */
#include "lake/iceberg/manifest_plan.h"

#include "base/alloc.h"
#include "lake/iceberg/manifest_schema.h"
#include "support/warehouse.h"

#define INHERITED INT64_MAX

static struct error err;

static struct iceberg_table *create(struct warehouse *warehouse, const char *key, const char *value)
{
    struct iceberg_table *table = warehouse_load(warehouse);
    struct properties properties = {0};

    properties_set(&properties, key, value);
    warehouse_commit(&table, (struct iceberg_commit){.schema = &warehouse->schema,
                                                     .set_properties = &properties});
    properties_free(&properties);
    return table;
}

static void add(struct warehouse *warehouse, struct iceberg_table **table,
                enum iceberg_content content, int number)
{
    char *path = xasprintf("/%d", number);
    struct iceberg_file file = warehouse_file(warehouse, content, path);

    warehouse_commit(
        table, (struct iceberg_commit){.files = (struct iceberg_file *[]){&file}, .file_count = 1});
    iceberg_file_free(&file);
    free(path);
}

static bool describe_manifest(struct datum record, void *text, struct error *unused)
{
    static const int32_t ids[] = {MANIFEST_SEQUENCE_NUMBER, MANIFEST_MIN_SEQUENCE_NUMBER,
                                  MANIFEST_ADDED_FILES, MANIFEST_EXISTING_FILES,
                                  MANIFEST_DELETED_FILES};
    int64_t values[COUNT_OF(ids)];

    (void)unused;
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_true(datum_integer(datum_field(record, ids[i]), &values[i]));
    buf_printf(text, "[%d min %d +%d =%d -%d]", (int)values[0], (int)values[1], (int)values[2],
               (int)values[3], (int)values[4]);
    return true;
}

static void assert_list(const struct iceberg_table *table, const char *expected)
{
    struct buf text = {0};

    assert_ok(
        manifest_list_read(table, table->current->manifest_list, describe_manifest, &text, &err));
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void a_rewrite_touches_only_its_manifests(void **state)
{
    struct iceberg_table *table = create(*state, "commit.manifest.min-count-to-merge", "3");
    struct iceberg_file kept = warehouse_file(*state, CONTENT_DATA, "/kept");
    struct iceberg_file fresh = warehouse_file(*state, CONTENT_DATA, "/fresh");
    struct strings removed = {(char *[]){"/6", "/2"}, 2};
    struct iceberg_commit commit = {.files = (struct iceberg_file *[]){&kept, &fresh},
                                    .file_count = 2,
                                    .is_rewrite = true,
                                    .removed_paths = &removed};
    struct iceberg_table *next;

    for (int number = 2; number <= 6; number++)
        add(*state, &table, number < 6 ? CONTENT_DATA : CONTENT_EQUALITY_DELETES, number);
    assert_list(table, "[6 min 6 +1 =0 -0][5 min 5 +1 =0 -0][5 min 2 +0 =3 -0]");

    kept.sequence_number = 4;
    fresh.sequence_number = INHERITED;
    warehouse_commit(&table, commit);
    assert_list(table, "[7 min 4 +2 =0 -0][7 min 7 +0 =0 -1][5 min 5 +1 =0 -0][7 min 3 +0 =2 -1]");
    assert_int_equal(kept.sequence_number, 4);
    assert_int_equal(fresh.sequence_number, 7);
    assert_string_equal(properties_get(&table->current->summary, "operation"), "replace");
    assert_string_equal(properties_get(&table->current->summary, "deleted-records"), "10");
    assert_string_equal(properties_get(&table->current->summary, "total-data-files"), "5");
    assert_string_equal(properties_get(&table->current->summary, "total-equality-deletes"), "0");

    size_t entries = warehouse_count_entries(*state, "lake/shop/orders/metadata");

    assert_fails(iceberg_commit(table, &commit, &next, &err), "/2 is no longer in the table");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    assert_int_equal(warehouse_count_entries(*state, "lake/shop/orders/metadata"), entries);
    iceberg_file_free(&kept);
    iceberg_file_free(&fresh);
    iceberg_table_free(table);
}

static void merges_level_off_and_keep_sequence_numbers(void **state)
{
    enum {
        COMMITS = 200
    };
    struct iceberg_table *table = create(*state, "commit.manifest.min-count-to-merge", "10");
    struct iceberg_files files = {0};
    uint64_t entries_written = 0;

    for (int number = 2; number < 2 + COMMITS; number++) {
        struct iceberg_manifests manifests = {0};

        add(*state, &table, CONTENT_DATA, number);
        assert_ok(iceberg_manifests_read(table, table->current->manifest_list, &manifests, &err));
        assert_in_range(manifests.count, 1, 10);
        for (size_t i = 0; i < manifests.count; i++) {
            if (manifests.items[i].sequence_number == number)
                entries_written += manifests.items[i].live_files;
        }
        iceberg_manifests_free(&manifests);
    }
    /* Merging all ten each time would write over eleven entries for each file. */
    assert_in_range(entries_written, COMMITS, 6 * COMMITS);
    assert_ok(iceberg_table_files(table, NULL, 0, &files, &err));
    assert_int_equal(files.count, COMMITS);
    for (size_t i = 0; i < files.count; i++)
        assert_int_equal(files.items[i].sequence_number, strtol(files.items[i].path + 1, NULL, 10));
    iceberg_files_free(&files);
    iceberg_table_free(table);
}

static void assert_never_merges(struct warehouse *warehouse, const char *key, const char *value)
{
    struct iceberg_table *table = create(warehouse, key, value);
    struct manifest_plan plan = {0};

    for (int number = 0; number < 10; number++)
        add(warehouse, &table, CONTENT_DATA, number);
    assert_ok(manifest_plan_make(&plan, table, NULL, true, &err));
    for (size_t i = 0; i < plan.manifests.count; i++)
        assert_true(plan.groups[i] == MANIFEST_UNCHANGED);
    manifest_plan_free(&plan);
    iceberg_table_free(table);
}

static void manifests_near_the_target_stay(void **state)
{
    assert_never_merges(*state, "commit.manifest.target-size-bytes", "1000");
}

static void merging_can_be_turned_off(void **state)
{
    assert_never_merges(*state, "commit.manifest-merge.enabled", "false");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        hadoop_test(a_rewrite_touches_only_its_manifests),
        hadoop_test(merges_level_off_and_keep_sequence_numbers),
        hadoop_test(manifests_near_the_target_stay),
        jdbc_test(merging_can_be_turned_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
