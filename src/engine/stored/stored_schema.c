#include "engine/stored/stored_schema.h"

#define FIELD_FORM "[i, s, i, i, i, b, i, I, b, i]"

json_t *stored_schema_to_json(const struct schema *schema)
{
    json_t *fields = json_array(), *key = json_array();

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        json_array_append_new(fields,
                              json_pack(FIELD_FORM, field->id, field->name, field->type.id,
                                        field->type.precision, field->type.scale, field->nullable,
                                        field->detail.form, (json_int_t)field->detail.length,
                                        field->detail.has_precision, field->detail.precision));
    }
    for (size_t i = 0; i < schema->key_count; i++)
        json_array_append_new(key, json_integer((json_int_t)schema->key[i]));
    return json_pack("{s:o, s:o}", "fields", fields, "key", key);
}

static bool add_field(json_t *json, struct schema *schema)
{
    int id, type, precision, scale, nullable, form, has_precision, time_precision;
    json_int_t length;
    char *name;

    if (json_unpack(json, FIELD_FORM, &id, &name, &type, &precision, &scale, &nullable, &form,
                    &length, &has_precision, &time_precision) != 0 ||
        (unsigned)type > TYPE_BINARY || (unsigned)form > FORM_UUID ||
        (unsigned)precision > DECIMAL_MAX_PRECISION || (unsigned)scale > (unsigned)precision)
        return false;
    schema_add_field(schema, (struct field){.id = id,
                                            .name = name,
                                            .type = {type, (uint8_t)precision, (uint8_t)scale},
                                            .nullable = nullable,
                                            .detail = {form, (uint32_t)length, has_precision,
                                                       (uint8_t)time_precision}});
    return true;
}

bool stored_schema_from_json(const json_t *json, struct schema *schema)
{
    const json_t *fields = json_object_get(json, "fields"), *key = json_object_get(json, "key");

    for (size_t i = 0; i < json_array_size(fields); i++) {
        if (!add_field(json_array_get(fields, i), schema))
            return false;
    }
    for (size_t i = 0; i < json_array_size(key); i++) {
        size_t index = (size_t)json_integer_value(json_array_get(key, i));

        if (index >= schema->field_count)
            return false;
        schema_add_key(schema, index);
    }
    return true;
}
