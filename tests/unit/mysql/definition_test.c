#include "base/alloc.h"
#include "support/source_table.h"
#include "support/test.h"

static const struct source_config defaults;
static const char *const sample_types[] = {"bigint(20) unsigned",
                                           "decimal(10,2)",
                                           "datetime(3)",
                                           "set('é','a''b')",
                                           "text /*M!100301 COMPRESSED*/",
                                           NULL};

static void reads_labels_with_quotes_escapes_and_commas(void **state)
{
    static const char *const expected[] = {"a'b", "c\\n", "e,f", "", "')", "\n\r"};
    struct strings labels = {0};
    struct error err;

    (void)state;
    assert_ok(column_type_labels("enum('a''b','c\\\\n','e,f','',''')','\\n\\r')", &labels, &err));
    assert_int_equal(labels.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(labels.items[i], expected[i]);
    assert_fails(column_type_labels("enum('a\\0b')", &labels, &err), "NUL");
    assert_fails(column_type_labels("enum(x'ff41')", &labels, &err), "not text");
    assert_fails(column_type_labels("enum('", &labels, &err), "not text");
    strings_free(&labels);
}

static void refuses_types_that_cannot_be_followed(void **state)
{
    struct column_type type;
    struct error err;

    (void)state;
    assert_fails(column_type_parse("xmltype", &type, &err), "xmltype is not supported");
    assert_fails(column_type_parse("decimal(66,0)", &type, &err), "not supported");
    assert_fails(column_type_parse("time(3) /* mariadb-5.3 */", &type, &err), "FORCE");
    assert_int_equal(err.kind, ERROR_TABLE);
    assert_ok(column_type_parse("time /* mariadb-5.3 */", &type, &err));
}

static void text_form_survives_a_round_trip_and_damage(void **state)
{
    struct table_definition table, read;
    struct schema schema;
    struct buf copy = {0};
    struct error err;
    uint64_t seed = 1;

    (void)state;
    source_table_init(&table, sample_types);
    table.hidden_count = 2;
    table.key.parts[0].descending = true;

    char *text = definition_to_text(&table);

    assert_ok(definition_from_text(text, &read, &err));

    char *again = definition_to_text(&read);

    assert_string_equal(again, text);
    assert_string_equal(read.columns[3].labels.items[1], "a'b");
    assert_true(read.hidden_count == 2 && read.key.parts[0].descending);
    assert_true(read.columns[4].parsed.is_compressed);
    definition_free(&read);
    for (int i = 0; i < 10000; i++) {
        bytes_mutate(&copy, span_of_text(text), &seed);
        if (!definition_from_text(buf_text(&copy), &read, &err))
            continue;
        assert_ok(definition_map(&read, &defaults, NULL, &schema, &err));
        schema_free(&schema);
        definition_free(&read);
    }
    free(text);
    free(again);
    buf_free(&copy);
    definition_free(&table);
}

static void an_existing_type_wins_only_if_it_loses_nothing(void **state)
{
    static const struct {
        const char *source;
        struct type lake;
        bool fits;
    } cases[] = {
        {"int", {.id = TYPE_LONG}, true},
        {"int unsigned", {.id = TYPE_INT}, false},
        {"bigint unsigned", {.id = TYPE_LONG}, false},
        {"int", {TYPE_DECIMAL, 12, 2}, true},
        {"int", {TYPE_DECIMAL, 11, 2}, false},
        {"tinyint(1)", {.id = TYPE_BOOLEAN}, true},
        {"tinyint(4)", {.id = TYPE_BOOLEAN}, false},
        {"float", {.id = TYPE_DOUBLE}, true},
        {"double", {.id = TYPE_FLOAT}, false},
        {"decimal(10,2)", {TYPE_DECIMAL, 30, 4}, true},
        {"decimal(10,2)", {TYPE_DECIMAL, 30, 1}, false},
        {"datetime", {.id = TYPE_STRING}, true},
        {"datetime", {.id = TYPE_TIMESTAMPTZ}, false},
        {"blob", {.id = TYPE_STRING}, false},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct table_definition table;
        struct schema existing = {0}, schema;
        struct error err;

        source_table_init(&table, (const char *[]){"int", cases[i].source, NULL});
        schema_add_field(
            &existing,
            (struct field){.id = 7, .name = "c1", .type = cases[i].lake, .nullable = true});
        schema_add_field(
            &existing,
            (struct field){.id = 9, .name = "c0", .type = {.id = TYPE_INT}, .nullable = false});
        assert_int_equal(definition_map(&table, &defaults, &existing, &schema, &err),
                         cases[i].fits);
        if (cases[i].fits)
            assert_true(schema.fields[1].id == 7 &&
                        type_equal(schema.fields[1].type, cases[i].lake));
        else
            assert_contains(err.message, "column c1 cannot hold every");
        schema_free(&schema);
        schema_free(&existing);
        definition_free(&table);
    }
}

static void an_existing_table_needs_the_same_columns_and_key(void **state)
{
    struct table_definition table;
    struct schema existing = {0}, schema;
    struct error err;

    (void)state;
    source_table_init(&table, (const char *[]){"int", "int", NULL});
    schema_add_field(
        &existing,
        (struct field){.id = 1, .name = "c1", .type = {.id = TYPE_INT}, .nullable = false});
    assert_fails(definition_map(&table, &defaults, &existing, &schema, &err), "has no column c0");
    schema_add_field(
        &existing,
        (struct field){.id = 2, .name = "c0", .type = {.id = TYPE_INT}, .nullable = false});
    schema_add_key(&existing, 0);
    assert_fails(definition_map(&table, &defaults, &existing, &schema, &err), "another key");
    schema_add_field(
        &existing,
        (struct field){.id = 3, .name = "old", .type = {.id = TYPE_INT}, .nullable = true});
    assert_fails(definition_map(&table, &defaults, &existing, &schema, &err), "has no column old");
    schema_free(&existing);
    definition_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_labels_with_quotes_escapes_and_commas),
        cmocka_unit_test(refuses_types_that_cannot_be_followed),
        cmocka_unit_test(text_form_survives_a_round_trip_and_damage),
        cmocka_unit_test(an_existing_type_wins_only_if_it_loses_nothing),
        cmocka_unit_test(an_existing_table_needs_the_same_columns_and_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
