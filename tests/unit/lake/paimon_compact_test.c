/* Compaction and rescale through lake/upkeep.h: worked cases, then random tasks against a model. */
#include "base/alloc.h"
#include "lake/paimon/commit.h"
#include "lake/paimon/universal.h"
#include "lake/upkeep.h"
#include "support/paimon_judge.h"

#define MOST_TASKS 3
#define SEGMENTS 6
#define SEGMENT_KEYS (FIXTURE_KEYS / SEGMENTS)

struct scene {
    struct fixture fixture;
    struct judge judge;
    struct versions model;
    int64_t version;
    struct sink *other; /* As another program would open it. */
    struct upkeep_request request;
};

static struct scene *scene_new(void **state, enum key_kind kind, const char *partition,
                               const char *options)
{
    static unsigned count;
    struct scene *scene = xcalloc(1, sizeof *scene);
    char *name = xasprintf("lake-%u", count++);
    struct error err;

    scene->request.memory_bytes = 16 * MIB;
    fixture_init(&scene->fixture, *state, name, kind, partition);
    judge_init(&scene->judge, &scene->fixture, options);
    assert_ok(fixture_restart(&scene->fixture, &err));
    free(name);
    return scene;
}

static void scene_free(struct scene *scene)
{
    sink_free(scene->other);
    judge_free(&scene->judge);
    fixture_free(&scene->fixture);
    free(scene);
}

static struct sink *open_other(struct scene *scene)
{
    struct error err;

    sink_free(scene->other);
    assert_ok(sink_open(scene->fixture.lake, "db", "t", &scene->other, &err));
    return scene->other;
}

/* Every fourth version has a NULL region, which no partition can hold. */
static int64_t new_version(struct scene *scene)
{
    scene->version += scene->version % 4 == 3 ? 2 : 1;
    return scene->version;
}

static void commit_version(struct scene *scene, size_t first, size_t count, int64_t version)
{
    struct error err;

    assert_ok(fixture_apply(&scene->fixture, &scene->model, first, count, version, &err));
    assert_ok(fixture_commit(&scene->fixture, &err));
}

static void upsert(struct scene *scene, size_t first, size_t count)
{
    commit_version(scene, first, count, new_version(scene));
}

/* Gives NULL if only other kinds of upkeep are left. */
static struct task *plan(struct scene *scene, struct sink *sink, enum upkeep_goal goal)
{
    struct task *task;
    struct error err;

    scene->request.goal = goal;
    assert_ok(sink_plan_task(sink, &scene->request, &task, &err));
    if (task && task_summary(task).kind == TASK_COMPACT)
        return task;
    task_free(task);
    return NULL;
}

static void run(struct task *task)
{
    struct task_control control = {0};
    struct error err;

    assert_ok(task_run(task, &control, &err));
    assert_in_range(control.bytes_done, task_summary(task).input_bytes * 9 / 10,
                    task_summary(task).input_bytes);
}

static void finish(struct task *task)
{
    struct error err;

    run(task);
    assert_ok(task_commit(task, &err));
    task_free(task);
}

static void assert_loses(struct task *task, const char *reason)
{
    struct error err;

    assert_fails(task_commit(task, &err), reason);
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    task_free(task);
}

static size_t finish_all(struct scene *scene, struct sink *sink, enum upkeep_goal goal)
{
    size_t count = 0;

    for (struct task *task; (task = plan(scene, sink, goal)); count++) {
        assert_in_range(count, 0, 1000);
        finish(task);
    }
    judge_assert_rows(&scene->judge, &scene->model);
    return count;
}

struct shape {
    size_t most_runs;
    int64_t deletes;
    int64_t highest_sequence;
};

static struct shape shape_of(const struct scene *scene)
{
    const struct paimon_live_files *live = &scene->judge.table->live;
    struct paimon_runs runs = {0};
    struct shape shape = {0};

    for (size_t i = 0; i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        paimon_runs_list(&runs, bucket);
        shape.most_runs = MAX(shape.most_runs, runs.count);
        shape.highest_sequence = MAX(shape.highest_sequence, paimon_bucket_max_sequence(bucket));
        for (size_t j = 0; j < bucket->file_count; j++)
            shape.deletes += bucket->files[j]->delete_row_count;
    }
    paimon_runs_free(&runs);
    return shape;
}

static enum walk_step count_data_file(const struct store_entry *entry, void *count)
{
    *(size_t *)count += strstr(entry->name, ".parquet") != NULL;
    return WALK_ON;
}

