#include "base/alloc.h"
#include "lake/paimon/commit.h"
#include "support/paimon_judge.h"

#define TOP_LEVEL 5

struct scene {
    void *folder;
    struct fixture fixture;
    struct judge judge;
    struct versions rows;
    int64_t version; /* The highest that a random change gave. */
};

static int setup(void **state)
{
    struct scene *scene = xcalloc(1, sizeof *scene);

    test_folder_setup(state);
    fixture_init(&scene->fixture, *state, "lake", KEY_LONG, NULL);
    judge_init(&scene->judge, &scene->fixture, "");
    scene->folder = *state;
    *state = scene;
    return 0;
}

static int teardown(void **state)
{
    struct scene *scene = *state;

    *state = scene->folder;
    judge_free(&scene->judge);
    fixture_free(&scene->fixture);
    free(scene);
    return test_folder_teardown(state);
}

static bool start(struct scene *scene, const char *options, struct error *err)
{
    judge_set_options(&scene->fixture, options);
    return fixture_restart(&scene->fixture, err);
}

static void change(struct scene *scene, size_t first, size_t count, int64_t version)
{
    struct error err;

    assert_ok(fixture_apply(&scene->fixture, &scene->rows, first, count, version, &err));
}

static void commit(struct scene *scene)
{
    struct error err;

    assert_ok(fixture_commit(&scene->fixture, &err));
    judge_assert_rows(&scene->judge, &scene->rows);
}

/* Reads the keys, at version 1, ten at a time. */
static struct sink_load *read_keys(struct scene *scene, size_t first, size_t count)
{
    struct sink_load *load = sink_load_begin(scene->fixture.sink);
    struct batch rows;
    struct error err;

    batch_init(&rows, &scene->fixture.schema);
    for (size_t key = first; key < first + count; key++) {
        fixture_add_row(&scene->fixture, &rows, key, scene->rows.of[key] = 1);
        if (key % 10 == 9) {
            assert_ok(sink_load_write(load, &rows, &err));
            batch_truncate(&rows, 0);
        }
    }
    assert_ok(sink_load_finish(load, &err));
    batch_free(&rows);
    return load;
}

static void add(struct sink_load *load)
{
    struct error err;

    assert_ok(sink_load_add(load, &err));
    sink_load_free(load);
}

static int64_t rows_at_level(const struct scene *scene, int32_t level)
{
    const struct paimon_live_files *live = &scene->judge.table->live;
    int64_t rows = 0;

    for (size_t i = 0; i < live->bucket_count; i++) {
        for (size_t k = 0; k < live->buckets[i]->file_count; k++) {
            const struct paimon_file *file = live->buckets[i]->files[k];

            rows += file->level == level ? file->row_count : 0;
        }
    }
    return rows;
}

static void loads_form_one_run_at_the_top(void **state)
{
    struct scene *scene = *state;
    struct error err;

    assert_ok(start(scene, "bucket=3", &err));

    struct sink_load *upper = read_keys(scene, 400, 200);

    add(read_keys(scene, 200, 200));
    assert_ok(fixture_commit(&scene->fixture, &err));
    add(upper);
    add(read_keys(scene, 0, 200));
    commit(scene);
    assert_int_equal(rows_at_level(scene, TOP_LEVEL), FIXTURE_KEYS);
    assert_int_equal(scene->judge.table->live.file_count, 9);
}

static void only_committed_changes_take_rows_from_a_load(void **state)
{
    struct scene *scene = *state;
    struct error err;

    assert_ok(start(scene, "", &err));

    struct sink_load *load = read_keys(scene, 0, 100);
    struct sink_load *overtaken = read_keys(scene, 100, 10);

    change(scene, 0, 5, 2);
    change(scene, 95, 15, 0);
    assert_ok(fixture_commit(&scene->fixture, &err));
    change(scene, 10, 30, 3);
    add(load);
    add(overtaken);
    commit(scene);
    assert_int_equal(rows_at_level(scene, TOP_LEVEL), 90);
}

