#include <inttypes.h>

#include "base/alloc.h"
#include "lake/paimon/cleanup.h"
#include "lake/paimon/sink_internal.h"
#include "support/paimon_lake.h"

#define KEEP_TWO "snapshot.num-retained.min=2;snapshot.time-retained=0s;"
#define ANY_AGE ORPHANS_MIN_AGE "=0s;"

/* The files that each snapshot needs, noted from the writer's memory when it was the newest. */
struct history {
    struct strings needs[200];
    bool is_tagged[200];
};

static struct task plan(const struct test_lake *lake, task_planner *planner, enum upkeep_goal goal)
{
    struct paimon_sink sink = {.table = lake->table};
    struct task task = {0};
    struct error err;

    assert_ok(planner(&sink, &(struct upkeep_request){.goal = goal}, &task, &err));
    return task;
}

static bool run(struct task task, bool is_cancelled, struct error *err)
{
    struct task_control control = {.cancelled = is_cancelled};

    if (!task.functions)
        test_fail(__FILE__, __LINE__, "no task was planned");

    bool ok =
        task.functions->run(task.self, &control, err) && task.functions->commit(task.self, err);

    task.functions->free(task.self);
    return ok;
}

/* Gives the number of tasks. */
static size_t expire(const struct test_lake *lake, enum upkeep_goal goal)
{
    struct error err;
    size_t count = 0;

    for (struct task task; (task = plan(lake, paimon_plan_expiry, goal)).functions; count++) {
        assert_in_range(count, 0, 100);
        assert_null(plan(lake, paimon_plan_expiry, goal).functions);
        assert_ok(run(task, false, &err));
    }
    return count;
}

static void sweep(const struct test_lake *lake)
{
    struct error err;

    lake->table->internal->orphans = (struct orphan_schedule){0};
    assert_ok(run(plan(lake, paimon_plan_orphan_sweep, UPKEEP_TIDY), false, &err));
}

static uint64_t snapshot_count(const struct test_lake *lake)
{
    struct paimon_ids ids;
    struct error err;

    assert_ok(paimon_list_ids(paimon_table_root(lake->table), PAIMON_SNAPSHOTS, &ids, &err));
    free(ids.items);
    assert_int_equal(paimon_table_stats(lake->table).snapshot_count, ids.count);
    return ids.count;
}

static void advance(struct test_lake *lake, int commits)
{
    uint64_t seed = (uint64_t)lake->table->snapshot.id;

    while (commits-- > 0)
        test_lake_random_commit(lake, lake->table, &seed);
}

static void note_needs(const struct paimon_table *table, struct history *history)
{
    struct strings *needs = &history->needs[table->snapshot.id];

    strings_add(needs, table->snapshot.base_list);
    strings_add(needs, table->snapshot.delta_list);
    if (table->snapshot.index_manifest)
        strings_add(needs, table->snapshot.index_manifest);
    for (size_t i = 0; i < table->internal->manifests.count; i++)
        strings_add(needs, table->internal->manifests.items[i].name);
    for (size_t i = 0; i < table->live.bucket_count; i++) {
        const struct paimon_bucket *bucket = table->live.buckets[i];

        if (bucket->index.name)
            strings_add(needs, bucket->index.name);
        for (size_t j = 0; j < bucket->file_count; j++) {
            strings_add(needs, bucket->files[j]->name);
            if (bucket->files[j]->extra_files.count > 0)
                strings_add(needs, bucket->files[j]->extra_files.items[0]);
        }
    }
}

static void free_history(struct history *history)
{
    for (size_t i = 0; i < COUNT_OF(history->needs); i++)
        strings_free(&history->needs[i]);
}

static enum walk_step note_file(const struct store_entry *entry, void *names)
{
    if (strstr(entry->name, "data-") || strstr(entry->name, "manifest-") ||
        strstr(entry->name, "index-"))
        strings_add(names, entry->name);
    return WALK_ON;
}

/* All that is needed must exist. Gives the number of files besides. */
static size_t count_surplus(const struct test_lake *lake, const struct history *history)
{
    struct strings present = {0};
    struct strings needed = {0};
    struct error err;

    assert_ok(store_walk(lake->table->store, lake->table->location, note_file, &present, &err));
    for (int64_t id = 1; id <= lake->table->snapshot.id; id++) {
        const struct strings *needs = &history->needs[id];

        if (id < lake->table->internal->earliest && !history->is_tagged[id])
            continue;
        for (size_t i = 0; i < needs->count; i++) {
            if (strings_find(&present, needs->items[i]) == present.count)
                test_fail(__FILE__, __LINE__, "%s is gone", needs->items[i]);
            if (strings_find(&needed, needs->items[i]) == needed.count)
                strings_add(&needed, needs->items[i]);
        }
    }

    size_t surplus = present.count - needed.count;

    strings_free(&present);
    strings_free(&needed);
    return surplus;
}

