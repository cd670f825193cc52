/* Iceberg's side of lake/reshape.h, lake/scan.h and lake/inspect.h, case by case. */
#include <unistd.h>

#include "base/alloc.h"
#include "lake/inspect.h"
#include "lake/reshape.h"
#include "support/damage.h"
#include "support/sink_fixture.h"

#define HOUR_MS (INT64_C(3600) * 1000)
#define ROWS 100

enum column_index {
    NUMBER,
    TEXT,
    REGION,
    VERSION,
    ROW
};

struct scene {
    struct fixture fixture;
    struct versions rows;
    struct schema next; /* Starts as a copy of the fixture's. */
};

static const struct size_estimate any_size = {0};
static const struct versions no_rows = {0};

static void write_version(struct scene *scene, size_t count, int64_t version)
{
    struct error err;

    assert_ok(fixture_apply(&scene->fixture, &scene->rows, 0, count, version, &err));
    assert_ok(fixture_commit(&scene->fixture, &err));
}

static void scene_init(struct scene *scene, const char *folder, const char *name, const char *terms)
{
    struct error err;

    *scene = (struct scene){0};
    fixture_init(&scene->fixture, folder, name, KEY_TEXT_AND_INT, terms);
    assert_ok(fixture_restart(&scene->fixture, &err));
    write_version(scene, ROWS, 1);
    schema_copy(&scene->next, &scene->fixture.schema);
}

static void scene_free(struct scene *scene)
{
    fixture_free(&scene->fixture);
    schema_free(&scene->next);
}

static void rename_field(struct field *field, const char *name)
{
    free(field->name);
    field->name = xstrdup(name);
}

static void add_new_field(struct schema *schema, char *name, bool nullable)
{
    schema_add_field(
        schema, (struct field){
                    .id = FIELD_ID_NEW, .name = name, .type.id = TYPE_LONG, .nullable = nullable});
}

static void remove_field(struct schema *schema, size_t index)
{
    free(schema->fields[index].name);
    schema->fields[index] = schema->fields[--schema->field_count];
}

/* Commits, and restarts on the schema that the table then has. */
static void commit_and_restart(struct scene *scene)
{
    struct fixture *fixture = &scene->fixture;
    struct error err;

    assert_ok(fixture_commit(fixture, &err));
    schema_free(&fixture->schema);
    schema_copy(&fixture->schema, sink_facts(fixture->sink).existing_schema);
    assert_ok(fixture_restart(fixture, &err));
}

static bool can_evolve_and_reset(struct scene *scene)
{
    bool can = sink_can_evolve(scene->fixture.sink, &scene->next);

    schema_free(&scene->next);
    schema_copy(&scene->next, &scene->fixture.schema);
    return can;
}

static void only_what_readers_can_follow_evolves(void **state)
{
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", "region");
    scene.next.fields[NUMBER].type.id = TYPE_LONG;
    scene.next.fields[VERSION].nullable = true;
    rename_field(&scene.next.fields[REGION], "area");
    remove_field(&scene.next, ROW);
    add_new_field(&scene.next, "row", true);
    assert_true(can_evolve_and_reset(&scene));

    add_new_field(&scene.next, "required", false);
    assert_false(can_evolve_and_reset(&scene));
    scene.next.fields[VERSION].type.id = TYPE_INT;
    assert_false(can_evolve_and_reset(&scene));
    scene.next.fields[REGION].nullable = false;
    assert_false(can_evolve_and_reset(&scene));
    schema_add_key(&scene.next, ROW);
    assert_false(can_evolve_and_reset(&scene));
    remove_field(&scene.next, REGION);
    assert_false(sink_can_evolve(scene.fixture.sink, &scene.next));
    assert_fails(sink_evolve(scene.fixture.sink, &scene.next, &err), "without a rewrite");
    assert_fails(sink_replace(scene.fixture.sink, &scene.next, any_size, &err),
                 "partition field `region`");
    assert_int_equal(err.kind, ERROR_TABLE);

    write_version(&scene, ROWS / 2, 2);
    fixture_assert_rows(&scene.fixture, &scene.rows);
    scene_free(&scene);
}

