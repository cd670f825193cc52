#include <glob.h>
#include <pthread.h>
#include <unistd.h>

#include "base/alloc.h"
#include "support/sink_fixture.h"

static void start(struct fixture *fixture, void **state, const char *terms)
{
    struct error err;

    fixture_init(fixture, *state, "lake", KEY_LONG, terms);
    assert_ok(fixture_restart(fixture, &err));
}

static void change_and_commit(struct fixture *fixture, struct versions *model, size_t count,
                              int64_t version)
{
    struct error err;

    assert_ok(fixture_apply(fixture, model, 0, count, version, &err));
    assert_ok(fixture_commit(fixture, &err));
}

static void assert_resumes_at(struct fixture *fixture, const char *progress)
{
    struct error err;

    assert_ok(fixture_restart(fixture, &err));
    assert_string_equal(sink_facts(fixture->sink).committed.progress, progress);
    assert_string_equal(sink_facts(fixture->sink).committed.definition, "definition");
}

static void assert_property(const struct fixture *fixture, const char *key, const char *expected)
{
    struct iceberg_table *table = fixture_table(fixture);
    const char *value = properties_get(&table->properties, key);

    assert_string_equal(value ? value : "unset", expected);
    fixture_table_free(table);
}

static void assert_operation(const struct fixture *fixture, const char *expected)
{
    struct iceberg_table *table = fixture_table(fixture);

    assert_string_equal(properties_get(&table->current->summary, "operation"), expected);
    fixture_table_free(table);
}

/* Counts the files that match a pattern below the table, and may remove them. */
static size_t find_files(const struct fixture *fixture, const char *pattern, bool remove)
{
    char *full = xasprintf("%s/db/t/%s", fixture->config.warehouse, pattern);
    glob_t found = {0};

    glob(full, 0, NULL, &found);

    size_t count = found.gl_pathc;

    for (size_t i = 0; remove && i < count; i++)
        assert_int_equal(unlink(found.gl_pathv[i]), 0);
    globfree(&found);
    free(full);
    return count;
}

static void roll_back(const struct fixture *fixture, size_t snapshot)
{
    json_t *metadata = foreign_begin(fixture);
    json_t *id = json_object_get(json_array_get(json_object_get(metadata, "snapshots"), snapshot),
                                 "snapshot-id");

    json_object_set(metadata, "current-snapshot-id", id);
    json_object_del(metadata, "refs");
    foreign_publish(fixture, metadata);
}

static void expire_oldest(const struct fixture *fixture, size_t count, bool forget_versions)
{
    json_t *metadata = foreign_begin(fixture);

    for (size_t i = 0; i < count; i++)
        json_array_remove(json_object_get(metadata, "snapshots"), 0);
    /* Java keeps the link to an expired parent, and pyiceberg erases it. */
    if (!forget_versions)
        json_object_del(json_array_get(json_object_get(metadata, "snapshots"), 0),
                        "parent-snapshot-id");
    else
        json_array_clear(json_object_get(metadata, "metadata-log"));
    foreign_publish(fixture, metadata);
}

static void snapshots_say_what_they_did(void **state)
{
    struct versions model = {0};
    struct fixture fixture;

    start(&fixture, state, NULL);
    assert_null(sink_facts(fixture.sink).committed.progress);
    assert_null(sink_facts(fixture.sink).existing_schema);
    change_and_commit(&fixture, &model, 10, 1);
    assert_operation(&fixture, "append");
    change_and_commit(&fixture, &model, 5, 2);
    assert_operation(&fixture, "overwrite");
    change_and_commit(&fixture, &model, 2, 0);
    assert_operation(&fixture, "delete");
    change_and_commit(&fixture, &model, 0, 0);
    assert_resumes_at(&fixture, "progress 4");
    assert_int_equal(sink_facts(fixture.sink).stats.snapshot_count, 4);
    assert_int_equal(sink_facts(fixture.sink).stats.data_files, 2);
    assert_int_equal(sink_facts(fixture.sink).stats.delete_files, 2);
    assert_int_equal(sink_facts(fixture.sink).existing_schema->key_count, 1);
    fixture_assert_rows(&fixture, &model);
    fixture_free(&fixture);
}