static size_t files_on_disk(const struct scene *scene)
{
    const struct paimon_table *table = scene->judge.table;
    size_t count = 0;
    struct error err;

    assert_ok(store_walk(table->store, table->location, count_data_file, &count, &err));
    return count;
}

static void the_trigger_starts_it_and_the_state_is_kept(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "");

    for (int i = 0; i < 5; i++) {
        assert_null(plan(scene, scene->fixture.sink, UPKEEP_ROUTINE));
        upsert(scene, 0, 100);
    }
    judge_assert_rows(&scene->judge, &scene->model);

    int64_t sequence = shape_of(scene).highest_sequence;
    struct task *task = plan(scene, scene->fixture.sink, UPKEEP_ROUTINE);

    assert_string_equal(task_summary(task).description, "merge 5 sorted runs of bucket 0");
    assert_int_equal(task_summary(task).input_files, 5);
    assert_null(plan(scene, scene->fixture.sink, UPKEEP_FULL));
    finish(task);
    judge_assert_rows(&scene->judge, &scene->model);
    assert_int_equal(scene->judge.table->snapshot.kind, PAIMON_COMPACT);
    assert_string_equal(scene->judge.table->snapshot.progress, "progress 5");
    assert_int_equal(shape_of(scene).highest_sequence, sequence);
    scene_free(scene);
}

static void the_most_backlogged_bucket_comes_first(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, "region", "");

    for (int i = 0; i < 11; i++)
        commit_version(scene, i < 5 ? 0 : 1, 1, 4 * i + (i < 5 ? 1 : 2));

    struct task *first = plan(scene, scene->fixture.sink, UPKEEP_ROUTINE);
    struct task *second = plan(scene, scene->fixture.sink, UPKEEP_ROUTINE);

    assert_string_equal(task_summary(first).description,
                        "merge 6 sorted runs of bucket 0 in partition region=2");
    assert_contains(task_summary(second).description, "region=1");
    finish(second);
    finish(first);
    assert_int_equal(finish_all(scene, scene->fixture.sink, UPKEEP_FULL), 0);
    scene_free(scene);
}

static void large_files_that_overlap_nothing_are_promoted(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "target-file-size=1kb");

    for (size_t i = 0; i < 5; i++)
        upsert(scene, 5 * i, 5);
    assert_int_equal(finish_all(scene, scene->fixture.sink, UPKEEP_ROUTINE), 1);
    assert_int_equal(shape_of(scene).most_runs, 1);
    assert_int_equal(files_on_disk(scene), 5);
    scene_free(scene);
}

static void deletes_stay_while_loading_or_above_older_rows(void **state)
{
    struct scene *scene = scene_new(state, KEY_TEXT, NULL, "num-sorted-run.compaction-trigger=3");
    struct sink *sink = scene->fixture.sink;

    for (size_t i = 0; i < FIXTURE_KEYS; i += 20)
        upsert(scene, i, 20);
    scene->request.memory_bytes = 64 * KIB;
    finish_all(scene, sink, UPKEEP_FULL);
    commit_version(scene, 0, 1, 0);
    commit_version(scene, 2, 1, 0);
    assert_int_equal(finish_all(scene, sink, UPKEEP_ROUTINE), 1);
    assert_int_equal(shape_of(scene).most_runs, 2);
    assert_int_equal(shape_of(scene).deletes, 2);
    scene->request.is_loading = true;
    assert_int_equal(finish_all(scene, sink, UPKEEP_FULL), 1);
    assert_int_equal(shape_of(scene).deletes, 2);
    scene->request.is_loading = false;
    assert_int_equal(finish_all(scene, sink, UPKEEP_FULL), 1);
    assert_int_equal(shape_of(scene).deletes, 0);
    commit_version(scene, 0, FIXTURE_KEYS, 0);
    finish_all(scene, sink, UPKEEP_FULL);
    assert_int_equal(scene->judge.table->live.file_count, 0);
    scene_free(scene);
}

static void write_only_tables_wait_for_a_request(void **state)
{
    struct scene *scene = scene_new(state, KEY_TEXT_AND_INT, NULL, "write-only=true");

    for (size_t i = 0; i < 120; i++)
        upsert(scene, i, 300);
    assert_null(plan(scene, scene->fixture.sink, UPKEEP_ROUTINE));
    scene->request.memory_bytes = 512 * KIB;
    assert_int_equal(finish_all(scene, open_other(scene), UPKEEP_TIDY), 1);
    assert_int_equal(scene->judge.table->live.file_count, 1);
    scene_free(scene);
}

