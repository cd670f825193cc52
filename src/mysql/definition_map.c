#include "mysql/definition_map.h"

#include <netinet/in.h>
#include <string.h>
#include <strings.h>

#define MISMATCH_REMEDY "; change one of the tables to match, or move the lake table away"

static bool is_tinyint1(const struct column_type *type)
{
    return type->wire == WIRE_TINY && type->length == 1 && !type->is_unsigned;
}

/* The bits of the smallest signed integer that holds every value. */
static unsigned integer_bits(const struct column_type *type)
{
    return 8U * type->size + type->is_unsigned;
}

static struct type integer_type(const struct column_type *type)
{
    unsigned bits = integer_bits(type);

    if (bits > 64)
        return (struct type){.id = TYPE_DECIMAL,
                             .precision = (uint8_t)column_type_whole_digits(type)};
    return (struct type){.id = bits > 32 ? TYPE_LONG : TYPE_INT};
}

static struct type default_type(const struct source_column *column)
{
    const struct column_type *type = &column->parsed;

    switch (type->kind) {
    case COLUMN_INTEGER:
    case COLUMN_YEAR:
        return integer_type(type);
    case COLUMN_FLOAT:
        return (struct type){.id = type->length > 0 ? TYPE_DOUBLE : TYPE_FLOAT};
    case COLUMN_DOUBLE:
        return (struct type){.id = TYPE_DOUBLE};
    case COLUMN_DECIMAL:
        if (type->length > DECIMAL_MAX_PRECISION)
            break;
        return (struct type){TYPE_DECIMAL, (uint8_t)type->length, type->scale};
    case COLUMN_BIT:
        return (struct type){.id = type->length == 1 ? TYPE_BOOLEAN : TYPE_BINARY};
    case COLUMN_DATE:
        return (struct type){.id = TYPE_DATE};
    case COLUMN_DATETIME:
        return (struct type){.id = TYPE_TIMESTAMP};
    case COLUMN_TIMESTAMP:
        return (struct type){.id = TYPE_TIMESTAMPTZ};
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
        return (struct type){.id = column->charset ? TYPE_STRING : TYPE_BINARY};
    case COLUMN_GEOMETRY:
    case COLUMN_VECTOR:
        return (struct type){.id = TYPE_BINARY};
    case COLUMN_TIME:
    case COLUMN_ENUM:
    case COLUMN_SET:
    case COLUMN_JSON:
    case COLUMN_UUID:
    case COLUMN_INET:
        break;
    }
    return (struct type){.id = TYPE_STRING};
}

/* The most characters of the labels of an ENUM, or of all those of a SET with their commas. */
static uint64_t longest_labels(const struct source_column *column)
{
    uint64_t longest = 0;
    uint64_t all = 0;

    for (size_t i = 0; i < column->labels.count; i++) {
        uint64_t characters = 0;

        for (const char *at = column->labels.items[i]; *at; at++)
            characters += (*at & 0xc0) != 0x80;
        longest = MAX(longest, characters);
        all += characters + (i > 0);
    }
    return column->parsed.kind == COLUMN_SET ? all : longest;
}

/* The most characters or bytes that a value takes as a string or binary. */
static uint64_t longest_value(const struct source_column *column)
{
    const struct column_type *type = &column->parsed;
    uint64_t fraction = type->length + (type->length > 0);

    switch (type->kind) {
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
        return type->length;
    case COLUMN_BLOB:
        return blob_bytes(type->size);
    case COLUMN_BIT:
        return (type->length + 7) / 8;
    case COLUMN_DECIMAL:
        return strlen("-") + MAX(type->length, type->scale + 1U) + (type->scale > 0);
    case COLUMN_DATE:
        return strlen("9999-12-31");
    case COLUMN_TIME:
        return strlen("-838:59:59") + fraction;
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return strlen("9999-12-31 23:59:59") + fraction;
    case COLUMN_ENUM:
    case COLUMN_SET:
        return longest_labels(column);
    case COLUMN_UUID:
        return 2U * type->size + strlen("----");
    case COLUMN_INET:
        return type->size == 4 ? INET_ADDRSTRLEN - 1 : INET6_ADDRSTRLEN - 1;
    default:
        return UINT64_MAX;
    }
}

static struct type_detail default_detail(const struct source_column *column,
                                         const struct field *field)
{
    const struct column_type *type = &column->parsed;
    bool is_padded = type->kind == COLUMN_CHAR || type->kind == COLUMN_BIT;

    if (field->type.id == TYPE_INT && integer_bits(type) <= 16)
        return (struct type_detail){.form = integer_bits(type) <= 8 ? FORM_TINYINT : FORM_SMALLINT};
    if (field_is_timestamp(field))
        return (struct type_detail){.has_precision = true, .precision = (uint8_t)type->length};
    /* No lake has a type for CHAR(0). */
    if (field->type.id != TYPE_BOOLEAN && (is_padded || type->kind == COLUMN_VARCHAR) &&
        type->length > 0)
        return (struct type_detail){.form = is_padded ? FORM_PADDED : FORM_PLAIN,
                                    .length = (uint32_t)longest_value(column)};
    return (struct type_detail){0};
}