static void a_row_that_was_read_twice_is_written_once(void **state)
{
    struct scene *scene = *state;
    struct batch rows;
    struct error err;

    assert_ok(start(scene, "", &err));

    struct sink_load *load = sink_load_begin(scene->fixture.sink);

    batch_init(&rows, &scene->fixture.schema);
    fixture_add_row(&scene->fixture, &rows, 7, 1);
    assert_ok(sink_load_write(load, &rows, &err));
    assert_ok(sink_load_write(load, &rows, &err));
    assert_ok(sink_load_finish(load, &err));
    batch_free(&rows);
    change(scene, 7, 1, 2);
    add(load);
    commit(scene);
    assert_int_equal(rows_at_level(scene, TOP_LEVEL), 1);
}

static void large_writes_share_a_file_while_they_ascend(void **state)
{
    static const size_t starts[] = {1, 2, 3, 0};
    struct scene *scene = *state;
    size_t count = 40000;
    struct batch rows;
    struct error err;

    assert_ok(start(scene, "target-file-size=1kb", &err));

    struct sink_load *load = sink_load_begin(scene->fixture.sink);

    batch_init(&rows, &scene->fixture.schema);
    assert_false(sink_load_is_full(load));
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        batch_truncate(&rows, 0);
        /* The second is too small to be written at once, and the third comes backward. */
        for (size_t k = 0; k < (i == 1 ? 10 : count); k++)
            fixture_add_row(&scene->fixture, &rows, starts[i] * count + (i == 2 ? count - k : k),
                            1);
        assert_ok(sink_load_write(load, &rows, &err));
    }
    assert_true(sink_load_is_full(load));
    assert_ok(sink_load_finish(load, &err));
    add(load);
    assert_ok(fixture_commit(&scene->fixture, &err));
    assert_ok(paimon_table_refresh(scene->judge.table, &err));
    assert_int_equal(scene->judge.table->live.file_count, 2);
    assert_int_equal(rows_at_level(scene, TOP_LEVEL), 3 * count + 10);
    batch_free(&rows);
}

static void dynamic_buckets_fill_in_turn_across_restarts(void **state)
{
    struct scene *scene = *state;
    const struct paimon_live_files *live = &scene->judge.table->live;
    struct error err;

    assert_ok(start(scene, "dynamic-bucket.target-row-num=100", &err));
    change(scene, 0, 250, 1);
    commit(scene);
    assert_ok(start(scene, "", &err));
    change(scene, 200, 110, 2);
    commit(scene);
    assert_int_equal(live->bucket_count, 4);
    for (size_t i = 0; i < live->bucket_count; i++)
        assert_int_equal(live->buckets[i]->index.hash_count, i < 3 ? 100 : 10);
}

static void the_bucket_count_follows_the_size(void **state)
{
    struct scene *scene = *state;
    struct error err;

    assert_ok(start(scene, "", &err));
    for (uint64_t megabytes = 600; megabytes < 2000000; megabytes = megabytes * 3 / 2) {
        char *name = xasprintf("t%zu", (size_t)megabytes);
        struct size_estimate size = {.source_bytes = megabytes * 1000000};
        struct paimon_table *table;
        struct sink *sink;

        assert_ok(sink_open(scene->fixture.lake, "db", name, &sink, &err));
        assert_ok(sink_start(sink, &scene->fixture.schema, size, &err));
        assert_ok(sink_commit(sink, (struct sink_state){"progress", "definition"}, &err));
        assert_ok(paimon_table_open(&scene->judge.catalog, "db", name, &table, &err));
        assert_in_range(megabytes / 3 / (uint64_t)table->schema->options.bucket, 200, 1000);
        paimon_table_free(table);
        sink_free(sink);
        free(name);
    }
}

static void assert_refused(struct scene *scene, const char *terms, const char *options,
                           const char *part)
{
    struct error err;

    fixture_set_partition_key(&scene->fixture, terms);
    assert_fails(start(scene, options, &err), part);
    assert_int_equal(err.kind, ERROR_CONFIG);
}

