
#include "base/alloc.h"
#include "base/thread.h"
#include "lake/paimon/hash_index.h"
#include "support/damage.h"
#include "support/paimon_lake.h"

#define RACERS 3
#define COMMITS_EACH 15

static void commit_state(struct paimon_table *table, const char *progress, const char *definition)
{
    test_lake_commit(table,
                     (struct paimon_change){.state = &(struct sink_state){progress, definition}});
}

/* The next snapshot as a program that knows nothing of our state would write it. */
static void commit_as_stranger(const struct test_lake *lake)
{
    struct paimon_table *table = test_lake_open(lake);

    table->state = (struct sink_state){0};
    test_lake_commit(table, (struct paimon_change){.kind = PAIMON_COMPACT});
    paimon_table_free(table);
}

static void assert_conflict(struct paimon_table *table, struct paimon_change change)
{
    enum paimon_outcome outcome;
    struct error err;

    assert_ok(paimon_commit(table, &change, &outcome, &err));
    assert_int_equal(outcome, PAIMON_CONFLICT);
    assert_ok(paimon_table_refresh(table, &err));
}

static size_t count_names(const struct test_lake *lake, const char *folder, const char *prefix)
{
    struct strings names = {0};
    struct error err;

    assert_ok(paimon_list_names(paimon_table_root(lake->table), folder, prefix, &names, &err));

    size_t count = names.count;

    strings_free(&names);
    return count;
}

static void odd_names_are_listed_as_they_were_given(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_schema schema = test_lake_schema("");
    struct strings databases = {0};
    struct strings tables = {0};
    struct paimon_table *table;
    struct error err;

    assert_ok(paimon_catalog_check_writable(&lake->catalog, &err));
    test_lake_write(lake, "not-a-table", span_of_text(""));
    assert_ok(paimon_table_open(&lake->catalog, "../a.db", "x$files@24", &table, &err));
    test_lake_commit(table, (struct paimon_change){.schema = &schema});
    assert_contains(table->location, "/@2E.@2Fa.db.db/x@24files@4024");
    assert_ok(paimon_catalog_list(&lake->catalog, &databases, &tables, &err));
    assert_int_equal(tables.count, 1);
    assert_string_equal(databases.items[0], "../a.db");
    assert_string_equal(tables.items[0], "x$files@24");
    strings_free(&databases);
    strings_free(&tables);
    paimon_table_free(table);
    paimon_schema_free(&schema);
}

static void followers_and_fresh_readers_agree_with_the_writer(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_table *follower = test_lake_open(lake);
    struct error err;
    uint64_t seed = 5;

    test_lake_create(lake, "manifest.merge-min-count=4");
    for (int i = 0; i < 120; i++) {
        test_lake_random_commit(lake, lake->table, &seed);
        assert_in_range(lake->table->internal->manifests.count, 0, 4);
        assert_int_equal(lake->table->snapshot.total_rows, lake->table->live.row_count);
        if (test_random_below(&seed, 3) > 0)
            continue;

        struct paimon_table *fresh = test_lake_open(lake);

        assert_ok(paimon_table_refresh(follower, &err));
        assert_same_files(&follower->live, &lake->table->live);
        assert_same_files(&fresh->live, &lake->table->live);
        assert_int_equal(paimon_table_stats(fresh).snapshot_count, i + 2);
        paimon_table_free(fresh);
    }
    paimon_table_free(follower);
}

static void a_commit_leaves_the_old_manifests_of_a_large_table_alone(void **state)
{
    struct test_lake *lake = *state;
    const struct paimon_manifests *manifests = &lake->table->internal->manifests;
    struct paimon_change change = {0};
    uint64_t seed = 6;

    test_lake_create(lake, "manifest.merge-min-count=5;manifest.target-file-size=8kb");
    for (int i = 0; i < 3000; i++)
        test_lake_add_file(lake, &change.entries, 100 + i % 200, 0);
    test_lake_commit(lake->table, change);
    assert_in_range(manifests->count, 2, 4);

    char *first = xstrdup(manifests->items[0].name);

    for (int i = 0; i < 40; i++)
        test_lake_random_commit(lake, lake->table, &seed);

    struct paimon_table *fresh = test_lake_open(lake);

    assert_string_equal(manifests->items[0].name, first);
    assert_in_range(manifests->count, 2, 9);
    assert_same_files(&fresh->live, &lake->table->live);
    paimon_table_free(fresh);
    free(first);
}

