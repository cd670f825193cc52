/* Iceberg compaction: its policy, and what it does beside the stream and other programs. */
#include <stdio.h>

#include "base/alloc.h"
#include "lake/iceberg/commit.h"
#include "lake/iceberg/file_writer.h"
#include "support/sink_fixture.h"

#define TARGET_SIZE "write.target-file-size-bytes"

static const struct upkeep_request routine = {.goal = UPKEEP_ROUTINE, .memory_bytes = MIB};
static const struct upkeep_request tidy = {.goal = UPKEEP_TIDY, .memory_bytes = MIB};
static const struct upkeep_request full = {.goal = UPKEEP_FULL, .memory_bytes = MIB};

struct world {
    struct fixture fixture;
    struct versions rows;
    int64_t version;
};

static void restart(struct world *world)
{
    struct error err;

    assert_ok(fixture_restart(&world->fixture, &err));
}

static void start(struct world *world, void **state, const char *name, enum delete_mode mode,
                  const char *terms)
{
    struct properties *properties = &world->fixture.config.table_properties;

    *world = (struct world){0};
    fixture_init(&world->fixture, *state, name, KEY_LONG, terms);
    world->fixture.config.delete_mode = mode;
    /* So that the sizes of files follow their rows. */
    properties_set(properties, "write.parquet.compression-codec", "uncompressed");
    properties_set(properties, "write.parquet.delta-encodings.enabled", "false");
    restart(world);
}

static void commit_version(struct world *world, size_t first, size_t count, int64_t version)
{
    struct error err;

    assert_ok(fixture_apply(&world->fixture, &world->rows, first, count, version, &err));
    assert_ok(fixture_commit(&world->fixture, &err));
}

static void update(struct world *world, size_t first, size_t count)
{
    commit_version(world, first, count, ++world->version);
}

static struct sink_stats stats(const struct world *world)
{
    return sink_facts(world->fixture.sink).stats;
}

static void finish(struct world *world)
{
    fixture_assert_rows(&world->fixture, &world->rows);
    fixture_free(&world->fixture);
}

static struct task *plan_and_run(struct world *world, struct upkeep_request request)
{
    struct task *task = fixture_plan(&world->fixture, request);
    struct error err;

    assert_non_null(task);
    assert_int_equal(task_summary(task).kind, TASK_COMPACT);
    assert_ok(fixture_run(task, &err));
    return task;
}

static void commit_task(struct task *task)
{
    struct error err;

    assert_ok(task_commit(task, &err));
    task_free(task);
}

static void assert_loses(struct task *task)
{
    struct error err;

    assert_false(task_commit(task, &err));
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    task_free(task);
}

static struct iceberg_files live_files(const struct world *world)
{
    struct iceberg_table *table = fixture_table(&world->fixture);
    struct iceberg_files files = {0};
    struct error err;

    assert_ok(iceberg_table_files(table, NULL, 0, &files, &err));
    fixture_table_free(table);
    return files;
}

static void assert_operation(const struct world *world, const char *operation)
{
    struct iceberg_table *table = fixture_table(&world->fixture);

    assert_string_equal(properties_get(&table->current->summary, "operation"), operation);
    fixture_table_free(table);
}

static size_t count_stored_files(const struct world *world)
{
    struct iceberg_table *table = fixture_table(&world->fixture);
    char *folder = xasprintf("%s/data", table->location);
    struct strings names = {0};
    struct error err;

    assert_ok(store_list(iceberg_catalog_store(table->catalog), folder, &names, &err));

    size_t count = names.count;

    strings_free(&names);
    free(folder);
    fixture_table_free(table);
    return count;
}

static void file_counts_level_off(void **state)
{
    enum {
        COMMITS = 120,
        MAX_DATA_FILES = 15,
        MAX_DELETE_FILES = 18
    };

    for (int equality = 0; equality < 2; equality++) {
        struct world world;
        uint64_t seed = 1;
        size_t compactions = 0;

        start(&world, state, equality ? "equality" : "position",
              equality ? DELETE_MODE_EQUALITY : DELETE_MODE_POSITION, NULL);
        properties_set(&world.fixture.config.table_properties, TARGET_SIZE, "1000000");
        restart(&world);
        update(&world, 0, FIXTURE_KEYS);
        for (int i = 0; i < COMMITS; i++) {
            update(&world, test_random_below(&seed, FIXTURE_KEYS - 10), 10);
            compactions += fixture_keep_up(&world.fixture, routine).compactions;
            assert_in_range(stats(&world).data_files, 1, MAX_DATA_FILES);
            assert_in_range(stats(&world).delete_files, 0, MAX_DELETE_FILES);
        }
        assert_in_range(compactions, 1, COMMITS / 2);
        finish(&world);
    }
}