static void a_schema_appears_with_its_commit_and_ids_are_not_reused(void **state)
{
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", NULL);
    for (int32_t id = 6; id < 9; id++) {
        add_new_field(&scene.next, "added", true);
        assert_ok(sink_evolve(scene.fixture.sink, &scene.next, &err));
        assert_int_equal(scene.next.fields[ROW + 1].id, id);

        struct iceberg_table *before = fixture_table(&scene.fixture);

        commit_and_restart(&scene);

        struct iceberg_table *after = fixture_table(&scene.fixture);

        assert_int_equal(before->schema.field_count, 5);
        assert_int_equal(after->schema.field_count, 6);
        assert_int_equal(after->snapshot_count, before->snapshot_count + 1);
        fixture_table_free(before);
        fixture_table_free(after);

        remove_field(&scene.next, ROW + 1);
        assert_ok(sink_evolve(scene.fixture.sink, &scene.next, &err));
        commit_and_restart(&scene);
    }
    scene_free(&scene);
}

static void the_partition_rule_may_keep_a_columns_old_name(void **state)
{
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", "region");
    rename_field(&scene.next.fields[REGION], "area");
    add_new_field(&scene.next, "region", true);
    assert_ok(sink_evolve(scene.fixture.sink, &scene.next, &err));
    commit_and_restart(&scene);
    write_version(&scene, ROWS / 2, 2);
    fixture_assert_rows(&scene.fixture, &scene.rows);

    fixture_set_partition_key(&scene.fixture, "area");
    assert_ok(fixture_restart(&scene.fixture, &err));
    fixture_set_partition_key(&scene.fixture, "version");
    assert_fails(fixture_restart(&scene.fixture, &err), "partitioned by area");
    scene_free(&scene);
}

static void foreign_add_column(const struct fixture *fixture)
{
    json_t *metadata = foreign_begin(fixture);
    json_t *schema = json_array_get(json_object_get(metadata, "schemas"), 0);

    json_array_append_new(json_object_get(schema, "fields"),
                          json_pack("{s:i,s:s,s:b,s:s,s:s}", "id", 6, "name", "theirs", "required",
                                    false, "type", "long", "doc", "a note"));
    json_object_set_new(metadata, "last-column-id", json_integer(6));
    foreign_publish(fixture, metadata);
}

static void a_column_that_others_added_is_kept_or_stops_the_commit(void **state)
{
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "before", NULL);
    foreign_add_column(&scene.fixture);
    write_version(&scene, 1, 2);
    add_new_field(&scene.next, "ours", true);
    assert_ok(sink_evolve(scene.fixture.sink, &scene.next, &err));
    commit_and_restart(&scene);

    json_t *metadata = foreign_begin(&scene.fixture);
    json_t *fields =
        json_object_get(json_array_get(json_object_get(metadata, "schemas"), 1), "fields");

    assert_int_equal(scene.next.fields[ROW + 1].id, 7);
    assert_string_equal(json_string_value(json_object_get(json_array_get(fields, 6), "doc")),
                        "a note");
    json_decref(metadata);
    scene_free(&scene);

    scene_init(&scene, *state, "meanwhile", NULL);
    add_new_field(&scene.next, "ours", true);
    assert_ok(sink_evolve(scene.fixture.sink, &scene.next, &err));
    foreign_add_column(&scene.fixture);
    assert_fails(fixture_commit(&scene.fixture, &err), "someone changed the columns");
    scene_free(&scene);
}