static void a_request_ends_beside_a_steady_writer(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "bucket=3");
    size_t count = 0;

    upsert(scene, 0, 100);
    open_other(scene);
    for (struct task *task; (task = plan(scene, scene->other, UPKEEP_FULL)); count++) {
        assert_in_range(count, 0, 2);
        upsert(scene, 0, 100);
        finish(task);
    }
    assert_int_equal(count, 3);
    judge_assert_rows(&scene->judge, &scene->model);
    scene_free(scene);
}

static void a_lost_or_cancelled_task_leaves_nothing(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "");
    struct task_control cancelled = {.cancelled = true};
    struct error err;

    upsert(scene, 0, 100);
    upsert(scene, 50, 100);

    struct task *task = plan(scene, scene->fixture.sink, UPKEEP_FULL);

    assert_fails(task_run(task, &cancelled, &err), "cancelled");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    task_free(task);
    task = plan(scene, scene->fixture.sink, UPKEEP_FULL);
    run(task);
    finish_all(scene, open_other(scene), UPKEEP_FULL);
    assert_loses(task, "another program has replaced");
    assert_int_equal(files_on_disk(scene), 3);
    upsert(scene, 0, 10);
    judge_assert_rows(&scene->judge, &scene->model);
    scene_free(scene);
}

/* Adds the newest file of a table of one bucket, or another one. */
static struct paimon_entry *add_live_file(struct paimon_entries *entries, const struct scene *scene,
                                          bool newest)
{
    const struct paimon_bucket *bucket = scene->judge.table->live.buckets[0];
    size_t i = 0;

    while ((bucket->files[i]->max_sequence == paimon_bucket_max_sequence(bucket)) != newest)
        i++;
    return paimon_entries_add(entries, buf_span(&bucket->partition), 0, 1, bucket->files[i]);
}

static void others_may_fill_the_level_or_remove_a_file(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "");
    struct paimon_entries moves = {0};
    enum paimon_outcome outcome;
    struct paimon_layout layout;
    struct error err;

    upsert(scene, 0, 100);
    upsert(scene, 50, 100);

    struct task *task = plan(scene, scene->fixture.sink, UPKEEP_FULL);
    struct task *late = plan(scene, open_other(scene), UPKEEP_FULL);

    upsert(scene, 200, 10);
    judge_assert_rows(&scene->judge, &scene->model);
    add_live_file(&moves, scene, true)->is_delete = true;
    add_live_file(&moves, scene, true)->file.level = 5;
    assert_ok(paimon_commit(scene->judge.table,
                            &(struct paimon_change){.kind = PAIMON_COMPACT, .entries = moves},
                            &outcome, &err));
    run(task);
    assert_loses(task, "has put files at level 5");
    paimon_layout_init(&layout, scene->judge.table, scene->judge.table->schema);
    paimon_entry_discard(&layout, add_live_file(&moves, scene, false));
    assert_fails(task_run(late, &(struct task_control){0}, &err), "is gone");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    paimon_layout_free(&layout);
    paimon_entries_free(&moves);
    task_free(late);
    scene_free(scene);
}

static void a_rescale_goes_on_where_it_stopped(void **state)
{
    struct scene *scene = scene_new(state, KEY_TEXT, "region", "bucket=2");
    struct error err;

    for (size_t i = 0; i < 3; i++)
        upsert(scene, 150 * i, 200);
    scene->request.bucket_count = 40;
    scene->request.memory_bytes = 16 * KIB;

    struct task *task = plan(scene, open_other(scene), UPKEEP_RESCALE);

    assert_string_equal(task_summary(task).description,
                        "rescale partition region=1 from 2 to 40 buckets");
    finish(task);
    judge_assert_rows(&scene->judge, &scene->model);
    assert_int_equal(scene->judge.table->snapshot.kind, PAIMON_OVERWRITE);
    assert_fails(fixture_commit(&scene->fixture, &err), "changed the buckets");
    sink_free(scene->other);
    scene->other = NULL;
    judge_set_options(&scene->fixture, "");
    assert_fails(fixture_restart(&scene->fixture, &err), "--rescale 40");
    assert_int_equal(finish_all(scene, scene->fixture.sink, UPKEEP_RESCALE), 2);
    assert_ok(fixture_restart(&scene->fixture, &err));
    upsert(scene, 100, 30);
    judge_assert_rows(&scene->judge, &scene->model);
    scene_free(scene);
}

