#include "mysql/column_type.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "mysql/decimal.h"

#define MAX_CHARACTERS 65535

static const struct {
    const char *name;
    struct column_type type;
} known_types[] = {
    {"tinyint", {.kind = COLUMN_INTEGER, .wire = WIRE_TINY, .size = 1}},
    {"smallint", {.kind = COLUMN_INTEGER, .wire = WIRE_SHORT, .size = 2}},
    {"mediumint", {.kind = COLUMN_INTEGER, .wire = WIRE_INT24, .size = 3}},
    {"int", {.kind = COLUMN_INTEGER, .wire = WIRE_LONG, .size = 4}},
    {"bigint", {.kind = COLUMN_INTEGER, .wire = WIRE_LONGLONG, .size = 8}},
    {"year", {.kind = COLUMN_YEAR, .wire = WIRE_YEAR, .size = 2, .length = 4, .is_unsigned = true}},
    {"float", {.kind = COLUMN_FLOAT, .wire = WIRE_FLOAT}},
    {"double", {.kind = COLUMN_DOUBLE, .wire = WIRE_DOUBLE}},
    {"decimal", {.kind = COLUMN_DECIMAL, .wire = WIRE_DECIMAL}},
    {"bit", {.kind = COLUMN_BIT, .wire = WIRE_BIT}},
    {"date", {.kind = COLUMN_DATE, .wire = WIRE_DATE}},
    {"time", {.kind = COLUMN_TIME, .wire = WIRE_TIME2}},
    {"datetime", {.kind = COLUMN_DATETIME, .wire = WIRE_DATETIME2}},
    {"timestamp", {.kind = COLUMN_TIMESTAMP, .wire = WIRE_TIMESTAMP2}},
    {"char", {.kind = COLUMN_CHAR, .wire = WIRE_STRING}},
    {"binary", {.kind = COLUMN_CHAR, .wire = WIRE_STRING}},
    {"varchar", {.kind = COLUMN_VARCHAR, .wire = WIRE_VARCHAR}},
    {"varbinary", {.kind = COLUMN_VARCHAR, .wire = WIRE_VARCHAR}},
    {"tinytext", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 1}},
    {"tinyblob", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 1}},
    {"text", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 2}},
    {"blob", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 2}},
    {"mediumtext", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 3}},
    {"mediumblob", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 3}},
    {"longtext", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 4}},
    {"longblob", {.kind = COLUMN_BLOB, .wire = WIRE_BLOB, .size = 4}},
    {"enum", {.kind = COLUMN_ENUM, .wire = WIRE_ENUM}},
    {"set", {.kind = COLUMN_SET, .wire = WIRE_SET}},
    {"json", {.kind = COLUMN_JSON, .wire = WIRE_JSON}},
    {"geometry", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"point", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"linestring", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"polygon", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"multipoint", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"multilinestring", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"multipolygon", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"geometrycollection", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"geomcollection", {.kind = COLUMN_GEOMETRY, .wire = WIRE_GEOMETRY}},
    {"vector", {.kind = COLUMN_VECTOR, .wire = WIRE_VECTOR}},
    {"uuid", {.kind = COLUMN_UUID, .wire = WIRE_STRING, .size = 16}},
    {"inet4", {.kind = COLUMN_INET, .wire = WIRE_STRING, .size = 4}},
    {"inet6", {.kind = COLUMN_INET, .wire = WIRE_STRING, .size = 16}},
};

static bool find_type(const char *name, size_t len, struct column_type *type)
{
    for (size_t i = 0; i < COUNT_OF(known_types); i++) {
        if (strlen(known_types[i].name) == len && memcmp(known_types[i].name, name, len) == 0) {
            *type = known_types[i].type;
            return true;
        }
    }
    return false;
}

