#include "row/merge.h"

#include "base/alloc.h"
#include "row/keys.h"
#include "support/test.h"

enum {
    SEQUENCE,
    KIND,
    ORIGIN, /* The row's number among those of all runs. */
    NOTE,
    WIDE,
    FIRST_KEY
};

enum key_shape {
    KEY_INT,
    KEY_LONG,
    KEY_TWO_LONGS,
    KEY_BYTES,
    KEY_PREFIXED,
    KEY_BYTES_AND_INT,
    KEY_SHAPE_COUNT
};

/* The rows of all runs lie in one batch, which each run lists its part of. */
struct sample {
    struct schema schema;
    struct batch all;
    struct keys keys;
    struct source *sources;
    size_t run_count;
};

struct source {
    const struct batch *all;
    uint32_t *rows;
    size_t count;
    size_t at;
    size_t batch_rows;
    bool fails_at_end;
};

static bool next_rows(void *context, struct batch *batch, struct error *err)
{
    struct source *source = context;
    size_t count = MIN(source->batch_rows, source->count - source->at);

    if (count == 0 && source->fails_at_end)
        return error_set(err, ERROR_TABLE, "the disk is gone");
    batch_truncate(batch, 0);
    batch_gather(batch, source->all, source->rows + source->at, count);
    source->at += count;
    return true;
}

static void add_field(struct schema *schema, struct type type, bool nullable)
{
    size_t index = schema->field_count;

    schema_add_field(
        schema,
        (struct field){.id = (int32_t)index, .name = "c", .type = type, .nullable = nullable});
    if (index >= FIRST_KEY)
        schema_add_key(schema, index);
}

static void sample_init(struct sample *sample, enum key_shape shape, size_t run_count)
{
    static const enum type_id first_keys[] = {TYPE_INT,    TYPE_LONG,   TYPE_LONG,
                                              TYPE_BINARY, TYPE_BINARY, TYPE_BINARY};
    struct schema *schema = &sample->schema;

    *sample = (struct sample){.sources = xcalloc(run_count, sizeof(struct source)),
                              .run_count = run_count};
    add_field(schema, (struct type){.id = TYPE_LONG}, false);
    add_field(schema, (struct type){.id = TYPE_INT}, false);
    add_field(schema, (struct type){.id = TYPE_INT}, false);
    add_field(schema, (struct type){.id = TYPE_BINARY}, true);
    add_field(schema, (struct type){TYPE_DECIMAL, 38, 0}, true);
    add_field(schema, (struct type){.id = first_keys[shape]}, false);
    if (shape == KEY_TWO_LONGS || shape == KEY_BYTES_AND_INT)
        add_field(schema, (struct type){.id = shape == KEY_TWO_LONGS ? TYPE_LONG : TYPE_INT},
                  false);
    batch_init(&sample->all, schema);
    keys_init(&sample->keys, schema);
}

static void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->run_count; i++)
        free(sample->sources[i].rows);
    free(sample->sources);
    keys_free(&sample->keys);
    batch_free(&sample->all);
    schema_free(&sample->schema);
}

static void put_number(struct batch *batch, size_t field, int128 value)
{
    struct column *column = &batch->columns[field];

    memcpy((uint8_t *)column->values + batch->count * column->width, &value, column->width);
}

/* Digits of 0, 1 and 255 make keys that are prefixes of each other, or differ in trailing zeros. */
static void put_key_bytes(struct batch *batch, enum key_shape shape, uint64_t number)
{
    struct column *column = &batch->columns[FIRST_KEY];

    if (shape == KEY_PREFIXED)
        buf_append_text(&column->bytes, number % 64 ? "a start that most share" : "a start");
    for (; number > 0; number = (number - 1) / 3)
        buf_append_byte(&column->bytes, (uint8_t)(number % 3 - 1));
    column_end_value(column, batch->count);
}