/* Copies the newest snapshot to the prefix followed by its id. */
static void pin(const struct test_lake *lake, const char *prefix, struct history *history)
{
    int64_t id = lake->table->snapshot.id;
    char *from = xasprintf("snapshot/snapshot-%" PRId64, id);
    char *to = xasprintf("%s%" PRId64, prefix, id);

    test_lake_copy(lake, from, to);
    history->is_tagged[id] = true;
    free(to);
    free(from);
}

static void record_commits(struct test_lake *lake, struct history *history, int commits)
{
    while (commits-- > 0) {
        advance(lake, 1);
        note_needs(lake->table, history);
    }
}

static void expiry_keeps_exactly_what_snapshots_and_tags_need(void **state)
{
    struct test_lake *lake = *state;
    struct history history = {0};
    uint64_t seed = 8;

    test_lake_create(lake, KEEP_TWO ANY_AGE "snapshot.expire.limit=4;manifest.merge-min-count=4");
    for (int round = 0; round < 25; round++) {
        record_commits(lake, &history, 1 + (int)test_random_below(&seed, 7));
        if (test_random_below(&seed, 3) == 0)
            pin(lake, "tag/tag-", &history);
        if (test_random_below(&seed, 3) == 0 && round < 24)
            continue;
        expire(lake, UPKEEP_ROUTINE);
        assert_int_equal(snapshot_count(lake), 2);
        assert_int_equal(count_surplus(lake, &history), 0);
    }
    sweep(lake);
    assert_int_equal(count_surplus(lake, &history), 0);
    free_history(&history);
}

static void a_branch_keeps_its_files(void **state)
{
    struct test_lake *lake = *state;
    struct history history = {0};

    test_lake_create(lake, KEEP_TWO ANY_AGE "manifest.merge-min-count=3");
    record_commits(lake, &history, 10);
    pin(lake, "branch/branch-a/snapshot/snapshot-", &history);
    record_commits(lake, &history, 10);
    pin(lake, "branch/branch-b/tag/tag-", &history);
    record_commits(lake, &history, 20);
    assert_int_equal(expire(lake, UPKEEP_TIDY), 1);
    sweep(lake);
    assert_in_range(count_surplus(lake, &history), 0, 10);
    free_history(&history);
}

static void a_branch_that_others_have_broken_stops_nothing(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, KEEP_TWO ANY_AGE);
    test_lake_copy(lake, "snapshot/snapshot-1", "elsewhere");
    advance(lake, 5);
    expire(lake, UPKEEP_TIDY);
    test_lake_copy(lake, "elsewhere", "branch/branch-a/snapshot/snapshot-1");
    advance(lake, 5);
    expire(lake, UPKEEP_TIDY);
    sweep(lake);
    assert_int_equal(snapshot_count(lake), 2);
}

static void consumers_and_the_state_hold_expiry_back(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, KEEP_TWO);
    advance(lake, 5);
    test_lake_commit(lake->table, (struct paimon_change){.state = &(struct sink_state){"1", "A"}});
    for (int i = 0; i < 5; i++) {
        lake->table->state = (struct sink_state){0}; /* As another program commits. */
        advance(lake, 1);
    }
    test_lake_write(lake, "consumer/consumer-a", span_of_text(""));
    assert_int_equal(expire(lake, UPKEEP_TIDY), 0);
    test_lake_write(lake, "consumer/consumer-a", span_of_text("{\"nextSnapshot\":4}"));
    expire(lake, UPKEEP_TIDY);
    assert_int_equal(lake->table->internal->earliest, 4);
    test_lake_remove(lake, "consumer/consumer-a");
    expire(lake, UPKEEP_TIDY);
    assert_int_equal(lake->table->internal->earliest, 7);
    assert_int_equal(snapshot_count(lake), 6);
}

static void routine_expiry_works_in_batches_and_spares_the_young(void **state)
{
    struct test_lake *lake = *state;
    size_t tasks = 0;

    test_lake_create(lake, "snapshot.num-retained.max=32");
    for (int i = 0; i < 61; i++) {
        test_lake_commit(lake->table, (struct paimon_change){0});
        tasks += expire(lake, UPKEEP_ROUTINE);
        assert_in_range(snapshot_count(lake), MIN(i + 2, 32), 36);
    }
    assert_int_equal(tasks, 6);
}