static void data_and_deletes_take_turns_when_workers_are_scarce(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, FIXTURE_KEYS);
    for (size_t turn = 0; turn < 6; turn++) {
        for (size_t i = 0; i < 7; i++)
            update(&world, 14 * turn + 2 * i, 2);
        commit_task(plan_and_run(&world, routine));
        assert_in_range(stats(&world).data_files, 1, 15);
        assert_in_range(stats(&world).delete_files, 0, 15);
    }
    finish(&world);
}

static void large_files_and_cold_partitions_are_left_alone(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, "region");
    properties_set(&world.fixture.config.table_properties, TARGET_SIZE, "100000");
    restart(&world);
    commit_version(&world, 0, 500, 1);
    commit_version(&world, 500, 50, 2);
    commit_version(&world, 550, 50, 2);

    struct iceberg_files before = live_files(&world);

    for (int64_t i = 0; i < 30; i++) {
        commit_version(&world, (size_t)i, 1, 5 + 4 * i);
        fixture_keep_up(&world.fixture, routine);
    }

    struct iceberg_files after = live_files(&world);
    size_t kept = 0;

    for (size_t i = 0; i < after.count; i++) {
        for (size_t k = 0; k < before.count; k++)
            kept += strcmp(after.items[i].path, before.items[k].path) == 0;
    }
    assert_int_equal(kept, 3);
    assert_in_range(after.count, 4, 20);
    iceberg_files_free(&before);
    iceberg_files_free(&after);
    finish(&world);
}

static void totals_spare_reading_the_manifests(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, 100);
    update(&world, 0, 10);
    restart(&world);

    struct iceberg_table *table = fixture_table(&world.fixture);

    assert_int_equal(remove(table->current->manifest_list), 0);
    assert_int_equal(fixture_keep_up(&world.fixture, routine).compactions, 0);
    fixture_table_free(table);
    fixture_free(&world.fixture);
}

static void deletes_that_arrive_during_a_rewrite_are_carried_over(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, FIXTURE_KEYS);
    update(&world, 60, 70);
    properties_set(&world.fixture.config.table_properties, TARGET_SIZE, "8000");
    restart(&world);

    struct task *task = plan_and_run(&world, full);

    update(&world, 50, 20);
    update(&world, 300, 300);
    commit_task(task);
    assert_operation(&world, "replace");
    fixture_assert_rows(&world.fixture, &world.rows);
    update(&world, 0, 400);
    restart(&world);
    assert_string_equal(sink_facts(world.fixture.sink).committed.progress, "progress 5");
    finish(&world);
}

static void a_conversion_and_a_rewrite_commit_in_either_order(void **state)
{
    for (int rewrite_first = 0; rewrite_first < 2; rewrite_first++) {
        struct world world;

        start(&world, state, rewrite_first ? "rewrite" : "conversion", DELETE_MODE_EQUALITY, NULL);
        update(&world, 0, 300);
        update(&world, 300, 300);

        struct task *rewrite = plan_and_run(&world, tidy);

        for (size_t i = 0; i < 12; i++)
            update(&world, 40 * i, 5);

        struct task *conversion = plan_and_run(&world, routine);

        assert_string_equal(task_summary(conversion).description,
                            "convert 12 equality delete files");
        commit_task(rewrite_first ? rewrite : conversion);
        assert_operation(&world, rewrite_first ? "replace" : "overwrite");
        commit_task(rewrite_first ? conversion : rewrite);
        fixture_assert_rows(&world.fixture, &world.rows);
        fixture_keep_up(&world.fixture, tidy);
        assert_in_range(stats(&world).delete_files, 0, 1);
        finish(&world);
    }
}

