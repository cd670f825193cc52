/* Expiry and orphan removal of Iceberg tables, through a sink. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "lake/iceberg/commit.h"
#include "lake/orphans.h"
#include "support/history_fixture.h"

static struct error err;

struct scene {
    struct fixture fixture;
    struct versions model;
    int64_t version;
};

static void set_property(struct scene *scene, const char *key, const char *value)
{
    properties_set(&scene->fixture.config.table_properties, key, value);
}

static void write_rows(struct scene *scene, size_t first)
{
    assert_ok(fixture_apply(&scene->fixture, &scene->model, first, 20, ++scene->version, &err));
}

static void commit_rows(struct scene *scene, int commits)
{
    while (commits-- > 0) {
        write_rows(scene, (size_t)scene->version * 7 % 100);
        assert_ok(fixture_commit(&scene->fixture, &err));
    }
}

/* Keeps the newest snapshots only. */
static void open_scene(struct scene *scene, const char *folder, const char *name, const char *kept)
{
    *scene = (struct scene){0};
    fixture_init(&scene->fixture, folder, name, KEY_LONG, NULL);
    set_property(scene, MAX_SNAPSHOT_AGE, "0");
    set_property(scene, MIN_SNAPSHOTS, kept);
    assert_ok(fixture_restart(&scene->fixture, &err));
}

static void assert_progress(struct scene *scene, unsigned commits)
{
    char *expected = xasprintf("progress %u", commits);

    assert_ok(fixture_restart(&scene->fixture, &err));
    assert_string_equal(sink_facts(scene->fixture.sink).committed.progress, expected);
    free(expected);
}

/* Adds a snapshot as another program would: with no state of ours. */
static void commit_foreign(const struct fixture *fixture)
{
    struct iceberg_table *table = fixture_table(fixture);
    struct iceberg_table *next;

    assert_ok(iceberg_commit(table, &(struct iceberg_commit){0}, &next, &err));
    assert_non_null(next);
    iceberg_table_free(next);
    fixture_table_free(table);
}

static void take_step(struct scene *scene, uint64_t *seed)
{
    struct fixture *fixture = &scene->fixture;
    char tag[] = {(char)('a' + test_random_below(seed, 3)), '\0'};

    switch (test_random_below(seed, 10)) {
    case 0:
        history_tag(fixture, tag, test_random_below(seed, 3) > 0);
        break;
    case 1:
        commit_foreign(fixture);
        break;
    case 2:
        history_keep_up(fixture->sink, UPKEEP_FULL, TASK_EXPIRE);
        break;
    case 3:
        history_tidy_apart(fixture, TASK_EXPIRE);
        break;
    case 4:
        assert_progress(scene, fixture->commits);
        break;
    default:
        commit_rows(scene, 1 + (int)test_random_below(seed, 3));
        history_keep_up(fixture->sink, UPKEEP_ROUTINE, TASK_EXPIRE);
    }
}

/* No file is old enough for a sweep, so expiry alone must be exact. */
static void expiry_removes_all_that_is_unreachable_and_no_more(void **state)
{
    for (uint64_t round = 0; round < 4; round++) {
        char name[] = {(char)('1' + round), '\0'};
        uint64_t seed = round;
        struct scene scene;

        open_scene(&scene, *state, name, name);
        set_property(&scene, "commit.manifest.min-count-to-merge", "4");
        commit_rows(&scene, 1);
        for (int step = 0; step < 30; step++) {
            take_step(&scene, &seed);
            assert_int_equal(history_count_unreached(&scene.fixture), 0);
        }
        fixture_assert_rows(&scene.fixture, &scene.model);
        fixture_free(&scene.fixture);
    }
}

static off_t metadata_bytes(const struct fixture *fixture)
{
    struct iceberg_table *table = fixture_table(fixture);
    struct stat info;

    assert_int_equal(stat(table->metadata_location, &info), 0);
    fixture_table_free(table);
    return info.st_size;
}

