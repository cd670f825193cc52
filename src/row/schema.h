/* row/schema.h - the flat column types that both lake formats share. */
#ifndef CDCLAKE_ROW_SCHEMA_H
#define CDCLAKE_ROW_SCHEMA_H

#include "base/macros.h"

#define DECIMAL_MAX_PRECISION 38
#define DECIMAL_INT64_PRECISION 18
#define MILLIS_PRECISION 3
#define MICROS_PRECISION 6

/* The comments say how a column batch holds each type. */
enum type_id {
    TYPE_BOOLEAN,     /* uint8_t, 0 or 1 */
    TYPE_INT,         /* int32_t */
    TYPE_LONG,        /* int64_t */
    TYPE_FLOAT,       /* float */
    TYPE_DOUBLE,      /* double */
    TYPE_DECIMAL,     /* unscaled: int64_t up to 18 digits, else int128 */
    TYPE_DATE,        /* int32_t days since 1970 */
    TYPE_TIMESTAMP,   /* int64_t microseconds on a wall clock */
    TYPE_TIMESTAMPTZ, /* int64_t microseconds since 1970 UTC */
    TYPE_STRING,      /* valid UTF-8 */
    TYPE_BINARY,
};

struct type {
    enum type_id id;
    uint8_t precision; /* Decimals only, like the scale. */
    uint8_t scale;
};

enum type_form {
    FORM_PLAIN,
    FORM_TINYINT,  /* TYPE_INT that fits 8 bits. */
    FORM_SMALLINT, /* TYPE_INT that fits 16 bits. */
    FORM_TIME,     /* Since midnight: TYPE_INT in milliseconds, or TYPE_LONG in microseconds. */
    FORM_PADDED,   /* CHAR or BINARY of `length`. A value may still be shorter. */
    FORM_FIXED,    /* TYPE_BINARY of exactly `length` bytes. */
    FORM_UUID,     /* The same, with a `length` of 16. */
};

/* What a lake table declares beyond the type. It changes nothing in how a batch holds values.
 * {0} declares nothing. */
struct type_detail {
    enum type_form form;
    uint32_t length; /* The most characters of a string or bytes of a binary; 0 for any. */
    bool has_precision;
    uint8_t precision; /* Of a timestamp or time: its digits after the second, up to 9. */
};

struct field {
    int32_t id; /* The lake's field id. */
    char *name;
    struct type type;
    bool nullable;
    struct type_detail detail;
};

/* Starts as {0}. */
struct schema {
    struct field *fields;
    size_t field_count;
    size_t *key; /* Indexes into fields, in key order. */
    size_t key_count;
};

/* Bytes per value, or 0 for strings and binaries. */
size_t type_width(struct type type);

static inline bool type_equal(struct type a, struct type b)
{
    return a.id == b.id && a.precision == b.precision && a.scale == b.scale;
}

static inline bool field_is_timestamp(const struct field *field)
{
    return field->type.id == TYPE_TIMESTAMP || field->type.id == TYPE_TIMESTAMPTZ;
}

/* Whether the field has a type that only other writers use, and that no source column fills. */
static inline bool field_is_foreign(const struct field *field)
{
    enum type_form form = field->detail.form;

    return form == FORM_TIME || form == FORM_FIXED || form == FORM_UUID;
}

/* A timestamp's digits after the second. */
static inline unsigned field_time_precision(const struct field *field)
{
    return field->detail.has_precision ? field->detail.precision : MICROS_PRECISION;
}

/* Copies the name. */
void schema_add_field(struct schema *schema, struct field field);
void schema_add_key(struct schema *schema, size_t field_index);
/* By exact name. Gives field_count if there is none. */
size_t schema_find(const struct schema *schema, const char *name);
/* By field id. Gives field_count if there is none. */
size_t schema_find_id(const struct schema *schema, int32_t id);
/* As schema_find, but failing an exact match it takes the first name in other letter case. */
size_t schema_find_any_case(const struct schema *schema, const char *name);
/* NULL if there is none. */
const struct field *field_with_id(const struct schema *schema, int32_t id);
bool key_has_id(const struct schema *schema, int32_t id);
bool schema_is_key(const struct schema *schema, size_t field_index);
/* Whether their fields agree one by one in name, type and nullability. */
bool schema_same_fields(const struct schema *a, const struct schema *b);
/* Fills `to` with just the key's fields, in key order, all of them its key. */
void schema_of_key(struct schema *to, const struct schema *from);
void schema_copy(struct schema *to, const struct schema *from);
void schema_free(struct schema *schema);

#endif
