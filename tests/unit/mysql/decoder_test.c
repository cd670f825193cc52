#include "base/bytes.h"
#include "base/utf8.h"
#include "mysql/decoder.h"
#include "support/damage.h"
#include "support/source_table.h"
#include "support/test.h"

/* A value of column c1, after the key 1. Each form starts with the column's type code. */
static const struct sample {
    const char *type;
    const char *map; /* The code, then the metadata. */
    const char *logged;
    const char *result;
    const char *lake; /* The bytes in the batch. */
    const char *literal;
} samples[] = {
    {"tinyint(1)", "01", "fb", "01 fb", "fbffffff", "-5"},
    {"smallint unsigned", "02", "ffff", "02 ffff", "ffff0000", "65535"},
    {"mediumint", "09", "000080", "09 000080ff", "000080ff", "-8388608"},
    {"int(10) unsigned zerofill", "03", "ffffffff", "03 ffffffff", "ffffffff00000000",
     "4294967295"},
    {"bigint unsigned", "08", "ffffffffffffffff", "08 ffffffffffffffff",
     "ffffffffffffffff0000000000000000", "18446744073709551615"},
    {"year", "0d", "ff", "0d 6b08", "6b080000", "2155"},
    {"float(7,2)", "04 04", "cdcccc3d", "04 cdcccc3d", "000000a09999b93f", "0.10000000149011612e0"},
    {"decimal(12,2)", "f6 0c02", "7ffffffffecd", "f6 05'-1.50'", "6affffffffffffff", "-1.50"},
    {"decimal(40,0)", "f6 2800", "8000 00000000 00000000 00000001 00000002", "f6 0a'1000000002'",
     "'1000000002'", "1000000002"},
    {"bit(1)", "10 0100", "01", "10 01 01", "01", "1"},
    {"bit(9)", "10 0101", "0102", "10 02 0102", "0102", "258"},
    {"date", "0a", "9f630f", "0a 04 b1070c1f", "ffffffff", "'1969-12-31'"},
    {"time(2)", "13 02", "7fffffff", "0b 0c 01 00000000 000000 10270000", "'-00:00:00.01'",
     "'-00:00:00.01'"},
    {"time", "0b", "590a80", "0b 08 01 22000000 163b3b", "'-838:59:59'", "'-838:59:59'"},
    {"datetime(6)", "12 06", "99027f7efb 0f423f", "0c 0b b1070c1f 173b3b 3f420f00",
     "ffffffffffffffff", "'1969-12-31 23:59:59.999999'"},
    {"datetime", "0c", "41ab85c9ea110000", "0c 07 b2070101 000001", "40420f0000000000",
     "'1970-01-01 00:00:01'"},
    {"timestamp(1)", "11 01", "00000001 32", "07 0b b2070101 000001 20a10700", "60e3160000000000",
     "'1970-01-01 00:00:01.5'"},
    {"char(255)", "fe cefc", "0200 c3a9", "fe 02 c3a9", "c3a9", "_utf8mb4 x'c3a9'"},
    {"varchar(5)", "0f 1400", "02 'a' c3", "fd 02 'a' c3", "'a?'", "_utf8mb4 x'61c3'"},
    {"binary(3)", "fe fe03", "01 27", "fe 03 270000", "270000", "_binary x'270000'"},
    {"mediumblob", "fc 03", "010000 ff", "fc fc0100 ff", "ff", "_binary x'ff'"},
    {"text /*M!100301 COMPRESSED*/", "8c 02", "0700 8909 4b4c840200", "fc 09 'aaaaaaaaa'",
     "'aaaaaaaaa'", NULL},
    {"enum('a','b')", "fe f701", "02", "08 0200000000000000", "'b'", "2"},
    {"set('a','b','c')", "fe f801", "05", "03 05000000", "'a,c'", "5"},
    {"json", "f5 04", "02000000 0401", "f5 04'true'", "'true'", NULL},
    {"geometry", "ff 04", "0d000000 e6100000 01 07000000 00000000",
     "ff 0d e6100000 01 07000000 00000000", "01 07000020 e6100000 00000000", NULL},
    {"inet6", "fe fe10", "02 0001", "fd 10 00010000000000000000000000000000", "'1::'", "'1::'"},
};

struct table {
    struct table_definition definition;
    struct schema schema, key;
    struct charsets *charsets;
    struct decoder *decoder;
    struct changes *changes;
    struct buf bytes;
    uint64_t row_count;
};

static struct error err;

