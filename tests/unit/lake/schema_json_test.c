#include "lake/iceberg/schema_json.h"

#include "support/test.h"

static json_t *schema_of_type(const char *type)
{
    return json_pack("{s:[{s:i,s:s,s:b,s:s}]}", "fields", "id", 1, "name", "c", "required", 0,
                     "type", type);
}

static bool parse(const char *type, struct schema *schema, struct error *err)
{
    json_t *json = schema_of_type(type);
    bool ok = schema_from_json(json, schema, err);

    json_decref(json);
    return ok;
}

static void time_uuid_and_fixed_come_back_as_they_were(void **state)
{
    static const char *const types[] = {"time", "uuid", "fixed[7]"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct schema schema = {0};
        struct error err;

        assert_ok(parse(types[i], &schema, &err));
        assert_int_equal(schema.fields[0].type.id, i == 0 ? TYPE_LONG : TYPE_BINARY);

        json_t *expected = schema_of_type(types[i]);
        json_t *found = schema_to_json(&schema);

        assert_true(
            json_equal(json_object_get(found, "fields"), json_object_get(expected, "fields")));
        json_decref(expected);
        json_decref(found);
        schema_free(&schema);
    }
}

static void malformed_types_are_refused(void **state)
{
    static const char *const types[] = {"fixed",     "fixed[0]", "fixed[7",
                                        "fixed[7]x", "time(3)",  "times"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct schema schema = {0};
        struct error err;

        assert_fails(parse(types[i], &schema, &err), types[i]);
        schema_free(&schema);
    }
}

static void a_uuid_partitions_only_by_bucket(void **state)
{
    struct schema schema = {0};
    struct error err;

    (void)state;
    assert_ok(parse("uuid", &schema, &err));
    for (int bucket = 0; bucket < 2; bucket++) {
        json_t *json = json_pack("{s:i,s:[{s:s,s:s,s:i,s:i}]}", "spec-id", 0, "fields", "name", "p",
                                 "transform", bucket ? "bucket[4]" : "identity", "source-id", 1,
                                 "field-id", 1000);
        struct iceberg_spec spec = {0};

        assert_int_equal(spec_from_json(json, &schema, NULL, &spec, &err), bucket);
        iceberg_spec_free(&spec);
        json_decref(json);
    }
    schema_free(&schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_uuid_and_fixed_come_back_as_they_were),
        cmocka_unit_test(malformed_types_are_refused),
        cmocka_unit_test(a_uuid_partitions_only_by_bucket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
