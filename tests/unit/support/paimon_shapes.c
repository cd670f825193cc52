#include "support/paimon_shapes.h"

#include "base/alloc.h"
#include "config/column_rules.h"
#include "lake/paimon/types.h"
#include "row/cast.h"
#include "row/value_text.h"
#include "support/paimon_lake.h"

struct file_count {
    const char *prefix;
    size_t count;
};

void shaped_set_type(struct field *field, const char *type)
{
    bool nullable = field->nullable;

    assert_true(paimon_type_parse(type, field));
    field->nullable = nullable;
}

void shaped_rename(struct field *field, const char *name)
{
    free(field->name);
    field->name = xstrdup(name);
}

void shaped_add_field(struct schema *schema, int32_t id, const char *name, const char *type)
{
    struct field field = {.id = id, .name = (char *)name};

    assert_true(paimon_type_parse(type, &field));
    schema_add_field(schema, field);
}

void shaped_init(struct shaped *table, const char *warehouse, const char *options,
                 bool is_partitioned)
{
    struct error err;

    memset(table, 0, sizeof *table);
    table->seed = 1;
    table->config.type = SINK_PAIMON;
    table->config.warehouse = xstrdup(warehouse);
    table->config.table_properties = test_options(options);
    if (is_partitioned)
        assert_ok(
            column_rules_parse("db.t:p", RULE_TABLES_BY_NAME, &table->config.partition_keys, &err));
    shaped_add_field(&table->schema, 0, "n", "INT NOT NULL");
    shaped_add_field(&table->schema, 1, "m", "INT NOT NULL");
    shaped_add_field(&table->schema, SHAPE_PARTITION_ID, "p", "INT NOT NULL");
    shaped_add_field(&table->schema, 3, "v", "SMALLINT");
    schema_add_key(&table->schema, 0);
    shaped_restart(table);
}

void shaped_reopen(struct shaped *table)
{
    struct lake_options options = {
        .config = &table->config, .spill_folder = table->config.warehouse, .cache_bytes = MIB};
    struct error err;

    sink_free(table->sink);
    lake_free(table->lake);
    assert_ok(lake_open(&options, &table->lake, &err));
    assert_ok(sink_open(table->lake, "db", "t", &table->sink, &err));
}

void shaped_restart(struct shaped *table)
{
    struct error err;

    shaped_reopen(table);
    assert_ok(sink_start(table->sink, &table->schema, (struct size_estimate){0}, &err));
}

void shaped_free(struct shaped *table)
{
    sink_free(table->sink);
    lake_free(table->lake);
    schema_free(&table->schema);
    column_rules_free(&table->config.partition_keys);
    properties_free(&table->config.table_properties);
    free(table->config.warehouse);
}

void shaped_append(const struct shaped *table, size_t row, struct batch *batch)
{
    struct buf text = {0};
    struct error err;

    batch_reserve(batch, 1);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        const struct field *field = &batch->schema->fields[i];
        int32_t value = table->rows.of[row][field->id];

        text.len = 0;
        if (value != 0 || field->type.id != TYPE_STRING)
            buf_printf(&text, "%d", value);
        assert_ok(cast_text(buf_span(&text), 1, batch, i, &err));
        if (field->nullable)
            batch->columns[i].nulls[batch->count] = value == 0;
    }
    batch->count++;
    buf_free(&text);
}

void shaped_roll(struct shaped *table, size_t row)
{
    int32_t *values = table->rows.of[row];

    for (size_t i = 0; i < table->schema.field_count; i++)
        values[table->schema.fields[i].id] = (int32_t)test_random_below(&table->seed, 9) * -1000;
    values[0] = (int32_t)row + 1;
    values[1] = (int32_t)(row * 37 % SHAPE_ROWS) - SHAPE_ROWS;
    values[SHAPE_PARTITION_ID] = test_random_below(&table->seed, 2) ? -1 : 10;
}

