#include "lake/iceberg/schema_json.h"

#include <stdlib.h>

#include "base/random.h"

#define COLUMN_LIMIT 10000
#define PARTITION_FIELD_LIMIT 1000

static const char *const type_names[] = {
    [TYPE_BOOLEAN] = "boolean",
    [TYPE_INT] = "int",
    [TYPE_LONG] = "long",
    [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",
    [TYPE_DECIMAL] = "decimal",
    [TYPE_DATE] = "date",
    [TYPE_TIMESTAMP] = "timestamp",
    [TYPE_TIMESTAMPTZ] = "timestamptz",
    [TYPE_STRING] = "string",
    [TYPE_BINARY] = "binary",
};

static json_t *type_to_json(const struct field *field)
{
    struct type type = field->type;

    if (field->detail.form == FORM_TIME)
        return json_string("time");
    if (field->detail.form == FORM_UUID)
        return json_string("uuid");
    if (field->detail.form == FORM_FIXED)
        return json_sprintf("fixed[%u]", field->detail.length);
    if (type.id == TYPE_DECIMAL)
        return json_sprintf("decimal(%d, %d)", type.precision, type.scale);
    return json_string(type_names[type.id]);
}

bool schema_key_identifies(const struct schema *schema)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct field *field = &schema->fields[schema->key[i]];

        if (field->nullable || field->type.id == TYPE_FLOAT || field->type.id == TYPE_DOUBLE)
            return false;
    }
    return true;
}

static json_t *identifiers_to_json(const struct schema *schema)
{
    json_t *ids = json_array();
    size_t count = schema_key_identifies(schema) ? schema->key_count : 0;

    for (size_t i = 0; i < count; i++)
        json_array_append_new(ids, json_integer(schema->fields[schema->key[i]].id));
    return ids;
}

/* Takes over the item. Gives false, and frees the array, if the item is NULL. */
static bool append_or_free(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return true;
    json_decref(array);
    return false;
}

json_t *schema_to_json(const struct schema *schema)
{
    json_t *fields = json_array();

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (!append_or_free(fields,
                            json_pack("{s:i,s:s,s:b,s:o}", "id", field->id, "name", field->name,
                                      "required", !field->nullable, "type", type_to_json(field))))
            return NULL;
    }
    return json_pack("{s:s,s:i,s:o,s:o}", "type", "struct", "schema-id", 0, "identifier-field-ids",
                     identifiers_to_json(schema), "fields", fields);
}

json_t *spec_to_json(const struct iceberg_spec *spec)
{
    json_t *fields = json_array();

    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];
        const char *name = iceberg_transform_name(field->transform);
        json_t *transform = iceberg_transform_has_parameter(field->transform)
                                ? json_sprintf("%s[%d]", name, field->parameter)
                                : json_string(name);

        if (!append_or_free(fields, json_pack("{s:s,s:o,s:i,s:i}", "name", field->name, "transform",
                                              transform, "source-id", field->source_id, "field-id",
                                              field->field_id)))
            return NULL;
    }
    return json_pack("{s:i,s:o}", "spec-id", spec->id, "fields", fields);
}

/* Moves past the character `before`, a number up to `limit`, and any blanks around the number. */
static bool take_number(const char **text, char before, long limit, long *number)
{
    char *end;

    if (**text != before)
        return false;
    *number = strtol(*text + 1, &end, 10);
    if (end == *text + 1 || *number < 0 || *number > limit)
        return false;
    *text = end + strspn(end, " ");
    return true;
}

/* Moves past the word if the text starts with it, and no other letter follows. */
static bool take_word(const char **text, const char *word)
{
    size_t len = strcspn(*text, "([");

    if (len != strlen(word) || strncmp(*text, word, len) != 0)
        return false;
    *text += len;
    return true;
}

static bool parse_type(const char *text, struct type *type)
{
    size_t id = 0;
    long precision = 0;
    long scale = 0;

    while (id < COUNT_OF(type_names) && !take_word(&text, type_names[id]))
        id++;
    if (id == COUNT_OF(type_names))
        return false;
    if (id == TYPE_DECIMAL &&
        !(take_number(&text, '(', DECIMAL_MAX_PRECISION, &precision) && precision > 0 &&
          take_number(&text, ',', DECIMAL_MAX_PRECISION, &scale) && *text++ == ')'))
        return false;
    *type = (struct type){(enum type_id)id, (uint8_t)precision, (uint8_t)scale};
    return *text == '\0';
}

bool type_name_is_native(const char *name)
{
    struct type type;

    return parse_type(name, &type);
}

/* The types that no source column maps to, but that compaction carries along. */
static bool parse_foreign_type(const char *text, struct field *field)
{
    long length = 0;

    field->type = (struct type){.id = TYPE_BINARY};
    if (take_word(&text, "time")) {
        field->type.id = TYPE_LONG;
        field->detail.form = FORM_TIME;
    } else if (take_word(&text, "uuid")) {
        field->detail = (struct type_detail){.form = FORM_UUID, .length = UUID_BYTES};
    } else if (take_word(&text, "fixed") && take_number(&text, '[', INT32_MAX, &length) &&
               length > 0 && *text++ == ']') {
        field->detail = (struct type_detail){.form = FORM_FIXED, .length = (uint32_t)length};
    } else {
        return false;
    }
    return *text == '\0';
}