/* Whether every value of a column that can fill the field's type also keeps to its limits. */
static bool keeps_limits(const struct source_column *column, const struct field *field)
{
    struct type_detail detail = field->detail;

    if (field_is_foreign(field))
        return false;
    if (field_is_timestamp(field))
        return column->parsed.length <= field_time_precision(field);
    if (detail.form == FORM_TINYINT)
        return integer_bits(&column->parsed) <= 8;
    if (detail.form == FORM_SMALLINT)
        return integer_bits(&column->parsed) <= 16 || column->parsed.kind == COLUMN_YEAR;
    /* The server sends no value of over 1 GiB. */
    return detail.length == 0 || MIN(longest_value(column), GIB) <= detail.length;
}

static bool decimal_holds(struct type lake, unsigned digits, unsigned scale)
{
    return lake.id == TYPE_DECIMAL && lake.scale >= scale &&
           lake.precision + scale >= digits + lake.scale;
}

/* Whether the decoder can put every value of the column into a field of this type. */
static bool can_fill(const struct source_column *column, struct type lake)
{
    const struct column_type *type = &column->parsed;
    struct type usual = default_type(column);

    if (type_equal(usual, lake))
        return true;
    switch (type->kind) {
    case COLUMN_INTEGER:
    case COLUMN_YEAR:
        return (lake.id == TYPE_BOOLEAN && is_tinyint1(type)) ||
               (lake.id == TYPE_LONG && usual.id == TYPE_INT) ||
               decimal_holds(lake, column_type_whole_digits(type), 0);
    case COLUMN_FLOAT:
        return lake.id == TYPE_FLOAT || lake.id == TYPE_DOUBLE;
    case COLUMN_DECIMAL:
        return lake.id == TYPE_STRING || decimal_holds(lake, type->length, type->scale);
    case COLUMN_BIT:
        return lake.id == TYPE_BINARY;
    default:
        return lake.id == TYPE_STRING && column_type_is_date(type);
    }
}

static bool names_column(const struct strings *names, const struct source_column *column)
{
    for (size_t i = 0; names && i < names->count; i++) {
        if (definition_same_name(names->items[i], column->name))
            return true;
    }
    return false;
}

bool source_column_fits(const struct source_column *column, const struct field *field)
{
    if (field->detail.form == FORM_TIME)
        return column->parsed.kind == COLUMN_TIME &&
               column->parsed.length <=
                   (field->type.id == TYPE_LONG ? MICROS_PRECISION : MILLIS_PRECISION);
    return can_fill(column, field->type) && keeps_limits(column, field);
}

struct field definition_usual_field(const struct table_definition *table, size_t index,
                                    const struct source_config *config)
{
    const struct source_column *column = &table->columns[index];
    struct field field = {.id = (int32_t)index + 1,
                          .name = column->name,
                          .type = default_type(column),
                          .nullable = column->nullable};

    if (config->tinyint1_as_boolean && is_tinyint1(&column->parsed))
        field.type.id = TYPE_BOOLEAN;
    if (column_type_is_date(&column->parsed) &&
        names_column(column_rules_find(&config->dates_as_string, table->database, table->name),
                     column))
        field.type.id = TYPE_STRING;
    else if (column_type_is_date(&column->parsed))
        field.nullable = !definition_is_key(table, index); /* For zero dates. */
    field.detail = default_detail(column, &field);
    return field;
}

static bool existing_field(const struct source_column *column, const struct schema *existing,
                           struct field *field, struct error *err)
{
    size_t found = schema_find(existing, column->name);

    if (found == existing->field_count)
        return error_set(err, ERROR_TABLE, "the lake table has no column %s" MISMATCH_REMEDY,
                         column->name);
    *field = existing->fields[found];
    if (!source_column_fits(column, field))
        return error_set(err, ERROR_TABLE,
                         "the lake table's type for column %s cannot hold every %.80s "
                         "exactly" MISMATCH_REMEDY,
                         column->name, column->type);
    return true;
}

static bool check_nothing_left_over(const struct table_definition *table,
                                    const struct schema *existing, const struct schema *schema,
                                    struct error *err)
{
    bool same_key = existing->key_count == 0 || existing->key_count == schema->key_count;

    for (size_t i = 0; existing->field_count > schema->field_count && i < existing->field_count;
         i++) {
        if (schema_find(schema, existing->fields[i].name) == schema->field_count)
            return error_set(err, ERROR_TABLE, "the source table has no column %s" MISMATCH_REMEDY,
                             existing->fields[i].name);
    }
    for (size_t i = 0; i < existing->key_count; i++)
        same_key &=
            definition_is_key(table, schema_find(schema, existing->fields[existing->key[i]].name));
    return same_key ||
           error_set(err, ERROR_TABLE, "the lake table has another key than %s" MISMATCH_REMEDY,
                     table->key.name);
}

bool definition_map(const struct table_definition *definition, const struct source_config *config,
                    const struct schema *existing, struct schema *schema, struct error *err)
{
    bool ok = true;

    *schema = (struct schema){0};
    for (size_t i = 0; ok && i < definition->column_count; i++) {
        struct field field = definition_usual_field(definition, i, config);

        ok = !existing || existing_field(&definition->columns[i], existing, &field, err);
        schema_add_field(schema, field);
    }
    for (size_t i = 0; i < definition->key.part_count; i++)
        schema_add_key(schema, definition->key.parts[i].column);
    if (ok && (!existing || check_nothing_left_over(definition, existing, schema, err)))
        return true;
    schema_free(schema);
    return false;
}

size_t definition_find_field(const struct schema *schema, const char *name)
{
    size_t found = schema_find(schema, name);

    for (size_t i = 0; found == schema->field_count && i < schema->field_count; i++) {
        if (definition_same_name(schema->fields[i].name, name))
            found = i;
    }
    return found;
}
