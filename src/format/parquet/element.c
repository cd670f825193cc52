#include "format/parquet/element.h"

#include "format/thrift.h"

#define UINT64_DIGITS 20

static enum annotation annotation_of_converted(int32_t converted)
{
    switch (converted) {
    case CONVERTED_UTF8:
    case CONVERTED_ENUM:
    case CONVERTED_JSON:
        return ANNOTATION_TEXT;
    case CONVERTED_DECIMAL:
        return ANNOTATION_DECIMAL;
    case CONVERTED_DATE:
        return ANNOTATION_DATE;
    case CONVERTED_TIME_MILLIS:
        return ANNOTATION_TIME_MILLIS;
    case CONVERTED_TIME_MICROS:
        return ANNOTATION_TIME_MICROS;
    case CONVERTED_TIMESTAMP_MILLIS:
        return ANNOTATION_MILLIS;
    case CONVERTED_TIMESTAMP_MICROS:
        return ANNOTATION_MICROS;
    default:
        if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64)
            return ANNOTATION_UNSIGNED;
        return converted >= CONVERTED_INT_8 && converted <= CONVERTED_INT_64 ? ANNOTATION_NONE
                                                                             : ANNOTATION_OTHER;
    }
}

static enum annotation parse_decimal(struct thrift_field field, struct element *element)
{
    while (thrift_next(&field)) {
        if (field.id == LOGICAL_DECIMAL_SCALE)
            element->scale = thrift_i32(&field);
        else if (field.id == LOGICAL_DECIMAL_PRECISION)
            element->precision = thrift_i32(&field);
    }
    return ANNOTATION_DECIMAL;
}

static enum annotation parse_unit(struct thrift_field field, bool is_time)
{
    int unit = 0;

    while (thrift_next(&field)) {
        if (field.id == LOGICAL_TIMESTAMP_UNIT)
            unit = thrift_choice(thrift_struct(&field));
    }
    if (unit == TIME_UNIT_MILLIS)
        return is_time ? ANNOTATION_TIME_MILLIS : ANNOTATION_MILLIS;
    if (unit == TIME_UNIT_MICROS)
        return is_time ? ANNOTATION_TIME_MICROS : ANNOTATION_MICROS;
    return unit == TIME_UNIT_NANOS && !is_time ? ANNOTATION_NANOS : ANNOTATION_OTHER;
}

static enum annotation parse_integer(struct thrift_field field)
{
    bool is_signed = false;

    while (thrift_next(&field)) {
        if (field.id == LOGICAL_INTEGER_IS_SIGNED)
            is_signed = thrift_bool(&field);
    }
    return is_signed ? ANNOTATION_NONE : ANNOTATION_UNSIGNED;
}

static enum annotation parse_logical_type(struct thrift_field *choice, struct element *element)
{
    switch (choice->id) {
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return ANNOTATION_TEXT;
    case LOGICAL_DECIMAL:
        return parse_decimal(thrift_struct(choice), element);
    case LOGICAL_DATE:
        return ANNOTATION_DATE;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        return parse_unit(thrift_struct(choice), choice->id == LOGICAL_TIME);
    case LOGICAL_UUID:
        return ANNOTATION_UUID;
    case LOGICAL_INTEGER:
        return parse_integer(thrift_struct(choice));
    default:
        return ANNOTATION_OTHER;
    }
}

/* The logical type comes last, and so overrides the converted one. */
struct element element_parse(struct cursor *in)
{
    struct element element = {0};
    int32_t type = -1;
    int32_t length = 0;

    for (struct thrift_field field = {.in = in}; thrift_next(&field);) {
        switch (field.id) {
        case ELEMENT_TYPE:
            type = thrift_i32(&field);
            break;
        case ELEMENT_LENGTH:
            length = thrift_i32(&field);
            break;
        case ELEMENT_REPETITION:
            element.repetition = thrift_i32(&field);
            break;
        case ELEMENT_NAME:
            element.name = thrift_binary(&field);
            break;
        case ELEMENT_CHILDREN:
            element.children = thrift_i32(&field);
            break;
        case ELEMENT_CONVERTED:
            element.annotation = annotation_of_converted(thrift_i32(&field));
            break;
        case ELEMENT_SCALE:
            element.scale = thrift_i32(&field);
            break;
        case ELEMENT_PRECISION:
            element.precision = thrift_i32(&field);
            break;
        case ELEMENT_ID:
            element.has_id = true;
            element.id = thrift_i32(&field);
            break;
        case ELEMENT_LOGICAL:
            for (struct thrift_field choice = thrift_struct(&field); thrift_next(&choice);)
                element.annotation = parse_logical_type(&choice, &element);
            break;
        }
    }
    element.is_group = type < 0 || element.children > 0;
    if (element.children < 0 || type > PHYSICAL_FIXED || (type == PHYSICAL_FIXED && length <= 0))
        in->overrun = true;
    else if (!element.is_group)
        element.physical = physical_of((enum physical_type)type, (size_t)length);
    return element;
}

