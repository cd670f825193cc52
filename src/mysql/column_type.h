/* mysql/column_type.h - a column's type, read from the text that information_schema gives for it.
 */
#ifndef CDCLAKE_MYSQL_COLUMN_TYPE_H
#define CDCLAKE_MYSQL_COLUMN_TYPE_H

#include "base/error.h"
#include "base/strings.h"

#define MAX_COLUMNS 4096 /* The server's own limit for a table. */
#define MAX_FRACTION_DIGITS 6

/* The type codes of table maps and of result columns. */
enum wire_type {
    WIRE_TINY = 1,
    WIRE_SHORT = 2,
    WIRE_LONG = 3,
    WIRE_FLOAT = 4,
    WIRE_DOUBLE = 5,
    WIRE_NULL = 6,
    WIRE_TIMESTAMP = 7,
    WIRE_LONGLONG = 8,
    WIRE_INT24 = 9,
    WIRE_DATE = 10,
    WIRE_TIME = 11,
    WIRE_DATETIME = 12,
    WIRE_YEAR = 13,
    WIRE_VARCHAR = 15,
    WIRE_BIT = 16,
    WIRE_TIMESTAMP2 = 17,
    WIRE_DATETIME2 = 18,
    WIRE_TIME2 = 19,
    WIRE_BLOB_COMPRESSED = 140,
    WIRE_VARCHAR_COMPRESSED = 141,
    WIRE_VECTOR = 242,
    WIRE_JSON = 245,
    WIRE_DECIMAL = 246,
    WIRE_ENUM = 247,
    WIRE_SET = 248,
    WIRE_TINY_BLOB = 249,
    WIRE_MEDIUM_BLOB = 250,
    WIRE_LONG_BLOB = 251,
    WIRE_BLOB = 252,
    WIRE_VAR_STRING = 253,
    WIRE_STRING = 254,
    WIRE_GEOMETRY = 255,
};

/* CHAR, VARCHAR and BLOB stand for both the text type and its binary twin. */
enum column_kind {
    COLUMN_INTEGER,
    COLUMN_YEAR,
    COLUMN_FLOAT,
    COLUMN_DOUBLE,
    COLUMN_DECIMAL,
    COLUMN_BIT,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_DATETIME,
    COLUMN_TIMESTAMP,
    COLUMN_CHAR,
    COLUMN_VARCHAR,
    COLUMN_BLOB,
    COLUMN_ENUM,
    COLUMN_SET,
    COLUMN_JSON,
    COLUMN_GEOMETRY,
    COLUMN_VECTOR,
    COLUMN_UUID,
    COLUMN_INET,
};

struct column_type {
    enum column_kind kind;
    uint8_t wire;    /* The enum wire_type that a current server logs it as. */
    uint8_t size;    /* Bytes of an integer, UUID or address, or of a blob's length. */
    uint8_t scale;   /* The second number in brackets. */
    uint32_t length; /* The first: characters, digits, bits, or digits of a second. */
    bool is_unsigned;
    bool is_zerofill;
    bool is_compressed;
};

/* A type that cannot be mirrored is an ERROR_TABLE. */
MUST_CHECK bool column_type_parse(const char *text, struct column_type *type, struct error *err);
/* Adds the labels that the text of an ENUM or SET type lists. */
MUST_CHECK bool column_type_labels(const char *text, struct strings *labels, struct error *err);

/* Before the point, in the largest value of an integer, YEAR or DECIMAL. */
unsigned column_type_whole_digits(const struct column_type *type);
/* The bytes that a value of an ENUM or SET with so many labels is stored in. */
size_t column_type_label_bytes(const struct column_type *type, size_t label_count);

/* The most that a BLOB or TEXT of this `size` holds. */
static inline uint64_t blob_bytes(unsigned size)
{
    return (UINT64_C(1) << 8 * size) - 1;
}

static inline bool column_type_is_string(const struct column_type *type)
{
    return type->kind == COLUMN_CHAR || type->kind == COLUMN_VARCHAR || type->kind == COLUMN_BLOB;
}

static inline bool column_type_has_labels(const struct column_type *type)
{
    return type->kind == COLUMN_ENUM || type->kind == COLUMN_SET;
}

static inline bool column_type_is_date(const struct column_type *type)
{
    return type->kind == COLUMN_DATE || type->kind == COLUMN_DATETIME ||
           type->kind == COLUMN_TIMESTAMP;
}

#endif