static void add_row(struct batch *batch, enum key_shape shape, uint64_t key, uint64_t *seed)
{
    bool is_pair = batch->schema->key_count == 2;
    uint64_t first = is_pair ? key / 50 : key;
    bool null = test_random_below(seed, 4) == 0;

    batch_reserve(batch, 1);
    put_number(batch, SEQUENCE, (int64_t)test_random_below(seed, 6) - 2);
    put_number(batch, KIND, test_random_below(seed, 4));
    put_number(batch, ORIGIN, batch->count);
    put_number(batch, WIDE, null ? 0 : (int128)test_random(seed) << 40);
    batch->columns[NOTE].nulls[batch->count] = batch->columns[WIDE].nulls[batch->count] = null;
    for (uint64_t left = null ? 0 : test_random_below(seed, 45); left > 0; left--)
        buf_append_byte(&batch->columns[NOTE].bytes, (uint8_t)(left + batch->count));
    column_end_value(&batch->columns[NOTE], batch->count);
    if (shape >= KEY_BYTES)
        put_key_bytes(batch, shape, first);
    else
        put_number(batch, FIRST_KEY, (int64_t)first - 20);
    if (is_pair)
        put_number(batch, FIRST_KEY + 1, (int64_t)(key % 50) - 25);
    batch->count++;
}

static int64_t sequence_of(const struct sample *sample, uint32_t row)
{
    return ((const int64_t *)sample->all.columns[SEQUENCE].values)[row];
}

/* By key, and the row that should win first. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sample *sample = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = span_compare(keys_at(&sample->keys, a), keys_at(&sample->keys, b));

    if (order == 0)
        order = (int)(sequence_of(sample, b) - sequence_of(sample, a));
    return order != 0 ? order : (a > b) - (a < b);
}

/* Lists the winner of each key among the rows from `first` on. */
static size_t sort_winners(struct sample *sample, size_t first, uint32_t **rows)
{
    size_t count = sample->all.count - first;
    size_t kept = 0;
    uint32_t *list = *rows = xcalloc(count, sizeof *list);

    for (size_t i = 0; i < count; i++)
        list[i] = (uint32_t)(first + i);
    qsort_r(list, count, sizeof *list, compare_rows, sample);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 ||
            !span_equal(keys_at(&sample->keys, list[i]), keys_at(&sample->keys, list[kept - 1])))
            list[kept++] = list[i];
    }
    return kept;
}

static void fill_run(struct sample *sample, size_t run, enum key_shape shape, size_t rows,
                     uint64_t *seed)
{
    struct source *source = &sample->sources[run];
    size_t first = sample->all.count;
    uint64_t start = test_random_below(seed, 2) * test_random_below(seed, 3000);
    uint64_t spread = UINT64_C(3) << test_random_below(seed, 4) * 6;

    for (size_t i = 0; i < rows; i++)
        add_row(&sample->all, shape, start + test_random_below(seed, spread + rows), seed);
    keys_encode(&sample->keys, &sample->all, first, rows);
    *source = (struct source){
        .all = &sample->all,
        .batch_rows = 1 + test_random_below(seed, test_random_below(seed, 4) ? 1000 : 5),
    };
    source->count = sort_winners(sample, first, &source->rows);
}

static struct merge *start_merge(struct sample *sample, bool drop_deletes)
{
    struct merge_options options = {&sample->schema, SEQUENCE, KIND, drop_deletes};
    struct merge_run *runs = xcalloc(sample->run_count, sizeof *runs);

    for (size_t i = 0; i < sample->run_count; i++)
        runs[i] = (struct merge_run){next_rows, &sample->sources[i]};

    struct merge *merge = merge_new(&options, runs, sample->run_count);

    free(runs);
    return merge;
}

static void assert_same_rows(const struct batch *a, const struct batch *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t i = 0; a->count > 0 && i < a->schema->field_count; i++) {
        const struct column *x = &a->columns[i];
        const struct column *y = &b->columns[i];

        if (x->nulls)
            assert_memory_equal(x->nulls, y->nulls, a->count);
        if (x->width > 0) {
            assert_memory_equal(x->values, y->values, a->count * x->width);
        } else {
            assert_memory_equal(x->offsets, y->offsets, (a->count + 1) * sizeof *x->offsets);
            assert_true(span_equal(buf_span(&x->bytes), buf_span(&y->bytes)));
        }
    }
}