static void uncommitted_files_are_removed(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    for (int64_t version = 1; version <= 2; version++) {
        assert_ok(fixture_apply(&fixture, &model, 0, 10, version, &err));
        scan_free(fixture_scan(&fixture, &fixture.schema, MIB)); /* It needs them in files. */
    }
    assert_int_equal(find_files(&fixture, "data/*", false), 3);
    assert_ok(fixture_restart(&fixture, &err));
    assert_int_equal(find_files(&fixture, "data/*", false), 0);
    fixture_free(&fixture);
}

static void a_second_engine_cannot_commit(void **state)
{
    struct versions ours = {0};
    struct versions theirs = {0};
    struct fixture first;
    struct fixture second;
    struct error err;

    start(&first, state, NULL);
    start(&second, state, NULL);
    change_and_commit(&first, &ours, 10, 1);
    assert_ok(fixture_apply(&second, &theirs, 0, 20, 2, &err));
    assert_fails(fixture_commit(&second, &err), "another engine");
    assert_int_equal(err.kind, ERROR_FAILED);
    fixture_free(&second);
    fixture_assert_rows(&first, &ours);
    fixture_free(&first);
}

static void the_state_outlives_expiry_and_follows_a_rollback(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    change_and_commit(&fixture, &model, 10, 1);

    struct versions earlier = model;

    change_and_commit(&fixture, &model, 10, 2);
    roll_back(&fixture, 0);
    assert_fails(fixture_commit(&fixture, &err), "rolled back");
    assert_resumes_at(&fixture, "progress 1");
    foreign_rewrite(&fixture, &earlier, true);
    expire_oldest(&fixture, 2, false);
    assert_resumes_at(&fixture, "progress 1");

    change_and_commit(&fixture, &earlier, 5, 3);
    foreign_rewrite(&fixture, &earlier, true);
    expire_oldest(&fixture, 2, true);
    assert_resumes_at(&fixture, "progress 4");
    fixture_free(&fixture);
}

static void a_rollback_that_loses_the_state_is_refused(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    change_and_commit(&fixture, &model, 10, 1);
    foreign_rewrite(&fixture, &model, false);
    assert_ok(sink_commit(fixture.sink, (struct sink_state){"later", "another"}, &err));
    roll_back(&fixture, 1);
    assert_fails(fixture_restart(&fixture, &err), "does not belong to its current snapshot");
    expire_oldest(&fixture, 1, true);
    assert_fails(fixture_restart(&fixture, &err), "was rolled back");
    assert_int_equal(err.kind, ERROR_TABLE);
    fixture_free(&fixture);
}

static void data_of_others_is_refused(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    change_and_commit(&fixture, &model, 10, 1);
    foreign_rewrite(&fixture, &model, false);
    expire_oldest(&fixture, 1, true);

    json_t *metadata = foreign_begin(&fixture);

    json_object_clear(json_object_get(metadata, "properties"));
    foreign_publish(&fixture, metadata);
    assert_fails(fixture_restart(&fixture, &err), "db/t holds data that cdclake did not write");
    assert_int_equal(err.kind, ERROR_TABLE);
    fixture_free(&fixture);
}

static void a_foreign_schema_change_stops_the_table(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    change_and_commit(&fixture, &model, 10, 1);

    json_t *metadata = foreign_begin(&fixture);
    json_t *schema = json_array_get(json_object_get(metadata, "schemas"), 0);

    json_array_remove(json_object_get(schema, "fields"), 2);
    foreign_publish(&fixture, metadata);
    assert_fails(fixture_commit(&fixture, &err), "column `region` is missing");
    assert_int_equal(err.kind, ERROR_TABLE);
    assert_fails(fixture_restart(&fixture, &err), "column `region` is missing");
    fixture_free(&fixture);
}

static void a_table_keeps_its_partitions(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, "region");
    change_and_commit(&fixture, &model, 10, 1);
    assert_ok(fixture_restart(&fixture, &err));
    fixture_set_partition_key(&fixture, "bucket[4](number)");
    assert_fails(fixture_restart(&fixture, &err), "which is partitioned by region;");
    assert_int_equal(err.kind, ERROR_CONFIG);
    fixture_set_partition_key(&fixture, NULL);
    assert_ok(fixture_restart(&fixture, &err));
    change_and_commit(&fixture, &model, 10, 2);
    assert_int_equal(find_files(&fixture, "data/region=2/*", false), 1);
    fixture_free(&fixture);
}

