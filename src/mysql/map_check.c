#include "mysql/map_check.h"

enum metadata_field {
    FIELD_SIGNEDNESS = 1,
    FIELD_DEFAULT_CHARSET = 2, /* One collation, then the exceptions as pairs of place and id. */
    FIELD_COLUMN_CHARSET = 3,  /* A collation for each string column. */
};

struct check {
    const struct table_definition *definition;
    const struct charsets *charsets;
};

/* The format that tables from before 5.6.4 keep until they are rebuilt. */
static bool is_old_format(const struct column_type *type, uint8_t wire)
{
    return type->length == 0 && ((type->kind == COLUMN_TIME && wire == WIRE_TIME) ||
                                 (type->kind == COLUMN_DATETIME && wire == WIRE_DATETIME) ||
                                 (type->kind == COLUMN_TIMESTAMP && wire == WIRE_TIMESTAMP));
}

static size_t string_bytes(const struct source_column *column, const struct charsets *charsets)
{
    const struct charset *charset =
        column->charset ? charsets_find(charsets, column->charset) : NULL;

    return column->parsed.length * (charset ? charset->max_bytes : 1) +
           column->parsed.is_compressed;
}

static bool has_same_type(const struct source_column *column, const struct logged_column *logged,
                          const struct charsets *charsets)
{
    const struct column_type *type = &column->parsed;

    /* MariaDB keeps vectors in a VARBINARY. */
    if (type->kind == COLUMN_VECTOR && logged->wire == WIRE_VARCHAR)
        return logged->length == type->length * sizeof(float);
    if (logged->wire != type->wire)
        return is_old_format(type, logged->wire);
    switch (type->kind) {
    case COLUMN_DECIMAL:
    case COLUMN_BIT:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return logged->length == type->length && logged->scale == type->scale;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
        return logged->length == string_bytes(column, charsets);
    case COLUMN_BLOB:
        return logged->layout.prefix == type->size;
    case COLUMN_ENUM:
    case COLUMN_SET:
        return logged->layout.size == column_type_label_bytes(type, column->labels.count);
    case COLUMN_UUID:
    case COLUMN_INET:
        return logged->length == type->size;
    default:
        return true;
    }
}

/* These give the first column that differs, or the number of columns. */
static size_t compare_signs(const struct check *check, struct span bits, bool with_years)
{
    size_t place = 0;

    for (size_t i = 0; i < check->definition->column_count; i++) {
        const struct column_type *type = &check->definition->columns[i].parsed;

        if (type->kind == COLUMN_INTEGER &&
            (place / 8 >= bits.len || bit_is_set(bits.data, place ^ 7) != type->is_unsigned))
            return i;
        place += type->kind == COLUMN_INTEGER || type->kind == COLUMN_FLOAT ||
                 type->kind == COLUMN_DOUBLE || type->kind == COLUMN_DECIMAL ||
                 (type->kind == COLUMN_YEAR && with_years);
    }
    return check->definition->column_count;
}

static uint64_t next_collation(struct cursor *cursor, uint64_t field, uint64_t usual, size_t place)
{
    struct cursor ahead = *cursor;

    if (field == FIELD_DEFAULT_CHARSET) {
        if (ahead.left == 0 || cursor_packed(&ahead) != place)
            return usual;
        *cursor = ahead;
    }
    return cursor_packed(cursor);
}

static size_t compare_charsets(const struct check *check, uint64_t field, struct span data,
                               bool with_geometry)
{
    struct cursor cursor = cursor_of(data);
    uint64_t usual = field == FIELD_DEFAULT_CHARSET ? cursor_packed(&cursor) : 0;
    size_t place = 0;

    for (size_t i = 0; i < check->definition->column_count; i++) {
        const struct source_column *column = &check->definition->columns[i];
        enum column_kind kind = column->parsed.kind;
        bool is_string = column_type_is_string(&column->parsed);

        if (!is_string && kind != COLUMN_VECTOR && kind != COLUMN_UUID && kind != COLUMN_INET &&
            !(kind == COLUMN_GEOMETRY && with_geometry))
            continue;

        uint64_t collation = next_collation(&cursor, field, usual, place++);

        if (is_string && !charsets_may_have_collation(check->charsets, column->charset, collation))
            return i;
    }
    return check->definition->column_count;
}

/* Servers differ in whether YEAR has a sign and geometry a character set, so either count passes.
 */
static size_t compare_field(const struct check *check, uint64_t field, struct span data)
{
    size_t one = check->definition->column_count, other = one;

    if (field == FIELD_SIGNEDNESS) {
        one = compare_signs(check, data, false);
        other = compare_signs(check, data, true);
    } else if (field == FIELD_DEFAULT_CHARSET || field == FIELD_COLUMN_CHARSET) {
        one = compare_charsets(check, field, data, false);
        other = compare_charsets(check, field, data, true);
    }
    return MAX(one, other);
}

static bool refuse(const struct source_column *column, const char *what, struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "the binlog has another %s for column %s (%.80s)" DEFINITION_CHANGED, what,
                     column->name, column->type);
}

bool map_check(const struct logged_table *logged, struct span optional_metadata,
               const struct table_definition *definition, const struct charsets *charsets,
               struct error *err)
{
    struct check check = {definition, charsets};
    size_t count = definition->column_count;

    if (logged->count < count || logged->count > count + definition->hidden_count)
        return error_set(err, ERROR_TABLE,
                         "the binlog has %zu columns where %zu were expected" DEFINITION_CHANGED,
                         logged->count, count);
    for (size_t i = 0; i < count; i++) {
        if (!has_same_type(&definition->columns[i], &logged->columns[i], charsets))
            return refuse(&definition->columns[i], "type", err);
    }
    for (struct cursor cursor = cursor_of(optional_metadata); cursor.left > 0;) {
        uint64_t field = cursor_le(&cursor, 1);
        struct span data = cursor_take(&cursor, cursor_packed(&cursor));
        size_t differs = compare_field(&check, field, data);

        if (cursor.overrun)
            return error_set(err, ERROR_TABLE, "its table map in the binlog is damaged");
        if (differs < count)
            return refuse(&definition->columns[differs],
                          field == FIELD_SIGNEDNESS ? "signedness" : "character set", err);
    }
    return true;
}
