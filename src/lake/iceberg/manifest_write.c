#include "lake/iceberg/manifest_write.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/random.h"
#include "format/avro_file.h"
#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/manifest_schema.h"
#include "lake/iceberg/metrics.h"
#include "lake/iceberg/single_value.h"
#include "lake/iceberg/summary.h"

/* The one codec that every Avro reader must have. */
#define MANIFEST_CODEC CODEC_DEFLATE

struct snapshot_writer {
    const struct iceberg_table *table;
    const json_t *document;
    const struct iceberg_snapshot *snapshot;
    struct iceberg_file *const *files;
    size_t file_count;
    char *uuid; /* In the names of all its files. */
    struct container_writer *list;
    struct strings *written;
};

/* The values that one partition field takes in a manifest. They borrow from the files. */
struct range {
    bool has_null;
    bool has_nan;
    bool has_bounds;
    struct span lower;
    struct span upper;
};

struct manifest {
    const struct iceberg_spec *spec;
    bool deletes;
    struct container_writer *writer;
    struct range *ranges; /* One for each field of the spec. */
    uint64_t file_count;
    uint64_t row_count;
};

static void put_integer(struct datum record, int32_t id, int64_t value)
{
    datum_set_integer(datum_put(record, id), value);
}

static void put_text(struct datum record, int32_t id, const char *text)
{
    datum_set_bytes(datum_put(record, id), span_of_text(text));
}

/* Gives false if the value does not fit the type. */
static bool set_partition_value(struct datum target, struct type type, struct span value)
{
    struct buf fixed = {0};
    bool fits = true;

    if (type_width(type) == 0) {
        datum_set_bytes(target, value);
    } else if (value.len != type_width(type)) {
        fits = false;
    } else if (type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE) {
        datum_set_real(target, single_value_real(value));
    } else if (type.id != TYPE_DECIMAL) {
        datum_set_integer(target, (int64_t)single_value_integer(value));
    } else {
        fits = single_value_append_fixed(single_value_integer(value), target.type->size, &fixed);
        if (fits)
            datum_set_bytes(target, buf_span(&fixed));
    }
    buf_free(&fixed);
    return fits;
}

static void widen_range(struct range *range, struct type type, struct span value)
{
    if (single_value_is_nan(type, value)) {
        range->has_nan = true;
        return;
    }
    if (!range->has_bounds || single_value_compare(type, value, range->lower) < 0)
        range->lower = value;
    if (!range->has_bounds || single_value_compare(type, value, range->upper) > 0)
        range->upper = value;
    range->has_bounds = true;
}

static bool add_partition(struct manifest *manifest, struct span tuple, struct datum partition)
{
    struct cursor in = cursor_of(tuple);

    for (size_t i = 0; i < manifest->spec->field_count; i++) {
        const struct iceberg_partition_field *field = &manifest->spec->fields[i];
        struct span value;

        if (!iceberg_tuple_next(&in, &value))
            manifest->ranges[i].has_null = true;
        else if (set_partition_value(datum_put(partition, field->field_id), field->type, value))
            widen_range(&manifest->ranges[i], field->type, value);
        else
            return false;
    }
    return !in.overrun && in.left == 0;
}

/* The sequence numbers stay null: readers take them from the manifest list. */
static bool add_entry(struct manifest *manifest, int64_t snapshot_id,
                      const struct iceberg_file *file, struct error *err)
{
    struct datum entry = container_writer_add(manifest->writer);
    struct datum record = datum_put(entry, ENTRY_FILE);

    put_integer(entry, ENTRY_STATUS, ENTRY_ADDED);
    put_integer(entry, ENTRY_SNAPSHOT_ID, snapshot_id);
    put_integer(record, FILE_CONTENT, file->content);
    put_text(record, FILE_PATH, file->path);
    put_text(record, FILE_FORMAT, "PARQUET");
    put_integer(record, FILE_RECORD_COUNT, (int64_t)file->record_count);
    put_integer(record, FILE_BYTES, (int64_t)file->bytes);
    metrics_unpack(buf_span(&file->metrics), record);
    if (file->referenced_path)
        put_text(record, FILE_REFERENCED_PATH, file->referenced_path);
    if (file->equality_id_count > 0) {
        struct datum ids = datum_put(record, FILE_EQUALITY_IDS);

        for (size_t i = 0; i < file->equality_id_count; i++)
            datum_set_integer(datum_append(ids), file->equality_ids[i]);
    }
    manifest->file_count++;
    manifest->row_count += file->record_count;
    return add_partition(manifest, buf_span(&file->partition), datum_put(record, FILE_PARTITION)) ||
           error_set(err, ERROR_TABLE,
                     "the partition of %s does not fit the types of the table's partition fields",
                     file->path);
}

