#include "lake/iceberg/manifest_read.h"

#include <strings.h>

#include "base/alloc.h"
#include "format/avro_file.h"
#include "lake/iceberg/manifest_schema.h"
#include "lake/iceberg/single_value.h"

struct list_scan {
    manifest_visitor *visit;
    void *context;
};

struct file_scan {
    const struct iceberg_table *table;
    const int32_t *bound_ids;
    size_t bound_count;
    struct iceberg_files *files;
    /* Of the manifest being read. */
    const struct iceberg_spec *spec;
    int64_t sequence_number;
};

static bool damaged(const char *what, struct error *err)
{
    return error_set(err, ERROR_TABLE, "a record lacks a valid %s; the file is damaged", what);
}

static bool read_count(struct datum record, int32_t id, int64_t *count)
{
    return datum_integer(datum_field(record, id), count) && *count >= 0;
}

/* NULL if there is none. The caller frees it. */
static char *read_text(struct datum record, int32_t id)
{
    struct span text;

    if (!datum_bytes(datum_field(record, id), &text) || text.len == 0 ||
        memchr(text.data, '\0', text.len))
        return NULL;
    return xstrndup((const char *)text.data, text.len);
}

static bool visit_records(struct span bytes, manifest_visitor *visit, void *context,
                          struct error *err)
{
    struct container_reader *reader = NULL;
    struct datum record;
    bool ok = container_reader_open(bytes, &reader, err);

    while (ok && (ok = container_reader_next(reader, &record, err)) && !datum_is_null(record))
        ok = visit(record, context, err);
    container_reader_free(reader);
    return ok;
}

static bool visit_file(const struct iceberg_table *table, const char *location,
                       manifest_visitor *visit, void *context, struct error *err)
{
    struct buf bytes = {0};
    bool ok = store_read(iceberg_catalog_store(table->catalog), location, &bytes, err);

    if (ok && !(ok = visit_records(buf_span(&bytes), visit, context, err)))
        error_prefix(err, "in %s", location);
    buf_free(&bytes);
    return ok;
}

static bool count_live_files(struct datum manifest, uint64_t *live)
{
    int64_t added;
    int64_t existing;

    if (!read_count(manifest, MANIFEST_ADDED_FILES, &added) ||
        !read_count(manifest, MANIFEST_EXISTING_FILES, &existing))
        return false;
    *live = (uint64_t)added + (uint64_t)existing;
    return true;
}

static bool visit_if_live(struct datum manifest, void *context, struct error *err)
{
    const struct list_scan *scan = context;
    uint64_t live;

    if (!count_live_files(manifest, &live))
        return damaged("count of files", err);
    return live == 0 || scan->visit(manifest, scan->context, err);
}

bool manifest_list_read(const struct iceberg_table *table, manifest_visitor *visit, void *context,
                        struct error *err)
{
    struct list_scan scan = {.visit = visit, .context = context};

    return !table->current ||
           visit_file(table, table->current->manifest_list, visit_if_live, &scan, err);
}

/* Appends the value as a column batch holds it. It may date from before a promotion. */
static bool read_partition_value(struct datum value, struct type type, struct buf *out)
{
    struct span bytes;
    int64_t integer;
    double real;

    switch (type.id) {
    case TYPE_DECIMAL:
    case TYPE_STRING:
    case TYPE_BINARY:
        return datum_bytes(value, &bytes) && single_value_decode(type, bytes, out);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        if (!datum_real(value, &real))
            return false;
        if (type.id == TYPE_FLOAT)
            buf_append(out, &(float){(float)real}, sizeof(float));
        else
            buf_append(out, &real, sizeof real);
        return true;
    default:
        if (!datum_integer(value, &integer))
            return false;
        buf_append_le(out, (uint64_t)integer, type_width(type));
        return true;
    }
}

static bool read_partition(struct datum partition, const struct iceberg_spec *spec,
                           struct buf *tuple)
{
    struct buf bytes = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];
        struct datum value = datum_field(partition, field->field_id);

        bytes.len = 0;
        if (datum_is_null(value)) {
            ok = field->transform == TRANSFORM_VOID || datum_has_field(partition, field->field_id);
            iceberg_tuple_add_null(tuple);
        } else {
            ok = read_partition_value(value, field->type, &bytes);
            iceberg_tuple_add(tuple, buf_span(&bytes));
        }
    }
    buf_free(&bytes);
    return ok;
}

/* Bounds only prune, so one that makes no sense is left out. */
static bool read_bound(struct datum record, struct map_ids ids, const struct field *field,
                       struct buf *out)
{
    struct datum map = datum_field(record, ids.map);

    for (size_t i = 0, count = datum_count(map); i < count; i++) {
        struct datum pair = datum_item(map, i);
        struct span stored;
        int64_t key;

        if (datum_integer(datum_field(pair, ids.key), &key) && key == field->id)
            return datum_bytes(datum_field(pair, ids.value), &stored) &&
                   single_value_decode(field->type, stored, out) &&
                   !single_value_is_nan(field->type, buf_span(out));
    }
    return false;
}

static void read_bounds(struct datum record, const struct field *field,
                        struct column_bounds *bounds)
{
    bounds->has_lower = read_bound(record, lower_bounds_ids, field, &bounds->lower);
    bounds->has_upper = read_bound(record, upper_bounds_ids, field, &bounds->upper);
}

static void read_wanted_bounds(const struct file_scan *scan, struct datum record,
                               struct iceberg_file *file)
{
    const struct schema *schema = &scan->table->schema;

