/* Paimon's side of lake/reshape.h, lake/scan.h and lake/inspect.h, case by case. */
#include "base/alloc.h"
#include "lake/paimon/evolution.h"
#include "support/damage.h"
#include "support/paimon_lake.h"
#include "support/paimon_shapes.h"

#define HOUR_MS 3600000
#define WRITES 3
#define WRITE_ROWS 70000
#define KEEP_ONE "snapshot.num-retained.min=1;snapshot.time-retained=0ms"

static const struct size_estimate any_size = {0};

static void write_rows(struct shaped *table, size_t first, size_t count)
{
    struct error err;

    shaped_change(table, first, count, false);
    assert_ok(shaped_commit(table, &err));
}

static void change_key(struct shaped *table)
{
    struct error err;

    table->schema.key[0] = 1;
    assert_ok(sink_replace(table->sink, &table->schema, any_size, &err));
    shaped_load(table, sink_load_begin_carried(table->sink), 0, SHAPE_ROWS);
}

/* Gives the table's column `index` another type, and asks. */
static bool can_retype(const struct shaped *table, size_t index, const char *type, bool nullable)
{
    struct schema next = {0};

    schema_copy(&next, &table->schema);
    shaped_set_type(&next.fields[index], type);
    next.fields[index].nullable = nullable;

    bool can = sink_can_evolve(table->sink, &next);

    schema_free(&next);
    return can;
}

static void only_changes_that_keep_values_need_no_rewrite(void **state)
{
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "", true);
    shaped_add_field(&table.schema, FIELD_ID_NEW, "code", "CHAR(3)");
    shaped_add_field(&table.schema, FIELD_ID_NEW, "day", "DATE");
    assert_ok(sink_evolve(table.sink, &table.schema, &err));
    assert_true(can_retype(&table, 1, "BIGINT", true));
    assert_true(can_retype(&table, SHAPE_PARTITION_ID, "INT", true));
    assert_false(can_retype(&table, 0, "BIGINT", false));
    assert_false(can_retype(&table, SHAPE_PARTITION_ID, "BIGINT", false));
    assert_false(can_retype(&table, 1, "FLOAT", false));
    assert_false(can_retype(&table, 1, "STRING", false));
    assert_false(can_retype(&table, 3, "TINYINT", true));
    assert_false(can_retype(&table, 3, "SMALLINT", false));
    assert_false(can_retype(&table, 4, "CHAR(4)", true));
    assert_false(can_retype(&table, 5, "TIMESTAMP(0)", true));
    shaped_add_field(&table.schema, FIELD_ID_NEW, "needed", "INT NOT NULL");
    assert_fails(sink_evolve(table.sink, &table.schema, &err), "do not suit its new columns");
    shaped_free(&table);
}

static void options_follow_their_columns(void **state)
{
    struct properties options = test_options(
        "bucket-key=a,b;fields.a.stats-mode=full;fields.c.stats-mode=none;num-levels=3;"
        "file-index.bitmap.columns=c, b;file-index.bsi.columns=c;file-index.bitmap.b.version=2");
    struct properties expected =
        test_options("bucket-key=b,a;fields.b.stats-mode=full;num-levels=3;"
                     "file-index.bitmap.columns=a;file-index.bitmap.a.version=2");
    struct properties followed = {0};
    struct schema from = {0};
    struct schema to = {0};

    (void)state;
    shaped_add_field(&from, 0, "a", "INT");
    shaped_add_field(&from, 1, "b", "INT");
    shaped_add_field(&from, 2, "c", "INT");
    shaped_add_field(&to, 0, "b", "INT");
    shaped_add_field(&to, 1, "a", "INT");
    paimon_follow_options(&options, &from, &to, &followed);
    assert_true(strings_equal(&followed.keys, &expected.keys));
    assert_true(strings_equal(&followed.values, &expected.values));
    schema_free(&from);
    schema_free(&to);
    properties_free(&options);
    properties_free(&expected);
    properties_free(&followed);
}

static void partitions_and_bucket_keys_that_cannot_be_kept_are_refused(void **state)
{
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "bucket=2;bucket-key=n", true);
    write_rows(&table, 0, 10);
    table.schema.key[0] = 1;
    assert_fails(sink_replace(table.sink, &table.schema, any_size, &err), "'bucket-key'");
    assert_int_equal(err.kind, ERROR_TABLE);
    table.schema.key[0] = 0;
    table.schema.fields[SHAPE_PARTITION_ID].id = FIELD_ID_NEW;
    shaped_rename(&table.schema.fields[SHAPE_PARTITION_ID], "other");
    assert_fails(sink_replace(table.sink, &table.schema, any_size, &err),
                 "partition column `p` is gone");
    assert_int_equal(err.kind, ERROR_TABLE);
    table.schema.fields[SHAPE_PARTITION_ID].id = SHAPE_PARTITION_ID;
    write_rows(&table, 5, 10);
    shaped_assert_rows(&table);
    shaped_free(&table);
}

