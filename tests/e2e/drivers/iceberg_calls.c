/* Makes calls on the sink of the Iceberg table db.NAME, for tests that need no source.
 *
 * usage: iceberg_calls WAREHOUSE hadoop|jdbc position|equality NAME [PARTITION_RULE]
 * Each line of input is a JSON object whose "call" is one of `calls`. Each gets a line in answer,
 * with a "result" or an "error". A schema is {"fields": [...], "key": [INDEX...]}, with fields as
 * Iceberg writes them. A value is null, a string, a real, or the integer that a batch holds.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "config/column_rules.h"
#include "lake/iceberg/schema_json.h"
#include "lake/inspect.h"
#include "lake/reshape.h"
#include "lake/scan.h"
#include "lake/single_value.h"
#include "lake/upkeep.h"
#include "support/test.h"

#define TAG_KEEP_MS (INT64_C(3600) * 1000)

struct driver {
    struct sink_config config;
    const char *name;
    struct lake *lake;
    struct sink *sink;
    struct schema *schema; /* The one that the sink borrows. */
    const json_t *request;
    json_t *result;
};

static const json_t *argument(const struct driver *driver, const char *name)
{
    return json_object_get(driver->request, name);
}

static void free_schema(struct schema *schema)
{
    if (schema)
        schema_free(schema);
    free(schema);
}

/* A field with the id 0 is a new one. */
static struct schema *parse_schema(const json_t *json)
{
    struct schema *schema = xcalloc(1, sizeof *schema);
    struct error err;
    size_t i;
    json_t *item;

    assert_ok(schema_from_json(json, schema, &err));
    for (i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].id == 0)
            schema->fields[i].id = FIELD_ID_NEW;
    }
    json_array_foreach (json_object_get(json, "key"), i, item)
        schema_add_key(schema, (size_t)json_integer_value(item));
    return schema;
}

static void put_value(struct column *column, size_t row, const json_t *value)
{
    uint8_t *slot = column->width > 0 ? (uint8_t *)column->values + row * column->width : NULL;
    int128 integer = json_integer_value(value);
    double real = json_real_value(value);

    if (column->nulls)
        column->nulls[row] = json_is_null(value);
    if (!slot) {
        buf_append(&column->bytes, json_string_value(value), json_string_length(value));
        column_end_value(column, row);
    } else if (!json_is_real(value)) {
        memcpy(slot, &integer, column->width);
    } else if (column->width == sizeof real) {
        memcpy(slot, &real, sizeof real);
    } else {
        memcpy(slot, &(float){(float)real}, sizeof(float));
    }
}

/* A row is an object, by column name. */
static void put_row(struct batch *batch, const json_t *row)
{
    batch_reserve(batch, 1);
    for (size_t i = 0; i < batch->schema->field_count; i++)
        put_value(&batch->columns[i], batch->count,
                  json_object_get(row, batch->schema->fields[i].name));
    batch->count++;
}

static json_t *get_value(const struct column *column, struct type type, size_t row)
{
    if (column_is_null(column, row))
        return json_null();
    if (column->width == 0) {
        struct span text = column_span(column, row);

        return json_stringn((const char *)text.data, text.len);
    }

    struct span value = {(uint8_t *)column->values + row * column->width, column->width};

    return type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE
               ? json_real(single_value_real(value))
               : json_integer((json_int_t)single_value_integer(value));
}

static void close_lake(struct driver *driver)
{
    sink_free(driver->sink);
    lake_free(driver->lake);
    driver->sink = NULL;
    driver->lake = NULL;
}

static bool call_open(struct driver *driver, struct error *err)
{
    struct lake_options options = {.config = &driver->config,
                                   .spill_folder = driver->config.warehouse,
                                   .cache_bytes = MIB,
                                   .read_only = json_is_true(argument(driver, "read_only"))};

    close_lake(driver);
    return lake_open(&options, &driver->lake, err) &&
           sink_open(driver->lake, "db", driver->name, &driver->sink, err);
}

/* Gives the fields' ids. */
static bool adopt_schema(struct driver *driver, struct schema *schema, bool is_accepted)
{
    for (size_t i = 0; i < schema->field_count; i++)
        json_array_append_new(driver->result, json_integer(schema->fields[i].id));
    free_schema(is_accepted ? driver->schema : schema);
    if (is_accepted)
        driver->schema = schema;
    return is_accepted;
}

static bool call_start(struct driver *driver, struct error *err)
{
    struct schema *schema = parse_schema(driver->request);

    return adopt_schema(driver, schema,
                        sink_start(driver->sink, schema, (struct size_estimate){0}, err));
}

static bool call_evolve(struct driver *driver, struct error *err)
{
    struct schema *schema = parse_schema(driver->request);

    return adopt_schema(driver, schema, sink_evolve(driver->sink, schema, err));
}

static bool call_replace(struct driver *driver, struct error *err)
{
    struct schema *schema = parse_schema(driver->request);

    return adopt_schema(driver, schema,
                        sink_replace(driver->sink, schema, (struct size_estimate){0}, err));
}

/* Takes "removed" and "added" rows, in that order. */
static bool call_apply(struct driver *driver, struct error *err)
{
    struct changes *changes = changes_new(driver->schema, sink_facts(driver->sink).removed_schema);
    size_t i;
    json_t *row;

    json_array_foreach (argument(driver, "removed"), i, row) {
        put_row(&changes->removed, row);
        buf_append_byte(&changes->steps, CHANGE_REMOVE);
    }
    json_array_foreach (argument(driver, "added"), i, row) {
        put_row(&changes->added, row);
        buf_append_byte(&changes->steps, CHANGE_ADD);
    }

    bool ok = sink_apply(driver->sink, changes, err);

    changes_free(changes);
    return ok;
}

