/* Random changes of rows and columns, replacements, upkeep and crashes, against a model. */
#include <unistd.h>

#include "base/alloc.h"
#include "lake/paimon/folders.h"
#include "lake/paimon/types.h"
#include "support/paimon_shapes.h"

#define STEPS 40
#define FIRST_FREE_ID 3

/* Each is wider than the one before, but only a rebuild reaches the last. */
static const char *const types[] = {"SMALLINT", "INT", "BIGINT", "DECIMAL(22, 2)", "STRING"};

struct run {
    struct shaped table;
    bool is_partitioned;
    struct schema committed_schema;
    struct shape_rows committed;
    bool is_dirty;
    unsigned names;
    int32_t highest_id;
};

static size_t roll(struct run *run, size_t sides)
{
    return test_random_below(&run->table.seed, sides);
}

static void set_schema(struct schema *to, const struct schema *from)
{
    schema_free(to);
    schema_copy(to, from);
}

/* Through a sink of its own, which is gone before the first row is read. */
static void check_committed(struct run *run)
{
    const struct schema *schema = &run->committed_schema;
    struct schema fields = {0};
    struct sink *sink;
    struct scan *scan;
    struct error err;

    assert_ok(sink_open(run->table.lake, "db", "t", &sink, &err));

    const struct schema *found = sink_facts(sink).existing_schema;

    assert_int_equal(found->field_count, schema->field_count);
    for (size_t i = schema->field_count; i-- > 0;) {
        assert_int_equal(found->fields[i].id, schema->fields[i].id);
        assert_string_equal(found->fields[i].name, schema->fields[i].name);
        assert_true(type_equal(found->fields[i].type, schema->fields[i].type));
        if (schema->fields[i].id == 0 || roll(run, 2))
            schema_add_field(&fields, found->fields[i]);
    }
    assert_ok(sink_scan(sink, &fields, roll(run, 2) ? 64 * KIB : 16 * MIB, &scan, &err));
    sink_free(sink);
    shaped_assert_scan(scan, &fields, &run->committed);
    schema_free(&fields);
}

static void note_commit(struct run *run)
{
    run->committed = run->table.rows;
    set_schema(&run->committed_schema, &run->table.schema);
    for (size_t i = 0; i < run->table.schema.field_count; i++)
        run->highest_id = MAX(run->highest_id, run->table.schema.fields[i].id);
    run->is_dirty = false;
    check_committed(run);
}

static void commit(struct run *run)
{
    struct error err;

    assert_ok(shaped_commit(&run->table, &err));
    note_commit(run);
}

static void crash(struct run *run)
{
    run->table.rows = run->committed;
    set_schema(&run->table.schema, &run->committed_schema);
    run->is_dirty = false;
    shaped_restart(&run->table);
    check_committed(run);
}

static int64_t find_newest(const struct run *run, const char *folder, bool removes)
{
    struct paimon_root root = {.location = sink_facts(run->table.sink).location};
    struct paimon_id_range ids;
    struct error err;

    assert_ok(store_open(root.location, &root.store, &err));
    assert_ok(paimon_find_id_range(root, folder, &ids, &err));

    char *path = paimon_numbered_path(root, folder, ids.highest);

    assert_true(!removes || unlink(path) == 0);
    free(path);
    store_free(root.store);
    return ids.highest;
}

/* Commits, or takes back the last files of that as if the process had died before them. */
static void end_reshaping(struct run *run)
{
    int64_t schema_before = find_newest(run, PAIMON_SCHEMAS, false);
    size_t ending = roll(run, 6);
    struct error err;

    shaped_assert_rows(&run->table);
    if (ending > 0)
        assert_ok(shaped_commit(&run->table, &err));
    if (ending <= 2 && find_newest(run, PAIMON_SCHEMAS, false) == schema_before + 3)
        find_newest(run, PAIMON_SCHEMAS, true);
    if (ending == 1)
        find_newest(run, PAIMON_SNAPSHOTS, true);
    if (ending >= 2)
        note_commit(run);
    if (ending <= 2)
        crash(run);
}

static void change_rows(struct run *run)
{
    size_t count = 1 + roll(run, SHAPE_ROWS / 2);

    shaped_change(&run->table, roll(run, SHAPE_ROWS - count + 1), count, roll(run, 4) == 0);
    run->is_dirty = true;
}

static size_t type_number(const struct field *field)
{
    char *text = paimon_type_text(field);
    size_t number = 0;

    while (strncmp(text, types[number], strlen(types[number])) != 0)
        number++;
    free(text);
    return number;
}

static void set_key(struct schema *schema, int32_t id)
{
    schema->key[0] = schema_find_id(schema, id);
}