static void routine_expiry_is_batched_and_levels_off(void **state)
{
    off_t largest[2] = {0};
    size_t tasks = 0;
    struct scene scene;

    open_scene(&scene, *state, "lake", "10");
    set_property(&scene, "write.metadata.previous-versions-max", "5");
    for (int i = 0; i < 100; i++) {
        commit_rows(&scene, 1);
        tasks += history_keep_up(scene.fixture.sink, UPKEEP_ROUTINE, TASK_EXPIRE);

        off_t bytes = metadata_bytes(&scene.fixture);

        largest[i / 50] = MAX(largest[i / 50], bytes);
    }
    assert_in_range(tasks, 10, 40);
    assert_in_range(largest[1], 1, largest[0] * 5 / 4);
    assert_int_equal(history_count_unreached(&scene.fixture), 0);
    fixture_free(&scene.fixture);
}

static struct task *plan_expiry(const struct scene *scene)
{
    struct upkeep_request request = {.goal = UPKEEP_TIDY, .memory_bytes = 16 * MIB};
    struct task *task;

    clock_sleep_ms(20); /* Quick commits run ahead of the clock. */
    assert_ok(sink_plan_task(scene->fixture.sink, &request, &task, &err));
    assert_non_null(task);
    assert_int_equal(task_summary(task).kind, TASK_EXPIRE);
    assert_ok(task_run(task, &(struct task_control){0}, &err));
    return task;
}

static void a_late_tag_is_kept_and_a_crash_leaves_only_orphans(void **state)
{
    struct scene scene;

    open_scene(&scene, *state, "lake", "1");
    commit_rows(&scene, 4);

    struct task *task = plan_expiry(&scene);

    history_tag(&scene.fixture, "late", true);
    commit_rows(&scene, 2);
    clock_sleep_ms(20);
    assert_ok(task_commit(task, &err));
    task_free(task);
    assert_int_equal(sink_facts(scene.fixture.sink).stats.snapshot_count, 2);
    assert_true(history_count_unreached(&scene.fixture) > 0);

    history_age_files(&scene.fixture, 4 * DAY_MS);
    assert_int_equal(history_tidy_apart(&scene.fixture, TASK_ORPHANS), 1);
    assert_int_equal(history_count_unreached(&scene.fixture), 0);
    fixture_assert_rows(&scene.fixture, &scene.model);
    fixture_free(&scene.fixture);
}

static void roll_back(const struct fixture *fixture, size_t index)
{
    json_t *metadata = foreign_begin(fixture);
    json_t *id = json_object_get(json_array_get(json_object_get(metadata, "snapshots"), index),
                                 "snapshot-id");

    json_object_set(metadata, "current-snapshot-id", id);
    json_object_set(json_object_get(json_object_get(metadata, "refs"), "main"), "snapshot-id", id);
    foreign_publish(fixture, metadata);
}

static void the_state_of_a_rollback_outlives_its_snapshot(void **state)
{
    struct scene scene;

    open_scene(&scene, *state, "lake", "1");
    set_property(&scene, "write.metadata.previous-versions-max", "1");
    commit_rows(&scene, 3);
    roll_back(&scene.fixture, 0);
    commit_foreign(&scene.fixture);
    assert_progress(&scene, 1);

    struct task *task = plan_expiry(&scene);

    assert_ok(task_commit(task, &err));
    task_free(task);
    commit_foreign(&scene.fixture);
    commit_foreign(&scene.fixture);
    assert_progress(&scene, 1);
    fixture_free(&scene.fixture);
}

static void a_rollback_past_all_state_is_noticed_after_expiry(void **state)
{
    struct scene scene;

    open_scene(&scene, *state, "lake", "1");
    set_property(&scene, "write.metadata.previous-versions-max", "1");
    commit_rows(&scene, 1);
    commit_foreign(&scene.fixture);
    history_tag(&scene.fixture, "foreign", true);
    commit_rows(&scene, 2);
    history_keep_up(scene.fixture.sink, UPKEEP_TIDY, TASK_EXPIRE);
    commit_rows(&scene, 2);
    roll_back(&scene.fixture, 0);
    assert_fails(fixture_restart(&scene.fixture, &err), "rolled back");
    fixture_free(&scene.fixture);
}