static void a_rescale_loses_to_a_writer(void **state)
{
    struct scene *scene = scene_new(state, KEY_LONG, NULL, "bucket=2");

    upsert(scene, 0, 100);
    scene->request.bucket_count = 3;

    struct task *task = plan(scene, open_other(scene), UPKEEP_RESCALE);

    assert_null(plan(scene, scene->other, UPKEEP_RESCALE));
    run(task);
    upsert(scene, 100, 1);
    assert_loses(task, "stop the table's writers");
    upsert(scene, 0, 1);
    judge_assert_rows(&scene->judge, &scene->model);
    assert_int_equal(scene->judge.table->schema->options.bucket, 2);
    assert_int_equal(files_on_disk(scene), scene->judge.table->live.file_count);
    scene_free(scene);
}

static void a_rescale_needs_fixed_buckets_and_a_whole_table(void **state)
{
    struct scene *dynamic = scene_new(state, KEY_LONG, NULL, "bucket=-1");
    struct scene *empty = scene_new(state, KEY_LONG, NULL, "bucket=2");
    struct upkeep_request request = {UPKEEP_RESCALE, 3, MIB, false};
    struct task *task;
    struct error err;

    upsert(dynamic, 0, 10);
    assert_fails(sink_plan_task(dynamic->fixture.sink, &request, &task, &err), "dynamic buckets");
    upsert(empty, 0, 0);
    request.is_loading = true;
    assert_fails(sink_plan_task(empty->fixture.sink, &request, &task, &err), "being loaded");
    empty->request.bucket_count = 3;
    assert_int_equal(finish_all(empty, empty->fixture.sink, UPKEEP_RESCALE), 1);
    assert_int_equal(empty->judge.table->schema->options.bucket, 3);
    scene_free(dynamic);
    scene_free(empty);
}

static void remove_table(const struct scene *scene)
{
    const struct paimon_table *table = scene->judge.table;
    struct error err;

    assert_ok(store_remove_folder(table->store, table->location, &err));
}

static void a_table_that_was_removed_needs_no_upkeep(void **state)
{
    for (enum upkeep_goal goal = UPKEEP_ROUTINE; goal <= UPKEEP_RESCALE; goal++) {
        struct scene *scene = scene_new(state, KEY_LONG, NULL, "bucket=2");
        struct upkeep_request request = {goal, 3, MIB, false};
        struct task *task;
        struct error err;

        upsert(scene, 0, 100);
        upsert(scene, 50, 100);
        judge_assert_rows(&scene->judge, &scene->model);
        open_other(scene);
        remove_table(scene);
        assert_ok(sink_plan_task(scene->other, &request, &task, &err));
        assert_null(task);
        scene_free(scene);
    }
}

static void a_rescale_loses_if_its_table_is_removed(void **state)
{
    for (size_t rows = 0; rows <= 100; rows += 100) {
        struct scene *scene = scene_new(state, KEY_LONG, NULL, "bucket=2");

        upsert(scene, 0, rows);
        judge_assert_rows(&scene->judge, &scene->model);
        scene->request.bucket_count = 3;

        struct task *task = plan(scene, open_other(scene), UPKEEP_RESCALE);

        run(task);
        remove_table(scene);
        assert_loses(task, "has been removed");
        scene_free(scene);
    }
}

struct game {
    struct scene *scene;
    uint64_t seed;
    size_t loaded_segments;
    struct task *tasks[MOST_TASKS];
};

static size_t roll(struct game *game, size_t sides)
{
    return test_random_below(&game->seed, sides);
}

/* Changes touch only the segments that are loaded. */
static void load_segment(struct game *game)
{
    struct scene *scene = game->scene;
    struct sink_load *load = sink_load_begin(scene->fixture.sink);
    size_t first = game->loaded_segments++ * SEGMENT_KEYS;
    struct batch rows;
    struct error err;

    batch_init(&rows, &scene->fixture.schema);
    for (size_t key = first; key < first + SEGMENT_KEYS; key++)
        fixture_add_row(&scene->fixture, &rows, key, scene->model.of[key] = new_version(scene));
    assert_ok(sink_load_write(load, &rows, &err) && sink_load_finish(load, &err) &&
              sink_load_add(load, &err) && fixture_commit(&scene->fixture, &err));
    sink_load_free(load);
    batch_free(&rows);
}

/* Ends the slot's task, and plans another. */
static void turn_task(struct game *game, size_t slot, enum upkeep_goal goal)
{
    struct scene *scene = game->scene;

    if (game->tasks[slot])
        finish(game->tasks[slot]);
    scene->request.memory_bytes = 16 * KIB << roll(game, 11);
    scene->request.is_loading = game->loaded_segments < SEGMENTS;
    game->tasks[slot] = plan(scene, scene->fixture.sink, goal);
}

