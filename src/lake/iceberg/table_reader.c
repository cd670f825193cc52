#include "lake/iceberg/table_reader.h"

#include "base/alloc.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/schema_json.h"

#define NAME_MAPPING "schema.name-mapping.default"

#define FIRST_SLICE_ROWS 16
#define SLICE_BYTES (256 * KIB)

/* The sink's key may be one that Iceberg does not allow as identifier fields. */
static void copy_schema(struct table_reader *reader, const struct iceberg_sink *sink)
{
    const struct schema *from = iceberg_sink_schema(sink);
    const struct schema *key = &sink->layout.key_schema;

    for (size_t i = 0; i < from->field_count; i++)
        schema_add_field(&reader->schema, from->fields[i]);
    for (size_t i = 0; i < key->field_count; i++)
        schema_add_key(&reader->schema, schema_find_id(from, key->fields[i].id));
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
static bool add_dropped(struct table_reader *reader, const struct iceberg_table *table,
                        const struct iceberg_file *deletes, int32_t id, struct error *err)
{
    json_t *document;
    bool found = false;

    if (!metadata_read(reader->store, table->metadata_location, &document, err))
        return false;

    const json_t *schemas = json_object_get(document, "schemas");

    for (size_t i = json_array_size(schemas); i > 0 && !found; i--) {
        struct schema old = {0};

        found = schema_from_json(json_array_get(schemas, i - 1), &old, err) &&
                add_if_present(&reader->compared, &old, id, true);
        schema_free(&old);
    }
    json_decref(document);
    return found || error_set(err, ERROR_TABLE,
                              "%s deletes by field id %d, which is no flat column of the table; "
                              "compact it with the engine that wrote that file",
                              deletes->path, id);
}

static bool find_compared(struct table_reader *reader, const struct iceberg_table *table,
                          const struct iceberg_files *equalities, struct error *err)
{
    for (size_t i = 0; i < equalities->count; i++) {
        const struct iceberg_file *deletes = &equalities->items[i];

        for (size_t k = 0; k < deletes->equality_id_count; k++) {
            int32_t id = deletes->equality_ids[k];

            if (schema_find_id(&reader->compared, id) == reader->compared.field_count &&
                !add_if_present(&reader->compared, &reader->schema, id, false) &&
                !add_dropped(reader, table, deletes, id, err))
                return false;
        }
    }
    return true;
}

/* Without a mapping that makes sense, files that lack field ids are refused when they are read. */
static void find_aliases(struct table_reader *reader, const struct iceberg_table *table)
{
    const char *text = properties_get(&table->properties, NAME_MAPPING);

    reader->name_mapping = text ? json_loads(text, 0, NULL) : NULL;
    for (size_t i = 0; i < json_array_size(reader->name_mapping); i++) {
        const json_t *field = json_array_get(reader->name_mapping, i);
        const json_t *names = json_object_get(field, "names");
        struct error ignored;
        int32_t id;

        if (!json_member_id(field, "field-id", &id, &ignored))
            continue;
        for (size_t k = 0; k < json_array_size(names); k++) {
            const char *name = json_string_value(json_array_get(names, k));

            if (name)
                *ARRAY_PUSH(reader->aliases, reader->alias_count) =
                    (struct parquet_alias){id, name};
        }
    }
}

bool table_reader_init(struct table_reader *reader, const struct iceberg_sink *sink,
                       const struct iceberg_files *equalities, struct error *err)
{
    const struct iceberg_table *table = sink->table;

    reader->store = sink->layout.store;
    copy_schema(reader, sink);
    for (size_t i = 0; i < table->spec_count; i++)
        iceberg_spec_copy(ARRAY_PUSH(reader->specs, reader->spec_count), &table->specs[i],
                          &reader->schema);
    find_aliases(reader, table);
    return find_compared(reader, table, equalities, err);
}

void table_reader_free(struct table_reader *reader)
{
    for (size_t i = 0; i < reader->spec_count; i++)
        iceberg_spec_free(&reader->specs[i]);
    free(reader->specs);
    schema_free(&reader->schema);
    schema_free(&reader->compared);
    json_decref(reader->name_mapping);
    free(reader->aliases);
}

static bool open_file(struct file_cursor *cursor, struct error *err)
{
    const struct table_reader *table = cursor->table;
    const struct iceberg_file *file = cursor->file;
    struct parquet_matching matching = {.aliases = table->aliases,
                                        .alias_count = table->alias_count};
    uint64_t rows = 0;

    if (!parquet_reader_open_matching(table->store, file->path, cursor->schema, &matching,
                                      &cursor->parquet, err))
        return false;
    cursor->slice_rows = FIRST_SLICE_ROWS;
    for (size_t i = 0; i < parquet_reader_row_group_count(cursor->parquet); i++)
        rows += MIN(parquet_reader_row_count(cursor->parquet, i), file->record_count + 1);
    return rows == file->record_count ||
           error_set(
               err, ERROR_TABLE,
               "%s does not hold the number of rows that its manifest gives; restore the file",
               file->path);
}

/* Files taken over from Hive leave such columns out, and readers fill them in. */
static bool check_partition_columns(const struct file_cursor *cursor, const struct batch *rows,
                                    struct error *err)
{
    const struct iceberg_spec *spec = cursor->table->specs;
    const struct schema *schema = cursor->schema;
    struct cursor tuple = cursor_of(buf_span(&cursor->file->partition));
    size_t index = 0;

    while (index < cursor->table->spec_count && spec[index].id != cursor->file->spec_id)
        index++;
    for (size_t i = 0; index < cursor->table->spec_count && i < spec[index].field_count; i++) {
        const struct iceberg_partition_field *field = &spec[index].fields[i];
        size_t source = schema_find_id(schema, field->source_id);
        struct span value;

        if (iceberg_tuple_next(&tuple, &value) && field->transform == TRANSFORM_IDENTITY &&
            source < schema->field_count && column_is_null(&rows->columns[source], 0))
            return error_set(err, ERROR_TABLE,
                             "%s lacks its partition column `%s`; rewrite it with Spark first",
                             cursor->file->path, schema->fields[source].name);
    }
    return true;
}

/* Gives false if no row group is left. */
static bool enter_group(struct file_cursor *cursor)
{
    while (cursor->next_group < parquet_reader_row_group_count(cursor->parquet)) {
        size_t group = cursor->next_group++;

        if (cursor->wants)
            parquet_reader_bounds(cursor->parquet, group, 0, &cursor->bounds);
        if (!cursor->wants || cursor->wants(cursor->context, &cursor->bounds)) {
            parquet_reader_seek(cursor->parquet, group);
            return true;
        }
        cursor->next_row += parquet_reader_row_count(cursor->parquet, group);
    }
    return false;
}

bool file_cursor_next(struct file_cursor *cursor, struct batch *rows, uint64_t *first_row,
                      struct error *err)
{
    batch_truncate(rows, 0);
    if (cursor->table->cancelled && !task_check_wanted(cursor->table->cancelled, err))
        return false;
    if (!cursor->parquet && !open_file(cursor, err))
        return false;
    while (rows->count == 0) {
        if (!cursor->is_in_group && !enter_group(cursor))
            return true;
        if (!parquet_reader_next(cursor->parquet, cursor->slice_rows, rows, err))
            return false;
        cursor->is_in_group = rows->count > 0;
    }
    *first_row = cursor->next_row;
    cursor->next_row += rows->count;
    cursor->slice_rows = MIN(SLICE_BYTES * rows->count / MAX(batch_bytes(rows), 1) + 1,
                             MIN(4 * cursor->slice_rows, INPUT_SLICE_ROWS));
    return cursor->file->content != CONTENT_DATA || check_partition_columns(cursor, rows, err);
}

void file_cursor_free(struct file_cursor *cursor)
{
    column_bounds_free(&cursor->bounds);
    parquet_reader_free(cursor->parquet);
    *cursor = (struct file_cursor){0};
}

bool table_reader_visit(const struct table_reader *reader, const struct iceberg_file *file,
                        const struct schema *schema, const struct input_visitor *visitor,
                        struct error *err)
{
    struct file_cursor cursor = {.table = reader,
                                 .file = file,
                                 .schema = schema,
                                 .wants = visitor->wants,
                                 .context = visitor->context};
    struct batch rows;
    uint64_t first_row = 0;
    bool ok;

    batch_init(&rows, schema);
    do
        ok = file_cursor_next(&cursor, &rows, &first_row, err) &&
             (rows.count == 0 || visitor->visit(visitor->context, &rows, first_row, err));
    while (ok && rows.count > 0);
    batch_free(&rows);
    file_cursor_free(&cursor);
    return ok;
}