static void a_sweep_takes_only_old_strays_of_this_table(void **state)
{
    static const char *const strays[] = {"data/a.parquet", "data/_p=1/b.parquet",
                                         "data/.a.parquet.crc", "metadata/.1.tmp",
                                         "metadata/m.avro"};
    static const char *const spared[] = {"notes.txt",
                                         "other/a.parquet",
                                         "data/_SUCCESS",
                                         "data/.hidden/a.parquet",
                                         "data/inner/metadata/v1.metadata.json",
                                         "data/inner/data/a.parquet",
                                         "metadata/.v1.metadata.json.crc"};
    struct scene scene;

    open_scene(&scene, *state, "lake", "9");
    commit_rows(&scene, 2);
    write_rows(&scene, 0);
    history_age_files(&scene.fixture, 9 * DAY_MS);
    assert_ok(fixture_commit(&scene.fixture, &err));
    for (size_t i = 0; i < COUNT_OF(strays); i++)
        history_plant(&scene.fixture, strays[i], 4 * DAY_MS);
    for (size_t i = 0; i < COUNT_OF(spared); i++)
        history_plant(&scene.fixture, spared[i], 4 * DAY_MS);
    history_plant(&scene.fixture, "data/young.parquet", 2 * DAY_MS);
    assert_int_equal(history_keep_up(scene.fixture.sink, UPKEEP_TIDY, TASK_ORPHANS), 1);
    for (size_t i = 0; i < COUNT_OF(strays); i++)
        assert_false(history_has_file(&scene.fixture, strays[i]));
    assert_int_equal(history_count_unreached(&scene.fixture), COUNT_OF(spared) + 1);
    fixture_free(&scene.fixture);
}

static void routine_sweeps_are_daily_across_processes(void **state)
{
    struct scene scene;

    open_scene(&scene, *state, "lake", "9");
    commit_rows(&scene, 1);
    assert_int_equal(history_tidy_apart(&scene.fixture, TASK_ORPHANS), 1);
    assert_int_equal(history_keep_up(scene.fixture.sink, UPKEEP_ROUTINE, TASK_ORPHANS), 0);
    fixture_free(&scene.fixture);

    open_scene(&scene, *state, "lake", "9");
    history_plant(&scene.fixture, ".cdclake-swept", 0);
    assert_int_equal(history_keep_up(scene.fixture.sink, UPKEEP_ROUTINE, TASK_ORPHANS), 1);
    assert_int_equal(history_keep_up(scene.fixture.sink, UPKEEP_ROUTINE, TASK_ORPHANS), 0);
    fixture_free(&scene.fixture);
}

static void a_copy_removes_nothing_but_a_link_is_the_table(void **state)
{
    char *original = xasprintf("%s/lake", (char *)*state);
    struct scene scene;
    struct scene alias;

    open_scene(&scene, *state, "lake", "1");
    commit_rows(&scene, 3);
    open_scene(&alias, *state, "other", "1");

    /* The copy holds the newest version alone, which names the original's files. */
    struct iceberg_table *table = fixture_table(&scene.fixture);
    char *version =
        xasprintf("%s/metadata/v3.metadata.json", sink_facts(alias.fixture.sink).location);

    history_plant(&alias.fixture, "metadata/stray.avro", 4 * DAY_MS);
    assert_int_equal(link(table->metadata_location, version), 0);
    assert_true(history_tidy_apart(&alias.fixture, TASK_EXPIRE) > 0);
    assert_true(history_has_file(&alias.fixture, "metadata/stray.avro"));
    assert_int_equal(history_count_unreached(&scene.fixture), 0);
    fixture_free(&alias.fixture);
    fixture_table_free(table);

    char *linked = xasprintf("%s/link", (char *)*state);

    assert_int_equal(symlink(original, linked), 0);
    open_scene(&alias, *state, "link", "1");
    history_plant(&alias.fixture, "data/stray.parquet", 0);
    history_age_files(&scene.fixture, 4 * DAY_MS);
    assert_true(history_tidy_apart(&alias.fixture, TASK_EXPIRE) > 0);
    assert_false(history_has_file(&alias.fixture, "data/stray.parquet"));
    fixture_assert_rows(&scene.fixture, &scene.model);
    fixture_free(&alias.fixture);
    fixture_free(&scene.fixture);
    free(linked);
    free(version);
    free(original);
}

