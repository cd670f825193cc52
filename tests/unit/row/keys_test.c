#include "base/alloc.h"
#include "row/key_log.h"
#include "row/key_set.h"
#include "row/key_sort.h"
#include "row/reduce.h"
#include "support/test.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const struct type types[] = {
    {.id = TYPE_BOOLEAN}, {.id = TYPE_INT},    {.id = TYPE_LONG},
    {.id = TYPE_FLOAT},   {.id = TYPE_DOUBLE}, {.id = TYPE_DECIMAL, .precision = 38},
    {.id = TYPE_BINARY},  {.id = TYPE_BINARY},
};

static void random_schema(struct schema *schema, uint64_t *seed)
{
    *schema = (struct schema){0};
    for (size_t i = 0, count = 1 + test_random_below(seed, 3); i < count; i++) {
        schema_add_field(schema,
                         (struct field){.id = (int32_t)i + 1,
                                        .name = "k",
                                        .type = types[test_random_below(seed, COUNT_OF(types))],
                                        .nullable = test_random_below(seed, 5) == 0});
        schema_add_key(schema, i);
    }
}

/* Few distinct values, so that keys tie; text shares long prefixes and holds 00 and FF. */
static void put_random(struct column *column, struct type type, size_t row, uint64_t *seed)
{
    static const uint8_t alphabet[] = {0x00, 0x01, 'a', 0xff};
    bool is_null = column->nulls && test_random_below(seed, 4) == 0;
    int128 number = is_null ? 0 : (int128)test_random_below(seed, 41) - 20;

    if (column->nulls)
        column->nulls[row] = is_null;
    if (type.id == TYPE_BINARY) {
        for (size_t i = is_null ? 0 : test_random_below(seed, 4) * 6; i > 0; i--)
            buf_append_byte(&column->bytes, 'a');
        for (size_t i = is_null ? 0 : test_random_below(seed, 4); i > 0; i--)
            buf_append_byte(&column->bytes, alphabet[test_random_below(seed, sizeof alphabet)]);
        column_end_value(column, row);
    } else if (type.id == TYPE_FLOAT) {
        ((float *)column->values)[row] = (float)number / 3;
    } else if (type.id == TYPE_DOUBLE) {
        ((double *)column->values)[row] = (double)number * 1e300;
    } else if (type.id == TYPE_BOOLEAN) {
        ((uint8_t *)column->values)[row] = number > 0;
    } else {
        number *= (int128)1 << (test_random_below(seed, 4) * (2 * column->width));
        memcpy((uint8_t *)column->values + row * column->width, &number, column->width);
    }
}

static void add_random_rows(struct batch *batch, size_t count, uint64_t *seed)
{
    batch_reserve(batch, count);
    for (size_t end = batch->count + count; batch->count < end; batch->count++) {
        for (size_t i = 0; i < batch->schema->field_count; i++)
            put_random(&batch->columns[i], batch->schema->fields[i].type, batch->count, seed);
    }
}

static int compare_values(const struct column *column, struct type type, size_t a, size_t b)
{
#define ORDER_AS(c_type) ORDER(((c_type *)column->values)[a], ((c_type *)column->values)[b])
    if (column_is_null(column, a) || column_is_null(column, b))
        return column_is_null(column, b) - column_is_null(column, a);
    switch (type.id) {
    case TYPE_BOOLEAN:
        return ORDER_AS(uint8_t);
    case TYPE_INT:
        return ORDER_AS(int32_t);
    case TYPE_LONG:
        return ORDER_AS(int64_t);
    case TYPE_FLOAT:
        return ORDER_AS(float);
    case TYPE_DOUBLE:
        return ORDER_AS(double);
    case TYPE_DECIMAL:
        return ORDER_AS(int128);
    default:
        return ORDER(span_compare(column_span(column, a), column_span(column, b)), 0);
    }
}

static int compare_rows(const struct batch *batch, size_t a, size_t b)
{
    int order = 0;

    for (size_t i = 0; order == 0 && i < batch->schema->field_count; i++)
        order = compare_values(&batch->columns[i], batch->schema->fields[i].type, a, b);
    return order;
}

struct sample {
    struct schema schema;
    struct batch batch;
    struct keys keys;
};

static void sample_init(struct sample *sample, size_t rows, uint64_t *seed)
{
    random_schema(&sample->schema, seed);
    batch_init(&sample->batch, &sample->schema);
    add_random_rows(&sample->batch, rows, seed);
    keys_init(&sample->keys, &sample->schema);
    keys_encode(&sample->keys, &sample->batch, 0, rows / 3);
    keys_encode(&sample->keys, &sample->batch, rows / 3, rows - rows / 3);
}

