#include "engine/shape.h"

#include "base/alloc.h"
#include "mysql/definition_map.h"
#include "row/cast.h"

/* Below any id that a lake gives. */
#define FIRST_UNSTORED_ID (-2)
#define FOLLOW_REMEDY "set schema.change.behavior to lenient, and exclude no change of columns"

static bool add_column(struct shape *shape, size_t index, const struct source_config *config,
                       struct error *err)
{
    const struct source_column *column = &shape->definition.columns[index];
    struct field field = definition_usual_field(&shape->definition, index, config);
    size_t found = schema_find(&shape->lake, column->name);

    shape->is_plain &= found == index;
    if (found < shape->lake.field_count) {
        const struct field *stored = &shape->lake.fields[found];
        bool fits = source_column_fits(column, stored);

        shape->is_plain &= fits;
        if (fits)
            field = *stored;
        else if (field_is_foreign(stored) || !cast_exists(field.type, stored->type))
            return error_set(
                err, ERROR_TABLE,
                "the lake table's type for column %s cannot hold a %.80s; " FOLLOW_REMEDY,
                column->name, column->type);
        shape->fills[found] = (struct fill){.kind = FILL_FIELD, .field = index};
    }
    schema_add_field(&shape->decoded, field);
    return true;
}

static bool add_key(struct shape *shape, struct error *err)
{
    const struct source_index *key = &shape->definition.key;

    shape->lake.key_count = 0;
    for (size_t i = 0; i < key->part_count; i++) {
        const char *name = shape->definition.columns[key->parts[i].column].name;
        size_t found = schema_find(&shape->lake, name);

        if (found == shape->lake.field_count)
            return error_set(err, ERROR_TABLE,
                             "the lake table lacks the key column %s; " FOLLOW_REMEDY, name);
        schema_add_key(&shape->decoded, key->parts[i].column);
        schema_add_key(&shape->lake, found);
    }
    return true;
}

bool shape_new(const struct table_definition *definition, const struct source_config *config,
               const struct schema *lake, struct shape **shape, struct error *err)
{
    struct shape *made = xcalloc(1, sizeof *made);
    bool ok = lake || definition_map(definition, config, NULL, &made->lake, err);

    made->is_plain = true;
    definition_copy(&made->definition, definition);
    if (lake)
        schema_copy(&made->lake, lake);
    made->fills = xcalloc(made->lake.field_count, sizeof *made->fills);
    for (size_t i = 0; ok && i < definition->column_count; i++)
        ok = add_column(made, i, config, err);
    if (!ok || !add_key(made, err)) {
        shape_free(made);
        return false;
    }
    shape_take_ids(made);
    made->is_plain &= made->lake.field_count == definition->column_count;
    *shape = made;
    return true;
}

void shape_take_ids(struct shape *shape)
{
    for (size_t i = 0; i < shape->decoded.field_count; i++)
        shape->decoded.fields[i].id = FIRST_UNSTORED_ID - (int32_t)i;
    for (size_t i = 0; i < shape->lake.field_count; i++) {
        if (!shape_keeps_field(shape, i) && shape->lake.fields[i].id >= 0)
            shape->decoded.fields[shape->fills[i].field].id = shape->lake.fields[i].id;
    }
}

void shape_free(struct shape *shape)
{
    if (!shape)
        return;
    fills_free(shape->fills, shape->lake.field_count);
    schema_free(&shape->lake);
    schema_free(&shape->decoded);
    definition_free(&shape->definition);
    free(shape);
}