static void disabled_gc_stops_every_removal(void **state)
{
    struct scene scene;

    open_scene(&scene, *state, "lake", "1");
    set_property(&scene, "gc.enabled", "false");
    commit_rows(&scene, 3);
    history_plant(&scene.fixture, "data/stray.parquet", 4 * DAY_MS);
    assert_int_equal(history_tidy_apart(&scene.fixture, TASK_EXPIRE), 0);
    assert_int_equal(history_count_unreached(&scene.fixture), 1);
    fixture_free(&scene.fixture);
}

struct sweeper {
    struct task *task;
    struct error err;
    atomic_bool stop;
    bool ok;
};

static void *sweep_on_and_on(void *argument)
{
    struct sweeper *sweeper = argument;

    do {
        sweeper->ok = task_run(sweeper->task, &(struct task_control){0}, &sweeper->err) ||
                      sweeper->err.kind == ERROR_TRANSIENT;
    } while (sweeper->ok && !atomic_load(&sweeper->stop));
    return NULL;
}

static void sweeps_with_no_minimum_age_spare_our_open_files(void **state)
{
    struct upkeep_request request = {.goal = UPKEEP_ROUTINE, .memory_bytes = 16 * MIB};
    struct sweeper sweeper = {0};
    struct scene scene;

    open_scene(&scene, *state, "lake", "2");
    set_property(&scene, ORPHANS_MIN_AGE, "0s");
    set_property(&scene, "write.metadata.previous-versions-max", "2");
    commit_rows(&scene, 1);
    assert_ok(sink_plan_task(scene.fixture.sink, &request, &sweeper.task, &err));
    assert_int_equal(task_summary(sweeper.task).kind, TASK_ORPHANS);

    pthread_t thread = thread_start("sweeper", sweep_on_and_on, &sweeper);

    for (int i = 0; i < 40; i++) {
        commit_rows(&scene, 1);
        history_keep_up(scene.fixture.sink, UPKEEP_ROUTINE, TASK_EXPIRE);
    }
    atomic_store(&sweeper.stop, true);
    pthread_join(thread, NULL);
    if (!sweeper.ok)
        test_fail(__FILE__, __LINE__, "%s", sweeper.err.message);
    task_free(sweeper.task);
    assert_int_equal(history_count_unreached(&scene.fixture), 0);
    fixture_assert_rows(&scene.fixture, &scene.model);
    fixture_free(&scene.fixture);
}

#define folder_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(expiry_removes_all_that_is_unreachable_and_no_more),
        folder_test(routine_expiry_is_batched_and_levels_off),
        folder_test(a_late_tag_is_kept_and_a_crash_leaves_only_orphans),
        folder_test(the_state_of_a_rollback_outlives_its_snapshot),
        folder_test(a_rollback_past_all_state_is_noticed_after_expiry),
        folder_test(a_sweep_takes_only_old_strays_of_this_table),
        folder_test(routine_sweeps_are_daily_across_processes),
        folder_test(a_copy_removes_nothing_but_a_link_is_the_table),
        folder_test(disabled_gc_stops_every_removal),
        folder_test(sweeps_with_no_minimum_age_spare_our_open_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
