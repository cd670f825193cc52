#include "lake/iceberg/spec.h"

#include "base/alloc.h"

const char *iceberg_transform_name(enum iceberg_transform transform)
{
    static const char *const names[] = {
        [TRANSFORM_IDENTITY] = "identity", [TRANSFORM_BUCKET] = "bucket",
        [TRANSFORM_TRUNCATE] = "truncate", [TRANSFORM_YEAR] = "year",
        [TRANSFORM_MONTH] = "month",       [TRANSFORM_DAY] = "day",
        [TRANSFORM_HOUR] = "hour",         [TRANSFORM_VOID] = "void",
    };

    return names[transform];
}

struct type iceberg_transform_result(enum iceberg_transform transform, struct type source)
{
    switch (transform) {
    case TRANSFORM_DAY:
        return (struct type){.id = TYPE_DATE};
    case TRANSFORM_BUCKET:
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_HOUR:
        return (struct type){.id = TYPE_INT};
    case TRANSFORM_IDENTITY:
    case TRANSFORM_TRUNCATE:
    case TRANSFORM_VOID:
        break;
    }
    return source;
}

void iceberg_spec_add_field(struct iceberg_spec *spec, struct iceberg_partition_field field)
{
    field.name = xstrdup(field.name);
    *ARRAY_PUSH(spec->fields, spec->field_count) = field;
}

void iceberg_spec_free(struct iceberg_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++)
        free(spec->fields[i].name);
    free(spec->fields);
    *spec = (struct iceberg_spec){0};
}

void iceberg_spec_copy(struct iceberg_spec *to, const struct iceberg_spec *from,
                       const struct schema *schema)
{
    to->id = from->id;
    for (size_t i = 0; i < from->field_count; i++) {
        struct iceberg_partition_field field = from->fields[i];
        size_t source = schema_find_id(schema, field.source_id);

        if (source < schema->field_count)
            field.type = iceberg_transform_result(field.transform, schema->fields[source].type);
        iceberg_spec_add_field(to, field);
    }
}

bool iceberg_spec_binds(const struct iceberg_spec *spec, const struct schema *schema)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (schema_find_id(schema, spec->fields[i].source_id) == schema->field_count)
            return false;
    }
    return true;
}

int32_t iceberg_last_field_id(const struct schema *schema, int32_t least)
{
    for (size_t i = 0; i < schema->field_count; i++)
        least = MAX(least, schema->fields[i].id);
    return least;
}

int32_t iceberg_last_partition_id(const struct iceberg_spec *spec, int32_t least)
{
    for (size_t i = 0; i < spec->field_count; i++)
        least = MAX(least, spec->fields[i].field_id);
    return least;
}