static void a_full_compaction_splits_merges_and_then_rests(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, FIXTURE_KEYS);
    properties_set(&world.fixture.config.table_properties, TARGET_SIZE, "8000");
    restart(&world);
    fixture_keep_up(&world.fixture, full);
    assert_true(stats(&world).data_files > 1);
    update(&world, 100, 100);
    properties_set(&world.fixture.config.table_properties, TARGET_SIZE, "1000000");
    restart(&world);
    fixture_keep_up(&world.fixture, full);
    assert_int_equal(stats(&world).data_files, 1);
    assert_int_equal(stats(&world).delete_files, 0);
    restart(&world);
    assert_int_equal(fixture_keep_up(&world.fixture, full).compactions, 0);
    fixture_assert_rows(&world.fixture, &world.rows);
    commit_version(&world, 0, FIXTURE_KEYS, 0);
    fixture_keep_up(&world.fixture, tidy);
    assert_int_equal(stats(&world).data_files + stats(&world).delete_files, 0);
    finish(&world);
}

static void load(struct world *world, size_t first, size_t count)
{
    struct sink_load *loading = sink_load_begin(world->fixture.sink);
    struct batch rows;
    struct error err;

    batch_init(&rows, &world->fixture.schema);
    for (size_t key = first; key < first + count; key++)
        fixture_add_row(&world->fixture, &rows, key, world->rows.of[key] = 1);
    assert_ok(sink_load_write(loading, &rows, &err));
    assert_ok(sink_load_finish(loading, &err));
    assert_ok(sink_load_add(loading, &err));
    assert_ok(fixture_commit(&world->fixture, &err));
    sink_load_free(loading);
    batch_free(&rows);
}

static void loaded_rows_stay_apart_from_changes_while_loading(void **state)
{
    struct upkeep_request loading = {.goal = UPKEEP_FULL, .memory_bytes = MIB, .is_loading = true};
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    for (size_t i = 0; i < 3; i++) {
        load(&world, 100 * i, 100);
        update(&world, 100 * i, 10);
    }
    fixture_keep_up(&world.fixture, loading);

    struct iceberg_files files = live_files(&world);

    assert_int_equal(files.count, 2);
    for (size_t i = 0; i < files.count; i++)
        assert_int_equal(files.items[i].record_count,
                         file_came_from_load(&files.items[i]) ? 270 : 30);
    iceberg_files_free(&files);
    finish(&world);
}

/* Deletes, in all partitions, the rows whose region is that of `version`. */
static void foreign_delete_region(struct world *world, int64_t version)
{
    const struct schema *all = &world->fixture.schema;
    struct iceberg_table *table = fixture_table(&world->fixture);
    char *path = xasprintf("%s/data/region-%d.parquet", table->location, (int)version);
    struct iceberg_file file;
    struct iceberg_commit commit = {.files = &(struct iceberg_file *){&file}, .file_count = 1};
    struct parquet_writer *writer;
    struct iceberg_table *next;
    struct schema schema = {0};
    struct batch rows;
    struct error err;

    schema_add_field(&schema, all->fields[schema_find(all, "region")]);
    schema_add_key(&schema, 0);
    batch_init(&rows, &schema);
    fixture_add_row(&world->fixture, &rows, 0, version);
    assert_ok(parquet_writer_open(iceberg_catalog_store(table->catalog), path, &schema,
                                  &(struct parquet_options){0}, &writer, &err));
    assert_ok(parquet_writer_add(writer, &rows, 0, 1, &err));
    assert_ok(parquet_writer_finish(writer, &err));
    iceberg_file_describe(&file, CONTENT_EQUALITY_DELETES, path, 0, (struct span){0}, &schema,
                          parquet_writer_summary(writer));
    assert_ok(iceberg_commit(table, &commit, &next, &err));
    for (size_t key = 0; key < FIXTURE_KEYS; key++) {
        if (world->rows.of[key] % 4 == version % 4)
            world->rows.of[key] = 0;
    }
    iceberg_table_free(next);
    iceberg_file_free(&file);
    parquet_writer_free(writer);
    batch_free(&rows);
    schema_free(&schema);
    free(path);
    fixture_table_free(table);
}

static void global_equality_deletes_match_nulls_in_any_column(void **state)
{
    for (int is_full = 0; is_full < 2; is_full++) {
        struct world world;

        start(&world, state, is_full ? "full" : "tidy", DELETE_MODE_POSITION, NULL);
        update(&world, 0, 50);
        foreign_change_spec(&world.fixture);
        restart(&world);
        for (size_t i = 1; i < 9; i++)
            update(&world, 50 * i, 50);
        foreign_delete_region(&world, 4);
        foreign_delete_region(&world, 1);
        commit_version(&world, 500, 10, 4);
        fixture_keep_up(&world.fixture, is_full ? full : tidy);
        assert_int_equal(stats(&world).delete_files, 0);
        finish(&world);
    }
}