static void properties_follow_the_pipeline(void **state)
{
    struct fixture fixture;
    struct error err;

    fixture_init(&fixture, *state, "lake", KEY_LONG, NULL);
    properties_set(&fixture.config.table_properties, "format-version", "2");
    properties_set(&fixture.config.table_properties, "write.parquet.delta-encodings.enabled",
                   "false");
    assert_ok(fixture_restart(&fixture, &err));
    assert_ok(fixture_commit(&fixture, &err));
    assert_property(&fixture, "format-version", "unset");
    assert_property(&fixture, "write.parquet.compression-codec", "zstd");
    assert_property(&fixture, "read.parquet.vectorization.enabled", "unset");

    properties_set(&fixture.config.table_properties, "write.parquet.delta-encodings.enabled",
                   "true");
    properties_set(&fixture.config.table_properties, "write.parquet.compression-codec", "gzip");
    assert_ok(fixture_restart(&fixture, &err));
    assert_ok(fixture_commit(&fixture, &err));
    assert_property(&fixture, "write.parquet.compression-codec", "gzip");
    assert_property(&fixture, "read.parquet.vectorization.enabled", "false");
    fixture_free(&fixture);
}

static void properties_that_we_cannot_honour_are_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"format-version", "3"},
        {"write.format.default", "orc"},
        {"write.parquet.compression-codec", "brotli"},
        {"write.parquet.compression-level", "23"},
        {"write.target-file-size-bytes", "1 GB"},
        {"write.data.path", "/elsewhere"},
        {"cdclake.progress", "x"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        struct error err;

        fixture_init(&fixture, *state, "lake", KEY_LONG, NULL);
        properties_set(&fixture.config.table_properties, cases[i][0], cases[i][1]);
        assert_fails(fixture_restart(&fixture, &err), cases[i][0]);
        assert_int_equal(err.kind, ERROR_CONFIG);
        fixture_free(&fixture);
    }
}

static void nothing_is_committed_after_a_failed_lookup(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;

    start(&fixture, state, NULL);
    change_and_commit(&fixture, &model, 10, 1);
    assert_int_equal(find_files(&fixture, "data/*", true), 1);
    assert_ok(fixture_apply(&fixture, &model, 0, 10, 2, &err));
    assert_fails(fixture_commit(&fixture, &err), "changes-");
    assert_fails(fixture_apply(&fixture, &model, 0, 10, 3, &err), "an earlier write");
    assert_fails(fixture_commit(&fixture, &err), "an earlier write");
    assert_resumes_at(&fixture, "progress 1");
    fixture_free(&fixture);
}

struct loader {
    const struct fixture *fixture;
    struct sink_load *load;
    struct error err;
    bool ok;
};

/* Each of three writes visits 200 partitions. */
static void *load_everything(void *context)
{
    struct loader *loader = context;
    struct batch rows;

    batch_init(&rows, &loader->fixture->schema);
    loader->ok = true;
    for (size_t key = 0; loader->ok && key < FIXTURE_KEYS; key++) {
        fixture_add_row(loader->fixture, &rows, key, 1 + (int64_t)key % 200);
        if (rows.count == 200) {
            loader->ok = sink_load_write(loader->load, &rows, &loader->err);
            batch_truncate(&rows, 0);
        }
    }
    loader->ok = loader->ok && sink_load_finish(loader->load, &loader->err);
    batch_free(&rows);
    return NULL;
}

static void a_load_over_many_partitions_runs_beside_changes(void **state)
{
    struct versions model = {0};
    struct fixture fixture;
    struct error err;
    pthread_t thread;

    start(&fixture, state, "version");

    struct loader loader = {.fixture = &fixture, .load = sink_load_begin(fixture.sink)};

    for (size_t key = 0; key < FIXTURE_KEYS; key++)
        model.of[key] = 1 + (int64_t)key % 200;
    assert_int_equal(pthread_create(&thread, NULL, load_everything, &loader), 0);
    change_and_commit(&fixture, &model, 20, 500);
    change_and_commit(&fixture, &model, 10, 0);
    pthread_join(thread, NULL);
    assert_true(loader.ok);
    assert_false(sink_load_is_full(loader.load));
    assert_ok(sink_load_add(loader.load, &err));
    sink_load_free(loader.load);
    assert_ok(fixture_commit(&fixture, &err));
    assert_int_equal(find_files(&fixture, "data/*/load-*", false), 200);
    fixture_assert_rows(&fixture, &model);
    fixture_free(&fixture);
}