    if (scan->bound_count == 0)
        return;
    file->bounds = xcalloc(scan->bound_count, sizeof *file->bounds);
    file->bound_count = scan->bound_count;
    for (size_t i = 0; i < scan->bound_count; i++) {
        size_t field = schema_find_id(schema, scan->bound_ids[i]);

        if (field < schema->field_count)
            read_bounds(record, &schema->fields[field], &file->bounds[i]);
    }
}

static char *read_referenced_path(struct datum record)
{
    static const struct field field = {.id = ICEBERG_FILE_PATH_FIELD_ID, .type.id = TYPE_STRING};
    struct column_bounds paths = {0};
    char *path = read_text(record, FILE_REFERENCED_PATH);

    if (path)
        return path;
    read_bounds(record, &field, &paths);
    path = iceberg_file_sole_target(&paths);
    buf_free(&paths.lower);
    buf_free(&paths.upper);
    return path;
}

static bool read_equality_ids(struct datum record, struct iceberg_file *file)
{
    struct datum ids = datum_field(record, FILE_EQUALITY_IDS);

    for (size_t i = 0; i < datum_count(ids); i++) {
        int64_t id;

        if (!datum_integer(datum_item(ids, i), &id))
            return false;
        *ARRAY_PUSH(file->equality_ids, file->equality_id_count) = (int32_t)id;
    }
    return file->equality_id_count > 0;
}

static bool check_format(struct datum record, const char *path, struct error *err)
{
    char *format = read_text(record, FILE_FORMAT);
    bool ok = (format && strcasecmp(format, "parquet") == 0) ||
              error_set(err, ERROR_TABLE,
                        "%s is not a Parquet file; rewrite the table's files as Parquet", path);

    free(format);
    return ok;
}

static bool read_file(const struct file_scan *scan, struct datum record, struct iceberg_file *file,
                      struct error *err)
{
    int64_t content = CONTENT_DATA; /* Version 1 manifests do not say. */
    int64_t record_count;
    int64_t bytes;

    datum_integer(datum_field(record, FILE_CONTENT), &content);
    if (content < CONTENT_DATA || content > CONTENT_EQUALITY_DELETES)
        return damaged("content", err);
    if (!(file->path = read_text(record, FILE_PATH)))
        return damaged("path", err);
    if (!read_count(record, FILE_RECORD_COUNT, &record_count) ||
        !read_count(record, FILE_BYTES, &bytes))
        return damaged("size", err);
    if (!read_partition(datum_field(record, FILE_PARTITION), scan->spec, &file->partition))
        return damaged("partition", err);
    if (content == CONTENT_EQUALITY_DELETES && !read_equality_ids(record, file))
        return damaged("list of equality ids", err);
    if (content == CONTENT_POSITION_DELETES)
        file->referenced_path = read_referenced_path(record);
    file->content = (enum iceberg_content)content;
    file->spec_id = scan->spec->id;
    file->record_count = (uint64_t)record_count;
    file->bytes = (uint64_t)bytes;
    read_wanted_bounds(scan, record, file);
    return check_format(record, file->path, err);
}

static bool read_entry(struct datum entry, void *context, struct error *err)
{
    struct file_scan *scan = context;
    int64_t sequence_number = scan->sequence_number;
    int64_t status;

    if (!read_count(entry, ENTRY_STATUS, &status) || status > ENTRY_DELETED)
        return damaged("status", err);
    if (status == ENTRY_DELETED)
        return true;
    /* Only an added file inherits its manifest's number; in version 1 every number is 0. */
    if (!datum_integer(datum_field(entry, ENTRY_SEQUENCE_NUMBER), &sequence_number) &&
        status != ENTRY_ADDED && sequence_number != 0)
        return damaged("sequence number", err);

    struct iceberg_file *file = ARRAY_PUSH(scan->files->items, scan->files->count);

    file->sequence_number = sequence_number;
    return read_file(scan, datum_field(entry, ENTRY_FILE), file, err);
}

static bool read_manifest(struct datum manifest, void *context, struct error *err)
{
    struct file_scan *scan = context;
    size_t files_before = scan->files->count;
    int64_t spec_id;
    uint64_t live;

    if (!read_count(manifest, MANIFEST_SPEC_ID, &spec_id) || spec_id > INT32_MAX ||
        !(scan->spec = iceberg_table_spec(scan->table, (int32_t)spec_id)))
        return damaged("partition spec", err);
    scan->sequence_number = 0;
    datum_integer(datum_field(manifest, MANIFEST_SEQUENCE_NUMBER), &scan->sequence_number);

    char *path = read_text(manifest, MANIFEST_PATH);
    bool ok = path ? visit_file(scan->table, path, read_entry, scan, err) : damaged("path", err);

    /* A file that was cut off between two blocks is still valid Avro. */
    if (ok && count_live_files(manifest, &live) && scan->files->count - files_before < live)
        ok = error_set(err, ERROR_TABLE, "%s ends early; it is damaged", path);
    free(path);
    return ok;
}

bool iceberg_table_files(const struct iceberg_table *table, const int32_t *bound_ids,
                         size_t bound_count, struct iceberg_files *files, struct error *err)
{
    struct file_scan scan = {
        .table = table,
        .bound_ids = bound_ids,
        .bound_count = bound_count,
        .files = files,
    };

    return manifest_list_read(table, read_manifest, &scan, err);
}