/* Gives whether metadata alone should do. */
static bool alter(struct run *run, struct schema *schema)
{
    struct field *field = &schema->fields[roll(run, schema->field_count)];
    int32_t key_id = schema->fields[schema->key[0]].id;
    bool is_partition = run->is_partitioned && field->id == SHAPE_PARTITION_ID;
    size_t type = type_number(field);
    struct field moved = *field;
    char *name = xasprintf("c%u", run->names++);
    bool is_plain = true;

    switch (roll(run, 7)) {
    case 0:
        shaped_add_field(schema, FIELD_ID_NEW, name, types[roll(run, 2)]);
        break;
    case 1:
        if (field->id >= FIRST_FREE_ID) {
            free(field->name);
            *field = schema->fields[--schema->field_count];
        }
        break;
    case 2:
        shaped_rename(field, name);
        is_plain = !is_partition;
        break;
    case 3:
        *field = schema->fields[0];
        schema->fields[0] = moved;
        break;
    case 4:
        is_plain = false;
        key_id = 1 - key_id;
        break;
    default:
        shaped_set_type(field, types[(type + 1) % COUNT_OF(types)]);
        is_plain = type + 2 < COUNT_OF(types) && field->id != key_id && !is_partition;
    }
    set_key(schema, key_id);
    free(name);
    return is_plain;
}

static void carry_rows(struct run *run)
{
    size_t cut = roll(run, SHAPE_ROWS);

    shaped_load(&run->table, sink_load_begin_carried(run->table.sink), cut, SHAPE_ROWS - cut);
    shaped_load(&run->table, sink_load_begin_carried(run->table.sink), 0, cut);
}

static void change_columns(struct run *run)
{
    struct shaped *table = &run->table;
    bool is_plain = alter(run, &table->schema);
    struct field *last = &table->schema.fields[table->schema.field_count - 1];
    bool adds = last->id == FIELD_ID_NEW;
    struct error err;

    assert_int_equal(sink_can_evolve(table->sink, &table->schema), is_plain);
    if (is_plain) {
        assert_ok(sink_evolve(table->sink, &table->schema, &err));
    } else {
        assert_ok(sink_replace(table->sink, &table->schema, (struct size_estimate){0}, &err));
        carry_rows(run);
    }
    assert_true(!adds || last->id > run->highest_id);
    if (roll(run, 2))
        change_rows(run);
    end_reshaping(run);
}

/* The source has moved on, and changes arrive both before and after its rows are read. */
static void reload(struct run *run)
{
    struct shaped *table = &run->table;
    struct error err;

    if (roll(run, 2))
        shaped_reopen(table);
    if (roll(run, 2))
        alter(run, &table->schema);
    assert_ok(sink_replace(table->sink, &table->schema, (struct size_estimate){0}, &err));
    memset(&table->rows, 0, sizeof table->rows);
    if (roll(run, 4) > 0) {
        for (size_t row = 0; row < SHAPE_ROWS; row += 1 + roll(run, 3))
            shaped_roll(table, row);
        change_rows(run);
        shaped_load(table, sink_load_begin(table->sink), 0, SHAPE_ROWS);
        change_rows(run);
    }
    end_reshaping(run);
}

static void step(struct run *run)
{
    size_t action = roll(run, 16);
    char *name = xasprintf("tag-%u", run->table.commits);
    struct error err;

    if (action >= 5 && run->is_dirty)
        commit(run);
    if (action == 0)
        crash(run);
    else if (action < 6)
        change_rows(run);
    else if (action < 11)
        change_columns(run);
    else if (action < 13)
        reload(run);
    else if (action == 13)
        assert_ok(sink_tag(run->table.sink, name, roll(run, 2) * 3600000, &err));
    else
        shaped_keep_up(&run->table, roll(run, 2) ? UPKEEP_ROUTINE : UPKEEP_FULL);
    shaped_assert_rows(&run->table);
    free(name);
}

static void scans_follow_the_model(void **state)
{
    static const char *const options[] = {
        "bucket=1;snapshot.num-retained.min=2;snapshot.time-retained=0ms",
        "bucket=3;num-sorted-run.compaction-trigger=2;manifest.merge-min-count=3",
        ("bucket=-1;dynamic-bucket.target-row-num=25;snapshot.num-retained.min=1;"
         "snapshot.time-retained=0ms;cdclake.orphan-files.min-age=0ms"),
    };
    const char *asked = getenv("CDCLAKE_TEST_ROUNDS");

    for (size_t round = 0; round < (asked ? strtoul(asked, NULL, 10) : 6); round++) {
        struct run *run = xcalloc(1, sizeof *run);
        char *warehouse = xasprintf("%s/round-%zu", (char *)*state, round);

        run->is_partitioned = round % 2;
        shaped_init(&run->table, warehouse, options[round % COUNT_OF(options)],
                    run->is_partitioned);
        run->table.seed = round + 1;
        change_rows(run);
        commit(run);
        for (int i = 0; i < STEPS; i++)
            step(run);
        shaped_free(&run->table);
        schema_free(&run->committed_schema);
        free(warehouse);
        free(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(
        scans_follow_the_model, test_folder_setup, test_folder_teardown)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