void shaped_change(struct shaped *table, size_t first, size_t count, bool deletes)
{
    struct changes *changes = changes_new(&table->schema, sink_facts(table->sink).removed_schema);
    struct error err;

    for (size_t row = first; row < first + count; row++) {
        if (table->rows.of[row][0] != 0) {
            shaped_append(table, row, &changes->removed);
            buf_append_byte(&changes->steps, CHANGE_REMOVE);
        }
        memset(table->rows.of[row], 0, sizeof table->rows.of[row]);
        if (!deletes) {
            shaped_roll(table, row);
            shaped_append(table, row, &changes->added);
            buf_append_byte(&changes->steps, CHANGE_ADD);
        }
    }
    assert_ok(sink_apply(table->sink, changes, &err));
    changes_free(changes);
}

void shaped_load(struct shaped *table, struct sink_load *load, size_t first, size_t count)
{
    struct batch rows;
    struct error err;

    batch_init(&rows, &table->schema);
    for (size_t row = first + count; row-- > first;) {
        if (table->rows.of[row][0] != 0)
            shaped_append(table, row, &rows);
    }
    assert_ok(sink_load_write(load, &rows, &err) && sink_load_finish(load, &err) &&
              sink_load_add(load, &err));
    sink_load_free(load);
    batch_free(&rows);
}

bool shaped_commit(struct shaped *table, struct error *err)
{
    char *text = xasprintf("commit %u", ++table->commits);
    bool ok = sink_commit(table->sink, (struct sink_state){text, text}, err);

    free(text);
    return ok;
}

void shaped_keep_up(const struct shaped *table, enum upkeep_goal goal)
{
    struct upkeep_request request = {.goal = goal, .memory_bytes = 16 * MIB};
    struct error err;

    for (struct task *task;; task_free(task)) {
        assert_ok(sink_plan_task(table->sink, &request, &task, &err));
        if (!task)
            return;
        assert_ok(task_run(task, &(struct task_control){0}, &err) && task_commit(task, &err));
    }
}

static int32_t number_at(const struct batch *batch, size_t field, size_t row)
{
    struct buf text = {0};

    if (!column_is_null(&batch->columns[field], row))
        value_text_append(&batch->schema->fields[field], &batch->columns[field], row, &text);

    int32_t number = (int32_t)strtol(buf_text(&text), NULL, 10);

    assert_int_equal(number == 0, column_is_null(&batch->columns[field], row));
    buf_free(&text);
    return number;
}

void shaped_assert_scan(struct scan *scan, const struct schema *fields,
                        const struct shape_rows *expected)
{
    bool is_seen[SHAPE_ROWS] = {0};
    struct batch batch;
    struct error err;

    batch_init(&batch, fields);
    do {
        assert_ok(scan_next(scan, &batch, &err));
        for (size_t i = 0; i < batch.count; i++) {
            size_t row = (size_t)number_at(&batch, schema_find_id(fields, 0), i) - 1;

            assert_true(row < SHAPE_ROWS && !is_seen[row]);
            is_seen[row] = true;
            for (size_t field = 0; field < fields->field_count; field++)
                assert_int_equal(number_at(&batch, field, i),
                                 expected->of[row][fields->fields[field].id]);
        }
    } while (batch.count > 0);
    for (size_t row = 0; row < SHAPE_ROWS; row++)
        assert_int_equal(is_seen[row], expected->of[row][0] != 0);
    batch_free(&batch);
    scan_free(scan);
}

void shaped_assert_rows(const struct shaped *table)
{
    struct scan *scan;
    struct error err;

    assert_ok(sink_scan(table->sink, &table->schema, 16 * MIB, &scan, &err));
    shaped_assert_scan(scan, &table->schema, &table->rows);
}

static enum walk_step count_file(const struct store_entry *entry, void *context)
{
    struct file_count *found = context;

    found->count +=
        !entry->is_folder && strncmp(entry->name, found->prefix, strlen(found->prefix)) == 0;
    return WALK_ON;
}

size_t shaped_count_files(const struct shaped *table, const char *prefix)
{
    struct file_count found = {.prefix = prefix};
    struct store *store;
    struct error err;

    assert_ok(store_open(table->config.warehouse, &store, &err));
    assert_ok(store_walk(store, table->config.warehouse, count_file, &found, &err));
    store_free(store);
    return found.count;
}