static void a_file_keeps_all_that_others_say_of_it(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_change change = {0};

    test_lake_create(lake, "");

    struct paimon_file *file = &test_lake_add_file(lake, &change.entries, 1, 0)->file;

    file->delete_row_count = PAIMON_UNKNOWN;
    file->source = PAIMON_SOURCE_UNKNOWN;
    file->has_embedded_index = file->has_stats_columns = true;
    buf_append_text(&file->embedded_index, "bloom");
    buf_append_text(&file->max_key, "key");
    paimon_stats_copy(&file->value_stats,
                      &(struct paimon_stats){.null_counts = (int64_t[]){PAIMON_UNKNOWN, 3}, 2});
    test_lake_commit(lake->table, change);

    struct paimon_table *fresh = test_lake_open(lake);

    file = fresh->live.buckets[0]->files[0];
    assert_int_equal(file->delete_row_count, PAIMON_UNKNOWN);
    assert_int_equal(file->source, PAIMON_SOURCE_UNKNOWN);
    assert_true(file->has_stats_columns && file->has_embedded_index);
    assert_string_equal(buf_text(&file->embedded_index), "bloom");
    assert_string_equal(buf_text(&file->max_key), "key");
    assert_null(file->key_stats.null_counts);
    assert_memory_equal(file->value_stats.null_counts, ((int64_t[]){PAIMON_UNKNOWN, 3}), 16);
    paimon_table_free(fresh);
}

static void hash_indexes_are_big_endian(void **state)
{
    struct test_lake *lake = *state;
    struct store *store = lake->table->store;
    struct paimon_index_file file = {"index-1", 4, 1};
    struct buf hashes = {0};
    struct error err;

    test_lake_write(lake, "index/index-1", span_of_text("\1\2\3\4"));
    assert_ok(paimon_hash_index_read(store, lake->table->location, &file, &hashes, &err));
    assert_ok(
        paimon_hash_index_write(store, lake->table->location, (int32_t[]){-2}, 1, &file, &err));
    assert_ok(paimon_hash_index_read(store, lake->table->location, &file, &hashes, &err));
    assert_memory_equal(hashes.data, ((int32_t[]){0x01020304, -2}), 8);
    file.bytes = 8;
    assert_fails(paimon_hash_index_read(store, lake->table->location, &file, &hashes, &err),
                 "wrong size");
    free(file.name);
    buf_free(&hashes);
}

static void the_state_is_found_past_others_snapshots_until_they_expire_it(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_schema schema = test_lake_schema("");

    test_lake_commit(lake->table, (struct paimon_change){.schema = &schema,
                                                         .state = &(struct sink_state){"1", "A"}});
    commit_state(lake->table, "2", "B");
    commit_state(lake->table, "3", "B");
    test_lake_commit(lake->table, (struct paimon_change){.kind = PAIMON_COMPACT});
    assert_string_equal(lake->table->snapshot.progress, "3");
    assert_int_equal(count_names(lake, PAIMON_DEFINITIONS, ""), 2);
    commit_as_stranger(lake);
    test_lake_remove(lake, "snapshot/snapshot-1");
    test_lake_remove(lake, "snapshot/snapshot-2");
    test_lake_remove(lake, "snapshot/snapshot-3");

    struct paimon_table *fresh = test_lake_open(lake);

    assert_null(fresh->snapshot.progress);
    assert_string_equal(fresh->state.progress, "3");
    assert_string_equal(fresh->state.definition, "B");
    assert_int_equal(paimon_table_foreign_cause(fresh), FOREIGN_NONE);
    paimon_table_free(fresh);

    test_lake_remove(lake, "snapshot/snapshot-4");
    fresh = test_lake_open(lake);
    assert_null(fresh->state.progress);
    assert_int_equal(paimon_table_foreign_cause(fresh), FOREIGN_STATE_LOST);
    paimon_table_free(fresh);
    paimon_schema_free(&schema);
}