static void open_table(struct table *t, const char *key_type, const char *type,
                       const struct field *existing_field)
{
    struct schema existing = {0};

    *t = (struct table){.charsets = charsets_new()};
    source_table_init(&t->definition, (const char *[]){key_type, type, NULL});
    if (existing_field) {
        schema_add_field(
            &existing,
            (struct field){.id = 1, .name = "c0", .type = {.id = TYPE_INT}, .nullable = false});
        schema_add_field(&existing, *existing_field);
    }
    assert_ok(definition_map(&t->definition, &(struct source_config){0},
                             existing_field ? &existing : NULL, &t->schema, &err));
    schema_free(&existing);
    schema_of_key(&t->key, &t->schema);
    t->decoder = decoder_new(&t->definition, &t->schema, t->charsets);
    t->changes = changes_new(&t->schema, &t->key);
}

static void close_table(struct table *t)
{
    changes_free(t->changes);
    decoder_free(t->decoder);
    charsets_free(t->charsets);
    schema_free(&t->schema);
    schema_free(&t->key);
    definition_free(&t->definition);
    buf_free(&t->bytes);
}

/* The bytes are the type codes, then the metadata, then `optional_len` of optional metadata. */
static bool use_map_bytes(struct table *t, struct span bytes, size_t count, size_t optional_len)
{
    struct cursor cursor = cursor_of(bytes);
    struct table_map map = {.types = cursor_take(&cursor, count)};

    map.metadata = cursor_take(&cursor, cursor.left - optional_len);
    map.optional_metadata = cursor_rest(&cursor);
    return decoder_use_table_map(t->decoder, &map, &err);
}

static bool use_map(struct table *t, const char *notation, size_t count, size_t optional_len)
{
    return use_map_bytes(t, bytes_set(&t->bytes, notation), count, optional_len);
}

static bool add_rows(struct table *t, enum rows_kind kind, uint8_t before, uint8_t after,
                     struct span rows)
{
    struct rows_event event = {.kind = kind,
                               .column_count = 2 + t->definition.hidden_count,
                               .before_columns = {&before, 1},
                               .after_columns = {&after, 1},
                               .rows = rows};

    return decoder_add_event(t->decoder, &event, t->changes, &t->row_count, &err);
}

static bool insert(struct table *t, const char *rows)
{
    return add_rows(t, ROWS_INSERT, 0, 0xff, bytes_set(&t->bytes, rows));
}

static struct span join(struct table *t, const char *start, const char *end)
{
    bytes_set(&t->bytes, start);
    bytes_append(&t->bytes, end);
    return buf_span(&t->bytes);
}

/* Readies both paths, and gives the sample's result row. */
static struct span open_sample(struct table *t, const struct sample *sample)
{
    open_table(t, "int", sample->type, NULL);
    assert_ok(use_map_bytes(t, join(t, "03", sample->map), 2, 0));
    assert_ok(decoder_begin_result(t->decoder, (struct span){join(t, "03", sample->result).data, 2},
                                   &err));
    return join(t, "00 00 01000000", sample->result + 2);
}

static void assert_value(struct table *t, size_t row, const char *notation)
{
    const struct column *column = &t->changes->added.columns[1];
    struct span expected = bytes_set(&t->bytes, notation);
    struct span found =
        column->width == 0
            ? column_span(column, row)
            : (struct span){(uint8_t *)column->values + row * column->width, column->width};

    if (column_is_null(column, row) || !span_equal(found, expected))
        test_fail(__FILE__, __LINE__, "%s, row %zu", t->definition.columns[1].type, row);
}

static void both_paths_give_the_same_value(void **state)
{
    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct table t;
        struct buf sql = {0};
        struct span row = open_sample(&t, sample);

        assert_ok(decoder_add_result_rows(t.decoder, &row, 1, &t.changes->added, &err));
        if (sample->literal) {
            assert_ok(decoder_append_literal(t.decoder, row, 1, &sql, &err));
            assert_string_equal(buf_text(&sql), sample->literal);
        }
        assert_ok(add_rows(&t, ROWS_INSERT, 0, 3, join(&t, "00 01000000", sample->logged)));
        assert_ok(insert(&t, "02 02000000"));
        assert_value(&t, 0, sample->lake);
        assert_value(&t, 1, sample->lake);
        assert_true(column_is_null(&t.changes->added.columns[1], 2));
        buf_free(&sql);
        close_table(&t);
    }
}

