#include "base/alloc.h"
#include "support/damage.h"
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

static void text_of_the_first_release_reads_as_partial(void **state)
{
    static const char text[] =
        "{\"database\":\"shop\",\"name\":\"t\",\"columns\":[{\"name\":\"id\",\"type\":\"int\","
        "\"nullable\":false},{\"name\":\"e\",\"type\":\"enum('a')\",\"charset\":\"utf8\","
        "\"collation\":\"utf8_bin\",\"nullable\":true,\"labels\":[\"a\"]}],\"hidden\":1,"
        "\"key\":{\"name\":\"PRIMARY\",\"parts\":[{\"column\":0,\"descending\":true,"
        "\"prefix\":false}]}}";
    struct table_definition table, current;
    struct error err;

    (void)state;
    assert_ok(definition_from_text(text, &table, &err));
    assert_true(table.is_partial && table.hidden_count == 1 && table.key.parts[0].descending);

    char *again = definition_to_text(&table);

    assert_string_equal(again, text);
    definition_copy(&current, &table);
    current.is_partial = false;
    current.engine = xstrdup("innodb");
    current.columns[1].nullable = false;
    assert_false(definition_complete(&table, &current));
    current.columns[1].nullable = true;
    assert_true(definition_complete(&table, &current) && !table.is_partial);
    assert_string_equal(table.engine, "innodb");
    free(again);
    definition_free(&table);
    definition_free(&current);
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
        damage_into(&copy, span_of_text(text), &seed);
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

/* Maps a table of an INT key and one more column. `lake` is that column's field, if it exists. */
static bool map_column(const char *source, struct field *lake, struct field *mapped)
{
    struct table_definition table;
    struct schema existing = {0}, schema;
    struct error err;

    source_table_init(&table, (const char *[]){"int", source, NULL});
    schema_add_field(&existing, (struct field){.id = 1, .name = "c0", .type = {.id = TYPE_INT}});
    if (lake) {
        lake->name = "c1";
        schema_add_field(&existing, *lake);
    }

    bool ok = definition_map(&table, &defaults, lake ? &existing : NULL, &schema, &err);

    if (ok)
        *mapped = schema.fields[1];
    else
        assert_int_equal(err.kind, ERROR_TABLE);
    schema_free(&schema);
    schema_free(&existing);
    definition_free(&table);
    return ok;
}

static void assert_same_detail(struct type_detail a, struct type_detail b)
{
    assert_true(a.form == b.form && a.length == b.length && a.has_precision == b.has_precision &&
                a.precision == b.precision);
}

static void widths_lengths_and_precisions_are_declared(void **state)
{
    static const struct {
        const char *source;
        struct type_detail detail;
    } cases[] = {
        {"tinyint", {.form = FORM_TINYINT}},
        {"tinyint unsigned", {.form = FORM_SMALLINT}},
        {"smallint", {.form = FORM_SMALLINT}},
        {"smallint unsigned", {0}},
        {"year", {0}},
        {"char(7)", {.form = FORM_PADDED, .length = 7}},
        {"char(0)", {0}},
        {"varbinary(300)", {.length = 300}},
        {"tinytext", {0}},
        {"bit(1)", {0}},
        {"bit(9)", {.form = FORM_PADDED, .length = 2}},
        {"datetime", {.has_precision = true}},
        {"timestamp(4)", {.has_precision = true, .precision = 4}},
        {"time(3)", {0}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct field field = {0}, again = {0};

        assert_true(map_column(cases[i].source, NULL, &field));
        assert_same_detail(field.detail, cases[i].detail);
        assert_true(map_column(cases[i].source, &field, &again));
    }
}

static void existing_limits_are_kept_and_must_hold_every_value(void **state)
{
    static const struct {
        const char *fits;
        const char *exceeds;
        enum type_id type;
        struct type_detail detail;
    } cases[] = {
        {"tinyint", "tinyint unsigned", TYPE_INT, {.form = FORM_TINYINT}},
        {"year", "smallint unsigned", TYPE_INT, {.form = FORM_SMALLINT}},
        {"char(5)", "varchar(6)", TYPE_STRING, {.length = 5}},
        {"tinytext", "text", TYPE_STRING, {.length = 255}},
        {"enum('éé','a')", "set('é','a')", TYPE_STRING, {.length = 2}},
        {"time(2)", "time(3)", TYPE_STRING, {.length = 13}},
        {"decimal(4,3)", "decimal(4,4)", TYPE_STRING, {.length = 6}},
        {"datetime", "json", TYPE_STRING, {.length = 19}},
        {"bit(16)", "bit(17)", TYPE_BINARY, {.form = FORM_PADDED, .length = 2}},
        {"datetime(1)", "datetime(3)", TYPE_TIMESTAMP, {.has_precision = true, .precision = 2}},
        {NULL, "int", TYPE_INT, {.form = FORM_TIME}},
        {NULL, "varbinary(16)", TYPE_BINARY, {.form = FORM_UUID, .length = 16}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct field lake = {
            .id = 2, .type = {.id = cases[i].type}, .nullable = true, .detail = cases[i].detail};
        struct field field = {0};

        assert_false(map_column(cases[i].exceeds, &lake, &field));
        if (cases[i].fits) {
            assert_true(map_column(cases[i].fits, &lake, &field));
            assert_same_detail(field.detail, cases[i].detail);
        }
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
        cmocka_unit_test(text_of_the_first_release_reads_as_partial),
        cmocka_unit_test(text_form_survives_a_round_trip_and_damage),
        cmocka_unit_test(an_existing_type_wins_only_if_it_loses_nothing),
        cmocka_unit_test(widths_lengths_and_precisions_are_declared),
        cmocka_unit_test(existing_limits_are_kept_and_must_hold_every_value),
        cmocka_unit_test(an_existing_table_needs_the_same_columns_and_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
