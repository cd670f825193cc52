#include "lake/iceberg/schema_edit.h"

#include <string.h>

#include "lake/iceberg/metadata.h"
#include "lake/iceberg/schema_json.h"
#include "lake/json.h"

#define UNSORTED_ORDER_ID 0

static json_int_t highest(const json_t *array, const char *key, json_int_t least)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        least = MAX(least, json_member_integer(json_array_get(array, i), key));
    return least;
}

static void raise_last_id(json_t *document, const char *last_key, const json_t *owner,
                          const char *id_key)
{
    json_int_t last =
        highest(json_object_get(owner, "fields"), id_key, json_member_integer(document, last_key));

    json_object_set_new(document, last_key, json_integer(last));
}

/* What others have noted on a column, such as its comment, stays with it. */
static void keep_notes(json_t *schema, const json_t *old)
{
    size_t i;
    json_t *field;

    json_array_foreach (json_object_get(schema, "fields"), i, field) {
        json_t *before =
            json_find_by_id(json_object_get(old, "fields"), "id", json_member_integer(field, "id"));

        if (before)
            json_object_update_missing(field, before);
    }
}

/* Takes over the schema. */
static void add_schema(json_t *document, json_t *schema)
{
    json_t *schemas = json_object_get(document, "schemas");
    json_t *current = metadata_current_schema(document);

    keep_notes(schema, current);
    json_object_set(schema, "schema-id", json_object_get(current, "schema-id"));
    if (!json_equal(schema, current)) {
        json_int_t id = highest(schemas, "schema-id", 0) + 1;

        json_object_set_new(schema, "schema-id", json_integer(id));
        json_object_set_new(document, "current-schema-id", json_integer(id));
        json_array_append(schemas, schema);
        raise_last_id(document, "last-column-id", schema, "id");
    }
    json_decref(schema);
}

static void add_spec(json_t *document, const struct iceberg_spec *spec)
{
    json_t *json = spec_to_json(spec);

    raise_last_id(document, "last-partition-id", json, "field-id");
    json_object_set_new(document, "default-spec-id", json_integer(spec->id));
    json_array_append_new(json_object_get(document, "partition-specs"), json);
}

static bool has_namesake(const json_t *owners, const json_t *field, const char *id_key,
                         json_int_t own_id)
{
    for (size_t i = 0; i < json_array_size(owners); i++) {
        const json_t *fields = json_object_get(json_array_get(owners, i), "fields");

        for (size_t k = 0; k < json_array_size(fields); k++) {
            const json_t *other = json_array_get(fields, k);

            if (json_member_integer(other, id_key) != own_id &&
                json_equal(json_object_get(other, "name"), json_object_get(field, "name")))
                return true;
        }
    }
    return false;
}

/* Java binds every spec to the schema of whichever snapshot it reads, and refuses the table if a
 * partition field has the name of a column, unless it is that column's own value. Manifests go by
 * field id, so the name is free to change. */
static void rename_if_taken(const json_t *document, json_t *field)
{
    const char *transform = json_string_value(json_object_get(field, "transform"));
    bool is_own_value = strcmp(transform, "identity") == 0 || strcmp(transform, "void") == 0;
    json_int_t id = json_member_integer(field, "field-id");

    for (bool is_renamed = false;
         has_namesake(json_object_get(document, "schemas"), field, "id",
                      is_own_value ? json_member_integer(field, "source-id") : -1) ||
         (is_renamed &&
          has_namesake(json_object_get(document, "partition-specs"), field, "field-id", id));
         is_renamed = true)
        json_object_set_new(field, "name",
                            json_sprintf("%s_%" JSON_INTEGER_FORMAT,
                                         json_string_value(json_object_get(field, "name")), id));
}

static void free_partition_names(const json_t *document)
{
    const json_t *specs = json_object_get(document, "partition-specs");

    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *fields = json_object_get(json_array_get(specs, i), "fields");

        for (size_t k = 0; k < json_array_size(fields); k++)
            rename_if_taken(document, json_array_get(fields, k));
    }
}

static void drop_broken_order(json_t *document, const struct schema *schema)
{
    json_t *orders = json_member_container(document, "sort-orders", JSON_ARRAY);
    const json_t *order =
        json_find_by_id(orders, "order-id", json_member_integer(document, "default-sort-order-id"));
    bool is_broken = false;
    size_t i;
    json_t *field;

    json_array_foreach (json_object_get(order, "fields"), i, field)
        is_broken |= schema_find_id(schema, (int32_t)json_member_integer(field, "source-id")) ==
                     schema->field_count;
    if (!is_broken)
        return;
    json_object_set_new(document, "default-sort-order-id", json_integer(UNSORTED_ORDER_ID));
    if (!json_find_by_id(orders, "order-id", UNSORTED_ORDER_ID))
        json_array_append_new(orders,
                              json_pack("{s:i,s:[]}", "order-id", UNSORTED_ORDER_ID, "fields"));
}

bool metadata_change_schema(json_t *document, const struct schema *schema,
                            const struct iceberg_spec *spec, struct error *err)
{
    json_t *json = schema_to_json(schema);

    if (!json)
        return error_set(err, ERROR_TABLE, "a column's name is not valid UTF-8; rename it");
    add_schema(document, json);
    if (!metadata_spec(document, spec->id))
        add_spec(document, spec);
    free_partition_names(document);
    drop_broken_order(document, schema);
    return true;
}