static void damaged_rows_add_valid_values_or_nothing(void **state)
{
    struct buf copy = {0};
    uint64_t seed = 1;

    (void)state;
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct table t;

        open_sample(&t, sample);

        struct batch *batch = &t.changes->added;

        for (int i = 0; i < 2000; i++, batch_truncate(batch, 0)) {
            struct span row = join(&t, "00 00 01000000", sample->result + 2);
            size_t sound_len = t.bytes.len;
            size_t added = 0;

            row = damage_into(&copy, row, &seed);
            added += decoder_add_result_rows(t.decoder, &row, 1, batch, &err);
            if (decoder_append_literal(t.decoder, row, 1, &t.bytes, &err))
                assert_true(t.bytes.len > sound_len);
            t.row_count = 0;
            if (use_map_bytes(&t, damage_into(&copy, join(&t, "03", sample->map), &seed), 2, 0)) {
                row = damage_into(&copy, join(&t, "00 01000000", sample->logged), &seed);
                if (!add_rows(&t, ROWS_INSERT, 0, 3, row))
                    assert_int_equal(t.row_count, 0);
            }
            assert_int_equal(batch->count, added + t.row_count);
            for (size_t k = 0; t.schema.fields[1].type.id == TYPE_STRING && k < batch->count; k++)
                assert_true(utf8_is_valid(column_span(&batch->columns[1], k)));
        }
        close_table(&t);
    }
    buf_free(&copy);
}

static void a_long_event_keeps_its_order_or_leaves_no_trace(void **state)
{
    struct table t;
    struct buf rows = {0};

    (void)state;
    open_table(&t, "int", "varbinary(9)", NULL);
    assert_ok(use_map(&t, "030f 0900", 2, 0));
    for (uint64_t key = 0; key < 2000; key++) {
        buf_append_le(&rows, key << 8, 5);
        buf_append_le(&rows, 1 | (key & 0xff) << 8, 2);
    }
    assert_fails(add_rows(&t, ROWS_UPDATE, 3, 3, (struct span){rows.data, rows.len - 1}),
                 "not fit");
    assert_int_equal(changes_bytes(t.changes) + t.row_count, 0);
    assert_ok(add_rows(&t, ROWS_UPDATE, 3, 3, buf_span(&rows)));
    assert_true(t.row_count == 1000 && t.changes->steps.len == 2000);
    for (size_t i = 0; i < 1000; i++) {
        assert_int_equal(((int32_t *)t.changes->removed.columns[0].values)[i], 2 * i);
        assert_int_equal(column_span(&t.changes->added.columns[1], i).data[0], (2 * i + 1) & 0xff);
        assert_int_equal(load_le(t.changes->steps.data + 2 * i, 2),
                         CHANGE_REMOVE | CHANGE_ADD << 8);
    }
    buf_free(&rows);
    close_table(&t);
}

static void images_need_only_the_fields_that_are_kept(void **state)
{
    struct table t;

    (void)state;
    open_table(&t, "int", "tinyint", NULL);
    t.definition.hidden_count = 1;
    assert_ok(use_map(&t, "030108", 3, 0));
    assert_ok(insert(&t, "00 01000000 05 0102030405060708"));
    assert_ok(add_rows(&t, ROWS_UPDATE, 1, 3, bytes_set(&t.bytes, "00 01000000  00 01000000 06")));
    assert_value(&t, 1, "06000000");
    assert_fails(add_rows(&t, ROWS_INSERT, 0, 1, bytes_set(&t.bytes, "00 01000000")),
                 "lacks column c1; set binlog_row_image");
    assert_fails(add_rows(&t, ROWS_DELETE, 2, 0, bytes_set(&t.bytes, "00 01")), "lacks column c0");
    assert_true(decoder_lacked_values(t.decoder));
    assert_fails(insert(&t, "00 01"), "not fit");
    assert_false(decoder_lacked_values(t.decoder));
    close_table(&t);
}

static bool pick(struct table *t, uint8_t before, uint8_t after, struct span rows,
                 struct picked_rows *picked)
{
    struct rows_event event = {.kind = ROWS_UPDATE,
                               .column_count = 2,
                               .before_columns = {&before, 1},
                               .after_columns = {&after, 1},
                               .rows = rows};

    return decoder_pick_columns(t->decoder, &event, picked, &err);
}