static void end_tasks(struct game *game)
{
    for (size_t i = 0; i < MOST_TASKS; i++) {
        if (game->tasks[i])
            finish(game->tasks[i]);
        game->tasks[i] = NULL;
    }
}

/* As the engine does. Only open tasks may keep a backlog from getting one. */
static void work_off_backlog(struct game *game)
{
    while (sink_facts(game->scene->fixture.sink).is_backlogged) {
        end_tasks(game);
        turn_task(game, 0, UPKEEP_ROUTINE);
        assert_true(game->tasks[0] || !sink_facts(game->scene->fixture.sink).is_backlogged);
    }
}

static void rescale(struct game *game)
{
    struct scene *scene = game->scene;
    struct error err;

    end_tasks(game);
    scene->request.bucket_count = 1 + (int32_t)roll(game, 5);
    scene->request.is_loading = false;
    finish_all(scene, scene->fixture.sink, UPKEEP_RESCALE);
    assert_int_equal(scene->judge.table->schema->options.bucket, scene->request.bucket_count);
    judge_set_options(&scene->fixture, "");
    assert_ok(fixture_restart(&scene->fixture, &err));
}

static void take_step(struct game *game)
{
    struct scene *scene = game->scene;
    size_t action = roll(game, 24);
    size_t keys = game->loaded_segments * SEGMENT_KEYS;
    size_t count = 1 + roll(game, roll(game, 4) ? 20 : keys);

    if (action < 4 && keys < FIXTURE_KEYS)
        load_segment(game);
    else if (action == 0 && scene->judge.table->schema->options.bucket > 0)
        rescale(game);
    else if (action < 16)
        commit_version(scene, roll(game, keys + 1 - count), count,
                       roll(game, 3) ? new_version(scene) : 0);
    else
        turn_task(game, roll(game, MOST_TASKS), roll(game, 3) ? UPKEEP_ROUTINE : roll(game, 3));
    work_off_backlog(game);
    judge_assert_rows(&scene->judge, &scene->model);
    assert_in_range(shape_of(scene).most_runs, 0, scene->judge.table->schema->options.stop_trigger);
}

static void tasks_never_change_the_rows(void **state)
{
    static const char *const options[] = {
        "",
        "bucket=3,num-sorted-run.compaction-trigger=2,target-file-size=2kb",
        "bucket=-1,dynamic-bucket.target-row-num=200,compaction.size-ratio=0",
        "bucket=2,num-levels=2,data-file.thin-mode=true",
        "target-file-size=3kb,num-sorted-run.compaction-trigger=3,num-sorted-run.stop-trigger=3",
    };
    const char *asked = getenv("CDCLAKE_TEST_ROUNDS");

    for (size_t round = 0; round < (asked ? strtoul(asked, NULL, 10) : 10); round++) {
        struct scene *scene = scene_new(state, round % KEY_KINDS, round % 3 == 2 ? "region" : NULL,
                                        options[round % COUNT_OF(options)]);
        struct game game = {.scene = scene, .seed = round + 1};

        load_segment(&game);
        for (int step = 0; step < 60; step++)
            take_step(&game);
        end_tasks(&game);
        scene->request.is_loading = false;
        finish_all(scene, scene->fixture.sink, UPKEEP_TIDY);
        finish_all(scene, scene->fixture.sink, UPKEEP_FULL);
        assert_in_range(shape_of(scene).most_runs, 0, 1);
        assert_int_equal(shape_of(scene).deletes, 0);
        scene_free(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_trigger_starts_it_and_the_state_is_kept),
        cmocka_unit_test(the_most_backlogged_bucket_comes_first),
        cmocka_unit_test(large_files_that_overlap_nothing_are_promoted),
        cmocka_unit_test(deletes_stay_while_loading_or_above_older_rows),
        cmocka_unit_test(write_only_tables_wait_for_a_request),
        cmocka_unit_test(a_request_ends_beside_a_steady_writer),
        cmocka_unit_test(a_lost_or_cancelled_task_leaves_nothing),
        cmocka_unit_test(others_may_fill_the_level_or_remove_a_file),
        cmocka_unit_test(a_rescale_goes_on_where_it_stopped),
        cmocka_unit_test(a_rescale_loses_to_a_writer),
        cmocka_unit_test(a_rescale_needs_fixed_buckets_and_a_whole_table),
        cmocka_unit_test(a_table_that_was_removed_needs_no_upkeep),
        cmocka_unit_test(a_rescale_loses_if_its_table_is_removed),
        cmocka_unit_test(tasks_never_change_the_rows),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