static bool call_carry(struct driver *driver, struct error *err)
{
    struct sink_load *load = sink_load_begin_carried(driver->sink);
    struct batch rows;
    size_t i;
    json_t *row;

    batch_init(&rows, driver->schema);
    json_array_foreach (argument(driver, "rows"), i, row)
        put_row(&rows, row);

    bool ok = sink_load_write(load, &rows, err) && sink_load_finish(load, err) &&
              sink_load_add(load, err);

    sink_load_free(load);
    batch_free(&rows);
    return ok;
}

static bool call_commit(struct driver *driver, struct error *err)
{
    struct sink_state state = {json_string_value(argument(driver, "progress")), "definition"};

    return sink_commit(driver->sink, state, err);
}

static bool call_tag(struct driver *driver, struct error *err)
{
    return sink_tag(driver->sink, json_string_value(argument(driver, "name")), TAG_KEEP_MS, err);
}

static bool call_compact(struct driver *driver, struct error *err)
{
    struct upkeep_request request = {.goal = UPKEEP_TIDY, .memory_bytes = MIB};
    struct task *task = NULL;
    bool ok;

    do {
        ok = sink_plan_task(driver->sink, &request, &task, err) &&
             (!task || (task_run(task, &(struct task_control){0}, err) && task_commit(task, err)));
        task_free(task);
    } while (ok && task);
    return ok;
}

static void get_rows(const struct batch *batch, json_t *rows)
{
    for (size_t row = 0; row < batch->count; row++) {
        json_t *values = json_object();

        for (size_t i = 0; i < batch->schema->field_count; i++) {
            const struct field *field = &batch->schema->fields[i];

            json_object_set_new(values, field->name,
                                get_value(&batch->columns[i], field->type, row));
        }
        json_array_append_new(rows, values);
    }
}

static bool call_scan(struct driver *driver, struct error *err)
{
    const struct schema *schema =
        driver->schema ? driver->schema : sink_facts(driver->sink).existing_schema;
    struct scan *scan = NULL;
    struct batch batch;
    bool ok = sink_scan(driver->sink, schema, MIB, &scan, err);

    batch_init(&batch, schema);
    while (ok && (ok = scan_next(scan, &batch, err)) && batch.count > 0)
        get_rows(&batch, driver->result);
    batch_free(&batch);
    scan_free(scan);
    return ok;
}

static json_t *texts_to_json(const struct strings *texts)
{
    json_t *array = json_array();

    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(array, json_string(texts->items[i]));
    return array;
}

static bool call_inspect(struct driver *driver, struct error *err)
{
    struct inspection found = {0};
    bool ok = sink_inspect(driver->sink, &found, err);
    json_t *groups = json_object();

    for (size_t i = 0; i < found.group_count; i++) {
        const struct file_group *group = &found.groups[i];

        json_object_set_new(groups, group->partition,
                            json_pack("[IIIII]", (json_int_t)group->data_files,
                                      (json_int_t)group->rows, (json_int_t)group->bytes,
                                      (json_int_t)group->position_delete_files,
                                      (json_int_t)group->equality_delete_files));
    }
    json_decref(driver->result);
    driver->result =
        json_pack("{s:o,s:o,s:o,s:b,s:b,s:I,s:b}", "groups", groups, "terms",
                  texts_to_json(&found.partition_terms), "tags", texts_to_json(&found.tags),
                  "has_key", found.has_key, "by_flink", found.is_written_by_flink, "writes",
                  (json_int_t)found.writes_seen, "was_compacted", found.last_compaction_ms > 0);
    inspection_free(&found);
    return ok;
}

static const struct {
    const char *name;
    bool (*run)(struct driver *driver, struct error *err);
} calls[] = {
    {"open", call_open},       {"start", call_start},     {"evolve", call_evolve},
    {"replace", call_replace}, {"apply", call_apply},     {"carry", call_carry},
    {"commit", call_commit},   {"tag", call_tag},         {"compact", call_compact},
    {"scan", call_scan},       {"inspect", call_inspect},
};

static void answer(struct driver *driver)
{
    const char *name = json_string_value(argument(driver, "call"));
    struct error err = {.message = "unknown call"};
    bool ok = false;

    driver->result = json_array();
    for (size_t i = 0; name && i < COUNT_OF(calls); i++) {
        if (strcmp(name, calls[i].name) == 0)
            ok = calls[i].run(driver, &err);
    }

    json_t *reply = ok ? json_pack("{s:O}", "result", driver->result)
                       : json_pack("{s:s}", "error", err.message);

    json_dumpf(reply, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(reply);
    json_decref(driver->result);
}

int main(int argc, char **argv)
{
    struct error err;

    if (argc < 5)
        return 2;

    struct driver driver = {
        .config = {.warehouse = argv[1],
                   .catalog_type = strcmp(argv[2], "jdbc") == 0 ? CATALOG_JDBC : CATALOG_HADOOP,
                   .catalog_file = xasprintf("%s/catalog.db", argv[1]),
                   .catalog_name = "cdclake",
                   .delete_mode = strcmp(argv[3], "equality") == 0 ? DELETE_MODE_EQUALITY
                                                                   : DELETE_MODE_POSITION},
        .name = argv[4]};

    if (argc > 5)
        assert_ok(
            column_rules_parse(argv[5], RULE_TABLES_BY_NAME, &driver.config.partition_keys, &err));
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        driver.request = request;
        answer(&driver);
        json_decref(request);
    }
    close_lake(&driver);
    free_schema(driver.schema);
    column_rules_free(&driver.config.partition_keys);
    free(driver.config.catalog_file);
    return 0;
}