static bool is_readable_as_integer(const struct element *element, const struct field *field)
{
    bool is_long = field->type.id == TYPE_LONG;
    enum annotation annotation = element->annotation;

    if (field->detail.form == FORM_TIME)
        return element->physical.type == (is_long ? PHYSICAL_INT64 : PHYSICAL_INT32) &&
               (annotation == ANNOTATION_NONE ||
                annotation == (is_long ? ANNOTATION_TIME_MICROS : ANNOTATION_TIME_MILLIS));
    return (annotation == ANNOTATION_NONE || annotation == ANNOTATION_UNSIGNED) &&
           (is_long ? physical_is_integer(element->physical)
                    : element->physical.type == PHYSICAL_INT32);
}

static bool is_readable_as_decimal(const struct element *element, struct type type)
{
    if (element->annotation == ANNOTATION_UNSIGNED)
        return element->physical.type == PHYSICAL_INT64 && type.scale == 0 &&
               type.precision >= UINT64_DIGITS;
    return element->annotation == ANNOTATION_DECIMAL && element->scale == type.scale &&
           element->precision <= type.precision &&
           (physical_is_integer(element->physical) || physical_is_bytes(element->physical));
}

static bool is_readable_as(const struct element *element, const struct field *field)
{
    enum physical_type stored = element->physical.type;
    enum annotation annotation = element->annotation;
    bool bare = annotation == ANNOTATION_NONE;

    if (stored == PHYSICAL_INT96)
        return bare && field_is_timestamp(field);
    switch (field->type.id) {
    case TYPE_BOOLEAN:
        return bare && stored == PHYSICAL_BOOLEAN;
    case TYPE_INT:
    case TYPE_LONG:
        return is_readable_as_integer(element, field);
    case TYPE_FLOAT:
        return bare && stored == PHYSICAL_FLOAT;
    case TYPE_DOUBLE:
        return bare && (stored == PHYSICAL_FLOAT || stored == PHYSICAL_DOUBLE);
    case TYPE_DECIMAL:
        return is_readable_as_decimal(element, field->type);
    case TYPE_DATE:
        return annotation == ANNOTATION_DATE && stored == PHYSICAL_INT32;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return annotation >= ANNOTATION_MILLIS && annotation <= ANNOTATION_NANOS &&
               stored == PHYSICAL_INT64;
    case TYPE_STRING:
    case TYPE_BINARY:
        break;
    }
    return (bare || annotation == ANNOTATION_TEXT ||
            (annotation == ANNOTATION_UUID && field->type.id == TYPE_BINARY)) &&
           physical_is_bytes(element->physical);
}

bool element_check(const struct element *element, const struct field *field, struct error *err)
{
    static const char *const physical_names[] = {
        "BOOLEAN", "INT32",  "INT64",      "INT96",
        "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY",
    };
    static const char *const annotation_names[] = {
        [ANNOTATION_NONE] = "",
        [ANNOTATION_TEXT] = " (text)",
        [ANNOTATION_DECIMAL] = " (a decimal of other digits)",
        [ANNOTATION_DATE] = " (a date)",
        [ANNOTATION_MILLIS] = " (a timestamp in milliseconds)",
        [ANNOTATION_MICROS] = " (a timestamp in microseconds)",
        [ANNOTATION_NANOS] = " (a timestamp in nanoseconds)",
        [ANNOTATION_TIME_MILLIS] = " (a time in milliseconds)",
        [ANNOTATION_TIME_MICROS] = " (a time in microseconds)",
        [ANNOTATION_UUID] = " (a UUID)",
        [ANNOTATION_UNSIGNED] = " (unsigned)",
        [ANNOTATION_OTHER] = " (of an unsupported logical type)",
    };

    if (element->is_group ||
        (element->repetition != REPETITION_REQUIRED && element->repetition != REPETITION_OPTIONAL))
        return parquet_unsupported(err, "it is %s", element->is_group ? "nested" : "repeated");
    if (is_readable_as(element, field))
        return true;
    return error_set(err, ERROR_TABLE,
                     "it is stored as %s%s, which cannot be read as the table's type; "
                     "rewrite the file with the table's schema",
                     physical_names[element->physical.type], annotation_names[element->annotation]);
}
