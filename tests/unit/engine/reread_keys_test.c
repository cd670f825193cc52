#include "engine/control/reread_keys.h"

#include "row/cast.h"
#include "support/damage.h"
#include "support/test.h"

static struct error err;

static void make_schema(struct schema *schema, enum type_id number_type)
{
    *schema = (struct schema){0};
    schema_add_field(schema, (struct field){.id = 1, .name = "n", .type = {.id = number_type}});
    schema_add_field(schema, (struct field){.id = 2, .name = "s", .type = {.id = TYPE_STRING}});
    schema_add_key(schema, 1);
    schema_add_key(schema, 0);
}

static void keys_come_back_or_are_refused(void **state)
{
    static const char *const values[][2] = {{"-5", ""}, {"7", "é'x"}};
    struct schema schema, key, other, other_key;
    struct batch rows, keys, other_keys;
    struct buf bytes = {0}, copy = {0};
    uint64_t seed = 1;

    (void)state;
    make_schema(&schema, TYPE_INT);
    make_schema(&other, TYPE_LONG);
    schema_of_key(&key, &schema);
    schema_of_key(&other_key, &other);
    batch_init(&rows, &schema);
    batch_init(&keys, &key);
    batch_init(&other_keys, &other_key);
    batch_reserve(&rows, COUNT_OF(values));
    for (size_t row = 0; row < COUNT_OF(values); row++) {
        for (size_t field = 0; field < 2; field++)
            assert_ok(cast_text(span_of_text(values[row][field]), 1, &rows, field, &err));
        reread_keys_append(&bytes, &rows, rows.count++);
    }

    assert_ok(reread_keys_read(buf_span(&bytes), &keys, &err));
    assert_int_equal(keys.count, 2);
    assert_true(span_equal(column_span(&keys.columns[0], 1), span_of_text("é'x")));
    assert_memory_equal(keys.columns[1].values, rows.columns[0].values, 2 * sizeof(int32_t));
    assert_fails(reread_keys_read(buf_span(&bytes), &other_keys, &err), "key has changed");
    assert_fails(reread_keys_read((struct span){bytes.data, bytes.len - 1}, &keys, &err), "short");
    for (int i = 0; i < 2000; i++) {
        batch_truncate(&keys, 2);
        if (!reread_keys_read(damage_into(&copy, buf_span(&bytes), &seed), &keys, &err))
            assert_int_equal(keys.count, 2);
    }

    batch_free(&rows);
    batch_free(&keys);
    batch_free(&other_keys);
    schema_free(&schema);
    schema_free(&key);
    schema_free(&other);
    schema_free(&other_key);
    buf_free(&bytes);
    buf_free(&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_come_back_or_are_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
