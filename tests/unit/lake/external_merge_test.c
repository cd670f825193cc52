#include "lake/external_merge.h"

#include "base/alloc.h"
#include "row/key_sort.h"
#include "support/test.h"

#define KEYS 2000

enum {
    KEY,
    SEQUENCE,
    KIND,
    NOTE
};

struct scene {
    struct schema schema;
    int64_t newest[KEYS]; /* The winning sequence number; 0 for none. */
    size_t open_runs;
    size_t most_open_runs;
    atomic_bool cancelled;
};

struct run {
    struct scene *scene;
    struct batch rows;
    uint32_t *order;
    size_t done;
};

static bool deletes(int64_t sequence)
{
    return sequence % 5 == 0;
}

static void add_row(struct batch *batch, int64_t key, int64_t sequence)
{
    size_t row = batch->count;

    batch_reserve(batch, 1);
    ((int64_t *)batch->columns[KEY].values)[row] = key;
    ((int64_t *)batch->columns[SEQUENCE].values)[row] = sequence;
    ((int32_t *)batch->columns[KIND].values)[row] = deletes(sequence) ? ROW_DELETE : ROW_INSERT;
    batch->columns[NOTE].nulls[row] = sequence % 3 == 0;
    if (sequence % 3 != 0)
        buf_printf(&batch->columns[NOTE].bytes, "note %lld", (long long)sequence);
    column_end_value(&batch->columns[NOTE], row);
    batch->count++;
}

static void scene_init(struct scene *scene)
{
    static const enum type_id types[] = {TYPE_LONG, TYPE_LONG, TYPE_INT, TYPE_STRING};

    *scene = (struct scene){0};
    for (int32_t i = KEY; i <= NOTE; i++)
        schema_add_field(
            &scene->schema,
            (struct field){.id = i, .name = "f", .type = {.id = types[i]}, .nullable = i == NOTE});
    schema_add_key(&scene->schema, KEY);
}

static void fill_run(struct run *run, struct scene *scene, size_t number, uint64_t *seed)
{
    uint64_t gap = 1 + test_random_below(seed, 40);

    run->scene = scene;
    batch_init(&run->rows, &scene->schema);
    for (size_t key = test_random_below(seed, gap); key < KEYS;
         key += 1 + test_random_below(seed, gap)) {
        int64_t sequence = (int64_t)((1 + test_random_below(seed, 1000)) * 1024 + number);

        add_row(&run->rows, (int64_t)key, sequence);
        scene->newest[key] = MAX(scene->newest[key], sequence);
    }
    run->order = numbers_from(0, run->rows.count);
}

static bool read_run(void *context, struct batch *batch, struct error *err)
{
    struct run *run = context;
    struct scene *scene = run->scene;
    size_t count = MIN(run->rows.count - run->done, 100);

    (void)err;
    scene->open_runs += run->done == 0;
    scene->most_open_runs = MAX(scene->most_open_runs, scene->open_runs);
    scene->open_runs -= count == 0;
    batch_truncate(batch, 0);
    batch_gather(batch, &run->rows, run->order + run->done, count);
    run->done += count;
    return true;
}

static struct external_merge *new_merge(struct scene *scene, const char *folder, size_t memory,
                                        bool drop_deletes)
{
    return external_merge_new(
        &(struct external_merge_options){.merge = {&scene->schema, SEQUENCE, KIND, drop_deletes},
                                         .memory_bytes = memory,
                                         .spill_folder = folder,
                                         .cancelled = &scene->cancelled});
}

static void assert_result(struct external_merge *merge, const struct scene *scene,
                          bool drop_deletes)
{
    struct batch expected;
    struct batch got;
    struct error err;

    batch_init(&expected, &scene->schema);
    batch_init(&got, &scene->schema);
    for (int64_t key = 0; key < KEYS; key++) {
        if (scene->newest[key] > 0 && !(drop_deletes && deletes(scene->newest[key])))
            add_row(&expected, key, scene->newest[key]);
    }
    assert_ok(external_merge_next(merge, MIB, &got, &err));
    assert_int_equal(got.count, expected.count);
    for (size_t i = 0; i < got.count; i++) {
        for (size_t j = KEY; j <= SEQUENCE; j++)
            assert_int_equal(((int64_t *)got.columns[j].values)[i],
                             ((int64_t *)expected.columns[j].values)[i]);
        assert_int_equal(got.columns[NOTE].nulls[i], expected.columns[NOTE].nulls[i]);
        assert_true(span_equal(column_span(&got.columns[NOTE], i),
                               column_span(&expected.columns[NOTE], i)));
    }
    assert_ok(external_merge_next(merge, MIB, &got, &err));
    assert_int_equal(got.count, 0);
    batch_free(&expected);
    batch_free(&got);
}

static void check_merge(const char *folder, uint64_t seed)
{
    size_t count = test_random_below(&seed, test_random_below(&seed, 2) ? 6 : 300);
    size_t memory = 64 * KIB << test_random_below(&seed, 10);
    size_t run_memory = KIB << test_random_below(&seed, 14);
    bool drop_deletes = test_random_below(&seed, 2);
    struct run *runs = xcalloc(count, sizeof *runs);
    struct scene scene;
    struct error err;

    scene_init(&scene);

    struct external_merge *merge = new_merge(&scene, folder, memory, drop_deletes);

    for (size_t i = 0; i < count; i++) {
        struct run *run = &runs[i];

        fill_run(run, &scene, i, &seed);
        if (test_random_below(&seed, 4) == 0)
            assert_ok(
                external_merge_add_rows(merge, &run->rows, run->order, run->rows.count, &err));
        else
            external_merge_add(merge,
                               (struct external_run){{read_run, run}, run->rows.count, run_memory});
    }
    assert_result(merge, &scene, drop_deletes);
    assert_in_range(scene.most_open_runs, 0, MIN(MAX(memory / run_memory, 1), 32));
    external_merge_free(merge);
    for (size_t i = 0; i < count; i++) {
        batch_free(&runs[i].rows);
        free(runs[i].order);
    }
    free(runs);
    schema_free(&scene.schema);
}

static void any_runs_merge_within_the_memory(void **state)
{
    for (uint64_t seed = 1; seed <= 60; seed++)
        check_merge(*state, seed);
}

static void cancelling_stops_it(void **state)
{
    struct scene scene;
    struct run run = {0};
    struct error err;

    scene_init(&scene);
    fill_run(&run, &scene, 0, &(uint64_t){1});

    struct external_merge *merge = new_merge(&scene, *state, MIB, false);

    assert_ok(external_merge_add_rows(merge, &run.rows, run.order, run.rows.count, &err));
    atomic_store(&scene.cancelled, true);
    assert_fails(external_merge_next(merge, MIB, &run.rows, &err), "cancelled");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    external_merge_free(merge);
    batch_free(&run.rows);
    free(run.order);
    schema_free(&scene.schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_runs_merge_within_the_memory),
        cmocka_unit_test(cancelling_stops_it),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
