#include "lake/iceberg/manifest_read.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/damage.h"
#include "lake/iceberg/manifest_schema.h"
#include "lake/single_value.h"

struct entry_scan {
    const struct iceberg_manifest *manifest;
    iceberg_entry_visitor *visit;
    void *context;
    uint64_t live_files;
};

struct file_scan {
    const struct iceberg_table *table;
    const int32_t *bound_ids;
    size_t bound_count;
    struct iceberg_files *files;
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

bool manifest_list_read(const struct iceberg_table *table, const char *location,
                        manifest_visitor *visit, void *context, struct error *err)
{
    return location ? manifest_file_visit(iceberg_catalog_store(table->catalog), location, 0, visit,
                                          context, err)
                    : error_set(err, ERROR_TABLE, "a snapshot has no manifest list; expire it");
}

static bool read_manifest(struct datum record, void *context, struct error *err)
{
    struct iceberg_manifests *manifests = context;
    struct iceberg_manifest *manifest = ARRAY_PUSH(manifests->items, manifests->count);
    int64_t content = 0; /* Version 1 lists say neither this nor the sequence number. */
    int64_t spec_id;
    int64_t bytes;
    int64_t added;
    int64_t existing;

    if (!(manifest->path = read_text(record, MANIFEST_PATH)))
        return damaged("path", err);
    if (!read_count(record, MANIFEST_BYTES, &bytes))
        return damaged("size", err);
    if (!read_count(record, MANIFEST_SPEC_ID, &spec_id) || spec_id > INT32_MAX)
        return damaged("partition spec", err);
    if (!read_count(record, MANIFEST_ADDED_FILES, &added) ||
        !read_count(record, MANIFEST_EXISTING_FILES, &existing))
        return damaged("count of files", err);
    datum_integer(datum_field(record, MANIFEST_CONTENT), &content);
    datum_integer(datum_field(record, MANIFEST_SNAPSHOT_ID), &manifest->snapshot_id);
    datum_integer(datum_field(record, MANIFEST_SEQUENCE_NUMBER), &manifest->sequence_number);
    manifest->bytes = (uint64_t)bytes;
    manifest->spec_id = (int32_t)spec_id;
    manifest->holds_deletes = content != 0;
    manifest->live_files = (uint64_t)added + (uint64_t)existing;
    return true;
}

bool iceberg_manifests_read(const struct iceberg_table *table, const char *location,
                            struct iceberg_manifests *manifests, struct error *err)
{
    return manifest_list_read(table, location, read_manifest, manifests, err);
}

void iceberg_manifests_free(struct iceberg_manifests *manifests)
{
    for (size_t i = 0; i < manifests->count; i++)
        free(manifests->items[i].path);
    free(manifests->items);
    *manifests = (struct iceberg_manifests){0};
}

static bool visit_if_live(struct datum record, void *context, struct error *err)
{
    struct entry_scan *scan = context;
    const struct iceberg_manifest *manifest = scan->manifest;
    int64_t status;

    if (!read_count(record, ENTRY_STATUS, &status) || status > ENTRY_DELETED)
        return damaged("status", err);
    if (status == ENTRY_DELETED)
        return true;

    /* Only an added file inherits its manifest's number; in version 1 every number is 0. */
    bool inherits = status == ENTRY_ADDED || manifest->sequence_number == 0;
    struct iceberg_entry entry = {
        .manifest = manifest,
        .snapshot_id = manifest->snapshot_id,
        .sequence_number = manifest->sequence_number,
        .file_sequence_number = inherits ? manifest->sequence_number : -1,
        .file = datum_field(record, ENTRY_FILE),
    };

    if (!datum_integer(datum_field(record, ENTRY_SEQUENCE_NUMBER), &entry.sequence_number) &&
        !inherits)
        return damaged("sequence number", err);
    datum_integer(datum_field(record, ENTRY_FILE_SEQUENCE_NUMBER), &entry.file_sequence_number);
    datum_integer(datum_field(record, ENTRY_SNAPSHOT_ID), &entry.snapshot_id);
    scan->live_files++;

    char *path = read_text(entry.file, FILE_PATH);

    entry.path = path;

    bool ok = path ? scan->visit(&entry, scan->context, err) : damaged("path", err);

    free(path);
    return ok;
}

bool iceberg_manifest_visit(const struct iceberg_table *table,
                            const struct iceberg_manifest *manifest, iceberg_entry_visitor *visit,
                            void *context, struct error *err)
{
    struct entry_scan scan = {.manifest = manifest, .visit = visit, .context = context};

    if (manifest->live_files == 0)
        return true;
    /* A file that was cut off between two blocks is still valid Avro. */
    return manifest_file_visit(iceberg_catalog_store(table->catalog), manifest->path, 0,
                               visit_if_live, &scan, err) &&
           (scan.live_files >= manifest->live_files ||
            error_damaged(err, "%s ends early, so it is damaged", manifest->path));
}

bool iceberg_table_visit(const struct iceberg_table *table, iceberg_entry_visitor *visit,
                         void *context, struct error *err)
{
    struct iceberg_manifests manifests = {0};
    bool ok = !table->current ||
              iceberg_manifests_read(table, table->current->manifest_list, &manifests, err);

    for (size_t i = 0; ok && i < manifests.count; i++)
        ok = iceberg_manifest_visit(table, &manifests.items[i], visit, context, err);
    iceberg_manifests_free(&manifests);
    return ok;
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
    column_bounds_free(&paths);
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

bool iceberg_entry_file(const struct iceberg_table *table, const struct iceberg_entry *entry,
                        struct iceberg_file *file, struct error *err)
{
    const struct iceberg_spec *spec = iceberg_table_spec(table, entry->manifest->spec_id);
    struct datum record = entry->file;
    int64_t content = CONTENT_DATA; /* Version 1 manifests do not say. */
    int64_t record_count;
    int64_t bytes;

    datum_integer(datum_field(record, FILE_CONTENT), &content);
    if (content < CONTENT_DATA || content > CONTENT_EQUALITY_DELETES)
        return damaged("content", err);
    if (!spec)
        return damaged("partition spec", err);
    if (!read_count(record, FILE_RECORD_COUNT, &record_count) ||
        !read_count(record, FILE_BYTES, &bytes))
        return damaged("size", err);
    if (!read_partition(datum_field(record, FILE_PARTITION), spec, &file->partition))
        return damaged("partition", err);
    if (content == CONTENT_EQUALITY_DELETES && !read_equality_ids(record, file))
        return damaged("list of equality ids", err);
    if (content == CONTENT_POSITION_DELETES)
        file->referenced_path = read_referenced_path(record);
    file->content = (enum iceberg_content)content;
    file->path = xstrdup(entry->path);
    file->spec_id = spec->id;
    file->sequence_number = entry->sequence_number;
    file->record_count = (uint64_t)record_count;
    file->bytes = (uint64_t)bytes;
    return true;
}

static bool collect_file(const struct iceberg_entry *entry, void *context, struct error *err)
{
    struct file_scan *scan = context;
    struct iceberg_file *file = ARRAY_PUSH(scan->files->items, scan->files->count);

    read_wanted_bounds(scan, entry->file, file);
    return iceberg_entry_file(scan->table, entry, file, err) &&
           check_format(entry->file, entry->path, err);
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

    return iceberg_table_visit(table, collect_file, &scan, err);
}