static void a_write_only_table_is_cleaned_only_on_request(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, KEEP_TWO "write-only=true");
    advance(lake, 3);
    assert_int_equal(expire(lake, UPKEEP_ROUTINE), 0);
    assert_null(plan(lake, paimon_plan_orphan_sweep, UPKEEP_ROUTINE).functions);
    assert_int_equal(expire(lake, UPKEEP_TIDY), 1);
}

static void failures_remove_nothing(void **state)
{
    struct test_lake *lake = *state;
    struct error err;

    test_lake_create(lake, KEEP_TWO ANY_AGE);
    advance(lake, 5);
    assert_fails(run(plan(lake, paimon_plan_expiry, UPKEEP_TIDY), true, &err), "cancelled");
    test_lake_write(lake, "tag/tag-broken", span_of_text("{"));
    test_lake_write(lake, "manifest/manifest-stray", span_of_text(""));
    assert_fails(run(plan(lake, paimon_plan_expiry, UPKEEP_TIDY), false, &err), "tag-broken");
    assert_fails(run(plan(lake, paimon_plan_orphan_sweep, UPKEEP_TIDY), false, &err), "tag-broken");
    assert_int_equal(snapshot_count(lake), 6);
    assert_true(test_lake_has(lake, "manifest/manifest-stray"));
}

static void expiry_finishes_what_an_interrupted_one_left(void **state)
{
    struct test_lake *lake = *state;
    struct history history = {0};

    test_lake_create(lake, KEEP_TWO ANY_AGE "manifest.merge-min-count=2");
    record_commits(lake, &history, 20);

    /* Ours stops among the snapshot files, and Java's before them. */
    char *list = xasprintf("manifest/%s", history.needs[5].items[1]);

    test_lake_remove(lake, "snapshot/snapshot-1");
    test_lake_remove(lake, "snapshot/snapshot-2");
    test_lake_remove(lake, list);
    expire(lake, UPKEEP_ROUTINE);
    assert_int_equal(snapshot_count(lake), 2);

    size_t left = count_surplus(lake, &history);

    sweep(lake);
    assert_in_range(count_surplus(lake, &history), 0, left / 2);
    free(list);
    free_history(&history);
}

static void a_sweep_takes_only_idle_files_in_paimons_folders(void **state)
{
    static const char *const orphans[] = {"day=9/bucket-0/data-x.parquet", "manifest/manifest-x",
                                          "index/index-x", "snapshot/.x.tmp"};
    static const char *const others[] = {
        "notes.txt",       "day=9/notes.txt",        "backup/bucket-0/data-x.parquet",
        "snapshot/LATEST", "consumer/consumer-a",    "day=9/bucket-0/sub/data-x.parquet",
        "schema/x",        "cdclake/definition-1-x", "bucket-0/data-x.parquet",
    };
    struct test_lake *lake = *state;
    char *pending = test_lake_path(lake, "day=9/bucket-0/data-pending.parquet");
    struct upload *upload;
    struct error err;

    test_lake_create(lake, ANY_AGE);
    for (size_t i = 0; i < COUNT_OF(orphans); i++)
        test_lake_write(lake, orphans[i], span_of_text(""));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        test_lake_write(lake, others[i], span_of_text(""));
    assert_ok(upload_begin(lake->table->store, pending, &upload, &err));
    assert_ok(upload_finish(upload, &err));
    upload_free(upload);
    sweep(lake);
    for (size_t i = 0; i < COUNT_OF(orphans); i++)
        assert_false(test_lake_has(lake, orphans[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_true(test_lake_has(lake, others[i]));
    assert_true(test_lake_has(lake, "day=9/bucket-0/data-pending.parquet"));
    paimon_table_free(test_lake_open(lake));
    free(pending);
}

static void a_sweep_spares_young_files(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, "");
    test_lake_write(lake, "manifest/manifest-x", span_of_text(""));
    sweep(lake);
    assert_true(test_lake_has(lake, "manifest/manifest-x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lake_test(expiry_keeps_exactly_what_snapshots_and_tags_need),
        lake_test(a_branch_keeps_its_files),
        lake_test(a_branch_that_others_have_broken_stops_nothing),
        lake_test(consumers_and_the_state_hold_expiry_back),
        lake_test(routine_expiry_works_in_batches_and_spares_the_young),
        lake_test(a_write_only_table_is_cleaned_only_on_request),
        lake_test(failures_remove_nothing),
        lake_test(expiry_finishes_what_an_interrupted_one_left),
        lake_test(a_sweep_takes_only_idle_files_in_paimons_folders),
        lake_test(a_sweep_spares_young_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
