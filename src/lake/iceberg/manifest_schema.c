#include "lake/iceberg/manifest_schema.h"

#include <jansson.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "lake/json.h"
#include "row/value_text.h"

const struct map_ids column_sizes_ids = {.map = 108, .key = 117, .value = 118};
const struct map_ids value_counts_ids = {.map = 109, .key = 119, .value = 120};
const struct map_ids null_counts_ids = {.map = 110, .key = 121, .value = 122};
const struct map_ids nan_counts_ids = {.map = 137, .key = 138, .value = 139};
const struct map_ids lower_bounds_ids = {.map = 125, .key = 126, .value = 127};
const struct map_ids upper_bounds_ids = {.map = 128, .key = 129, .value = 130};

static json_t *record(const char *name)
{
    return json_pack("{s:s,s:s,s:[]}", "type", "record", "name", name, "fields");
}

/* A nested record, named after its field id as Java names it. */
static json_t *nested_record(int32_t id)
{
    return json_pack("{s:s,s:o,s:[]}", "type", "record", "name", json_sprintf("r%d", id), "fields");
}

/* These take over the types that they are given. */
static json_t *list_of(int32_t element_id, json_t *type)
{
    return json_pack("{s:s,s:o,s:i}", "type", "array", "items", type, "element-id", element_id);
}

static void required(json_t *parent, int32_t id, const char *name, json_t *type)
{
    json_array_append_new(json_object_get(parent, "fields"),
                          json_pack("{s:s,s:o,s:i}", "name", name, "type", type, "field-id", id));
}

static void optional(json_t *parent, int32_t id, const char *name, json_t *type)
{
    json_array_append_new(json_object_get(parent, "fields"),
                          json_pack("{s:s,s:[s,o],s:n,s:i}", "name", name, "type", "null", type,
                                    "default", "field-id", id));
}

static void optional_map(json_t *parent, struct map_ids ids, const char *name, const char *type)
{
    char *pair_name = xasprintf("k%d_v%d", ids.key, ids.value);
    json_t *pair = record(pair_name);

    required(pair, ids.key, "key", json_string("int"));
    required(pair, ids.value, "value", json_string(type));
    optional(parent, ids.map, name,
             json_pack("{s:s,s:o,s:s}", "type", "array", "items", pair, "logicalType", "map"));
    free(pair_name);
}

static json_t *decimal_type(const struct iceberg_partition_field *field)
{
    int128 largest = power_of_ten(field->type.precision) - 1;
    int size = 1;

    while (largest >> (8 * size - 1) != 0)
        size++;
    return json_pack("{s:s,s:o,s:i,s:s,s:i,s:i}", "type", "fixed", "name",
                     json_sprintf("decimal_%d", field->field_id), "size", size, "logicalType",
                     "decimal", "precision", field->type.precision, "scale", field->type.scale);
}

static json_t *partition_value_type(const struct iceberg_partition_field *field)
{
    static const char *const plain[] = {
        [TYPE_BOOLEAN] = "boolean", [TYPE_INT] = "int",       [TYPE_LONG] = "long",
        [TYPE_FLOAT] = "float",     [TYPE_DOUBLE] = "double", [TYPE_STRING] = "string",
        [TYPE_BINARY] = "bytes",
    };

    switch (field->type.id) {
    case TYPE_DECIMAL:
        return decimal_type(field);
    case TYPE_DATE:
        return json_pack("{s:s,s:s}", "type", "int", "logicalType", "date");
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return json_pack("{s:s,s:s,s:b}", "type", "long", "logicalType", "timestamp-micros",
                         "adjust-to-utc", field->type.id == TYPE_TIMESTAMPTZ);
    default:
        return json_string(plain[field->type.id]);
    }
}

/* Avro names hold only ASCII letters, digits and '_', and start with no digit. Readers match fields
 * by id, so any valid name will do that no other field has. */
static char *avro_name(const char *name, const struct strings *taken)
{
    struct buf valid = {0};

    if (*name == '\0' || (*name >= '0' && *name <= '9'))
        buf_append_byte(&valid, '_');
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        bool letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';

        if (letter || (*at >= '0' && *at <= '9') || *at == '_')
            buf_append_byte(&valid, *at);
        else
            buf_printf(&valid, "_x%X", *at);
    }
    while (strings_have(taken, buf_text(&valid)))
        buf_append_byte(&valid, '_');
    return buf_take_text(&valid);
}

