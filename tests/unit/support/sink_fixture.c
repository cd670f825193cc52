#include "support/sink_fixture.h"

#include "base/alloc.h"
#include "config/column_rules.h"

enum field_id {
    NUMBER_ID = 1,
    TEXT_ID,
    REGION_ID,
    VERSION_ID,
    KEY_ID, /* The row's number, whatever the key looks like. */
};

static void add_field(struct schema *schema, enum field_id id, char *name, enum type_id type)
{
    schema_add_field(
        schema,
        (struct field){.id = id, .name = name, .type = {.id = type}, .nullable = id == REGION_ID});
}

void fixture_set_partition_key(struct fixture *fixture, const char *terms)
{
    struct error err;

    column_rules_free(&fixture->config.partition_keys);
    fixture->config.partition_keys = (struct column_rules){0};
    if (terms) {
        char *rule = xasprintf("db.t:%s", terms);

        assert_ok(
            column_rules_parse(rule, RULE_TABLES_BY_NAME, &fixture->config.partition_keys, &err));
        free(rule);
    }
}

void fixture_init(struct fixture *fixture, const char *folder, const char *name,
                  enum key_kind key_kind, const char *terms)
{
    static const enum type_id number_types[KEY_KINDS] = {TYPE_LONG, TYPE_LONG, TYPE_INT,
                                                         TYPE_DOUBLE};

    *fixture = (struct fixture){.key_kind = key_kind, .cache_bytes = MIB};
    fixture->config.warehouse = xasprintf("%s/%s", folder, name);
    fixture_set_partition_key(fixture, terms);
    add_field(&fixture->schema, NUMBER_ID, "number", number_types[key_kind]);
    add_field(&fixture->schema, TEXT_ID, "text", TYPE_STRING);
    add_field(&fixture->schema, REGION_ID, "region", TYPE_INT);
    add_field(&fixture->schema, VERSION_ID, "version", TYPE_LONG);
    add_field(&fixture->schema, KEY_ID, "row", TYPE_LONG);
    if (key_kind == KEY_TEXT || key_kind == KEY_TEXT_AND_INT)
        schema_add_key(&fixture->schema, 1);
    if (key_kind != KEY_TEXT)
        schema_add_key(&fixture->schema, 0);
}

static void stop(struct fixture *fixture)
{
    sink_free(fixture->sink);
    lake_free(fixture->lake);
    fixture->sink = NULL;
    fixture->lake = NULL;
}

bool fixture_restart(struct fixture *fixture, struct error *err)
{
    struct lake_options options = {.config = &fixture->config,
                                   .spill_folder = fixture->config.warehouse,
                                   .cache_bytes = fixture->cache_bytes};

    stop(fixture);
    return lake_open(&options, &fixture->lake, err) &&
           sink_open(fixture->lake, "db", "t", &fixture->sink, err) &&
           sink_start(fixture->sink, &fixture->schema, (struct size_estimate){0}, err);
}

void fixture_free(struct fixture *fixture)
{
    stop(fixture);
    schema_free(&fixture->schema);
    column_rules_free(&fixture->config.partition_keys);
    properties_free(&fixture->config.table_properties);
    free(fixture->config.warehouse);
}

static void put_number(struct column *column, struct type type, size_t row, int64_t number)
{
    if (type.id == TYPE_DOUBLE)
        ((double *)column->values)[row] = (double)number / 4;
    else
        memcpy((uint8_t *)column->values + row * column->width, &number, column->width);
}

/* Half the texts differ only past the length that bounds are cut to. */
static void put_text(struct column *column, size_t row, size_t number)
{
    buf_printf(&column->bytes, "%s%zu", number % 2 ? "a rather long beginning, \xc3\xa9 " : "",
               number);
    column_end_value(column, row);
}

void fixture_add_row(const struct fixture *fixture, struct batch *batch, size_t key,
                     int64_t version)
{
    bool is_composite = fixture->key_kind == KEY_TEXT_AND_INT;
    int64_t region = version % 4;
    int64_t numbers[] = {[NUMBER_ID] =
                             is_composite ? (int64_t)key % 7 - 3 : (int64_t)key - FIXTURE_KEYS / 2,
                         [REGION_ID] = region,
                         [VERSION_ID] = version,
                         [KEY_ID] = (int64_t)key};

    batch_reserve(batch, 1);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        const struct field *field = &batch->schema->fields[i];

        if (field->nullable)
            batch->columns[i].nulls[batch->count] =
                field->id > KEY_ID || (field->id == REGION_ID && region == 0);
        if (field->id == TEXT_ID)
            put_text(&batch->columns[i], batch->count, is_composite ? key / 7 : key);
        else
            put_number(&batch->columns[i], field->type, batch->count,
                       field->id > KEY_ID ? 0 : numbers[field->id]);
    }
    batch->count++;
}

void fixture_add_change(const struct fixture *fixture, struct changes *changes, size_t key,
                        int64_t before, int64_t after)
{
    if (before != 0) {
        fixture_add_row(fixture, &changes->removed, key, before);
        buf_append_byte(&changes->steps, CHANGE_REMOVE);
    }
    if (after != 0) {
        fixture_add_row(fixture, &changes->added, key, after);
        buf_append_byte(&changes->steps, CHANGE_ADD);
    }
}

bool fixture_apply(struct fixture *fixture, struct versions *model, size_t first, size_t count,
                   int64_t version, struct error *err)
{
    struct changes *changes =
        changes_new(&fixture->schema, sink_facts(fixture->sink).removed_schema);

    for (size_t key = first; key < first + count; key++) {
        fixture_add_change(fixture, changes, key, model->of[key], version);
        model->of[key] = version;
    }

    bool ok = sink_apply(fixture->sink, changes, err);

    changes_free(changes);
    return ok;
}

bool fixture_commit(struct fixture *fixture, struct error *err)
{
    char *progress = xasprintf("progress %u", ++fixture->commits);
    bool ok = sink_commit(fixture->sink, (struct sink_state){progress, "definition"}, err);

    free(progress);
    return ok;
}

struct iceberg_table *fixture_table(const struct fixture *fixture)
{
    struct iceberg_catalog *catalog;
    struct iceberg_table *table;
    struct error err;

    assert_ok(iceberg_catalog_open(&fixture->config, false, &catalog, &err));
    assert_ok(iceberg_table_load(catalog, "db", "t", &table, &err));
    return table;
}

void fixture_table_free(struct iceberg_table *table)
{
    struct iceberg_catalog *catalog = table->catalog;

    iceberg_table_free(table);
    iceberg_catalog_free(catalog);
}