static bool read_brackets(const char *text, struct column_type *type)
{
    if (*text != '(')
        return true;

    char *end;
    unsigned long length = strtoul(text + 1, &end, 10);
    unsigned long scale = *end == ',' ? strtoul(end + 1, &end, 10) : 0;

    type->length = (uint32_t)length;
    type->scale = (uint8_t)scale;
    return *end == ')' && length <= MAX_CHARACTERS && scale <= length && scale <= UINT8_MAX;
}

static bool has_usable_length(const struct column_type *type)
{
    switch (type->kind) {
    case COLUMN_YEAR:
        return type->length == 4;
    case COLUMN_DECIMAL:
        return type->length >= 1 && type->length <= DECIMAL_MAX_DIGITS;
    case COLUMN_BIT:
        return type->length >= 1 && type->length <= 64;
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return type->length <= MAX_FRACTION_DIGITS;
    default:
        return true;
    }
}

static bool refuse(const char *text, struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "the type %.80s is not supported; change it with ALTER TABLE ... MODIFY",
                     text);
}

bool column_type_parse(const char *text, struct column_type *type, struct error *err)
{
    size_t name_len = strcspn(text, "( ");
    const char *rest = text + name_len;

    if (!find_type(text, name_len, type))
        return refuse(text, err);
    if (column_type_has_labels(type))
        return true;
    if (!read_brackets(rest, type) || !has_usable_length(type))
        return refuse(text, err);
    /* The binlog gives no size for these, so not even other readers can step over them. */
    if (strstr(rest, "mariadb-5.3") && type->length > 0)
        return error_set(err, ERROR_TABLE,
                         "its fractions of a second are stored as in MariaDB 5.3; rebuild the "
                         "table with ALTER TABLE ... FORCE while mysql56_temporal_format is ON");
    type->is_zerofill = strstr(rest, "zerofill") != NULL;
    type->is_unsigned |= type->is_zerofill || strstr(rest, "unsigned");
    type->is_compressed = strstr(rest, "M!100301 COMPRESSED") != NULL;
    if (type->is_compressed)
        type->wire = type->kind == COLUMN_BLOB ? WIRE_BLOB_COMPRESSED : WIRE_VARCHAR_COMPRESSED;
    return true;
}

unsigned column_type_whole_digits(const struct column_type *type)
{
    static const uint8_t digits[][2] = {
        [1] = {3, 3}, [2] = {5, 5}, [3] = {7, 8}, [4] = {10, 10}, [8] = {19, 20}};

    return type->kind == COLUMN_DECIMAL ? type->length - type->scale
                                        : digits[type->size][type->is_unsigned];
}

size_t column_type_label_bytes(const struct column_type *type, size_t label_count)
{
    if (type->kind == COLUMN_ENUM)
        return label_count > UINT8_MAX ? 2 : 1;
    return label_count > 32 ? 8 : (label_count + 7) / 8;
}

/* Gives what follows the closing quote, or NULL if the label is not text that we can hold. */
static const char *read_label(const char *at, struct buf *label)
{
    if (*at != '\'')
        return NULL;
    for (at++; *at; at++) {
        char c = *at;

        if (c == '\'' && *++at != '\'')
            return utf8_is_valid(buf_span(label)) ? at : NULL;
        if (c == '\\') {
            c = *++at;
            if (c == '\0' || c == '0')
                return NULL;
            c = c == 'n' ? '\n' : c == 'r' ? '\r' : c;
        }
        buf_append_byte(label, (uint8_t)c);
    }
    return NULL;
}

bool column_type_labels(const char *text, struct strings *labels, struct error *err)
{
    const char *at = strchr(text, '(');
    struct buf label = {0};

    while (at && (*at == '(' || *at == ',')) {
        label.len = 0;
        at = read_label(at + 1, &label);
        if (at)
            strings_add(labels, buf_text(&label));
    }
    buf_free(&label);
    if (at && *at == ')')
        return true;
    return error_set(err, ERROR_TABLE,
                     "label %zu holds a NUL or bytes that are not text; rename the label, or make "
                     "the column a VARBINARY",
                     labels->count + 1);
}