/* The name is borrowed from the JSON. */
static bool field_from_json(const json_t *json, struct field *field, struct error *err)
{
    const json_t *type = json_object_get(json, "type");
    const char *name;
    const char *type_name;

    *field = (struct field){0};
    if (!json_member_id(json, "id", &field->id, err) ||
        !json_member_text(json, "name", &name, err) ||
        !json_member_text(json_is_object(type) ? type : json, "type", &type_name, err))
        return false;
    field->name = (char *)name;
    field->nullable = !json_is_true(json_object_get(json, "required"));
    return parse_type(type_name, &field->type) || parse_foreign_type(type_name, field) ||
           error_set(err, ERROR_TABLE,
                     "column '%s' has type %s, which cdclake does not support; drop the column, or "
                     "leave this table to another program",
                     name, type_name);
}

bool schema_from_json(const json_t *json, struct schema *schema, struct error *err)
{
    const json_t *fields = json_object_get(json, "fields");
    const json_t *identifiers = json_object_get(json, "identifier-field-ids");
    size_t i;
    json_t *item;

    if (!json_is_array(fields))
        return json_member_error("schemas", err);
    if (json_array_size(fields) > COLUMN_LIMIT)
        return error_set(err, ERROR_TABLE, "it has over %d columns", COLUMN_LIMIT);
    json_array_foreach (fields, i, item) {
        struct field field;

        if (!field_from_json(item, &field, err))
            return false;
        schema_add_field(schema, field);
    }
    json_array_foreach (identifiers, i, item) {
        size_t index = schema_find_id(schema, (int32_t)json_integer_value(item));

        if (index == schema->field_count || i == schema->field_count)
            return json_member_error("identifier-field-ids", err);
        schema_add_key(schema, index);
    }
    return true;
}

static bool parse_transform(const char *text, struct iceberg_partition_field *field)
{
    long parameter = 0;

    field->transform = TRANSFORM_IDENTITY;
    while (!take_word(&text, iceberg_transform_name(field->transform))) {
        if (field->transform++ == TRANSFORM_VOID)
            return false;
    }
    if (iceberg_transform_has_parameter(field->transform) &&
        !(take_number(&text, '[', INT32_MAX, &parameter) && parameter > 0 && *text++ == ']'))
        return false;
    field->parameter = (int32_t)parameter;
    return *text == '\0';
}

static bool find_source(int32_t id, const struct schema *current, const json_t *schemas,
                        struct field *source, struct error *err)
{
    size_t index = schema_find_id(current, id);

    if (index < current->field_count) {
        *source = current->fields[index];
        return true;
    }
    /* The latest schema that has the column has its widest type. */
    for (size_t i = json_array_size(schemas); i-- > 0;) {
        const json_t *fields = json_object_get(json_array_get(schemas, i), "fields");
        const json_t *field = json_find_by_id(fields, "id", id);

        if (field)
            return field_from_json(field, source, err);
    }
    return error_set(err, ERROR_TABLE, "it is partitioned by column %d, which no schema has", id);
}

bool spec_from_json(const json_t *json, const struct schema *current, const json_t *schemas,
                    struct iceberg_spec *spec, struct error *err)
{
    const json_t *fields = json_object_get(json, "fields");
    size_t i;
    json_t *item;

    if (!json_is_array(fields) || json_array_size(fields) > PARTITION_FIELD_LIMIT)
        return json_member_error("partition-specs", err);
    json_array_foreach (fields, i, item) {
        struct iceberg_partition_field field;
        struct field source;
        const char *name;
        const char *transform;

        if (!json_member_text(item, "name", &name, err) ||
            !json_member_text(item, "transform", &transform, err) ||
            !json_member_id(item, "source-id", &field.source_id, err) ||
            !json_member_id(item, "field-id", &field.field_id, err) ||
            !find_source(field.source_id, current, schemas, &source, err))
            return false;
        if (json_find_by_id(fields, "field-id", field.field_id) != item)
            return json_member_error("field-id", err);
        if (!parse_transform(transform, &field))
            return error_set(err, ERROR_TABLE,
                             "partition field '%s' has transform %s, which cdclake does not "
                             "support; sync into a new table",
                             name, transform);
        /* Manifests would have to hold the partition value in the column's own type. */
        if (field_is_foreign(&source) && field.transform != TRANSFORM_BUCKET)
            return error_set(
                err, ERROR_TABLE,
                "partition field '%s' holds a time, uuid or fixed value, which cdclake "
                "does not support; leave the table to another engine",
                name);
        field.name = (char *)name;
        field.type = iceberg_transform_result(field.transform, source.type);
        iceberg_spec_add_field(spec, field);
    }
    return json_member_id(json, "spec-id", &spec->id, err);
}