static void a_rollback_brings_back_the_state_of_its_time(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, "");
    commit_state(lake->table, "1", "A");
    commit_state(lake->table, "2", "B");
    test_lake_remove(lake, "snapshot/snapshot-3");
    commit_as_stranger(lake);
    assert_conflict(lake->table, (struct paimon_change){0});
    assert_string_equal(lake->table->state.progress, "1");
    assert_string_equal(lake->table->state.definition, "A");
}

static void a_commit_never_lands_in_the_place_of_an_expired_snapshot(void **state)
{
    struct test_lake *lake = *state;

    test_lake_create(lake, "");
    commit_as_stranger(lake);
    commit_as_stranger(lake);
    test_lake_remove(lake, "snapshot/snapshot-1");
    test_lake_remove(lake, "snapshot/snapshot-2");
    test_lake_write(lake, "snapshot/LATEST", span_of_text("1"));
    assert_conflict(lake->table, (struct paimon_change){0});
    assert_false(test_lake_has(lake, "snapshot/snapshot-2"));
    assert_int_equal(lake->table->snapshot.id, 3);
}

static void others_schemas_and_deletes_stop_a_commit(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_table *other = test_lake_open(lake);
    struct paimon_schema schema = test_lake_schema("bucket=3");
    struct paimon_change change = {0};
    const struct paimon_schema *old;
    enum paimon_outcome outcome;
    struct error err;

    test_lake_create(lake, "bucket=2");
    assert_conflict(other, (struct paimon_change){.schema = &schema});
    assert_int_equal(other->schema->options.bucket, 2);
    paimon_schema_free(&schema);

    assert_ok(paimon_schema_with_option(&schema, other->schema, "bucket", "4", &err));
    test_lake_commit(other, (struct paimon_change){.kind = PAIMON_OVERWRITE, .schema = &schema});
    test_lake_remove(lake, "snapshot/snapshot-2"); /* As ALTER TABLE, which makes none. */
    assert_conflict(lake->table, change);
    assert_int_equal(lake->table->schema->options.bucket, 4);
    paimon_table_free(other);
    other = test_lake_open(lake);
    assert_ok(paimon_table_schema(other, 0, &old, &err));
    assert_int_equal(old->id, 0);

    test_lake_add_file(lake, &change.entries, 1, 0)->is_delete = true;
    assert_fails(paimon_commit(lake->table, &change, &outcome, &err), "has replaced data file");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    paimon_entries_free(&change.entries);
    paimon_schema_free(&schema);
    paimon_table_free(other);
}

struct racer {
    struct paimon_table *table;
    struct paimon_entries entries;
    size_t committed;
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    enum paimon_outcome outcome;
    struct error err;

    while (racer->committed < racer->entries.count) {
        struct paimon_change change = {.entries = {&racer->entries.items[racer->committed], 1}};

        if (!paimon_commit(racer->table, &change, &outcome, &err) ||
            (outcome == PAIMON_CONFLICT && !paimon_table_refresh(racer->table, &err)))
            break;
        racer->committed += outcome == PAIMON_COMMITTED;
    }
    return NULL;
}

static void racing_commits_all_land_once_and_leave_nothing_behind(void **state)
{
    struct test_lake *lake = *state;
    struct racer racers[RACERS] = {0};
    pthread_t threads[RACERS];
    struct error err;

    test_lake_create(lake, "manifest.merge-min-count=1000");
    for (size_t i = 0; i < RACERS; i++) {
        racers[i].table = test_lake_open(lake);
        while (racers[i].entries.count < COMMITS_EACH)
            test_lake_add_file(lake, &racers[i].entries, 1, 0);
    }
    for (size_t i = 0; i < RACERS; i++)
        threads[i] = thread_start("racer", race, &racers[i]);
    for (size_t i = 0; i < RACERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(racers[i].committed, COMMITS_EACH);
        paimon_entries_free(&racers[i].entries);
        paimon_table_free(racers[i].table);
    }
    assert_ok(paimon_table_refresh(lake->table, &err));
    assert_int_equal(lake->table->snapshot.id, 1 + RACERS * COMMITS_EACH);
    assert_int_equal(lake->table->live.file_count, RACERS * COMMITS_EACH);
    assert_int_equal(count_names(lake, PAIMON_MANIFESTS, ""), 2 + 3 * RACERS * COMMITS_EACH);
}