static void carried_rows_beat_those_of_later_loads(void **state)
{
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "bucket=2", false);
    write_rows(&table, 0, 50);
    change_key(&table);
    assert_ok(shaped_commit(&table, &err));
    shaped_restart(&table);

    struct shape_rows carried = table.rows;

    for (size_t row = 0; row < SHAPE_ROWS; row++)
        shaped_roll(&table, row);
    shaped_load(&table, sink_load_begin(table.sink), 0, SHAPE_ROWS);
    memcpy(table.rows.of, carried.of, 50 * sizeof carried.of[0]);
    write_rows(&table, 40, 20);
    shaped_assert_rows(&table);
    shaped_keep_up(&table, UPKEEP_FULL);
    shaped_assert_rows(&table);
    shaped_free(&table);
}

static void carried_rows_in_no_order_become_one_sorted_run(void **state)
{
    struct inspection found = {0};
    struct shaped table;
    struct batch rows;
    struct error err;

    shaped_init(&table, *state, "bucket=1", false);
    assert_ok(sink_replace(table.sink, &table.schema, any_size, &err));

    struct sink_load *load = sink_load_begin_carried(table.sink);

    batch_init(&rows, &table.schema);
    /* Each write is large enough for a row group, and covers the whole range of keys. */
    for (int32_t write = 0; write < WRITES; write++) {
        batch_truncate(&rows, 0);
        batch_reserve(&rows, WRITE_ROWS);
        for (; rows.count < WRITE_ROWS; rows.count++) {
            for (size_t i = 0; i < table.schema.field_count; i++)
                ((int32_t *)rows.columns[i].values)[rows.count] =
                    i == 0 ? (int32_t)rows.count * WRITES + write : 0;
            rows.columns[3].nulls[rows.count] = 1;
        }
        assert_ok(sink_load_write(load, &rows, &err));
    }
    assert_ok(sink_load_finish(load, &err) && sink_load_add(load, &err));
    sink_load_free(load);
    assert_ok(shaped_commit(&table, &err) && sink_inspect(table.sink, &found, &err));
    assert_int_equal(found.groups->sorted_runs, 1);
    assert_int_equal(found.groups->rows, WRITES * WRITE_ROWS);
    assert_int_equal(shaped_count_files(&table, "data-"), 1);
    inspection_free(&found);
    batch_free(&rows);
    shaped_free(&table);
}

static void of_two_engines_only_the_first_to_commit_does(void **state)
{
    for (int replacer_wins = 0; replacer_wins < 2; replacer_wins++) {
        char *warehouse = xasprintf("%s/%d", (char *)*state, replacer_wins);
        struct shaped engines[2];
        struct shaped *winner = &engines[replacer_wins];
        struct error err;

        shaped_init(&engines[0], warehouse, "", false);
        write_rows(&engines[0], 0, 30);
        shaped_init(&engines[1], warehouse, "", false);
        engines[1].rows = engines[0].rows;
        engines[1].commits = 100;
        shaped_change(&engines[0], 10, 30, false);
        change_key(&engines[1]);
        assert_ok(shaped_commit(winner, &err));
        assert_fails(shaped_commit(&engines[!replacer_wins], &err), "another engine");
        assert_int_equal(err.kind, ERROR_FAILED);
        shaped_free(&engines[!replacer_wins]);
        shaped_restart(winner);
        shaped_assert_rows(winner);
        shaped_free(winner);
        free(warehouse);
    }
}

static void a_replacement_outlasts_anothers_compaction(void **state)
{
    struct shaped table;
    struct shaped other;
    struct error err;

    shaped_init(&table, *state, "bucket=-1", false);
    write_rows(&table, 0, 30);
    write_rows(&table, 10, 30);
    assert_ok(sink_replace(table.sink, &table.schema, any_size, &err));
    shaped_init(&other, *state, "bucket=-1", false);
    shaped_keep_up(&other, UPKEEP_FULL);
    shaped_free(&other);
    memset(&table.rows, 0, sizeof table.rows);
    assert_ok(shaped_commit(&table, &err));
    shaped_restart(&table);
    assert_int_equal(sink_facts(table.sink).stats.data_files, 0);
    assert_int_equal(shaped_count_files(&table, "schema-"), 1);
    shaped_free(&table);
}