static void sample_free(struct sample *sample)
{
    keys_free(&sample->keys);
    batch_free(&sample->batch);
    schema_free(&sample->schema);
}

static void keys_sort_as_their_rows_do(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        size_t count = test_random_below(&seed, round % 2 ? 30 : 1500);
        uint32_t *numbers = numbers_from(0, count);
        struct sample sample;

        sample_init(&sample, count, &seed);

        uint8_t *is_last = keys_sort(&sample.keys, numbers, count);

        for (size_t i = 1; i < count; i++) {
            uint32_t a = numbers[i - 1];
            uint32_t b = numbers[i];
            int order = compare_rows(&sample.batch, a, b);

            assert_true(order < 0 || (order == 0 && a < b));
            assert_int_equal(is_last[i - 1], order < 0);
            assert_int_equal(
                ORDER(span_compare(keys_at(&sample.keys, a), keys_at(&sample.keys, b)), 0), order);
        }
        free(is_last);
        free(numbers);
        sample_free(&sample);
    }
}

static void first_value(const struct batch *batch, size_t row, struct buf *out)
{
    const struct column *column = &batch->columns[0];

    if (column->width > 0)
        buf_append(out, (uint8_t *)column->values + row * column->width, column->width);
    else
        buf_append(out, column_span(column, row).data, column_span(column, row).len);
}

static void range_between(struct key_range *range, const struct batch *batch, size_t low,
                          size_t high)
{
    struct buf lower = {0};
    struct buf upper = {0};

    first_value(batch, low, &lower);
    first_value(batch, high, &upper);
    key_range_set(range, batch->schema, &lower, &upper);
    buf_free(&lower);
    buf_free(&upper);
}

static void ranges_hold_every_key_within_their_bounds(void **state)
{
    size_t pruned = 0;

    (void)state;
    for (uint64_t round = 0, seed = 2; round < 500; round++) {
        struct key_range first = {0};
        struct key_range second = {0};
        struct key_range both = {0};
        struct sample sample;

        sample_init(&sample, 100, &seed);
        range_between(&first, &sample.batch, 0, 1);
        range_between(&second, &sample.batch, 2, 3);
        key_range_copy(&both, &first);
        key_range_extend(&both, &second);
        for (size_t i = 0; i < sample.keys.count; i++) {
            const struct column *column = &sample.batch.columns[0];
            struct type type = sample.schema.fields[0].type;
            bool in_first = key_range_holds(&first, keys_at(&sample.keys, i));
            bool in_second = key_range_holds(&second, keys_at(&sample.keys, i));

            if (compare_values(column, type, 0, i) <= 0 && compare_values(column, type, i, 1) <= 0)
                assert_true(in_first);
            if (in_first || in_second)
                assert_true(key_range_holds(&both, keys_at(&sample.keys, i)));
            if (in_first && in_second)
                assert_true(key_ranges_overlap(&first, &second));
            pruned += !in_first;
        }
        key_range_free(&first);
        key_range_free(&second);
        key_range_free(&both);
        sample_free(&sample);
    }
    assert_true(pruned > 10000);
}

static void a_set_finds_its_keys_and_no_others(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 3; round < 60; round++) {
        uint32_t found[1200];
        size_t size = test_random_below(&seed, 150);
        uint32_t *members = numbers_from(0, size);
        struct sample sample;
        struct keys sorted;
        struct key_set set;
        size_t next = 0;

        sample_init(&sample, COUNT_OF(found), &seed);
        size = keys_sort_unique(&sample.keys, members, size);
        keys_init(&sorted, &sample.schema);
        keys_gather(&sorted, &sample.keys, members, size);
        key_set_init(&set, &sorted);

        size_t count = key_set_find(&set, &sample.keys, found);

        for (size_t i = 0; i < sample.keys.count; i++) {
            bool is_member = false;

            for (size_t k = 0; k < size; k++)
                is_member |= compare_rows(&sample.batch, i, members[k]) == 0;
            if (is_member)
                assert_true(next < count && found[next++] == i);
        }
        assert_int_equal(next, count);
        key_set_free(&set);
        keys_free(&sorted);
        free(members);
        sample_free(&sample);
    }
}

static void add_step(struct changes *changes, enum change_step step, int32_t key)
{
    struct batch *batch = step == CHANGE_ADD ? &changes->added : &changes->removed;

    batch_reserve(batch, 1);
    ((int32_t *)batch->columns[0].values)[batch->count++] = key;
    buf_append_byte(&changes->steps, step);
}