static void columns_are_picked_from_partial_images(void **state)
{
    struct table t;
    struct picked_rows picked;
    struct buf copy = {0};
    uint64_t seed = 3;

    (void)state;
    open_table(&t, "int", "tinyint", NULL);
    picked_rows_init(&picked, &t.schema);
    assert_ok(use_map(&t, "0301", 2, 0));
    assert_ok(pick(&t, 1, 2, bytes_set(&t.bytes, "00 07000000  00 05"), &picked));
    assert_true(column_is_null(&picked.before.columns[1], 0));
    assert_int_equal(*(int32_t *)picked.after.columns[0].values, 7);
    assert_int_equal(*(int32_t *)picked.after.columns[1].values, 5);
    assert_memory_equal(picked.changed.data, "\0\1", 2);
    assert_fails(pick(&t, 2, 3, bytes_set(&t.bytes, "00 05  00 07000000 05"), &picked),
                 "lacks column c0");
    bytes_set(&t.bytes, "00 07000000 05  00 08000000 05    00 09000000 00  02 09000000");
    assert_ok(pick(&t, 3, 3, buf_span(&t.bytes), &picked));
    assert_memory_equal(picked.changed.data, "\1\0\0\1", 4);
    for (int i = 0; i < 2000; i++) {
        if (pick(&t, (uint8_t)test_random(&seed), (uint8_t)test_random(&seed),
                 damage_into(&copy, buf_span(&t.bytes), &seed), &picked))
            assert_int_equal(picked.changed.len, picked.before.count + picked.after.count);
    }
    buf_free(&copy);
    picked_rows_free(&picked);
    close_table(&t);
}

static void table_maps_must_agree_with_the_definition(void **state)
{
    struct table t;
    struct buf copy = {0};
    uint64_t seed = 2;

    (void)state;
    open_table(&t, "int unsigned", "varchar(5)", NULL);
    assert_ok(use_map(&t, "030f 1400 010180 02012d", 2, 6));
    assert_fails(use_map(&t, "030f03 1400", 3, 0), "3 columns where 2");
    assert_fails(use_map(&t, "080f 1400", 2, 0), "another type for column c0");
    assert_fails(use_map(&t, "030f 1800", 2, 0), "another type for column c1");
    assert_fails(use_map(&t, "030f 1400 010100", 2, 3), "another signedness for column c0");
    assert_fails(use_map(&t, "030f 1400 02032d003f", 2, 5), "another character set for column c1");
    assert_fails(insert(&t, "02 01000000"), "does not fit");
    for (int i = 0; i < 20000; i++) {
        struct span sound = bytes_set(&t.bytes, "030f 1400 010180 02032d002e 0303fcff00");
        struct span map = damage_into(&copy, sound, &seed);

        if (use_map_bytes(&t, map, 2, map.len - MIN(map.len, 4)))
            assert_memory_equal(map.data, sound.data, 4);
    }
    buf_free(&copy);
    close_table(&t);
}

static void zero_dates_are_counted_or_refused(void **state)
{
    struct table t;

    (void)state;
    open_table(&t, "date", "date", NULL);
    assert_ok(use_map(&t, "0a0a", 2, 0));
    assert_ok(insert(&t, "00 9f630f 000000   00 9f630f 5fce0f   02 9f630f"));
    assert_fails(insert(&t, "00 9f630f 000000   02 000000"), "dates-as-string.columns");
    assert_int_equal(decoder_take_zero_dates(t.decoder), 2);
    assert_int_equal(decoder_take_zero_dates(t.decoder), 0);
    assert_true(t.changes->added.count == 3 && column_is_null(&t.changes->added.columns[1], 1));
    close_table(&t);
}

static void fills_the_types_of_an_existing_table(void **state)
{
    struct table t;

    (void)state;
    open_table(
        &t, "int", "tinyint",
        &(struct field){.id = 2, .name = "c1", .type = {TYPE_DECIMAL, 20, 2}, .nullable = false});
    assert_ok(use_map(&t, "0301", 2, 0));
    assert_ok(insert(&t, "00 01000000 ff"));
    assert_value(&t, 0, "9cffffffffffffffffffffffffffffff");
    assert_fails(insert(&t, "02 01000000"), "column c1: a value is NULL");
    assert_int_equal(err.kind, ERROR_TABLE);
    close_table(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_paths_give_the_same_value),
        cmocka_unit_test(damaged_rows_add_valid_values_or_nothing),
        cmocka_unit_test(a_long_event_keeps_its_order_or_leaves_no_trace),
        cmocka_unit_test(images_need_only_the_fields_that_are_kept),
        cmocka_unit_test(columns_are_picked_from_partial_images),
        cmocka_unit_test(table_maps_must_agree_with_the_definition),
        cmocka_unit_test(zero_dates_are_counted_or_refused),
        cmocka_unit_test(fills_the_types_of_an_existing_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
