/* Random changes, loads, commits, restarts, new schemas, fresh starts, scans, upkeep and foreign
 * maintenance, against a model. */
#include "base/alloc.h"
#include "lake/reshape.h"
#include "support/sink_fixture.h"

#define RANGES 6
#define TASKS 3
#define STEPS 100
#define RANGE_KEYS ((size_t)FIXTURE_KEYS / RANGES)

struct lake_model {
    struct versions rows;
    bool loaded[RANGES];
};

struct open_task {
    struct task *task;
    bool has_run;
    bool may_lose; /* Another program has committed since the sink last did. */
};

struct world {
    struct fixture fixture;
    uint64_t seed;
    int64_t last_version;
    struct versions source;
    struct versions committed_source;
    struct lake_model lake;
    struct lake_model committed;
    struct sink_load *loads[RANGES];
    struct open_task tasks[TASKS];
    struct schema committed_schema;
    bool is_reshaping;
    bool has_uncommitted;
    bool is_behind; /* The sink has not seen another program's commit yet. */
    bool was_in_equality_mode;
};

static size_t below(struct world *world, size_t bound)
{
    return test_random_below(&world->seed, bound);
}

static void apply(struct world *world)
{
    struct fixture *fixture = &world->fixture;
    struct changes *changes =
        changes_new(&fixture->schema, sink_facts(fixture->sink).removed_schema);
    size_t spread = below(world, 2) ? FIXTURE_KEYS : 20;
    size_t first = below(world, FIXTURE_KEYS - spread + 1);
    struct error err;

    for (size_t i = below(world, 80); i > 0; i--) {
        size_t key = first + below(world, spread);
        int64_t before = world->source.of[key];
        int64_t after = before != 0 && below(world, 3) == 0 ? 0 : ++world->last_version;

        fixture_add_change(fixture, changes, key, before, after);
        world->source.of[key] = world->lake.rows.of[key] = after;
    }
    for (size_t times = below(world, 8) == 0 ? 2 : 1; times > 0; times--)
        assert_ok(sink_apply(fixture->sink, changes, &err));
    changes_free(changes);
    world->has_uncommitted = true;
}

static void begin_load(struct world *world, size_t range)
{
    struct sink_load *load = sink_load_begin(world->fixture.sink);
    struct batch rows;
    struct error err;

    world->loads[range] = load;
    batch_init(&rows, &world->fixture.schema);
    for (size_t key = range * RANGE_KEYS; key < (range + 1) * RANGE_KEYS; key++) {
        if (world->source.of[key] != 0)
            fixture_add_row(&world->fixture, &rows, key, world->source.of[key]);
        if (below(world, 30) == 0 || key + 1 == (range + 1) * RANGE_KEYS) {
            assert_ok(sink_load_write(load, &rows, &err));
            batch_truncate(&rows, 0);
        }
    }
    assert_ok(sink_load_finish(load, &err));
    batch_free(&rows);
}

/* Whatever happened meanwhile, a range that is loaded equals the source. */
static void step_load(struct world *world, size_t range)
{
    struct sink_load **load = &world->loads[range];
    struct error err;

    if (world->lake.loaded[range])
        return;
    if (!*load) {
        begin_load(world, range);
        return;
    }
    if (below(world, 5) > 0) {
        assert_ok(sink_load_add(*load, &err));
        world->lake.loaded[range] = world->has_uncommitted = true;
        for (size_t key = range * RANGE_KEYS; key < (range + 1) * RANGE_KEYS; key++)
            world->lake.rows.of[key] = world->source.of[key];
    }
    sink_load_free(*load);
    *load = NULL;
}

static void commit(struct world *world)
{
    struct error err;

    assert_ok(fixture_commit(&world->fixture, &err));
    world->has_uncommitted = world->is_behind = world->is_reshaping = false;
    schema_free(&world->committed_schema);
    schema_copy(&world->committed_schema, &world->fixture.schema);
    world->committed = world->lake;
    world->committed_source = world->source;
    fixture_assert_rows(&world->fixture, &world->lake.rows);
}

static void plan_task(struct world *world, struct open_task *open)
{
    static const enum upkeep_goal goals[] = {UPKEEP_ROUTINE, UPKEEP_ROUTINE, UPKEEP_TIDY,
                                             UPKEEP_FULL};
    static const size_t memory_sizes[] = {200, 4 * KIB, MIB};
    struct upkeep_request request = {.goal = goals[below(world, COUNT_OF(goals))],
                                     .memory_bytes =
                                         memory_sizes[below(world, COUNT_OF(memory_sizes))],
                                     /* A load that nobody expected must come out right too. */
                                     .is_loading = below(world, 2)};

    *open = (struct open_task){.task = fixture_plan(&world->fixture, request),
                               .may_lose = world->is_behind};
}