static void fill_expected(struct sample *sample, bool drop_deletes, struct batch *expected)
{
    const int32_t *kinds = sample->all.columns[KIND].values;
    uint32_t *rows;
    size_t count = sort_winners(sample, 0, &rows);

    for (size_t i = 0; i < count; i++) {
        if (!drop_deletes || kinds[rows[i]] == ROW_INSERT || kinds[rows[i]] == ROW_UPDATE_AFTER)
            batch_gather(expected, &sample->all, &rows[i], 1);
    }
    free(rows);
}

static void check_merge(struct sample *sample, bool drop_deletes, uint64_t *seed)
{
    struct merge *merge = start_merge(sample, drop_deletes);
    struct batch expected, found;
    struct error err;
    size_t before;

    batch_init(&expected, &sample->schema);
    batch_init(&found, &sample->schema);
    fill_expected(sample, drop_deletes, &expected);
    do {
        size_t row_limit = found.count + test_random_below(seed, 900);
        size_t byte_limit = batch_bytes(&found) + (1U << test_random_below(seed, 24));

        before = found.count;
        assert_ok(merge_next(merge, row_limit, byte_limit, &found, &err));
        assert_true(found.count <= MAX(row_limit, before + 1));
        assert_true(batch_bytes(&found) < byte_limit + 150);
        assert_true(found.count >= MIN(row_limit, expected.count) ||
                    batch_bytes(&found) >= byte_limit);
    } while (found.count > before);
    assert_same_rows(&found, &expected);
    batch_free(&expected);
    batch_free(&found);
    merge_free(merge);
}

static void agrees_with_a_sort(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t i = 0; i < 240; i++) {
        enum key_shape shape = (enum key_shape)(i % KEY_SHAPE_COUNT);
        struct sample sample;

        sample_init(&sample, shape, test_random_below(&seed, i % 7 ? 6 : 30));
        for (size_t run = 0; run < sample.run_count; run++)
            fill_run(&sample, run, shape,
                     test_random_below(&seed, test_random_below(&seed, 3) ? 30 : 1500), &seed);
        check_merge(&sample, test_random_below(&seed, 2), &seed);
        sample_free(&sample);
    }
}

static void check_fails(struct sample *sample, const char *message)
{
    struct merge *merge = start_merge(sample, false);
    struct batch found;
    struct error err;

    batch_init(&found, &sample->schema);
    assert_fails(merge_next(merge, SIZE_MAX, GIB, &found, &err), message);
    batch_free(&found);
    merge_free(merge);
}

static void refuses_disorder_in_and_between_batches(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (size_t i = 0; i < 4 * KEY_SHAPE_COUNT; i++) {
        struct sample sample;

        sample_init(&sample, (enum key_shape)(i / 4), 2);
        fill_run(&sample, 0, (enum key_shape)(i / 4), 100, &seed);
        fill_run(&sample, 1, (enum key_shape)(i / 4), 100, &seed);
        sample.sources[1].batch_rows = i % 2 ? 10 : 7;
        sample.sources[1].rows[10] = sample.sources[1].rows[i % 4 < 2 ? 9 : 0];
        check_fails(&sample, "repeat or are out of order");
        sample_free(&sample);
    }
}

static void passes_on_the_failure_of_a_run(void **state)
{
    struct sample sample;
    uint64_t seed = 3;

    (void)state;
    sample_init(&sample, KEY_LONG, 1);
    fill_run(&sample, 0, KEY_LONG, 100, &seed);
    sample.sources[0].fails_at_end = true;
    check_fails(&sample, "the disk is gone");
    sample_free(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_sort),
        cmocka_unit_test(refuses_disorder_in_and_between_batches),
        cmocka_unit_test(passes_on_the_failure_of_a_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