static void put_bound(struct datum record, int32_t id, struct type type, struct span value)
{
    struct buf stored = {0};

    single_value_encode(type, value, &stored);
    datum_set_bytes(datum_put(record, id), buf_span(&stored));
    buf_free(&stored);
}

static void list_manifest(struct snapshot_writer *writer, const struct manifest *manifest,
                          const char *path, size_t bytes)
{
    struct datum record = container_writer_add(writer->list);
    struct datum ranges = datum_put(record, MANIFEST_PARTITIONS);

    put_text(record, MANIFEST_PATH, path);
    put_integer(record, MANIFEST_BYTES, (int64_t)bytes);
    put_integer(record, MANIFEST_SPEC_ID, manifest->spec->id);
    put_integer(record, MANIFEST_CONTENT, manifest->deletes);
    put_integer(record, MANIFEST_SEQUENCE_NUMBER, writer->snapshot->sequence_number);
    put_integer(record, MANIFEST_MIN_SEQUENCE_NUMBER, writer->snapshot->sequence_number);
    put_integer(record, MANIFEST_SNAPSHOT_ID, writer->snapshot->id);
    put_integer(record, MANIFEST_ADDED_FILES, (int64_t)manifest->file_count);
    put_integer(record, MANIFEST_ADDED_ROWS, (int64_t)manifest->row_count);
    for (size_t i = 0; i < manifest->spec->field_count; i++) {
        const struct range *range = &manifest->ranges[i];
        struct datum item = datum_append(ranges);

        put_integer(item, RANGE_CONTAINS_NULL, range->has_null);
        put_integer(item, RANGE_CONTAINS_NAN, range->has_nan);
        if (range->has_bounds) {
            put_bound(item, RANGE_LOWER, manifest->spec->fields[i].type, range->lower);
            put_bound(item, RANGE_UPPER, manifest->spec->fields[i].type, range->upper);
        }
    }
}

/* Takes over the schema's text and the header. */
static bool open_container(char *schema, struct properties *header,
                           struct container_writer **container, struct error *err)
{
    properties_set(header, "format-version", "2");

    bool ok = container_writer_open(schema, header, MANIFEST_CODEC, container, err);

    properties_free(header);
    free(schema);
    return ok;
}

static void set_json(struct properties *header, const char *key, const json_t *json)
{
    char *text = json_text(json);

    properties_set(header, key, text);
    free(text);
}

static bool open_manifest(const json_t *document, struct manifest *manifest, struct error *err)
{
    const json_t *schema = metadata_current_schema(document);
    struct properties header = {0};

    set_json(&header, "schema", schema);
    summary_set_number(&header, "schema-id",
                       json_integer_value(json_object_get(schema, "schema-id")));
    set_json(&header, "partition-spec",
             json_object_get(metadata_spec(document, manifest->spec->id), "fields"));
    summary_set_number(&header, "partition-spec-id", manifest->spec->id);
    properties_set(&header, "content", manifest->deletes ? "deletes" : "data");
    manifest->ranges = xcalloc(manifest->spec->field_count, sizeof *manifest->ranges);
    return open_container(manifest_schema(manifest->spec), &header, &manifest->writer, err);
}