static void the_last_step_of_each_key_wins_across_slices(void **state)
{
    enum {
        KEYS = 50000,
        NO_ROW = -1
    };
    static int32_t expected[KEYS];
    static int32_t actual[KEYS];
    struct schema schema = {0};
    struct change_slice slice = {0};
    size_t slices = 0;
    uint64_t seed = 4;

    (void)state;
    schema_add_field(&schema, (struct field){.id = 1, .name = "k", .type = {.id = TYPE_INT}});
    schema_add_key(&schema, 0);

    struct changes *changes = changes_new(&schema, &schema);

    for (int32_t key = 0; key < KEYS; key++)
        expected[key] = actual[key] = NO_ROW;
    for (int32_t i = 0, key = 0; i < 300000; i++) {
        enum change_step step = test_random_below(&seed, 2) ? CHANGE_ADD : CHANGE_REMOVE;

        if (test_random_below(&seed, 2))
            key = (int32_t)test_random_below(&seed, KEYS);
        expected[key] = step == CHANGE_ADD ? (int32_t)changes->added.count : NO_ROW;
        add_step(changes, step, key);
    }
    for (; changes_next_slice(changes, &slice); slices++) {
        const int32_t *added = changes->added.columns[0].values;
        struct reduced reduced;

        changes_reduce(changes, &slice, &schema, &reduced);
        for (size_t i = 0; i < reduced.keys.count; i++) {
            assert_true(i == 0 || keys_word(&reduced.keys, i - 1) < keys_word(&reduced.keys, i));
            actual[keys_word(&reduced.keys, i) & INT32_MAX] = NO_ROW;
        }
        for (size_t i = 0; i < reduced.row_count; i++) {
            assert_true(i == 0 || added[reduced.rows[i - 1]] < added[reduced.rows[i]]);
            actual[added[reduced.rows[i]]] = (int32_t)reduced.rows[i];
        }
        reduced_free(&reduced);
    }
    assert_true(slices > 1);
    assert_memory_equal(actual, expected, sizeof expected);
    changes_free(changes);
    schema_free(&schema);
}

static void assert_log_holds(struct key_log *log, uint64_t offset, const struct keys *keys,
                             size_t copies)
{
    struct error err;
    struct keys read;
    size_t seen = 0;

    keys_init(&read, keys->schema);
    do {
        assert_ok(key_log_read(log, &offset, &read, &err));
        for (size_t i = 0; i < read.count; i++)
            assert_true(span_equal(keys_at(&read, i), keys_at(keys, seen++ % keys->count)));
    } while (read.count > 0);
    assert_int_equal(seen, copies * keys->count);
    keys_free(&read);
}

static void a_log_keeps_keys_while_a_mark_needs_them(void **state)
{
    for (uint64_t round = 0, seed = 5; round < 10; round++) {
        struct key_log_mark early;
        struct key_log_mark late;
        struct sample sample;
        struct key_log log;
        struct error err;

        sample_init(&sample, 20000, &seed);
        key_log_init(&log, *state);
        key_log_set_mark(&log, &early);
        assert_ok(key_log_append(&log, &sample.keys, &err));
        key_log_settle(&log);
        assert_ok(key_log_append(&log, &sample.keys, &err));
        key_log_set_mark(&log, &late);
        key_log_settle(&log);
        key_log_trim(&log);
        assert_log_holds(&log, early.offset, &sample.keys, 2);
        key_log_drop_mark(&log, &early);
        key_log_trim(&log);
        assert_log_holds(&log, late.offset, &sample.keys, 1);

        key_log_drop_mark(&log, &late);
        key_log_set_mark(&log, &late);
        key_log_trim(&log);
        assert_true(log.spool.fd < 0 && !log.spool.tail.data);
        assert_ok(key_log_append(&log, &sample.keys, &err));
        assert_log_holds(&log, late.offset, &sample.keys, 1);
        key_log_free(&log);
        sample_free(&sample);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_sort_as_their_rows_do),
        cmocka_unit_test(ranges_hold_every_key_within_their_bounds),
        cmocka_unit_test(a_set_finds_its_keys_and_no_others),
        cmocka_unit_test(the_last_step_of_each_key_wins_across_slices),
        cmocka_unit_test_setup_teardown(a_log_keeps_keys_while_a_mark_needs_them, test_folder_setup,
                                        test_folder_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
