#include "lake/iceberg/metadata.h"

#include <stdio.h>

#include "base/alloc.h"
#include "lake/iceberg/retention.h"
#include "support/damage.h"
#include "support/warehouse.h"

static struct error err;

static json_t *document_of(const struct iceberg_table *table)
{
    return json_load_file(table->metadata_location, 0, NULL);
}

static void assert_json(const json_t *json, const char *part)
{
    char *text = json_text(json);

    assert_contains(text, part);
    free(text);
}

static void properties_and_summaries_are_kept(void **state)
{
    struct warehouse *warehouse = *state;
    struct iceberg_table *table = warehouse_load(warehouse);
    struct properties texts = {0};

    properties_set(&texts, "kept", "\"引\"\n\\");
    properties_set(&texts, "format-version", "2");
    warehouse_commit(
        &table, (struct iceberg_commit){.schema = &warehouse->schema, .set_properties = &texts});
    warehouse_commit(&table, (struct iceberg_commit){.summary = &texts});
    iceberg_table_free(table);

    table = warehouse_load(warehouse);
    assert_int_equal(table->properties.keys.count, 2);
    assert_string_equal(
        properties_get(&table->properties, "write.metadata.delete-after-commit.enabled"), "true");
    assert_string_equal(properties_get(&table->properties, "kept"), "\"引\"\n\\");
    assert_string_equal(properties_get(&table->current->summary, "kept"), "\"引\"\n\\");
    assert_int_equal(table->schema.key_count, 1);

    struct iceberg_commit commit = {.summary = &texts};
    struct iceberg_table *next;
    size_t entries = warehouse_count_entries(warehouse, "lake/shop/orders/metadata");

    properties_set(&texts, "kept", "\xff");
    assert_fails(iceberg_commit(table, &commit, &next, &err), "'kept' is not valid UTF-8");
    assert_int_equal(warehouse_count_entries(warehouse, "lake/shop/orders/metadata"), entries);
    properties_free(&texts);
    iceberg_table_free(table);
}

static void a_float_key_is_no_identifier(void **state)
{
    struct warehouse *warehouse = *state;

    warehouse->schema.fields[0].type.id = TYPE_DOUBLE;

    struct iceberg_table *table = warehouse_advance(warehouse, 1);

    assert_int_equal(table->schema.key_count, 0);
    iceberg_table_free(table);
}

static void what_others_wrote_stays(void **state)
{
    struct iceberg_table *table = warehouse_advance(*state, 1);

    patch_metadata(table, "{'unknown': [1, {'a': null}], 'last-updated-ms': 9000000000000,"
                          " 'properties': {'write.metadata.previous-versions-max': '2'},"
                          " 'refs': {'main': {'max-ref-age-ms': 5}, 'v1': {'type': 'tag'}}}");
    iceberg_table_free(table);
    table = warehouse_advance(*state, 3);

    json_t *document = document_of(table);

    assert_json(document, "\"unknown\":[1,{\"a\":null}]");
    assert_json(document, "\"main\":{\"max-ref-age-ms\":5,\"snapshot-id\":");
    assert_json(document, "\"v1\":{\"type\":\"tag\"}");
    assert_int_equal(table->current->timestamp_ms, 9000000000003);
    assert_int_equal(json_array_size(json_object_get(document, "snapshot-log")), 4);
    assert_int_equal(json_array_size(json_object_get(document, "metadata-log")), 2);
    assert_json(json_array_get(json_object_get(document, "metadata-log"), 1), "/v3.metadata.json");
    json_decref(document);
    iceberg_table_free(table);
}

static void gzip_versions_are_read(void **state)
{
    struct iceberg_table *table = warehouse_advance(*state, 1);
    char *path = xasprintf("%s/metadata/v2.gz.metadata.json", table->location);
    json_t *document = document_of(table);
    char *text = json_text(document);
    struct buf packed = {0};

    codec_compress(CODEC_GZIP, 0, span_of_text(text), &packed);
    overwrite_file(path, buf_span(&packed));
    iceberg_table_free(table);
    table = warehouse_advance(*state, 1);
    assert_contains(table->metadata_location, "/v3.metadata.json");
    assert_int_equal(table->snapshot_count, 2);
    iceberg_table_free(table);
    buf_free(&packed);
    json_decref(document);
    free(text);
    free(path);
}

static bool note_number(const struct iceberg_snapshot *snapshot, void *numbers)
{
    buf_printf(numbers, "%d", (int)snapshot->sequence_number);
    return true;
}

static void assert_ancestry(const struct warehouse *warehouse, const char *expected)
{
    struct iceberg_table *table = warehouse_load(warehouse);
    struct buf numbers = {0};

    assert_ok(iceberg_table_walk(table, note_number, &numbers, &err));
    assert_string_equal(buf_text(&numbers), expected);
    buf_free(&numbers);
    iceberg_table_free(table);
}

static void the_walk_shows_rollbacks_and_expiry(void **state)
{
    struct iceberg_table *second = warehouse_advance(*state, 2);
    struct iceberg_table *table = warehouse_advance(*state, 1);
    char *rollback = xasprintf("{'current-snapshot-id': %lld}", (long long)second->current->id);

    assert_ancestry(*state, "321");
    patch_metadata(table, rollback);
    iceberg_table_free(table);
    table = warehouse_advance(*state, 1);
    assert_ancestry(*state, "421");

    json_t *document = document_of(table);

    json_array_remove(json_object_get(document, "snapshots"), 0);
    json_dump_file(document, table->metadata_location, 0);
    assert_ancestry(*state, "42");
    patch_metadata(table, "{'current-snapshot-id': -1}");
    assert_ancestry(*state, "");
    json_decref(document);
    free(rollback);
    iceberg_table_free(table);
    iceberg_table_free(second);
}

