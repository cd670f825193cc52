#include "engine/evolve/widening.h"

bool field_same_type(const struct field *a, const struct field *b)
{
    return type_equal(a->type, b->type) && a->detail.form == b->detail.form &&
           a->detail.length == b->detail.length &&
           (!field_is_timestamp(a) || field_time_precision(a) == field_time_precision(b));
}

static bool is_whole(const struct field *field)
{
    return field->type.id == TYPE_BOOLEAN || field->type.id == TYPE_INT ||
           field->type.id == TYPE_LONG;
}

static bool is_exact_number(const struct field *field)
{
    return is_whole(field) || field->type.id == TYPE_DECIMAL;
}

/* Before the point. */
static unsigned digits_of(const struct field *field)
{
    switch (field->type.id) {
    case TYPE_BOOLEAN:
        return 1;
    case TYPE_INT:
        return field->detail.form == FORM_TINYINT    ? 3
               : field->detail.form == FORM_SMALLINT ? 5
                                                     : 10;
    case TYPE_LONG:
        return 19;
    default:
        return (unsigned)(field->type.precision - field->type.scale);
    }
}

static void take_type(struct field *field, const struct field *other)
{
    field->type = other->type;
    field->detail = other->detail;
}

static void widen_number(struct field *field, const struct field *other)
{
    unsigned scale = MAX(field->type.scale, other->type.scale);
    unsigned precision = MAX(digits_of(field), digits_of(other)) + scale;

    if (is_whole(field) && is_whole(other)) {
        if (digits_of(other) > digits_of(field))
            take_type(field, other);
    } else if (precision > DECIMAL_MAX_PRECISION) {
        take_type(field, &(struct field){.type.id = TYPE_STRING});
    } else {
        take_type(field,
                  &(struct field){.type = {TYPE_DECIMAL, (uint8_t)precision, (uint8_t)scale}});
    }
}

static void widen_length(struct type_detail *detail, struct type_detail other)
{
    if (detail->length == 0 || other.length == 0)
        *detail = (struct type_detail){0};
    else
        *detail = (struct type_detail){.form = detail->form == other.form ? other.form : FORM_PLAIN,
                                       .length = MAX(detail->length, other.length)};
}

/* Whether the first is the wider of two types of one family. */
static bool is_wider_kind(enum type_id wide, enum type_id narrow)
{
    return (wide == TYPE_DOUBLE && narrow == TYPE_FLOAT) ||
           (wide == TYPE_TIMESTAMP && narrow == TYPE_DATE);
}

/* Floats are left out, since a cast need not print them as the server does. */
static bool prints_as_text(const struct field *field)
{
    return is_exact_number(field) || field_is_timestamp(field) || field->type.id == TYPE_DATE;
}

bool field_widen(struct field *field, const struct field *other)
{
    enum type_id id = field->type.id, other_id = other->type.id;

    if (field_is_foreign(field)) {
        take_type(field, other);
        return false;
    }
    if (is_exact_number(field) && is_exact_number(other)) {
        widen_number(field, other);
    } else if (id == other_id && field_is_timestamp(field)) {
        if (field_time_precision(other) > field_time_precision(field))
            take_type(field, other);
    } else if (id == other_id) {
        widen_length(&field->detail, other->detail);
    } else if (id == TYPE_STRING && prints_as_text(other)) {
        field->detail = (struct type_detail){0};
    } else if (!is_wider_kind(id, other_id)) {
        bool holds_both =
            is_wider_kind(other_id, id) || (other_id == TYPE_STRING && prints_as_text(field));

        take_type(field, other);
        return holds_both;
    }
    return true;
}