static void a_table_with_others_rows_is_not_replaced(void **state)
{
    struct test_lake *lake = *state;
    struct paimon_change change = {0};
    struct shaped table;
    struct sink *sink;
    struct error err;

    test_lake_create(lake, "bucket=1");
    test_lake_add_file(lake, &change.entries, 1, 0);
    test_lake_commit(lake->table, change);
    shaped_init(&table, lake->catalog.warehouse, "", false);
    assert_ok(sink_open(table.lake, "shop", "orders", &sink, &err));
    schema_free(&table.schema);
    schema_copy(&table.schema, &lake->table->schema->columns);
    assert_fails(sink_replace(sink, &table.schema, any_size, &err), "cdclake did not write");
    sink_free(sink);
    shaped_free(&table);
}

static void a_tag_keeps_its_files_until_it_is_due(void **state)
{
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "bucket=1;" KEEP_ONE, true);
    assert_ok(sink_tag(table.sink, "too-early", HOUR_MS, &err));
    write_rows(&table, 0, 30);
    assert_ok(sink_tag(table.sink, "long", HOUR_MS, &err));
    assert_ok(sink_tag(table.sink, "long", 0, &err));
    write_rows(&table, 10, 30);
    assert_ok(sink_tag(table.sink, "short", 0, &err));
    assert_int_equal(shaped_count_files(&table, "tag-"), 2);
    shaped_rename(&table.schema.fields[SHAPE_PARTITION_ID], "q");
    change_key(&table);
    assert_ok(shaped_commit(&table, &err));
    assert_int_equal(shaped_count_files(&table, "data-"), 6);

    shaped_keep_up(&table, UPKEEP_ROUTINE);
    shaped_keep_up(&table, UPKEEP_TIDY);
    assert_int_equal(shaped_count_files(&table, "tag-"), 1);
    assert_int_equal(shaped_count_files(&table, "tag-long"), 1);
    assert_int_equal(shaped_count_files(&table, "data-"), 4);
    assert_int_equal(shaped_count_files(&table, "definition-"), 2);
    assert_int_equal(shaped_count_files(&table, "manifest-list-"), 4);
    shaped_restart(&table);
    shaped_assert_rows(&table);
    shaped_free(&table);
}

static void a_definition_outlasts_snapshots_that_name_none(void **state)
{
    struct test_lake *lake = *state;
    struct sink_state ours = {"progress", "first"};
    struct sink_state none = {0};
    const struct sink_state *states[] = {&ours, &(struct sink_state){"progress", "second"}, &none,
                                         &(struct sink_state){"progress", "second"}};
    struct shaped other;
    struct error err;

    test_lake_create(lake, "snapshot.num-retained.min=2;snapshot.time-retained=0ms");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        test_lake_commit(lake->table, (struct paimon_change){.state = states[i]});
    shaped_init(&other, lake->catalog.warehouse, "", false);
    sink_free(other.sink);
    assert_ok(sink_open(other.lake, "shop", "orders", &other.sink, &err));
    shaped_keep_up(&other, UPKEEP_TIDY);
    assert_int_equal(shaped_count_files(&other, "snapshot-"), 2);
    assert_int_equal(shaped_count_files(&other, "definition-"), 1);
    shaped_free(&other);

    struct paimon_table *reopened = test_lake_open(lake);

    assert_string_equal(reopened->state.definition, "second");
    paimon_table_free(reopened);
}

static void a_scan_of_files_that_are_gone_can_be_tried_again(void **state)
{
    struct shaped table;
    struct scan *scan;
    struct batch rows;
    struct error err;

    shaped_init(&table, *state, KEEP_ONE, false);
    shaped_assert_rows(&table);
    write_rows(&table, 0, 30);
    write_rows(&table, 10, 30);
    assert_ok(sink_scan(table.sink, &table.schema, MIB, &scan, &err));
    shaped_keep_up(&table, UPKEEP_FULL);
    batch_init(&rows, &table.schema);
    assert_fails(scan_next(scan, &rows, &err), "is gone");
    assert_int_equal(err.kind, ERROR_TRANSIENT);
    shaped_assert_rows(&table);
    batch_free(&rows);
    scan_free(scan);
    shaped_free(&table);
}