static void what_paimon_cannot_do_is_refused_by_name(void **state)
{
    struct scene *scene = *state;
    struct error err;

    assert_refused(scene, NULL, "merge-engine=partial-update", "merge-engine");
    assert_refused(scene, NULL, "bucket-key=text", "bucket-key");
    assert_refused(scene, "day(region)", "", "transform `day(region)`");
    assert_refused(scene, "nowhere", "", "no such column");
    assert_refused(scene, "region,REGION", "", "twice");
    assert_refused(scene, "region,number", "", "whole primary key");
    fixture_set_partition_key(&scene->fixture, "region");
    assert_ok(start(scene, "bucket=2", &err));
    commit(scene);
    assert_refused(scene, "text", "", "partitioned by region");
    assert_refused(scene, NULL, "bucket=4", "cdclake compact --rescale 4");
    assert_refused(scene, NULL, "bucket=-1", "bucket differs");
    assert_refused(scene, NULL, "partition.legacy-name=false", "partition.legacy-name");
    assert_refused(scene, NULL, "changelog-producer=input", "changelog-producer");
}

static void a_null_partition_value_stops_the_table(void **state)
{
    struct scene *scene = *state;
    struct error err;

    fixture_set_partition_key(&scene->fixture, "region");
    assert_ok(start(scene, "", &err));
    assert_fails(fixture_apply(&scene->fixture, &scene->rows, 0, 1, 4, &err),
                 "partition column `region` holds NULL");
    assert_int_equal(err.kind, ERROR_TABLE);
    assert_fails(fixture_commit(&scene->fixture, &err), "an earlier write");
}

static void changed_options_make_one_version(void **state)
{
    static const char options[] = "snapshot.num-retained.max=3,snapshot.num-retained.min=2";
    struct scene *scene = *state;
    struct error err;

    assert_ok(start(scene, "", &err));
    commit(scene);
    for (int64_t version = 1; version <= 2; version++) {
        assert_ok(start(scene, options, &err));
        change(scene, 0, 10, version);
        commit(scene);
        commit(scene);
        assert_int_equal(scene->judge.table->schema->id, 1);
        assert_int_equal(scene->judge.table->schema->options.snapshots_retained_max, 3);
    }
}

static void the_backlog_follows_the_stop_trigger(void **state)
{
    struct scene *scene = *state;
    struct error err;

    assert_ok(start(scene, "num-sorted-run.stop-trigger=6", &err));
    for (int64_t runs = 1; runs <= 7; runs++) {
        change(scene, 0, 1, runs);
        commit(scene);
        assert_int_equal(sink_facts(scene->fixture.sink).is_backlogged, runs > 6);
    }
    assert_ok(start(scene, "write-only=true", &err));
    commit(scene);
    assert_false(sink_facts(scene->fixture.sink).is_backlogged);
}

static void change_at_random(struct scene *scene, int batches, uint64_t *seed)
{
    for (int i = 0; i < batches; i++) {
        size_t count = 1 + test_random_below(seed, i % 3 ? FIXTURE_KEYS : 50);

        change(scene, test_random_below(seed, FIXTURE_KEYS - count + 1), count,
               i % 4 == 1 ? 0 : ++scene->version);
    }
}

static void a_large_commit_stays_within_the_stop_trigger(void **state)
{
    struct scene *scene = *state;
    struct fixture *fixture = &scene->fixture;
    uint64_t seed = 1;
    struct error err;

    fixture->cache_bytes = 0;
    assert_ok(start(scene, "num-sorted-run.stop-trigger=6", &err));
    change(scene, 0, FIXTURE_KEYS, ++scene->version);
    commit(scene);
    change_at_random(scene, 150, &seed);
    commit(scene);
    assert_int_equal(scene->judge.table->live.file_count, 6);
    assert_false(sink_facts(fixture->sink).is_backlogged);

    /* With no room at all, each commit adds one run, and so does a scan. */
    change_at_random(scene, 20, &seed);
    fixture_assert_scan(fixture_scan(fixture, &fixture->schema, MIB), &fixture->schema,
                        &scene->rows);
    change_at_random(scene, 20, &seed);
    commit(scene);
    assert_int_equal(scene->judge.table->live.file_count, 8);
}

static void each_bucket_keeps_its_own_surplus(void **state)
{
    struct scene *scene = *state;
    uint64_t seed = 2;
    struct error err;

    scene->fixture.cache_bytes = 0;
    assert_ok(start(
        scene, "bucket=2,num-sorted-run.compaction-trigger=2,num-sorted-run.stop-trigger=3", &err));
    change_at_random(scene, 100, &seed);
    commit(scene);
    assert_int_equal(scene->judge.table->live.file_count, 2 * 3);
}