static bool save(struct snapshot_writer *writer, const char *path, struct span bytes,
                 struct error *err)
{
    struct upload *upload = NULL;
    bool ok = upload_begin(iceberg_catalog_store(writer->table->catalog), path, &upload, err) &&
              upload_write(upload, bytes, err) && upload_finish(upload, err);

    if (ok)
        strings_add(writer->written, path);
    upload_free(upload);
    return ok;
}

static bool finish_manifest(struct snapshot_writer *writer, const struct manifest *manifest,
                            struct error *err)
{
    struct span bytes = container_writer_finish(manifest->writer);
    char *path = xasprintf("%s/metadata/%s-m%zu.avro", writer->table->location, writer->uuid,
                           writer->written->count);
    bool ok = save(writer, path, bytes, err);

    list_manifest(writer, manifest, path, bytes.len);
    free(path);
    return ok;
}

/* Writes nothing if no file is of this spec and kind. */
static bool write_manifest(struct snapshot_writer *writer, const struct iceberg_spec *spec,
                           bool deletes, struct error *err)
{
    struct manifest manifest = {.spec = spec, .deletes = deletes};
    bool ok = true;

    for (size_t i = 0; ok && i < writer->file_count; i++) {
        const struct iceberg_file *file = writer->files[i];

        if (file->spec_id == spec->id && (file->content != CONTENT_DATA) == deletes)
            ok = (manifest.ranges || open_manifest(writer->document, &manifest, err)) &&
                 add_entry(&manifest, writer->snapshot->id, file, err);
    }
    ok = ok && (manifest.file_count == 0 || finish_manifest(writer, &manifest, err));
    container_writer_free(manifest.writer);
    free(manifest.ranges);
    return ok;
}

static bool write_manifests(struct snapshot_writer *writer, struct error *err)
{
    const struct iceberg_table *table = writer->table;

    for (size_t i = 0; i < writer->file_count; i++) {
        if (!iceberg_table_spec(table, writer->files[i]->spec_id))
            return error_set(err, ERROR_TABLE, "the table has no partition spec %d",
                             writer->files[i]->spec_id);
    }
    for (size_t i = 0; i < table->spec_count; i++) {
        if (!write_manifest(writer, &table->specs[i], false, err) ||
            !write_manifest(writer, &table->specs[i], true, err))
            return false;
    }
    return true;
}

static bool open_list(struct snapshot_writer *writer, struct error *err)
{
    const struct iceberg_snapshot *snapshot = writer->snapshot;
    struct properties header = {0};

    summary_set_number(&header, "snapshot-id", snapshot->id);
    summary_set_number(&header, "sequence-number", snapshot->sequence_number);
    if (snapshot->parent_id != ICEBERG_NO_SNAPSHOT)
        summary_set_number(&header, "parent-snapshot-id", snapshot->parent_id);
    return open_container(manifest_list_schema(), &header, &writer->list, err);
}

static bool carry_over(struct datum manifest, void *list, struct error *err)
{
    return datum_copy(container_writer_add(list), manifest) ||
           error_set(err, ERROR_TABLE, "a field has the wrong type; the file is damaged");
}

bool manifests_write(const struct iceberg_table *table, const json_t *document,
                     struct iceberg_file *const *files, size_t file_count,
                     struct iceberg_snapshot *snapshot, struct strings *written, struct error *err)
{
    struct snapshot_writer writer = {
        .table = table,
        .document = document,
        .snapshot = snapshot,
        .files = files,
        .file_count = file_count,
        .uuid = random_uuid(),
        .written = written,
    };

    snapshot->manifest_list = xasprintf("%s/metadata/snap-%" PRId64 "-1-%s.avro", table->location,
                                        snapshot->id, writer.uuid);

    bool ok = open_list(&writer, err) && write_manifests(&writer, err) &&
              manifest_list_read(table, carry_over, writer.list, err) &&
              save(&writer, snapshot->manifest_list, container_writer_finish(writer.list), err);

    container_writer_free(writer.list);
    free(writer.uuid);
    return ok;
}
