#include "base/alloc.h"
#include "lake/paimon/types.h"
#include "support/damage.h"
#include "support/paimon_lake.h"

/* With ' for ". */
#define DOCUMENT(version, type, partition, primary, options)                                       \
    "{'version':" version ",'id':4,'highestFieldId':7,'comment':'kept','fields':["                 \
    "{'id':0,'name':'a','type':'BIGINT NOT NULL','description':'first'},"                          \
    "{'id':5,'name':'b','type':'VARCHAR(9) NOT NULL'},{'id':3,'name':'c','type':" type "}],"       \
    "'partitionKeys':[" partition "],'primaryKeys':[" primary "],'options':{" options "}}"
#define WITH_OPTIONS(options) DOCUMENT("3", "'DATE'", "", "'a','b'", options)

static char *json_of(const char *text)
{
    char *json = xstrdup(text);

    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

static bool parse(struct paimon_schema *schema, const char *text, struct error *err)
{
    char *json = json_of(text);
    bool ok = paimon_schema_parse(schema, span_of_text(json), true, err);

    free(json);
    return ok;
}

static void types_are_spelled_as_java_does(void **state)
{
    static const char *const types[][2] = {
        {"BOOLEAN"},
        {"TINYINT NOT NULL"},
        {"SMALLINT"},
        {"INT"},
        {"BIGINT"},
        {"FLOAT"},
        {"DOUBLE"},
        {"DECIMAL(38, 38)"},
        {"DATE"},
        {"TIME(0)"},
        {"TIMESTAMP(0)"},
        {"TIMESTAMP(6) WITH LOCAL TIME ZONE NOT NULL"},
        {"STRING"},
        {"VARCHAR(20)"},
        {"CHAR(3)"},
        {"BYTES"},
        {"VARBINARY(4)"},
        {"BINARY(16)"},
        {"VARCHAR(2147483647)", "STRING"},
        {"timestamp", "TIMESTAMP(6)"},
        {"DECIMAL(5)", "DECIMAL(5, 0)"},
        {"TIMESTAMP_LTZ(3)", "TIMESTAMP(3) WITH LOCAL TIME ZONE"},
    };
    static const char *const lacking[] = {
        "",
        "VARIANT",
        "TIMESTAMP(9)",
        "DECIMAL(39, 0)",
        "DECIMAL(3, 4)",
        "CHAR(0)",
        "INT(3)",
        "VARCHAR(99999999999999999999)",
        "VARCHAR(3",
        "INTX",
    };
    struct field field = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        assert_true(paimon_type_parse(types[i][0], &field));

        char *text = paimon_type_text(&field);

        assert_string_equal(text, types[i][types[i][1] != NULL]);
        free(text);
    }
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        assert_false(paimon_type_parse(lacking[i], &field));
}

static void keys_and_options_are_derived(void **state)
{
    struct paimon_schema schema;
    struct error err;

    (void)state;
    assert_ok(
        parse(&schema,
              DOCUMENT("3", "'DATE'", "'c'", "'b','c','a'",
                       "'bucket':'8','bucket-key':'a','num-sorted-run.compaction-trigger':'3',"
                       "'target-file-size':'1 mb','file.compression':'SNAPPY',"
                       "'snapshot.time-retained':'5 min','sink.parallelism':'2'"),
              &err));
    assert_int_equal(schema.columns.key_count, 3);
    assert_int_equal(schema.key.field_count, 2);
    assert_int_equal(schema.key.fields[0].id, 5);
    assert_int_equal(schema.bucket_key.field_count, 1);
    assert_int_equal(schema.options.stop_trigger, 6);
    assert_int_equal(schema.options.level_count, 4);
    assert_int_equal(schema.options.target_file_bytes, MIB);
    assert_int_equal(schema.options.file_codec, CODEC_SNAPPY);
    assert_int_equal(schema.options.snapshot_retention_ms, 300000);
    paimon_schema_free(&schema);

    assert_ok(parse(&schema, DOCUMENT("3", "'DATE'", "'c'", "'a'", ""), &err));
    assert_int_equal(schema.columns.key_count, 1);
    assert_int_equal(schema.partition.field_count, 1);
    assert_int_equal(schema.options.bucket, PAIMON_DYNAMIC_BUCKETS);
    assert_int_equal(schema.options.stats_mode.length, 16);
    paimon_schema_free(&schema);
}

static void a_new_option_keeps_all_else(void **state)
{
    struct paimon_schema base;
    struct paimon_schema next;
    struct error err;

    (void)state;
    assert_ok(parse(&base, WITH_OPTIONS("'bucket':'2','other':'x'"), &err));
    assert_ok(paimon_schema_with_option(&next, &base, "bucket", "5", &err));

    char *text = paimon_schema_text(&next);

    assert_int_equal(next.id, 5);
    assert_int_equal(next.options.bucket, 5);
    assert_contains(text, "\"highestFieldId\":7,\"comment\":\"kept\"");
    assert_contains(text, "\"description\":\"first\"");
    assert_contains(text, "\"other\":\"x\"");
    free(text);
    paimon_schema_free(&next);
    paimon_schema_free(&base);
}