static void a_circle_of_parents_is_an_error(void **state)
{
    struct iceberg_table *table = warehouse_advance(*state, 1);
    struct buf numbers = {0};

    patch_metadata(table, "{'current-snapshot-id': 7, 'snapshots': [{'snapshot-id': 7,"
                          " 'parent-snapshot-id': 7, 'timestamp-ms': 1, 'manifest-list': '/l',"
                          " 'summary': {'total-data-files': '0', 'total-delete-files': '0',"
                          " 'total-files-size': '0', 'total-records': '0',"
                          " 'total-position-deletes': '0', 'total-equality-deletes': '0'}}]}");
    iceberg_table_free(table);
    table = warehouse_load(*state);
    assert_fails(iceberg_table_walk(table, note_number, &numbers, &err), "parent-snapshot-id");
    buf_free(&numbers);
    iceberg_table_free(table);
}

#define WITH_TYPE(type)                                                                            \
    "{'schemas': [{'schema-id': 0, 'fields': [{'id': 1, 'name': 'c', 'type': " type "}]}]}"
#define WITH_TRANSFORM(transform)                                                                  \
    "{'partition-specs': [{'spec-id': 0, 'fields': [{'source-id': 1, 'field-id': 1000,"            \
    " 'name': 'p', 'transform': '" transform "'}]}]}"

static void what_we_lack_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"{'format-version': 1}", "format version 1"},
        {"{'format-version': 3}", "format version 3"},
        {WITH_TYPE("'variant'"), "column 'c' has type variant"},
        {WITH_TYPE("'timestamp_ns'"), "type timestamp_ns"},
        {WITH_TYPE("'decimal(39, 2)'"), "type decimal(39, 2)"},
        {WITH_TYPE("'decimal(9, 2'"), "type decimal(9, 2,"},
        {WITH_TYPE("{'type': 'list'}"), "column 'c' has type list"},
        {WITH_TRANSFORM("zorder"), "'p' has transform zorder"},
        {WITH_TRANSFORM("bucket[0]"), "transform bucket[0]"},
        {"{'current-snapshot-id': 5}", "current-snapshot-id"},
        {"{'last-sequence-number': 0}", "last-sequence-number"},
    };
    struct warehouse *warehouse = *state;
    struct iceberg_table *table = warehouse_advance(warehouse, 1);
    json_t *original = document_of(table);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct iceberg_table *loaded;

        patch_metadata(table, cases[i][0]);
        assert_fails(iceberg_table_load(warehouse->catalog, "shop", "orders", &loaded, &err),
                     cases[i][1]);
        assert_int_equal(err.kind, ERROR_TABLE);
        json_dump_file(original, table->metadata_location, 0);
    }
    json_decref(original);
    iceberg_table_free(table);
}

/* Does all that a commit would do with the document, short of writing. */
static bool use_table(const struct warehouse *warehouse)
{
    struct iceberg_snapshot snapshot = {.id = 1, .manifest_list = "/list"};
    struct iceberg_table *table = NULL;
    struct expired_history history = {0};
    struct strings expired = {0};
    struct buf numbers = {0};
    json_t *document = NULL;
    bool ok = iceberg_table_load(warehouse->catalog, "shop", "orders", &table, &err) &&
              iceberg_table_walk(table, note_number, &numbers, &err) &&
              (document = document_of(table)) && metadata_change_properties(document, NULL, &err) &&
              metadata_start_version(document, "/previous", &err) &&
              metadata_add_snapshot(document, &snapshot, &err) &&
              retention_apply(document, &table->properties, INT64_MAX / 2, &history, &err);

    if (ok)
        metadata_trim_log(document, &table->properties, &expired);
    expired_history_free(&history);
    json_decref(document);
    buf_free(&numbers);
    strings_free(&expired);
    iceberg_table_free(table);
    return ok;
}

static void damaged_metadata_gives_errors(void **state)
{
    struct iceberg_table *table = warehouse_advance(*state, 2);
    uint64_t seed = 2;
    int refused = 0;

    patch_metadata(table, WITH_TRANSFORM("truncate[10]"));
    patch_metadata(table, WITH_TYPE("'decimal(20, 2)'"));
    assert_ok(use_table(*state));

    json_t *document = document_of(table);
    char *text = json_text(document);

    for (int round = 0; round < 2000; round++) {
        struct buf damaged = damaged_copy(span_of_text(text), &seed);

        overwrite_file(table->metadata_location, buf_span(&damaged));
        if (!use_table(*state)) {
            assert_int_equal(err.kind, ERROR_TABLE);
            refused++;
        }
        buf_free(&damaged);
    }
    assert_in_range(refused, 1000, 1999);
    free(text);
    json_decref(document);
    iceberg_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        hadoop_test(properties_and_summaries_are_kept),
        hadoop_test(a_float_key_is_no_identifier),
        hadoop_test(what_others_wrote_stays),
        hadoop_test(gzip_versions_are_read),
        hadoop_test(the_walk_shows_rollbacks_and_expiry),
        hadoop_test(a_circle_of_parents_is_an_error),
        hadoop_test(what_we_lack_is_refused_by_name),
        hadoop_test(damaged_metadata_gives_errors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