static void a_replacement_is_fenced_and_outlasts_a_foreign_rewrite(void **state)
{
    struct scene scene;
    struct sink *rival;
    struct error err;

    scene_init(&scene, *state, "lake", "region");
    assert_ok(sink_open(scene.fixture.lake, "db", "t", &rival, &err));
    assert_ok(sink_replace(rival, &scene.next, any_size, &err));
    assert_ok(sink_replace(scene.fixture.sink, &scene.fixture.schema, any_size, &err));
    foreign_rewrite(&scene.fixture, &scene.rows, true);
    fixture_assert_rows(&scene.fixture, &scene.rows);

    scene.rows = no_rows;
    write_version(&scene, 3, 2);
    assert_fails(sink_commit(rival, (struct sink_state){"rival", "definition"}, &err),
                 "another engine");
    assert_fails(sink_drop_table(rival, &err), "another engine");
    fixture_assert_rows(&scene.fixture, &scene.rows);
    assert_int_equal(sink_facts(scene.fixture.sink).stats.data_files, 1);
    sink_free(rival);
    scene_free(&scene);
}

static void load_version(struct scene *scene, struct sink_load *load, size_t first, size_t count,
                         int64_t version)
{
    struct batch rows;
    struct error err;

    batch_init(&rows, &scene->fixture.schema);
    for (size_t key = first + count; key > first; key--)
        fixture_add_row(&scene->fixture, &rows, key - 1, version);
    assert_ok(sink_load_write(load, &rows, &err));
    assert_ok(sink_load_finish(load, &err));
    assert_ok(sink_load_add(load, &err));
    sink_load_free(load);
    batch_free(&rows);
}

static void changes_beat_carried_rows_which_beat_loaded_rows(void **state)
{
    struct versions expected = {.of = {0, 2, 3, 4}};
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", NULL);
    assert_ok(sink_replace(scene.fixture.sink, &scene.fixture.schema, any_size, &err));
    assert_ok(fixture_apply(&scene.fixture, &scene.rows, 0, 1, 0, &err));
    assert_ok(fixture_apply(&scene.fixture, &scene.rows, 1, 1, 2, &err));
    load_version(&scene, sink_load_begin_carried(scene.fixture.sink), 0, 3, 3);
    load_version(&scene, sink_load_begin(scene.fixture.sink), 0, 4, 4);
    assert_ok(fixture_commit(&scene.fixture, &err));
    fixture_assert_rows(&scene.fixture, &expected);
    scene_free(&scene);
}

static struct inspection inspect(const struct fixture *fixture)
{
    struct inspection inspection = {0};
    struct error err;

    assert_ok(sink_inspect(fixture->sink, &inspection, &err));
    return inspection;
}

static void age_snapshots(const struct fixture *fixture, int64_t age_ms)
{
    json_t *metadata = foreign_begin(fixture);
    size_t i;
    json_t *snapshot;

    json_array_foreach (json_object_get(metadata, "snapshots"), i, snapshot) {
        json_t *time = json_object_get(snapshot, "timestamp-ms");

        json_integer_set(time, json_integer_value(time) - age_ms);
    }
    foreign_publish(fixture, metadata);
}

static void a_tag_holds_its_files_for_its_own_time(void **state)
{
    struct upkeep_request tidy = {.goal = UPKEEP_TIDY, .memory_bytes = MIB};
    struct iceberg_files files = {0};
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", NULL);

    struct iceberg_table *old = fixture_table(&scene.fixture);

    assert_ok(iceberg_table_files(old, NULL, 0, &files, &err));
    age_snapshots(&scene.fixture, 1000 * HOUR_MS);
    assert_ok(sink_tag(scene.fixture.sink, "kept", 2 * HOUR_MS, &err));
    assert_ok(sink_replace(scene.fixture.sink, &scene.next, any_size, &err));
    assert_ok(fixture_commit(&scene.fixture, &err));
    assert_ok(sink_tag(scene.fixture.sink, "kept", 100 * HOUR_MS, &err));
    fixture_assert_rows(&scene.fixture, &no_rows);

    for (size_t tags_left = 2; tags_left-- > 0;) {
        age_snapshots(&scene.fixture, 3 * HOUR_MS / 2);
        fixture_keep_up(&scene.fixture, tidy);

        struct inspection inspection = inspect(&scene.fixture);

        assert_int_equal(inspection.tags.count, tags_left);
        assert_int_equal(access(files.items[0].path, F_OK) == 0, tags_left);
        inspection_free(&inspection);
    }
    iceberg_files_free(&files);
    fixture_table_free(old);
    scene_free(&scene);
}