static json_t *partition_type(const struct iceberg_spec *spec)
{
    json_t *type = nested_record(FILE_PARTITION);
    struct strings names = {0};

    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];
        char *name = avro_name(field->name, &names);

        optional(type, field->field_id, name, partition_value_type(field));
        strings_adopt(&names, name);
    }
    strings_free(&names);
    return type;
}

static json_t *file_type(const struct iceberg_spec *spec)
{
    json_t *file = nested_record(ENTRY_FILE);

    required(file, FILE_CONTENT, "content", json_string("int"));
    required(file, FILE_PATH, "file_path", json_string("string"));
    required(file, FILE_FORMAT, "file_format", json_string("string"));
    required(file, FILE_PARTITION, "partition", partition_type(spec));
    required(file, FILE_RECORD_COUNT, "record_count", json_string("long"));
    required(file, FILE_BYTES, "file_size_in_bytes", json_string("long"));
    optional_map(file, column_sizes_ids, "column_sizes", "long");
    optional_map(file, value_counts_ids, "value_counts", "long");
    optional_map(file, null_counts_ids, "null_value_counts", "long");
    optional_map(file, nan_counts_ids, "nan_value_counts", "long");
    optional_map(file, lower_bounds_ids, "lower_bounds", "bytes");
    optional_map(file, upper_bounds_ids, "upper_bounds", "bytes");
    optional(file, FILE_KEY_METADATA, "key_metadata", json_string("bytes"));
    optional(file, FILE_SPLIT_OFFSETS, "split_offsets",
             list_of(FILE_SPLIT_OFFSET, json_string("long")));
    optional(file, FILE_EQUALITY_IDS, "equality_ids",
             list_of(FILE_EQUALITY_ID, json_string("int")));
    optional(file, FILE_SORT_ORDER_ID, "sort_order_id", json_string("int"));
    optional(file, FILE_REFERENCED_PATH, "referenced_data_file", json_string("string"));
    return file;
}

static char *take_text(json_t *json)
{
    char *text = json_text(json);

    json_decref(json);
    return text;
}

char *manifest_schema(const struct iceberg_spec *spec)
{
    json_t *entry = record("manifest_entry");

    required(entry, ENTRY_STATUS, "status", json_string("int"));
    optional(entry, ENTRY_SNAPSHOT_ID, "snapshot_id", json_string("long"));
    optional(entry, ENTRY_SEQUENCE_NUMBER, "sequence_number", json_string("long"));
    optional(entry, ENTRY_FILE_SEQUENCE_NUMBER, "file_sequence_number", json_string("long"));
    required(entry, ENTRY_FILE, "data_file", file_type(spec));
    return take_text(entry);
}

char *manifest_list_schema(void)
{
    json_t *manifest = record("manifest_file");
    json_t *range = nested_record(MANIFEST_PARTITION);

    required(range, RANGE_CONTAINS_NULL, "contains_null", json_string("boolean"));
    optional(range, RANGE_CONTAINS_NAN, "contains_nan", json_string("boolean"));
    optional(range, RANGE_LOWER, "lower_bound", json_string("bytes"));
    optional(range, RANGE_UPPER, "upper_bound", json_string("bytes"));

    required(manifest, MANIFEST_PATH, "manifest_path", json_string("string"));
    required(manifest, MANIFEST_BYTES, "manifest_length", json_string("long"));
    required(manifest, MANIFEST_SPEC_ID, "partition_spec_id", json_string("int"));
    required(manifest, MANIFEST_CONTENT, "content", json_string("int"));
    required(manifest, MANIFEST_SEQUENCE_NUMBER, "sequence_number", json_string("long"));
    required(manifest, MANIFEST_MIN_SEQUENCE_NUMBER, "min_sequence_number", json_string("long"));
    required(manifest, MANIFEST_SNAPSHOT_ID, "added_snapshot_id", json_string("long"));
    required(manifest, MANIFEST_ADDED_FILES, "added_files_count", json_string("int"));
    required(manifest, MANIFEST_EXISTING_FILES, "existing_files_count", json_string("int"));
    required(manifest, MANIFEST_DELETED_FILES, "deleted_files_count", json_string("int"));
    required(manifest, MANIFEST_ADDED_ROWS, "added_rows_count", json_string("long"));
    required(manifest, MANIFEST_EXISTING_ROWS, "existing_rows_count", json_string("long"));
    required(manifest, MANIFEST_DELETED_ROWS, "deleted_rows_count", json_string("long"));
    optional(manifest, MANIFEST_PARTITIONS, "partitions", list_of(MANIFEST_PARTITION, range));
    optional(manifest, MANIFEST_KEY_METADATA, "key_metadata", json_string("bytes"));
    return take_text(manifest);
}
