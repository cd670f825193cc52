#include "lake/iceberg/manifest_builder.h"

#include "base/alloc.h"
#include "lake/iceberg/metrics.h"
#include "lake/iceberg/summary.h"
#include "lake/single_value.h"

/* The one codec that every Avro reader must have. */
#define MANIFEST_CODEC CODEC_DEFLATE

/* The values that one partition field takes in a manifest. */
struct partition_range {
    bool has_null;
    bool has_nan;
    bool has_bounds;
    struct buf lower;
    struct buf upper;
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

static void replace_bound(struct buf *bound, struct span value)
{
    bound->len = 0;
    buf_append(bound, value.data, value.len);
}

static void widen_range(struct partition_range *range, struct type type, struct span value)
{
    if (single_value_is_nan(type, value)) {
        range->has_nan = true;
        return;
    }
    if (!range->has_bounds || single_value_compare(type, value, buf_span(&range->lower)) < 0)
        replace_bound(&range->lower, value);
    if (!range->has_bounds || single_value_compare(type, value, buf_span(&range->upper)) > 0)
        replace_bound(&range->upper, value);
    range->has_bounds = true;
}

static bool add_partition(struct manifest_builder *builder, struct span tuple,
                          struct datum partition)
{
    struct cursor in = cursor_of(tuple);