static void commit_elsewhere(struct scene *scene, const struct paimon_change *change)
{
    enum paimon_outcome outcome;
    struct error err;

    assert_ok(paimon_commit(scene->judge.table, change, &outcome, &err));
    assert_int_equal(outcome, PAIMON_COMMITTED);
}

static void a_commit_follows_others_unless_they_stored_a_state(void **state)
{
    struct scene *scene = *state;
    struct sink_state theirs = {"theirs", "definition"};
    struct error err;

    assert_ok(start(scene, "bucket=-1", &err));
    change(scene, 0, 10, 1);
    commit(scene);
    change(scene, 5, 10, 2);
    commit_elsewhere(scene, &(struct paimon_change){.kind = PAIMON_APPEND});
    commit(scene);

    struct versions before = scene->rows;

    change(scene, 0, 20, 3);
    commit_elsewhere(scene, &(struct paimon_change){.kind = PAIMON_APPEND, .state = &theirs});
    assert_fails(fixture_commit(&scene->fixture, &err), "another engine");
    assert_int_equal(err.kind, ERROR_FAILED);
    judge_assert_rows(&scene->judge, &before);
}

/* As Java's writer would have, another program gives a file far higher sequence numbers. */
static void raise_sequence_elsewhere(struct scene *scene, int64_t sequence)
{
    const struct paimon_bucket *bucket = scene->judge.table->live.buckets[0];
    struct span partition = buf_span(&bucket->partition);
    struct paimon_change raise = {.kind = PAIMON_OVERWRITE};

    paimon_entries_add(&raise.entries, partition, 0, 1, bucket->files[0])->is_delete = true;

    struct paimon_file *file =
        &paimon_entries_add(&raise.entries, partition, 0, 1, bucket->files[0])->file;

    file->level++;
    file->max_sequence = sequence;
    commit_elsewhere(scene, &raise);
    paimon_entries_free(&raise.entries);
}

static void sequence_numbers_rise_above_those_of_others(void **state)
{
    struct scene *scene = *state;
    const struct paimon_live_files *live = &scene->judge.table->live;
    struct error err;

    assert_ok(start(scene, "", &err));
    change(scene, 0, 1, 1);
    commit(scene);
    raise_sequence_elsewhere(scene, 1000);
    assert_ok(start(scene, "", &err));
    change(scene, 1, 1, 1);
    commit(scene);
    assert_int_equal(paimon_bucket_max_sequence(live->buckets[0]), 1001);
    raise_sequence_elsewhere(scene, 2000);
    commit(scene);
    change(scene, 2, 1, 1);
    commit(scene);
    assert_int_equal(paimon_bucket_max_sequence(live->buckets[0]), 2001);
}

static void a_commit_notices_new_buckets(void **state)
{
    struct scene *scene = *state;
    struct paimon_schema rescaled;
    struct error err;

    assert_ok(start(scene, "", &err));
    change(scene, 0, 10, 1);
    commit(scene);
    assert_ok(
        paimon_schema_with_option(&rescaled, scene->judge.table->schema, "bucket", "2", &err));
    commit_elsewhere(scene, &(struct paimon_change){.kind = PAIMON_COMPACT, .schema = &rescaled});
    paimon_schema_free(&rescaled);
    assert_fails(fixture_commit(&scene->fixture, &err), "changed the buckets");
    assert_fails(start(scene, "", &err), "--rescale 2");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(loads_form_one_run_at_the_top),
        TEST(only_committed_changes_take_rows_from_a_load),
        TEST(a_row_that_was_read_twice_is_written_once),
        TEST(large_writes_share_a_file_while_they_ascend),
        TEST(dynamic_buckets_fill_in_turn_across_restarts),
        TEST(the_bucket_count_follows_the_size),
        TEST(what_paimon_cannot_do_is_refused_by_name),
        TEST(a_null_partition_value_stops_the_table),
        TEST(changed_options_make_one_version),
        TEST(the_backlog_follows_the_stop_trigger),
        TEST(a_large_commit_stays_within_the_stop_trigger),
        TEST(each_bucket_keeps_its_own_surplus),
        TEST(a_commit_follows_others_unless_they_stored_a_state),
        TEST(sequence_numbers_rise_above_those_of_others),
        TEST(a_commit_notices_new_buckets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
