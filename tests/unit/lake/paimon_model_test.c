/* Random changes, loads, commits, restarts and compactions that stay open, against a model. */
#include "base/alloc.h"
#include "lake/upkeep.h"
#include "support/paimon_judge.h"

#define SEGMENTS 10
#define SEGMENT_KEYS ((size_t)FIXTURE_KEYS / SEGMENTS)
#define STEPS 80

/* All that a restart takes back to the last commit. */
struct facts {
    struct versions source;
    struct versions lake;
    bool is_loaded[SEGMENTS];
};

struct run {
    struct fixture fixture;
    struct judge judge;
    uint64_t seed;
    int64_t version;
    struct facts now;
    struct facts committed;
    struct sink_load *loads[SEGMENTS];
    size_t next_key[SEGMENTS]; /* Of an open load. */
    struct task *task;
};

static size_t roll(struct run *run, size_t sides)
{
    return test_random_below(&run->seed, sides);
}

/* Every fourth version has a NULL region, which no partition can hold. */
static int64_t new_version(struct run *run)
{
    run->version += run->version % 4 == 3 ? 2 : 1;
    return run->version;
}

static void change_rows(struct run *run)
{
    struct sink *sink = run->fixture.sink;
    struct changes *changes = changes_new(&run->fixture.schema, sink_facts(sink).removed_schema);
    size_t span = 1 + roll(run, roll(run, 2) ? FIXTURE_KEYS : 10);
    size_t start = roll(run, FIXTURE_KEYS + 1 - span);
    struct error err;

    for (size_t left = roll(run, 60); left > 0; left--) {
        size_t key = start + roll(run, span);
        int64_t *version = &run->now.source.of[key];
        int64_t before = *version;

        run->now.lake.of[key] = *version = roll(run, 3) ? new_version(run) : 0;
        fixture_add_change(&run->fixture, changes, key, before, *version);
    }
    assert_ok(sink_apply(sink, changes, &err));
    changes_free(changes);
}

/* Reads on from where the load stopped, so its rows are of different ages. */
static void read_chunk(struct run *run, size_t segment)
{
    size_t *key = &run->next_key[segment];
    size_t length = 1 + roll(run, 2 * SEGMENT_KEYS);
    size_t end = MIN(*key + length, SEGMENT_KEYS);
    struct batch rows;
    struct error err;

    batch_init(&rows, &run->fixture.schema);
    for (; *key < end; ++*key) {
        size_t number = segment * SEGMENT_KEYS + *key;

        if (run->now.source.of[number] != 0)
            fixture_add_row(&run->fixture, &rows, number, run->now.source.of[number]);
    }
    assert_ok(sink_load_write(run->loads[segment], &rows, &err));
    if (end == SEGMENT_KEYS)
        assert_ok(sink_load_finish(run->loads[segment], &err));
    batch_free(&rows);
}

static void drop_load(struct run *run, size_t segment)
{
    sink_load_free(run->loads[segment]);
    run->loads[segment] = NULL;
    run->next_key[segment] = 0;
}

static void advance_load(struct run *run, size_t segment)
{
    size_t first = segment * SEGMENT_KEYS;
    struct error err;

    if (run->now.is_loaded[segment])
        return;
    if (!run->loads[segment])
        run->loads[segment] = sink_load_begin(run->fixture.sink);
    if (run->next_key[segment] < SEGMENT_KEYS) {
        read_chunk(run, segment);
        return;
    }
    if (roll(run, 8) > 0) {
        assert_ok(sink_load_add(run->loads[segment], &err));
        run->now.is_loaded[segment] = true;
        memcpy(run->now.lake.of + first, run->now.source.of + first,
               SEGMENT_KEYS * sizeof(int64_t));
    }
    drop_load(run, segment);
}

/* A task is planned after one commit and committed after the next. */
static void commit_and_compact(struct run *run)
{
    struct upkeep_request request = {.goal = roll(run, 4) ? UPKEEP_ROUTINE : UPKEEP_FULL,
                                     .memory_bytes = 16 * MIB,
                                     .is_loading = roll(run, 2)};
    struct task_control control = {0};
    struct error err;

    assert_ok(fixture_commit(&run->fixture, &err));
    run->committed = run->now;
    if (run->task)
        assert_ok(task_run(run->task, &control, &err) && task_commit(run->task, &err));
    task_free(run->task);
    assert_ok(sink_plan_task(run->fixture.sink, &request, &run->task, &err));
    judge_assert_rows(&run->judge, &run->now.lake);
}

static void drop_work(struct run *run)
{
    for (size_t segment = 0; segment < SEGMENTS; segment++)
        drop_load(run, segment);
    task_free(run->task);
    run->task = NULL;
}

static void crash(struct run *run)
{
    struct error err;

    drop_work(run);
    run->now = run->committed;
    run->fixture.cache_bytes = roll(run, 3) * KIB;
    assert_ok(fixture_restart(&run->fixture, &err));
}

static void play(struct run *run)
{
    for (size_t key = 0; key < FIXTURE_KEYS; key++)
        run->committed.source.of[key] = roll(run, 5) ? new_version(run) : 0;
    crash(run);
    for (int i = 0; i < STEPS; i++) {
        size_t action = roll(run, 32);

        if (action == 0)
            crash(run);
        else if (action <= 6)
            commit_and_compact(run);
        else if (action <= 15)
            change_rows(run);
        else
            advance_load(run, roll(run, SEGMENTS));
    }
    commit_and_compact(run);
    drop_work(run);
}

static void every_reader_follows_the_model(void **state)
{
    static const char *const options[] = {
        "",
        "bucket=3,num-sorted-run.compaction-trigger=2,target-file-size=1kb",
        "bucket=-1,dynamic-bucket.target-row-num=70",
        ("bucket=-1,dynamic-bucket.target-row-num=20,dynamic-bucket.initial-buckets=2,"
         "dynamic-bucket.max-buckets=3,data-file.thin-mode=true"),
        "bucket=2,num-levels=2",
    };
    const char *asked = getenv("CDCLAKE_TEST_ROUNDS");

    for (size_t round = 0; round < (asked ? strtoul(asked, NULL, 10) : 15); round++) {
        struct run *run = xcalloc(1, sizeof *run);
        char *name = xasprintf("round-%zu", round);
        enum key_kind kind = round % KEY_KINDS;
        const char *partitions[] = {NULL, "region", kind == KEY_TEXT_AND_INT ? "number" : NULL};

        run->seed = round + 1;
        fixture_init(&run->fixture, *state, name, kind, partitions[round % COUNT_OF(partitions)]);
        judge_init(&run->judge, &run->fixture, options[round % COUNT_OF(options)]);
        play(run);
        judge_free(&run->judge);
        fixture_free(&run->fixture);
        free(name);
        free(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(
        every_reader_follows_the_model, test_folder_setup, test_folder_teardown)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