    for (size_t i = 0; i < builder->spec->field_count; i++) {
        const struct iceberg_partition_field *field = &builder->spec->fields[i];
        struct span value;

        if (!iceberg_tuple_next(&in, &value))
            builder->ranges[i].has_null = true;
        else if (set_partition_value(datum_put(partition, field->field_id), field->type, value))
            widen_range(&builder->ranges[i], field->type, value);
        else
            return false;
    }
    return !in.overrun && in.left == 0;
}

bool manifest_container_open(char *schema, struct properties *header,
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

static bool open_manifest(struct manifest_builder *builder, struct error *err)
{
    const json_t *schema = metadata_current_schema(builder->document);
    struct properties header = {0};

    set_json(&header, "schema", schema);
    summary_set_number(&header, "schema-id",
                       json_integer_value(json_object_get(schema, "schema-id")));
    set_json(&header, "partition-spec",
             json_object_get(metadata_spec(builder->document, builder->spec->id), "fields"));
    summary_set_number(&header, "partition-spec-id", builder->spec->id);
    properties_set(&header, "content", builder->holds_deletes ? "deletes" : "data");
    builder->min_sequence_number = builder->snapshot->sequence_number;
    builder->ranges = xcalloc(builder->spec->field_count, sizeof *builder->ranges);
    return manifest_container_open(manifest_schema(builder->spec), &header, &builder->writer, err);
}

static bool start_entry(struct manifest_builder *builder, enum entry_status status,
                        struct datum *entry, struct error *err)
{
    if (!builder->ranges && !open_manifest(builder, err))
        return false;
    *entry = container_writer_add(builder->writer);
    put_integer(*entry, ENTRY_STATUS, status);
    builder->files[status]++;
    return true;
}

/* These go through our own form, since writers differ in their types: a partition value may date
 * from before a promotion, and some write equality ids as longs. */
static bool put_file(struct manifest_builder *builder, const struct iceberg_file *file,
                     struct datum record, struct error *err)
{
    put_integer(record, FILE_CONTENT, file->content);
    put_text(record, FILE_PATH, file->path);
    put_integer(record, FILE_RECORD_COUNT, (int64_t)file->record_count);
    put_integer(record, FILE_BYTES, (int64_t)file->bytes);
    if (file->equality_id_count > 0) {
        struct datum ids = datum_put(record, FILE_EQUALITY_IDS);

        for (size_t i = 0; i < file->equality_id_count; i++)
            datum_set_integer(datum_append(ids), file->equality_ids[i]);
    }
    return add_partition(builder, buf_span(&file->partition), datum_put(record, FILE_PARTITION)) ||
           error_set(err, ERROR_TABLE,
                     "the partition of %s does not fit the types of the table's partition fields",
                     file->path);
}

bool manifest_builder_add(struct manifest_builder *builder, const struct iceberg_file *file,
                          int64_t sequence_number, struct error *err)
{
    struct datum entry;

    if (!start_entry(builder, ENTRY_ADDED, &entry, err))
        return false;

    struct datum record = datum_put(entry, ENTRY_FILE);

    put_integer(entry, ENTRY_SNAPSHOT_ID, builder->snapshot->id);
    /* Readers take a number that is null from the manifest list. */
    if (sequence_number != builder->snapshot->sequence_number)
        put_integer(entry, ENTRY_SEQUENCE_NUMBER, sequence_number);
    put_text(record, FILE_FORMAT, "PARQUET");
    metrics_unpack(buf_span(&file->metrics), record);
    if (file->referenced_path)
        put_text(record, FILE_REFERENCED_PATH, file->referenced_path);
    builder->rows[ENTRY_ADDED] += file->record_count;
    builder->min_sequence_number = MIN(builder->min_sequence_number, sequence_number);
    return put_file(builder, file, record, err);
}

/* Copies every field of our schema that put_file does not set. */
static bool copy_other_fields(struct datum to, struct datum from)
{
    for (size_t i = 0; i < to.type->child_count; i++) {
        int32_t id = to.type->children[i].field_id;
        struct datum field = datum_field(from, id);

        if (id == FILE_CONTENT || id == FILE_PATH || id == FILE_RECORD_COUNT || id == FILE_BYTES ||
            id == FILE_EQUALITY_IDS || id == FILE_PARTITION || datum_is_null(field))
            continue;
        if (!datum_copy(datum_put(to, id), field))
            return false;
    }
    return true;
}

bool manifest_builder_copy(struct manifest_builder *builder, const struct iceberg_entry *entry,
                           const struct iceberg_file *file, enum entry_status status,
                           struct error *err)
{
    struct datum copy;

    if (!start_entry(builder, status, &copy, err))
        return false;

    struct datum record = datum_put(copy, ENTRY_FILE);

    put_integer(copy, ENTRY_SNAPSHOT_ID,
                status == ENTRY_DELETED ? builder->snapshot->id : entry->snapshot_id);
    put_integer(copy, ENTRY_SEQUENCE_NUMBER, entry->sequence_number);
    if (entry->file_sequence_number >= 0)
        put_integer(copy, ENTRY_FILE_SEQUENCE_NUMBER, entry->file_sequence_number);
    builder->rows[status] += file->record_count;
    if (status != ENTRY_DELETED)
        builder->min_sequence_number = MIN(builder->min_sequence_number, entry->sequence_number);
    if (!copy_other_fields(record, entry->file))
        return error_set(err, ERROR_TABLE, "a field has the wrong type; the file is damaged");
    return put_file(builder, file, record, err);
}

static void put_bound(struct datum record, int32_t id, struct type type, struct span value)
{
    struct buf stored = {0};

    single_value_encode(type, value, &stored);
    datum_set_bytes(datum_put(record, id), buf_span(&stored));
    buf_free(&stored);
}

static void put_ranges(const struct manifest_builder *builder, struct datum ranges)
{
    for (size_t i = 0; i < builder->spec->field_count; i++) {
        const struct partition_range *range = &builder->ranges[i];
        struct datum item = datum_append(ranges);

        put_integer(item, RANGE_CONTAINS_NULL, range->has_null);
        put_integer(item, RANGE_CONTAINS_NAN, range->has_nan);
        if (range->has_bounds) {
            put_bound(item, RANGE_LOWER, builder->spec->fields[i].type, buf_span(&range->lower));
            put_bound(item, RANGE_UPPER, builder->spec->fields[i].type, buf_span(&range->upper));
        }
    }
}

struct span manifest_builder_finish(struct manifest_builder *builder, const char *path,
                                    struct datum record)
{
    struct span bytes = container_writer_finish(builder->writer);

    put_text(record, MANIFEST_PATH, path);
    put_integer(record, MANIFEST_BYTES, (int64_t)bytes.len);
    put_integer(record, MANIFEST_SPEC_ID, builder->spec->id);
    put_integer(record, MANIFEST_CONTENT, builder->holds_deletes);
    put_integer(record, MANIFEST_SEQUENCE_NUMBER, builder->snapshot->sequence_number);
    put_integer(record, MANIFEST_MIN_SEQUENCE_NUMBER, builder->min_sequence_number);
    put_integer(record, MANIFEST_SNAPSHOT_ID, builder->snapshot->id);
    put_integer(record, MANIFEST_ADDED_FILES, (int64_t)builder->files[ENTRY_ADDED]);
    put_integer(record, MANIFEST_ADDED_ROWS, (int64_t)builder->rows[ENTRY_ADDED]);
    put_integer(record, MANIFEST_EXISTING_FILES, (int64_t)builder->files[ENTRY_EXISTING]);
    put_integer(record, MANIFEST_EXISTING_ROWS, (int64_t)builder->rows[ENTRY_EXISTING]);
    put_integer(record, MANIFEST_DELETED_FILES, (int64_t)builder->files[ENTRY_DELETED]);
    put_integer(record, MANIFEST_DELETED_ROWS, (int64_t)builder->rows[ENTRY_DELETED]);
    put_ranges(builder, datum_put(record, MANIFEST_PARTITIONS));
    return bytes;
}

void manifest_builder_free(struct manifest_builder *builder)
{
    for (size_t i = 0; builder->ranges && i < builder->spec->field_count; i++) {
        buf_free(&builder->ranges[i].lower);
        buf_free(&builder->ranges[i].upper);
    }
    free(builder->ranges);
    container_writer_free(builder->writer);
}