static void a_load_is_full_at_the_target_size_and_leaves_nothing_if_dropped(void **state)
{
    struct fixture fixture;
    struct error err;

    fixture_init(&fixture, *state, "lake", KEY_LONG, NULL);
    properties_set(&fixture.config.table_properties, "write.target-file-size-bytes", "500");
    assert_ok(fixture_restart(&fixture, &err));

    struct loader loader = {.fixture = &fixture, .load = sink_load_begin(fixture.sink)};

    load_everything(&loader);
    assert_true(loader.ok && sink_load_is_full(loader.load));
    assert_int_equal(find_files(&fixture, "data/*", false), 1);
    sink_load_free(loader.load);
    assert_int_equal(find_files(&fixture, "data/*", false), 0);
    fixture_free(&fixture);
}

static void change_every(struct fixture *fixture, size_t step, size_t end, int64_t version)
{
    struct changes *changes =
        changes_new(&fixture->schema, sink_facts(fixture->sink).removed_schema);
    struct error err;

    for (size_t key = 0; key < end; key += step)
        fixture_add_change(fixture, changes, key, 1, version);
    assert_ok(sink_apply(fixture->sink, changes, &err));
    changes_free(changes);
}

/* More keys than one slice, one pass or the cache can hold. */
static void each_row_of_a_large_table_is_deleted_once(void **state)
{
    const size_t keys = 300000;
    struct fixture fixture;
    struct batch rows;
    struct error err;

    fixture_init(&fixture, *state, "lake", KEY_TEXT, NULL);
    assert_ok(fixture_restart(&fixture, &err));

    struct sink_load *load = sink_load_begin(fixture.sink);

    batch_init(&rows, &fixture.schema);
    for (size_t key = 0; key < keys; key++) {
        fixture_add_row(&fixture, &rows, key, 1);
        if (rows.count == keys / 20) {
            assert_ok(sink_load_write(load, &rows, &err));
            batch_truncate(&rows, 0);
        }
    }
    batch_free(&rows);
    assert_ok(sink_load_finish(load, &err));
    change_every(&fixture, 2, keys, 2);
    assert_ok(sink_load_add(load, &err));
    sink_load_free(load);
    change_every(&fixture, 30, keys, 0);
    assert_ok(fixture_commit(&fixture, &err));
    assert_ok(fixture_restart(&fixture, &err));
    change_every(&fixture, 15, keys, 0);
    assert_ok(fixture_commit(&fixture, &err));

    struct iceberg_table *table = fixture_table(&fixture);

    assert_int_equal(table->totals.records, keys + keys / 2);
    assert_int_equal(table->totals.position_deletes, keys / 2 + keys / 15);
    fixture_table_free(table);
    fixture_free(&fixture);
}

#define IN_FOLDER(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(snapshots_say_what_they_did),
        IN_FOLDER(uncommitted_files_are_removed),
        IN_FOLDER(a_second_engine_cannot_commit),
        IN_FOLDER(the_state_outlives_expiry_and_follows_a_rollback),
        IN_FOLDER(a_rollback_that_loses_the_state_is_refused),
        IN_FOLDER(data_of_others_is_refused),
        IN_FOLDER(a_foreign_schema_change_stops_the_table),
        IN_FOLDER(a_table_keeps_its_partitions),
        IN_FOLDER(properties_follow_the_pipeline),
        IN_FOLDER(properties_that_we_cannot_honour_are_refused_by_name),
        IN_FOLDER(nothing_is_committed_after_a_failed_lookup),
        IN_FOLDER(a_load_over_many_partitions_runs_beside_changes),
        IN_FOLDER(a_load_is_full_at_the_target_size_and_leaves_nothing_if_dropped),
        IN_FOLDER(each_row_of_a_large_table_is_deleted_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
