#include "row/schema.h"

#include <string.h>
#include <strings.h>

#include "base/alloc.h"

size_t type_width(struct type type)
{
    switch (type.id) {
    case TYPE_BOOLEAN:
        return 1;
    case TYPE_INT:
    case TYPE_FLOAT:
    case TYPE_DATE:
        return 4;
    case TYPE_LONG:
    case TYPE_DOUBLE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return 8;
    case TYPE_DECIMAL:
        return type.precision <= DECIMAL_INT64_PRECISION ? 8 : 16;
    case TYPE_STRING:
    case TYPE_BINARY:
        break;
    }
    return 0;
}

void schema_add_field(struct schema *schema, struct field field)
{
    field.name = xstrdup(field.name);
    *ARRAY_PUSH(schema->fields, schema->field_count) = field;
}

void schema_add_key(struct schema *schema, size_t field_index)
{
    *ARRAY_PUSH(schema->key, schema->key_count) = field_index;
}

size_t schema_find(const struct schema *schema, const char *name)
{
    size_t i = 0;

    while (i < schema->field_count && strcmp(schema->fields[i].name, name) != 0)
        i++;
    return i;
}

size_t schema_find_id(const struct schema *schema, int32_t id)
{
    size_t i = 0;

    /* Ids mostly count up from the first field's, and callers look up each column of each batch. */
    if (schema->field_count > 0) {
        size_t likely = (uint32_t)id - (uint32_t)schema->fields[0].id;

        if (likely < schema->field_count && schema->fields[likely].id == id)
            return likely;
    }
    while (i < schema->field_count && schema->fields[i].id != id)
        i++;
    return i;
}

const struct field *field_with_id(const struct schema *schema, int32_t id)
{
    size_t index = schema_find_id(schema, id);

    return index < schema->field_count ? &schema->fields[index] : NULL;
}

bool key_has_id(const struct schema *schema, int32_t id)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        if (schema->fields[schema->key[i]].id == id)
            return true;
    }
    return false;
}

size_t schema_find_any_case(const struct schema *schema, const char *name)
{
    size_t index = schema_find(schema, name);

    for (size_t i = 0; index == schema->field_count && i < schema->field_count; i++) {
        if (strcasecmp(schema->fields[i].name, name) == 0)
            index = i;
    }
    return index;
}

bool schema_is_key(const struct schema *schema, size_t field_index)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        if (schema->key[i] == field_index)
            return true;
    }
    return false;
}

bool schema_same_fields(const struct schema *a, const struct schema *b)
{
    bool is_same = a->field_count == b->field_count;

    for (size_t i = 0; is_same && i < a->field_count; i++)
        is_same = strcmp(a->fields[i].name, b->fields[i].name) == 0 &&
                  type_equal(a->fields[i].type, b->fields[i].type) &&
                  a->fields[i].nullable == b->fields[i].nullable;
    return is_same;
}

void schema_of_key(struct schema *to, const struct schema *from)
{
    *to = (struct schema){0};
    for (size_t i = 0; i < from->key_count; i++) {
        schema_add_field(to, from->fields[from->key[i]]);
        schema_add_key(to, i);
    }
}

void schema_copy(struct schema *to, const struct schema *from)
{
    *to = (struct schema){0};
    for (size_t i = 0; i < from->field_count; i++)
        schema_add_field(to, from->fields[i]);
    for (size_t i = 0; i < from->key_count; i++)
        schema_add_key(to, from->key[i]);
}

void schema_free(struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++)
        free(schema->fields[i].name);
    free(schema->fields);
    free(schema->key);
    *schema = (struct schema){0};
}