static void drop_task(struct open_task *open)
{
    task_free(open->task);
    open->task = NULL;
}

static void step_task(struct world *world, struct open_task *open)
{
    struct error err;

    if (open->task && !open->has_run) {
        open->has_run = fixture_run(open->task, &err);
        /* Expiry may take a delete file that another task has replaced. */
        if (!open->has_run)
            assert_int_equal(err.kind, ERROR_TRANSIENT);
        if (!open->has_run || below(world, 20) == 0)
            drop_task(open);
        return;
    }
    if (world->has_uncommitted)
        commit(world);
    if (!open->task) {
        plan_task(world, open);
        return;
    }
    if (!task_commit(open->task, &err) && (!open->may_lose || err.kind != ERROR_TRANSIENT))
        fail_msg("%s", err.message);
    drop_task(open);
    fixture_assert_rows(&world->fixture, &world->committed.rows);
}

static void expect_losses(struct world *world)
{
    world->is_behind = true;
    for (size_t i = 0; i < TASKS; i++)
        world->tasks[i].may_lose = true;
}

/* As `cdclake compact` does it, through a sink of its own that was not started. */
static void compact_from_outside(struct world *world)
{
    struct upkeep_request request = {.goal = below(world, 2) ? UPKEEP_TIDY : UPKEEP_FULL,
                                     .memory_bytes = MIB};
    struct fixture outside = world->fixture;
    struct error err;

    assert_ok(sink_open(outside.lake, "db", "t", &outside.sink, &err));
    fixture_keep_up(&outside, request);
    if (request.goal == UPKEEP_FULL)
        assert_int_equal(sink_facts(outside.sink).stats.delete_files, 0);
    sink_free(outside.sink);
    fixture_assert_rows(&world->fixture, &world->committed.rows);
}

static void step_foreign(struct world *world)
{
    size_t choice = below(world, 5);
    struct fixture other = world->fixture;

    other.schema = world->committed_schema;
    if (choice == 0) {
        if (!world->is_reshaping)
            foreign_change_spec(&other);
        return;
    }
    expect_losses(world);
    if (choice < 3)
        foreign_rewrite(&other, &world->committed.rows, below(world, 2));
    else
        compact_from_outside(world);
}

static void drop_open_work(struct world *world)
{
    for (size_t i = 0; i < TASKS; i++)
        drop_task(&world->tasks[i]);
    for (size_t range = 0; range < RANGES; range++) {
        sink_load_free(world->loads[range]);
        world->loads[range] = NULL;
    }
}

static void restart(struct world *world)
{
    static const size_t cache_sizes[] = {0, 200, 8 * KIB, MIB};
    static const char *const file_sizes[] = {"6000", "30000", "100000000"};
    struct error err;

    drop_open_work(world);
    world->has_uncommitted = world->is_behind = world->is_reshaping = false;
    schema_free(&world->fixture.schema);
    schema_copy(&world->fixture.schema, &world->committed_schema);
    properties_set(&world->fixture.config.table_properties, "write.target-file-size-bytes",
                   file_sizes[below(world, COUNT_OF(file_sizes))]);
    world->lake = world->committed;
    world->source = world->committed_source;
    world->fixture.config.delete_mode =
        below(world, 2) ? DELETE_MODE_EQUALITY : DELETE_MODE_POSITION;
    world->was_in_equality_mode |= world->fixture.config.delete_mode == DELETE_MODE_EQUALITY;
    world->fixture.may_delete_twice = world->was_in_equality_mode;
    world->fixture.cache_bytes = cache_sizes[below(world, COUNT_OF(cache_sizes))];
    if (world->fixture.commits > 0)
        fixture_set_partition_key(&world->fixture, NULL);
    assert_ok(fixture_restart(&world->fixture, &err));
}

static void begin_reshape(struct world *world)
{
    drop_open_work(world);
    if (world->has_uncommitted || world->fixture.commits > 0)
        commit(world);
    world->has_uncommitted = world->is_reshaping = true;
}

/* The key's first field and a partition's source are among those that it widens. */
static void change_columns(struct world *world, struct schema *schema)
{
    struct field *field = &schema->fields[below(world, schema->field_count)];
    struct field *last = &schema->fields[schema->field_count - 1];
    char *name = xasprintf("added %zu", below(world, SIZE_MAX));

    if (field->type.id == TYPE_INT)
        field->type.id = TYPE_LONG;
    if (strncmp(last->name, "added", strlen("added")) == 0 && below(world, 2))
        free(schema->fields[--schema->field_count].name);
    else
        schema_add_field(
            schema, (struct field){
                        .id = FIELD_ID_NEW, .name = name, .type.id = TYPE_INT, .nullable = true});
    free(name);
}