static void a_task_loses_to_a_rewrite_and_leaves_nothing_behind(void **state)
{
    struct world world;
    struct error err;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, 100);
    update(&world, 0, 10);

    struct task *task = plan_and_run(&world, full);

    foreign_rewrite(&world.fixture, &world.rows, true);
    assert_loses(task);
    assert_int_equal(count_stored_files(&world), 1);

    update(&world, 5, 10);
    task = fixture_plan(&world.fixture, full);
    foreign_rewrite(&world.fixture, &world.rows, true);
    assert_false(fixture_run(task, &err));
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    task_free(task);
    assert_int_equal(fixture_keep_up(&world.fixture, full).compactions, 0);
    update(&world, 0, 20);
    finish(&world);
}

static void reopen_unstarted(struct world *world)
{
    struct error err;

    sink_free(world->fixture.sink);
    assert_ok(sink_open(world->fixture.lake, "db", "t", &world->fixture.sink, &err));
}

static void a_task_loses_to_a_rollback_of_its_deletes(void **state)
{
    struct world world;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, 100);

    struct versions before = world.rows;
    struct iceberg_table *table = fixture_table(&world.fixture);

    commit_version(&world, 0, 10, 0);
    reopen_unstarted(&world);

    struct task *task = plan_and_run(&world, full);
    json_t *metadata = foreign_begin(&world.fixture);

    json_object_set_new(metadata, "current-snapshot-id", json_integer(table->current->id));
    json_object_del(metadata, "refs");
    foreign_publish(&world.fixture, metadata);
    assert_loses(task);
    world.rows = before;
    fixture_table_free(table);
    finish(&world);
}

static void an_outside_task_commits_beside_a_running_engine(void **state)
{
    struct world world;
    struct error err;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, 100);
    update(&world, 0, 10);

    struct world outside = world;

    assert_ok(sink_open(world.fixture.lake, "db", "t", &outside.fixture.sink, &err));

    struct task *task = plan_and_run(&outside, full);

    update(&world, 5, 20);
    commit_task(task);
    assert_false(fixture_commit(&outside.fixture, &err));
    assert_int_equal(err.kind, ERROR_FAILED);
    sink_free(outside.fixture.sink);
    update(&world, 20, 20);
    finish(&world);
}

static void a_cancelled_task_and_a_lost_file_say_so(void **state)
{
    struct task_control control = {.cancelled = true};
    struct world world;
    struct error err;

    start(&world, state, "t", DELETE_MODE_POSITION, NULL);
    update(&world, 0, 100);
    update(&world, 100, 100);

    struct iceberg_files files = live_files(&world);
    struct task *task = fixture_plan(&world.fixture, tidy);

    assert_false(task_run(task, &control, &err));
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    task_free(task);

    assert_int_equal(remove(files.items[0].path), 0);
    task = fixture_plan(&world.fixture, tidy);
    assert_false(fixture_run(task, &err));
    assert_int_not_equal(err.kind, ERROR_TRANSIENT);
    assert_non_null(strstr(err.message, files.items[0].path));
    task_free(task);
    assert_int_equal(count_stored_files(&world), 1);
    iceberg_files_free(&files);
    fixture_free(&world.fixture);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(file_counts_level_off),
        TEST(data_and_deletes_take_turns_when_workers_are_scarce),
        TEST(large_files_and_cold_partitions_are_left_alone),
        TEST(totals_spare_reading_the_manifests),
        TEST(deletes_that_arrive_during_a_rewrite_are_carried_over),
        TEST(a_conversion_and_a_rewrite_commit_in_either_order),
        TEST(a_full_compaction_splits_merges_and_then_rests),
        TEST(loaded_rows_stay_apart_from_changes_while_loading),
        TEST(global_equality_deletes_match_nulls_in_any_column),
        TEST(a_task_loses_to_a_rewrite_and_leaves_nothing_behind),
        TEST(a_task_loses_to_a_rollback_of_its_deletes),
        TEST(an_outside_task_commits_beside_a_running_engine),
        TEST(a_cancelled_task_and_a_lost_file_say_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