static void a_dropped_table_leaves_no_file(void **state)
{
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "bucket=-1", true);
    write_rows(&table, 0, 30);
    assert_ok(sink_tag(table.sink, "kept", HOUR_MS, &err) && sink_drop_table(table.sink, &err));
    shaped_reopen(&table);
    assert_null(sink_facts(table.sink).existing_schema);
    assert_int_equal(shaped_count_files(&table, ""), 0);
    shaped_free(&table);
}

static void inspection_counts_each_buckets_files_and_runs(void **state)
{
    struct inspection found = {0};
    struct shaped table;
    struct error err;

    shaped_init(&table, *state, "bucket=2;num-sorted-run.compaction-trigger=7", true);
    assert_ok(sink_inspect(table.sink, &found, &err));
    assert_int_equal(found.group_count, 0);
    write_rows(&table, 0, 40);
    shaped_keep_up(&table, UPKEEP_FULL);
    write_rows(&table, 40, 40);
    write_rows(&table, 80, 40);
    assert_ok(sink_tag(table.sink, "kept", HOUR_MS, &err));
    assert_ok(sink_inspect(table.sink, &found, &err));
    assert_int_equal(found.group_count, 4);

    uint64_t rows = 0;
    uint64_t bytes = 0;

    for (size_t i = 0; i < found.group_count; i++) {
        const struct file_group *group = &found.groups[i];

        assert_string_equal(group->partition, i < 2 ? "p=-1" : "p=10");
        assert_int_equal(group->bucket, i % 2);
        assert_int_equal(group->sorted_runs, 3);
        assert_int_equal(group->level0_files, 2);
        assert_int_equal(group->small_files, 3);
        rows += group->rows;
        bytes += group->bytes;
    }
    assert_int_equal(rows, SHAPE_ROWS);
    assert_int_equal(bytes, sink_facts(table.sink).stats.bytes);
    assert_int_equal(found.compaction_trigger, 7);
    assert_int_equal(found.stop_trigger, 10);
    assert_int_equal(found.writes_seen, 3);
    assert_in_range(found.last_compaction_ms, found.oldest_seen_ms, found.last_write_ms);
    assert_false(found.is_written_by_flink);
    assert_string_equal(found.partition_terms.items[0], "p");
    assert_string_equal(found.tags.items[0], "kept");
    inspection_free(&found);
    shaped_free(&table);
}

static void inspection_takes_or_refuses_a_damaged_schema(void **state)
{
    struct test_lake *lake = *state;
    struct sink_config config = {.type = SINK_PAIMON, .warehouse = lake->catalog.warehouse};
    struct buf damaged = {0};
    struct lake *reading;
    struct error err;
    size_t inspected = 0;
    uint64_t seed = 1;

    test_lake_create(lake, "bucket=-1;target-file-size=1mb;num-sorted-run.compaction-trigger=3");
    test_lake_random_commit(lake, lake->table, &seed);
    assert_ok(
        lake_open(&(struct lake_options){.config = &config, .read_only = true}, &reading, &err));

    char *text = paimon_schema_text(lake->table->schema);

    for (int i = 0; i < 400; i++) {
        struct inspection found = {0};
        struct sink *sink = NULL;

        test_lake_write(lake, "schema/schema-0", damage_into(&damaged, span_of_text(text), &seed));
        if (sink_open(reading, "shop", "orders", &sink, &err) && sink_inspect(sink, &found, &err))
            inspected++;
        else
            assert_int_equal(err.kind, ERROR_TABLE);
        inspection_free(&found);
        sink_free(sink);
    }
    assert_in_range(inspected, 50, 350);
    buf_free(&damaged);
    free(text);
    lake_free(reading);
}

#define folder_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(only_changes_that_keep_values_need_no_rewrite),
        cmocka_unit_test(options_follow_their_columns),
        folder_test(partitions_and_bucket_keys_that_cannot_be_kept_are_refused),
        folder_test(carried_rows_beat_those_of_later_loads),
        folder_test(carried_rows_in_no_order_become_one_sorted_run),
        folder_test(of_two_engines_only_the_first_to_commit_does),
        folder_test(a_replacement_outlasts_anothers_compaction),
        lake_test(a_table_with_others_rows_is_not_replaced),
        folder_test(a_tag_keeps_its_files_until_it_is_due),
        lake_test(a_definition_outlasts_snapshots_that_name_none),
        folder_test(a_scan_of_files_that_are_gone_can_be_tried_again),
        folder_test(a_dropped_table_leaves_no_file),
        folder_test(inspection_counts_each_buckets_files_and_runs),
        lake_test(inspection_takes_or_refuses_a_damaged_schema),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
