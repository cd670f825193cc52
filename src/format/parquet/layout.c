#include "format/parquet/layout.h"

#include "format/thrift.h"

#define DECIMAL_INT32_PRECISION 9
#define NO_CONVERTED_TYPE (-1)

/* What a field is marked as, in the current way and in the old one. */
struct marks {
    int logical; /* Zero for none. */
    int32_t converted;
};

static size_t decimal_bytes(unsigned precision)
{
    uint128 limit = 1;
    size_t bytes = 1;

    while (precision-- > 0)
        limit *= 10;
    while ((uint128)1 << (8 * bytes - 1) < limit)
        bytes++;
    return bytes;
}

struct physical physical_of_field(const struct field *field)
{
    struct type type = field->type;

    switch (type.id) {
    case TYPE_BOOLEAN:
        return physical_of(PHYSICAL_BOOLEAN, 0);
    case TYPE_INT:
    case TYPE_DATE:
        return physical_of(PHYSICAL_INT32, 0);
    case TYPE_LONG:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return physical_of(PHYSICAL_INT64, 0);
    case TYPE_FLOAT:
        return physical_of(PHYSICAL_FLOAT, 0);
    case TYPE_DOUBLE:
        return physical_of(PHYSICAL_DOUBLE, 0);
    case TYPE_DECIMAL:
        if (type.precision > DECIMAL_INT64_PRECISION)
            return physical_of(PHYSICAL_FIXED, decimal_bytes(type.precision));
        return physical_of(
            type.precision > DECIMAL_INT32_PRECISION ? PHYSICAL_INT64 : PHYSICAL_INT32, 0);
    case TYPE_STRING:
    case TYPE_BINARY:
        break;
    }
    if (field->detail.form == FORM_FIXED || field->detail.form == FORM_UUID)
        return physical_of(PHYSICAL_FIXED, field->detail.length);
    return physical_of(PHYSICAL_BYTE_ARRAY, 0);
}

bool layout_holds_millis(enum parquet_layout layout, const struct field *field)
{
    return layout == PARQUET_PAIMON && field_is_timestamp(field) &&
           field_time_precision(field) <= MILLIS_PRECISION;
}

static struct marks marks_of(enum parquet_layout layout, const struct field *field)
{
    enum type_form form = field->detail.form;
    enum type_id id = field->type.id;

    if (field_is_timestamp(field))
        return (struct marks){LOGICAL_TIMESTAMP, layout_holds_millis(layout, field)
                                                     ? CONVERTED_TIMESTAMP_MILLIS
                                                     : CONVERTED_TIMESTAMP_MICROS};
    if (form == FORM_TIME)
        return (struct marks){LOGICAL_TIME,
                              id == TYPE_INT ? CONVERTED_TIME_MILLIS : CONVERTED_TIME_MICROS};
    if (form == FORM_UUID)
        return (struct marks){LOGICAL_UUID, NO_CONVERTED_TYPE};
    if (layout == PARQUET_PAIMON && (form == FORM_TINYINT || form == FORM_SMALLINT))
        return (struct marks){LOGICAL_INTEGER,
                              form == FORM_TINYINT ? CONVERTED_INT_8 : CONVERTED_INT_16};
    if (id == TYPE_STRING)
        return (struct marks){LOGICAL_STRING, CONVERTED_UTF8};
    if (id == TYPE_DECIMAL)
        return (struct marks){LOGICAL_DECIMAL, CONVERTED_DECIMAL};
    if (id == TYPE_DATE)
        return (struct marks){LOGICAL_DATE, CONVERTED_DATE};
    return (struct marks){0, NO_CONVERTED_TYPE};
}

static void put_time_unit(struct thrift_writer *details, struct marks marks, struct type type)
{
    bool is_millis =
        marks.converted == CONVERTED_TIME_MILLIS || marks.converted == CONVERTED_TIMESTAMP_MILLIS;

    /* Paimon marks its times as UTC, and Iceberg does not. */
    thrift_put_bool(details, LOGICAL_TIMESTAMP_IS_UTC,
                    type.id == TYPE_TIMESTAMPTZ || marks.converted == CONVERTED_TIME_MILLIS);

    struct thrift_writer unit = thrift_put_struct(details, LOGICAL_TIMESTAMP_UNIT);

    thrift_put_empty(&unit, is_millis ? TIME_UNIT_MILLIS : TIME_UNIT_MICROS);
    thrift_end(&unit);
}

static void put_logical_type(struct thrift_writer logical, struct marks marks, struct type type)
{
    struct thrift_writer details = thrift_put_struct(&logical, marks.logical);

    if (marks.logical == LOGICAL_DECIMAL) {
        thrift_put_i32(&details, LOGICAL_DECIMAL_SCALE, type.scale);
        thrift_put_i32(&details, LOGICAL_DECIMAL_PRECISION, type.precision);
    } else if (marks.logical == LOGICAL_INTEGER) {
        thrift_put_i8(&details, LOGICAL_INTEGER_BITS, marks.converted == CONVERTED_INT_8 ? 8 : 16);
        thrift_put_bool(&details, LOGICAL_INTEGER_IS_SIGNED, true);
    } else if (marks.logical == LOGICAL_TIME || marks.logical == LOGICAL_TIMESTAMP) {
        put_time_unit(&details, marks, type);
    }
    thrift_end(&details);
    thrift_end(&logical);
}

void layout_put_element(struct buf *out, enum parquet_layout layout, const struct field *field)
{
    struct thrift_writer element = {.out = out};
    struct physical physical = physical_of_field(field);
    struct marks marks = marks_of(layout, field);

    thrift_put_i32(&element, ELEMENT_TYPE, physical.type);
    if (physical.type == PHYSICAL_FIXED)
        thrift_put_i32(&element, ELEMENT_LENGTH, (int32_t)physical.width);
    thrift_put_i32(&element, ELEMENT_REPETITION,
                   field->nullable ? REPETITION_OPTIONAL : REPETITION_REQUIRED);
    thrift_put_binary(&element, ELEMENT_NAME, span_of_text(field->name));
    if (marks.converted != NO_CONVERTED_TYPE)
        thrift_put_i32(&element, ELEMENT_CONVERTED, marks.converted);
    if (marks.converted == CONVERTED_DECIMAL) {
        thrift_put_i32(&element, ELEMENT_SCALE, field->type.scale);
        thrift_put_i32(&element, ELEMENT_PRECISION, field->type.precision);
    }
    thrift_put_i32(&element, ELEMENT_ID, field->id);
    if (marks.logical != 0)
        put_logical_type(thrift_put_struct(&element, ELEMENT_LOGICAL), marks, field->type);
    thrift_end(&element);
}
