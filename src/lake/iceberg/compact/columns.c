#include "lake/iceberg/compact/columns.h"

#include "base/alloc.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/schema_json.h"

#define NAME_MAPPING "schema.name-mapping.default"

#define FIRST_SLICE_ROWS 16
#define SLICE_BYTES (256 * KIB)

/* The sink's key may be one that Iceberg does not allow as identifier fields. */
static void copy_schema(struct compaction *task)
{
    const struct schema *from = &task->sink->table->schema;
    const struct schema *key = &task->sink->layout.key_schema;

    for (size_t i = 0; i < from->field_count; i++)
        schema_add_field(&task->schema, from->fields[i]);
    for (size_t i = 0; i < key->field_count; i++)
        schema_add_key(&task->schema, schema_find_id(from, key->fields[i].id));
}

static bool add_if_present(struct schema *to, const struct schema *from, int32_t id, bool nullable)
{
    size_t index = schema_find_id(from, id);

    if (index == from->field_count)
        return false;
    schema_add_field(to, from->fields[index]);
    to->fields[to->field_count - 1].nullable |= nullable;
    return true;
}

/* Equality deletes still compare a column that was dropped after them. */
static bool add_dropped(struct compaction *task, const struct iceberg_file *deletes, int32_t id,
                        struct error *err)
{
    json_t *document;
    bool found = false;

    if (!metadata_read(task->layout.store, task->sink->table->metadata_location, &document, err))
        return false;

    const json_t *schemas = json_object_get(document, "schemas");

    for (size_t i = json_array_size(schemas); i > 0 && !found; i--) {
        struct schema old = {0};

        found = schema_from_json(json_array_get(schemas, i - 1), &old, err) &&
                add_if_present(&task->compared, &old, id, true);
        schema_free(&old);
    }
    json_decref(document);
    return found || error_set(err, ERROR_TABLE,
                              "%s deletes by field id %d, which is no flat column of the table; "
                              "compact it with the engine that wrote that file",
                              deletes->path, id);
}

static bool find_compared(struct compaction *task, struct error *err)
{
    for (size_t i = 0; i < task->equalities.count; i++) {
        const struct iceberg_file *deletes = &task->equalities.items[i];

        for (size_t k = 0; k < deletes->equality_id_count; k++) {
            int32_t id = deletes->equality_ids[k];

            if (schema_find_id(&task->compared, id) == task->compared.field_count &&
                !add_if_present(&task->compared, &task->schema, id, false) &&
                !add_dropped(task, deletes, id, err))
                return false;
        }
    }
    return true;
}

/* Without a mapping that makes sense, files that lack field ids are refused when they are read. */
static void find_aliases(struct compaction *task)
{
    const char *text = properties_get(&task->sink->table->properties, NAME_MAPPING);

    task->name_mapping = text ? json_loads(text, 0, NULL) : NULL;
    for (size_t i = 0; i < json_array_size(task->name_mapping); i++) {
        const json_t *field = json_array_get(task->name_mapping, i);
        const json_t *names = json_object_get(field, "names");
        struct error ignored;
        int32_t id;

        if (!json_member_id(field, "field-id", &id, &ignored))
            continue;
        for (size_t k = 0; k < json_array_size(names); k++) {
            const char *name = json_string_value(json_array_get(names, k));

            if (name)
                *ARRAY_PUSH(task->aliases, task->alias_count) = (struct parquet_alias){id, name};
        }
    }
}

bool compaction_find_columns(struct compaction *task, struct error *err)
{
    copy_schema(task);
    find_aliases(task);
    return find_compared(task, err);
}

struct scan {
    struct compaction *task;
    const struct iceberg_file *file;
    const struct input_visitor *visitor;
    struct parquet_reader *reader;
    struct batch rows;
    size_t slice_rows;
};

static bool check_row_count(const struct scan *scan, struct error *err)
{
    uint64_t rows = 0;

    for (size_t i = 0; i < parquet_reader_row_group_count(scan->reader); i++)
        rows += MIN(parquet_reader_row_count(scan->reader, i), scan->file->record_count + 1);
    return rows == scan->file->record_count ||
           error_set(
               err, ERROR_TABLE,
               "%s does not hold the number of rows that its manifest gives; restore the file",
               scan->file->path);
}

/* Files taken over from Hive leave such columns out, and readers fill them in. */
static bool check_partition_columns(const struct scan *scan, struct error *err)
{
    const struct iceberg_spec *spec = &scan->task->layout.spec;
    const struct schema *schema = scan->rows.schema;
    struct cursor tuple = cursor_of(buf_span(&scan->file->partition));

    for (size_t i = 0; scan->file->spec_id == spec->id && i < spec->field_count; i++) {
        size_t source = schema_find_id(schema, spec->fields[i].source_id);
        struct span value;

        if (iceberg_tuple_next(&tuple, &value) && spec->fields[i].transform == TRANSFORM_IDENTITY &&
            source < schema->field_count && column_is_null(&scan->rows.columns[source], 0))
            return error_set(err, ERROR_TABLE,
                             "%s lacks its partition column `%s`; rewrite it with Spark first",
                             scan->file->path, schema->fields[source].name);
    }
    return true;
}

static bool scan_group(struct scan *scan, size_t group, uint64_t row, struct error *err)
{
    struct batch *rows = &scan->rows;

    parquet_reader_seek(scan->reader, group);
    while (compaction_advance(scan->task, 0, err) &&
           parquet_reader_next(scan->reader, scan->slice_rows, rows, err)) {
        if (rows->count == 0)
            return true;
        if ((scan->file->content == CONTENT_DATA && !check_partition_columns(scan, err)) ||
            !scan->visitor->visit(scan->visitor->context, rows, row, err))
            break;
        row += rows->count;
        scan->slice_rows = MIN(SLICE_BYTES * rows->count / batch_bytes(rows) + 1,
                               MIN(4 * scan->slice_rows, INPUT_SLICE_ROWS));
    }
    return false;
}

bool compaction_scan(struct compaction *task, const struct iceberg_file *file,
                     const struct schema *schema, const struct input_visitor *visitor,
                     struct error *err)
{
    struct parquet_matching matching = {.aliases = task->aliases, .alias_count = task->alias_count};
    struct scan scan = {
        .task = task, .file = file, .visitor = visitor, .slice_rows = FIRST_SLICE_ROWS};
    struct column_bounds bounds = {0};
    uint64_t row = 0;

    if (!parquet_reader_open_matching(task->layout.store, file->path, schema, &matching,
                                      &scan.reader, err))
        return false;
    batch_init(&scan.rows, schema);

    bool ok = check_row_count(&scan, err);

    for (size_t i = 0; ok && i < parquet_reader_row_group_count(scan.reader); i++) {
        if (visitor->wants)
            parquet_reader_bounds(scan.reader, i, 0, &bounds);
        if (!visitor->wants || visitor->wants(visitor->context, &bounds))
            ok = scan_group(&scan, i, row, err);
        row += parquet_reader_row_count(scan.reader, i);
    }
    column_bounds_free(&bounds);
    batch_free(&scan.rows);
    parquet_reader_free(scan.reader);
    return ok;
}
