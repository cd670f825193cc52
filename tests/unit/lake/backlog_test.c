/* Commits of many batches, large and small, in too little memory to hold their keys. */
#include "base/alloc.h"
#include "support/paimon_judge.h"

#define KEYS 12000
#define BATCHES 12
#define PAIMON_BUCKETS 3
#define REGIONS 4
#define MANY_GROUPS 16

struct scene {
    struct fixture fixture;
    int64_t versions[KEYS];
    int64_t last_version;
    uint64_t seed;
};

/* A sixth are deletes. The keys lie in a random stretch, so that batches overlap in every way. */
static void change(struct scene *scene, size_t count)
{
    struct fixture *fixture = &scene->fixture;
    struct changes *changes =
        changes_new(&fixture->schema, sink_facts(fixture->sink).removed_schema);
    size_t width = 1 + test_random_below(&scene->seed, KEYS);
    size_t first = test_random_below(&scene->seed, KEYS - width + 1);
    struct error err;

    for (size_t i = 0; i < count; i++) {
        size_t key = first + test_random_below(&scene->seed, width);
        int64_t version = test_random_below(&scene->seed, 6) > 0 ? ++scene->last_version : 0;

        fixture_add_change(fixture, changes, key, scene->versions[key], version);
        scene->versions[key] = version;
    }
    assert_ok(sink_apply(fixture->sink, changes, &err));
    changes_free(changes);
}

static void assert_rows(const struct scene *scene)
{
    const struct schema *schema = &scene->fixture.schema;
    struct scan *scan = fixture_scan(&scene->fixture, schema, 8 * MIB);
    int64_t *found = xcalloc(KEYS, sizeof *found);
    struct batch rows;
    struct error err;

    batch_init(&rows, schema);
    do {
        assert_ok(scan_next(scan, &rows, &err));

        const int64_t *keys = rows.columns[schema_find(schema, "row")].values;
        const int64_t *versions = rows.columns[schema_find(schema, "version")].values;

        for (size_t i = 0; i < rows.count; i++) {
            assert_int_equal(found[keys[i]], 0);
            found[keys[i]] = versions[i];
        }
    } while (rows.count > 0);
    assert_memory_equal(found, scene->versions, sizeof scene->versions);
    batch_free(&rows);
    scan_free(scan);
    free(found);
}

static struct scene *scene_new(const char *folder, const char *lake, enum key_kind key_kind)
{
    struct scene *scene = xcalloc(1, sizeof *scene);
    bool is_paimon = strcmp(lake, "paimon") == 0;
    char *name = xasprintf("%s-%d", lake, key_kind);
    struct judge judge;
    struct error err;

    scene->seed = key_kind + 1;
    fixture_init(&scene->fixture, folder, name, key_kind, is_paimon ? NULL : "region");
    scene->fixture.cache_bytes = 256 * KIB;
    if (is_paimon) {
        judge_init(&judge, &scene->fixture, "bucket=3");
        judge_free(&judge);
    }
    assert_ok(fixture_restart(&scene->fixture, &err));
    free(name);
    return scene;
}

static void scene_free(struct scene *scene)
{
    fixture_free(&scene->fixture);
    free(scene);
}

static void check_mixed_batches(const char *folder, const char *lake, enum key_kind key_kind)
{
    struct scene *scene = scene_new(folder, lake, key_kind);
    struct error err;

    for (int commit = 0; commit < 2; commit++) {
        for (int i = 0; i < BATCHES; i++)
            change(scene, 1 + test_random_below(&scene->seed, i % 3 == 2 ? KEYS : 600));
        assert_ok(fixture_commit(&scene->fixture, &err));
        assert_ok(fixture_restart(&scene->fixture, &err));
        assert_rows(scene);
    }
    scene_free(scene);
}

static void the_last_change_of_each_key_wins(void **state)
{
    check_mixed_batches(*state, "iceberg", KEY_LONG);
    check_mixed_batches(*state, "iceberg", KEY_TEXT_AND_INT);
    check_mixed_batches(*state, "paimon", KEY_TEXT);
}

static struct sink_stats commit_small_batches(struct scene *scene)
{
    struct error err;

    for (int i = 0; i < 6; i++)
        change(scene, 200);
    assert_ok(fixture_commit(&scene->fixture, &err));
    assert_rows(scene);
    return sink_facts(scene->fixture.sink).stats;
}

static void small_batches_share_their_files(void **state)
{
    struct scene *iceberg = scene_new(*state, "iceberg", KEY_LONG);
    struct scene *paimon = scene_new(*state, "paimon", KEY_LONG);
    struct sink_stats stats = commit_small_batches(iceberg);

    assert_int_equal(stats.data_files, REGIONS);
    assert_in_range(stats.delete_files, 1, REGIONS);
    assert_int_equal(commit_small_batches(paimon).data_files, PAIMON_BUCKETS);
    scene_free(iceberg);
    scene_free(paimon);
}

/* The stream goes on between the plan and the commit of a task of many parts. */
static void check_shared_commits(struct scene *scene)
{
    struct upkeep_request request = {.goal = UPKEEP_FULL, .memory_bytes = 8 * MIB};
    struct fixture *fixture = &scene->fixture;
    struct task *task = NULL;
    size_t compactions = 0;
    struct error err;

    assert_ok(fixture_restart(fixture, &err));
    for (int commit = 0; commit < 3; commit++) {
        change(scene, 2000);
        assert_ok(fixture_commit(fixture, &err));
        if (commit == 1) {
            task = fixture_plan(fixture, request);
            assert_ok(task_run(task, &(struct task_control){0}, &err));
        }
    }
    while (task) {
        assert_ok(task_commit(task, &err));
        compactions += task_summary(task).kind == TASK_COMPACT;
        task_free(task);
        assert_rows(scene);
        if ((task = fixture_plan(fixture, request)))
            assert_ok(task_run(task, &(struct task_control){0}, &err));
    }
    assert_in_range(compactions, 2, MANY_GROUPS / 2);
    assert_ok(fixture_restart(fixture, &err));
    assert_int_equal(sink_facts(fixture->sink).stats.data_files, MANY_GROUPS);
    assert_int_equal(sink_facts(fixture->sink).stats.delete_files, 0);
    assert_rows(scene);
    scene_free(scene);
}

static void small_compactions_share_their_commits(void **state)
{
    struct scene *iceberg = scene_new(*state, "iceberg", KEY_LONG);
    struct scene *paimon = scene_new(*state, "paimon", KEY_LONG);

    fixture_set_partition_key(&iceberg->fixture, "bucket[16](version)");
    check_shared_commits(iceberg);
    judge_set_options(&paimon->fixture, "bucket=16");
    check_shared_commits(paimon);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_last_change_of_each_key_wins, test_folder_setup,
                                        test_folder_teardown),
        cmocka_unit_test_setup_teardown(small_batches_share_their_files, test_folder_setup,
                                        test_folder_teardown),
        cmocka_unit_test_setup_teardown(small_compactions_share_their_commits, test_folder_setup,
                                        test_folder_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