static void a_dropped_table_leaves_nothing(void **state)
{
    for (enum catalog_type type = CATALOG_HADOOP; type <= CATALOG_JDBC; type++) {
        struct scene scene = {0};
        struct fixture *fixture = &scene.fixture;
        struct error err;

        fixture_init(fixture, *state, type == CATALOG_JDBC ? "jdbc" : "hadoop", KEY_LONG, "region");
        fixture->config.catalog_type = type;
        fixture->config.catalog_name = "cdclake";
        fixture->config.catalog_file = xasprintf("%s/catalog.db", (char *)*state);
        assert_ok(fixture_restart(fixture, &err));
        write_version(&scene, ROWS, 1);
        write_version(&scene, ROWS, 2);
        assert_ok(fixture_apply(fixture, &scene.rows, 0, 1, 3, &err));
        assert_ok(sink_drop_table(fixture->sink, &err));
        assert_int_equal(access(sink_facts(fixture->sink).location, F_OK), -1);
        assert_ok(fixture_restart(fixture, &err));
        assert_null(sink_facts(fixture->sink).existing_schema);
        free(fixture->config.catalog_file);
        scene_free(&scene);
    }
}

static enum error_kind fail_scan(struct scan *scan, const struct schema *fields)
{
    struct batch rows;
    struct error err;

    batch_init(&rows, fields);
    assert_fails(scan_next(scan, &rows, &err), ".parquet");
    batch_free(&rows);
    scan_free(scan);
    return err.kind;
}

static void a_scan_outlives_its_sink_and_tells_removed_files_from_lost_ones(void **state)
{
    struct iceberg_files files = {0};
    struct scene scene;
    struct fixture *fixture = &scene.fixture;
    struct error err;

    scene_init(&scene, *state, "lake", NULL);
    write_version(&scene, ROWS / 2, 2);

    struct scan *first = fixture_scan(fixture, &scene.next, MIB);
    struct scan *second = fixture_scan(fixture, &scene.next, MIB);

    sink_free(fixture->sink);
    assert_ok(sink_open(fixture->lake, "db", "t", &fixture->sink, &err));
    fixture_assert_scan(first, &scene.next, &scene.rows);
    foreign_rewrite(fixture, &scene.rows, true);
    assert_int_equal(fail_scan(second, &scene.next), ERROR_TRANSIENT);

    struct iceberg_table *table = fixture_table(fixture);

    assert_ok(fixture_restart(fixture, &err));
    assert_ok(iceberg_table_files(table, NULL, 0, &files, &err));
    assert_int_equal(unlink(files.items[0].path), 0);
    assert_int_not_equal(fail_scan(fixture_scan(fixture, &scene.next, MIB), &scene.next),
                         ERROR_TRANSIENT);
    iceberg_files_free(&files);
    fixture_table_free(table);
    scene_free(&scene);
}

static void an_inspection_counts_files_and_tells_writes_from_upkeep(void **state)
{
    struct scene scene;
    struct error err;

    scene_init(&scene, *state, "lake", "region");
    scene.fixture.config.delete_mode = DELETE_MODE_EQUALITY;
    assert_ok(fixture_restart(&scene.fixture, &err));
    write_version(&scene, 10, 5);
    write_version(&scene, 3, 4);

    struct inspection found = inspect(&scene.fixture);

    assert_true(found.has_key);
    assert_string_equal(found.partition_terms.items[0], "region");
    assert_int_equal(found.group_count, 2);
    assert_string_equal(found.groups[0].partition, "region=1");
    assert_int_equal(found.groups[0].rows, ROWS + 10);
    assert_int_equal(found.groups[0].small_files, 2);
    assert_int_equal(found.groups[0].equality_delete_files, 2);
    assert_int_equal(found.groups[0].delete_rows, 13);
    assert_string_equal(found.groups[1].partition, "region=null");
    assert_int_equal(found.groups[1].small_files, 0);
    assert_int_equal(found.last_compaction_ms, 0);
    inspection_free(&found);

    fixture_keep_up(&scene.fixture, (struct upkeep_request){UPKEEP_TIDY, .memory_bytes = MIB});
    found = inspect(&scene.fixture);
    assert_int_equal(found.writes_seen, 3);
    assert_true(found.last_compaction_ms > found.last_write_ms);
    assert_int_equal(found.groups[0].equality_delete_files, 0);
    inspection_free(&found);
    scene_free(&scene);
}