static void what_we_do_not_implement_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {DOCUMENT("3", "'INT'", "", "", ""), "no primary key"},
        {DOCUMENT("3", "'INT'", "'a'", "'a'", ""), "cover the whole primary key"},
        {DOCUMENT("3", "'INT'", "'z'", "'a'", ""), "'z'"},
        {DOCUMENT("3", "'DOUBLE'", "'c'", "'a'", ""), "partition column 'c' has the type DOUBLE"},
        {DOCUMENT("3", "{'type':'ARRAY','element':'INT'}", "", "'a'", ""),
         "'c' has the type ARRAY"},
        {DOCUMENT("2", "'INT'", "", "'a'", ""), "'file.format' = 'orc'"},
        {WITH_OPTIONS("'deletion-vectors.enabled':'true'"), "'deletion-vectors.enabled'"},
        {WITH_OPTIONS("'merge-engine':'aggregation'"), "where it is deduplicate"},
        {WITH_OPTIONS("'sequence.field':'c'"), "'sequence.field'"},
        {WITH_OPTIONS("'bucket':'-2'"), "'bucket' = '-2'"},
        {WITH_OPTIONS("'bucket':'0'"), "'bucket' is 0"},
        {WITH_OPTIONS("'bucket-key':'a'"), "needs fixed buckets"},
        {WITH_OPTIONS("'bucket':'2','bucket-key':'c'"), "cannot hold 'c'"},
        {WITH_OPTIONS("'file.compression':'brotli'"), "'file.compression' = 'brotli'"},
        {WITH_OPTIONS("'data-file.prefix':'../x'"), "'data-file.prefix'"},
        {WITH_OPTIONS("'snapshot.num-retained.max':'3'"), "'snapshot.num-retained.min'"},
    };
    struct field field = {.name = "_KEY_id", .type = {.id = TYPE_LONG}};
    struct paimon_schema schema;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(&schema, cases[i][0], &err), cases[i][1]);
        assert_int_equal(err.kind, ERROR_TABLE);
    }
    assert_fails(paimon_schema_create(&schema, &(struct schema){&field, 1, (size_t[]){0}, 1}, NULL,
                                      NULL, &err),
                 "'_KEY_id'");
}

static void damaged_schemas_are_refused_or_whole(void **state)
{
    char *json = json_of(DOCUMENT("3", "'DECIMAL(20, 3)'", "'c'", "'a','b','c'",
                                  "'bucket':'8','bucket-key':'a,b','target-file-size':'1mb',"
                                  "'metadata.stats-mode':'truncate(4)'"));
    uint64_t seed = 3;
    size_t accepted = 0;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        struct buf damaged = damaged_copy(span_of_text(json), &seed);
        struct paimon_schema schema;
        struct error err;

        if (paimon_schema_parse(&schema, buf_span(&damaged), true, &err)) {
            assert_true(schema.bucket_key.field_count > 0 && schema.options.bucket != 0);
            accepted++;
        }
        paimon_schema_free(&schema);
        buf_free(&damaged);
    }
    assert_in_range(accepted, 10, 19000);
    free(json);
}

static void snapshots_survive_a_round_trip_and_damage(void **state)
{
    const struct paimon_snapshot original = {
        .id = 7,
        .kind = PAIMON_OVERWRITE,
        .time_ms = 9,
        .base_list = "b",
        .delta_list = "d",
        .index_manifest = "i",
        .has_watermark = true,
        .watermark = INT64_MIN,
        .progress = "\"\u00e9\n",
        .definition_file = "f",
    };
    struct paimon_snapshot read;
    struct error err;
    uint64_t seed = 4;
    char *text;
    char *again;

    (void)state;
    assert_ok(paimon_snapshot_text(&original, "me", &text, &err));
    assert_ok(paimon_snapshot_parse(&read, span_of_text(text), &err));
    assert_ok(paimon_snapshot_text(&read, "me", &again, &err));
    assert_string_equal(again, text);
    assert_string_equal(read.progress, original.progress);
    assert_int_equal(read.watermark, INT64_MIN);
    paimon_snapshot_free(&read);
    for (int i = 0; i < 20000; i++) {
        struct buf damaged = damaged_copy(span_of_text(text), &seed);

        if (paimon_snapshot_parse(&read, buf_span(&damaged), &err))
            assert_true(read.id > 0 && !strchr(read.base_list, '/') && read.delta_list &&
                        !read.progress == !read.definition_file);
        paimon_snapshot_free(&read);
        buf_free(&damaged);
    }
    free(again);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_spelled_as_java_does),
        cmocka_unit_test(keys_and_options_are_derived),
        cmocka_unit_test(a_new_option_keeps_all_else),
        cmocka_unit_test(what_we_do_not_implement_is_refused_by_name),
        cmocka_unit_test(damaged_schemas_are_refused_or_whole),
        cmocka_unit_test(snapshots_survive_a_round_trip_and_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