static void files_that_we_cannot_use_are_refused(void **state)
{
    static const char *const cases[][2] = {{"a.orc", "a.orc is not Parquet"},
                                           {"../a.parquet", "_FILE_NAME is missing or damaged"}};
    struct test_lake *lake = *state;
    struct paimon_table *table;
    struct error err;

    test_lake_create(lake, "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct paimon_change change = {0};
        struct paimon_file *file = &test_lake_add_file(lake, &change.entries, 1, 0)->file;

        free(file->name);
        file->name = xstrdup(cases[i][0]);
        test_lake_commit(lake->table, change);
        assert_fails(paimon_table_open(&lake->catalog, "shop", "orders", &table, &err),
                     cases[i][1]);
        assert_int_equal(err.kind, ERROR_TABLE);
    }
}

/* Gives how often the table still opened. */
static size_t open_with_damage(const struct test_lake *lake, const char *name, uint64_t *seed)
{
    char *relative = xasprintf(PAIMON_MANIFESTS "/%s", name);
    char *path = test_lake_path(lake, relative);
    struct buf original = {0};
    struct error err;
    size_t opened = 0;

    assert_ok(store_read(lake->catalog.store, path, &original, &err));
    for (int i = 0; i < 250; i++) {
        /* Most of a file is its schema, so half of the rounds spare that. */
        size_t spared = i % 2 == 0 ? 0 : original.len - 120;
        struct buf tail =
            damaged_copy((struct span){original.data + spared, original.len - spared}, seed);
        struct buf damaged = {0};
        struct paimon_table *table = NULL;

        buf_append(&damaged, original.data, spared);
        buf_append(&damaged, tail.data, tail.len);
        test_lake_write(lake, relative, buf_span(&damaged));
        if (paimon_table_open(&lake->catalog, "shop", "orders", &table, &err))
            opened++;
        else
            assert_int_equal(err.kind, ERROR_TABLE);
        paimon_table_free(table);
        buf_free(&damaged);
        buf_free(&tail);
    }
    test_lake_write(lake, relative, buf_span(&original));
    buf_free(&original);
    free(path);
    free(relative);
    return opened;
}

static void damaged_manifests_block_only_the_table(void **state)
{
    struct test_lake *lake = *state;
    const struct paimon_snapshot *snapshot = &lake->table->snapshot;
    uint64_t seed = 7;

    test_lake_create(lake, "manifest.compression=null;manifest.merge-min-count=2");
    while (!snapshot->index_manifest)
        test_lake_random_commit(lake, lake->table, &seed);
    assert_in_range(open_with_damage(lake, snapshot->delta_list, &seed), 1, 200);
    assert_in_range(open_with_damage(lake, snapshot->index_manifest, &seed), 1, 200);
    assert_in_range(open_with_damage(lake, lake->table->internal->manifests.items[0].name, &seed),
                    1, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lake_test(odd_names_are_listed_as_they_were_given),
        lake_test(followers_and_fresh_readers_agree_with_the_writer),
        lake_test(a_commit_leaves_the_old_manifests_of_a_large_table_alone),
        lake_test(a_file_keeps_all_that_others_say_of_it),
        lake_test(hash_indexes_are_big_endian),
        lake_test(the_state_is_found_past_others_snapshots_until_they_expire_it),
        lake_test(a_rollback_brings_back_the_state_of_its_time),
        lake_test(a_commit_never_lands_in_the_place_of_an_expired_snapshot),
        lake_test(others_schemas_and_deletes_stop_a_commit),
        lake_test(racing_commits_all_land_once_and_leave_nothing_behind),
        lake_test(files_that_we_cannot_use_are_refused),
        lake_test(damaged_manifests_block_only_the_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