static void evolve(struct world *world)
{
    struct fixture *fixture = &world->fixture;
    struct schema next;
    struct error err;

    begin_reshape(world);
    schema_copy(&next, &fixture->schema);
    change_columns(world, &next);
    assert_true(sink_can_evolve(fixture->sink, &next));
    assert_ok(sink_evolve(fixture->sink, &next, &err));
    /* Once more, so that the sink borrows the fixture's schema again. */
    schema_free(&fixture->schema);
    schema_copy(&fixture->schema, &next);
    assert_ok(sink_evolve(fixture->sink, &fixture->schema, &err));
    schema_free(&next);
}

static void carry_rows(struct world *world, struct scan *scan)
{
    struct sink_load *load = sink_load_begin_carried(world->fixture.sink);
    struct batch rows;
    struct error err;

    batch_init(&rows, &world->fixture.schema);
    do {
        assert_ok(scan_next(scan, &rows, &err));
        assert_ok(sink_load_write(load, &rows, &err));
    } while (rows.count > 0);
    assert_ok(sink_load_finish(load, &err));
    assert_ok(sink_load_add(load, &err));
    sink_load_free(load);
    batch_free(&rows);
    scan_free(scan);
}

static void replace(struct world *world, bool carries_rows)
{
    struct fixture *fixture = &world->fixture;
    struct error err;

    begin_reshape(world);

    struct scan *scan = carries_rows ? fixture_scan(fixture, &fixture->schema, KIB) : NULL;

    assert_ok(sink_tag(fixture->sink, below(world, 2) ? "one" : "other", 1, &err));
    assert_ok(sink_replace(fixture->sink, &fixture->schema, (struct size_estimate){0}, &err));
    if (!carries_rows) {
        world->lake = (struct lake_model){0};
        return;
    }
    if (below(world, 2))
        apply(world);
    carry_rows(world, scan);
}

static void check_scan(struct world *world)
{
    const struct schema *schema = &world->fixture.schema;
    struct schema fields = {0};

    schema_add_field(&fields, schema->fields[schema_find(schema, "row")]);
    schema_add_field(&fields, schema->fields[schema_find(schema, "version")]);

    struct scan *scan = fixture_scan(&world->fixture, &fields, below(world, 2) ? 100 : MIB);
    struct versions expected = world->lake.rows;

    if (below(world, 2))
        apply(world);
    fixture_assert_scan(scan, &fields, &expected);
    schema_free(&fields);
}

static void step(struct world *world)
{
    size_t choice = below(world, 100);

    if (choice < 24)
        apply(world);
    else if (choice < 38)
        step_load(world, below(world, RANGES));
    else if (choice < 47)
        commit(world);
    else if (choice < 50)
        restart(world);
    else if (choice < 56)
        check_scan(world);
    else if (choice < 59)
        evolve(world);
    else if (choice < 62)
        replace(world, below(world, 2));
    else if (choice < 96)
        step_task(world, &world->tasks[below(world, TASKS)]);
    else if (world->fixture.commits > 0)
        step_foreign(world);
}

static void the_table_follows_the_model(void **state)
{
    static const char *const partition_keys[] = {NULL, "region", "bucket[2](text),region"};
    const char *asked = getenv("CDCLAKE_TEST_ROUNDS");
    size_t rounds = asked ? strtoul(asked, NULL, 10) : KEY_KINDS * COUNT_OF(partition_keys);

    for (size_t round = 0; round < rounds; round++) {
        struct world *world = xcalloc(1, sizeof *world);
        char *name = xasprintf("%zu", round);

        world->seed = round + 1;
        fixture_init(&world->fixture, *state, name, round % KEY_KINDS,
                     partition_keys[round % COUNT_OF(partition_keys)]);
        for (size_t key = 0; key < FIXTURE_KEYS; key++)
            world->committed_source.of[key] = below(world, 4) ? ++world->last_version : 0;
        schema_copy(&world->committed_schema, &world->fixture.schema);
        restart(world);
        for (int i = 0; i < STEPS; i++)
            step(world);
        commit(world);
        drop_open_work(world);
        fixture_free(&world->fixture);
        schema_free(&world->committed_schema);
        free(name);
        free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(
        the_table_follows_the_model, test_folder_setup, test_folder_teardown)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