/* Version 1, with a nested column as the partition's source. */
static const char foreign_metadata[] =
    "{\"format-version\":1,\"location\":\"x\",\"last-updated-ms\":1,\"last-column-id\":5,"
    "\"schema\":{\"type\":\"struct\",\"fields\":[{\"id\":1,\"name\":\"a\",\"type\":\"uuid\"},"
    "{\"id\":2,\"name\":\"b\",\"type\":{\"type\":\"struct\",\"fields\":["
    "{\"id\":3,\"name\":\"c\",\"type\":\"timestamp_ns\"},{\"id\":4,\"name\":\"d\",\"type\":"
    "{\"type\":\"list\",\"element-id\":5,\"element\":\"int\"}}]}}]},"
    "\"partition-spec\":[{\"name\":\"c_day\",\"transform\":\"day\",\"source-id\":3}],"
    "\"refs\":{\"t\":{\"type\":\"tag\"}},\"snapshots\":[{\"snapshot-id\":1,\"timestamp-ms\":1}]}";

static void any_table_can_be_inspected_and_no_more(void **state)
{
    struct sink_config config = {.warehouse = *state};
    struct lake_options options = {.config = &config, .read_only = true};
    char *path = xasprintf("%s/db/t/metadata/v1.metadata.json", config.warehouse);
    struct inspection found = {0};
    struct store *store;
    struct lake *lake;
    struct sink *sink;
    struct task *task;
    struct error err;
    uint64_t seed = 1;
    bool created;

    assert_ok(store_open(config.warehouse, &store, &err));
    assert_ok(store_create(store, path, span_of_text(foreign_metadata), &created, &err));
    assert_ok(lake_open(&options, &lake, &err));
    assert_ok(sink_open(lake, "db", "t", &sink, &err));
    assert_ok(sink_inspect(sink, &found, &err));
    assert_string_equal(found.partition_terms.items[0], "day(b.c)");
    assert_fails(sink_start(sink, sink_facts(sink).existing_schema, any_size, &err), "version 1");
    assert_fails(sink_plan_task(sink, &(struct upkeep_request){0}, &task, &err), "version 1");
    inspection_free(&found);
    sink_free(sink);

    for (int round = 0; round < 1000; round++) {
        struct buf damaged = damaged_copy(span_of_text(foreign_metadata), &seed);

        assert_ok(store_replace(store, path, buf_span(&damaged), &err));
        sink = NULL;
        if (!sink_open(lake, "db", "t", &sink, &err) || !sink_inspect(sink, &found, &err))
            assert_int_equal(err.kind, ERROR_TABLE);
        inspection_free(&found);
        sink_free(sink);
        buf_free(&damaged);
    }
    lake_free(lake);
    store_free(store);
    free(path);
}

#define IN_FOLDER(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(only_what_readers_can_follow_evolves),
        IN_FOLDER(a_schema_appears_with_its_commit_and_ids_are_not_reused),
        IN_FOLDER(the_partition_rule_may_keep_a_columns_old_name),
        IN_FOLDER(a_column_that_others_added_is_kept_or_stops_the_commit),
        IN_FOLDER(a_replacement_is_fenced_and_outlasts_a_foreign_rewrite),
        IN_FOLDER(changes_beat_carried_rows_which_beat_loaded_rows),
        IN_FOLDER(a_tag_holds_its_files_for_its_own_time),
        IN_FOLDER(a_dropped_table_leaves_nothing),
        IN_FOLDER(a_scan_outlives_its_sink_and_tells_removed_files_from_lost_ones),
        IN_FOLDER(an_inspection_counts_files_and_tells_writes_from_upkeep),
        IN_FOLDER(any_table_can_be_inspected_and_no_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
