#include "lake/iceberg/outline.h"

#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "lake/iceberg/schema_json.h"
#include "lake/iceberg/snapshot_index.h"

#define MAX_PREFIX_CHARACTERS 200

/* Takes over the value. */
static void set_if_absent(json_t *object, const char *key, json_t *value)
{
    if (json_object_get(object, key))
        json_decref(value);
    else
        json_object_set_new(object, key, value);
}

/* Version 1 may hold just the one schema and spec, with no ids. */
static void upgrade(json_t *document)
{
    json_t *schema = json_object_get(document, "schema");
    json_t *spec = json_object_get(document, "partition-spec");

    json_object_set_new(document, "format-version", json_integer(2));
    set_if_absent(document, "table-uuid", json_string("none"));
    set_if_absent(document, "last-sequence-number", json_integer(0));
    if (schema && !json_object_get(document, "schemas")) {
        json_object_set_new(schema, "schema-id", json_integer(0));
        json_object_set_new(document, "current-schema-id", json_integer(0));
        json_object_set_new(document, "schemas", json_pack("[O]", schema));
    }
    if (spec && !json_object_get(document, "partition-specs")) {
        json_object_set_new(document, "default-spec-id", json_integer(0));
        json_object_set_new(document, "partition-specs",
                            json_pack("[{s:i,s:O}]", "spec-id", 0, "fields", spec));
    }
}

static void number_partition_fields(const json_t *spec)
{
    size_t i;
    json_t *field;

    json_array_foreach (json_object_get(spec, "fields"), i, field)
        set_if_absent(field, "field-id",
                      json_integer(ICEBERG_FIRST_PARTITION_FIELD_ID + (json_int_t)i));
}

/* Appends the members of a struct to `fields`, where they get their own turn. */
static void simplify_field(json_t *field, json_t *fields)
{
    const char *name = json_string_value(json_object_get(field, "name"));
    const json_t *type = json_object_get(field, "type");
    const char *type_name = json_string_value(type);
    size_t i;
    json_t *member;

    if (!name || (type_name && type_name_is_native(type_name)))
        return;
    json_array_foreach (json_object_get(type, "fields"), i, member) {
        const char *member_name = json_string_value(json_object_get(member, "name"));

        if (member_name)
            json_object_set_new(
                member, "name",
                json_sprintf("%.*s.%s",
                             (int)utf8_prefix(span_of_text(name), MAX_PREFIX_CHARACTERS).len, name,
                             member_name));
        json_array_append(fields, member);
    }

    /* A time, or a timestamp in nanoseconds. */
    bool is_long = type_name && strncmp(type_name, "time", strlen("time")) == 0;

    json_object_set_new(field, "type", json_string(is_long ? "long" : "binary"));
}

void outline_simplify(json_t *document)
{
    size_t i;
    json_t *item;

    upgrade(document);
    json_array_foreach (json_object_get(document, "partition-specs"), i, item)
        number_partition_fields(item);
    json_array_foreach (json_object_get(document, "schemas"), i, item) {
        json_t *fields = json_object_get(item, "fields");

        for (size_t k = 0; k < json_array_size(fields); k++)
            simplify_field(json_array_get(fields, k), fields);
    }
}

void outline_trim(json_t *document, size_t snapshot_count)
{
    struct snapshot_index index = snapshot_index_of(document);
    const struct indexed_snapshot *snapshot =
        snapshot_index_named(&index, document, "current-snapshot-id");
    json_t *kept = json_array();

    while (snapshot && json_array_size(kept) < snapshot_count) {
        json_array_append(kept, (json_t *)snapshot->json);
        snapshot = snapshot_index_named(&index, snapshot->json, "parent-snapshot-id");
    }
    free(index.items);
    json_object_set_new(document, "snapshots", kept);
    json_object_del(document, "snapshot-log");
    json_object_del(document, "metadata-log");
    json_object_del(document, "properties");
}
