#include "lake/paimon/cast.h"

#include "base/calendar.h"
#include "row/value_text.h"

/* The most digits of an integer type, or 0 for any other type. */
static int integer_digits(const struct field *field)
{
    if (field->type.id == TYPE_LONG && field->detail.form == FORM_PLAIN)
        return 19;
    if (field->type.id != TYPE_INT || field->detail.form == FORM_TIME)
        return 0;
    if (field->detail.form == FORM_PLAIN)
        return 10;
    return field->detail.form == FORM_SMALLINT ? 5 : 3;
}

static bool has_room_for(const struct field *field, uint32_t length)
{
    return field->detail.length == 0 || (length > 0 && length <= field->detail.length);
}

static enum paimon_cast known_if(bool widens, enum paimon_cast cast)
{
    return widens ? cast : PAIMON_CAST_UNKNOWN;
}

static enum paimon_cast cast_of_integer(const struct field *from, const struct field *to)
{
    int digits = integer_digits(from);

    if (integer_digits(to) >= digits)
        return from->type.id == to->type.id ? PAIMON_CAST_SAME : PAIMON_CAST_SCALE;
    if (to->type.id == TYPE_DECIMAL)
        return known_if(to->type.precision - to->type.scale >= digits, PAIMON_CAST_SCALE);
    if (to->type.id == TYPE_STRING)
        return known_if(to->detail.form == FORM_PLAIN && has_room_for(to, (uint32_t)digits + 1),
                        PAIMON_CAST_TO_TEXT);
    return known_if(to->type.id == TYPE_FLOAT || to->type.id == TYPE_DOUBLE, PAIMON_CAST_TO_FLOAT);
}

static enum paimon_cast cast_within_type(const struct field *from, const struct field *to)
{
    struct type old = from->type;
    struct type wide = to->type;

    if (old.id == TYPE_DECIMAL)
        return known_if(
            wide.scale >= old.scale && wide.precision - wide.scale >= old.precision - old.scale,
            wide.scale == old.scale && type_width(wide) == type_width(old) ? PAIMON_CAST_SAME
                                                                           : PAIMON_CAST_SCALE);
    if (type_width(old) == 0) {
        bool pads = to->detail.form == FORM_PADDED &&
                    (from->detail.form != FORM_PADDED || from->detail.length != to->detail.length);

        return known_if(has_room_for(to, from->detail.length),
                        pads ? PAIMON_CAST_PAD : PAIMON_CAST_SAME);
    }
    return known_if(from->detail.form == to->detail.form &&
                        field_time_precision(from) <= field_time_precision(to),
                    PAIMON_CAST_SAME);
}

enum paimon_cast paimon_cast_between(const struct field *from, const struct field *to)
{
    if (integer_digits(from) > 0)
        return cast_of_integer(from, to);
    if (from->type.id == to->type.id)
        return cast_within_type(from, to);
    if (from->type.id == TYPE_DATE)
        return known_if(to->type.id == TYPE_TIMESTAMP, PAIMON_CAST_SCALE);
    return known_if(from->type.id == TYPE_FLOAT && to->type.id == TYPE_DOUBLE,
                    PAIMON_CAST_FLOAT_TO_DOUBLE);
}

static uint128 scale_factor(struct type from, struct type to)
{
    return from.id == TYPE_DATE ? MICROS_PER_DAY : (uint128)power_of_ten(to.scale - from.scale);
}

static void scale_values(const struct column *in, uint128 factor, struct column *out, size_t count)
{
    for (size_t i = 0; out->width == sizeof(uint64_t) && i < count; i++)
        ((uint64_t *)out->values)[i] = (uint64_t)((uint128)column_integer(in, i) * factor);
    for (size_t i = 0; out->width == sizeof(uint128) && i < count; i++)
        ((uint128 *)out->values)[i] = (uint128)column_integer(in, i) * factor;
}

static void integers_to_floats(const struct column *in, struct column *out, size_t count)
{
    for (size_t i = 0; out->width == sizeof(float) && i < count; i++)
        ((float *)out->values)[i] = (float)(int64_t)column_integer(in, i);
    for (size_t i = 0; out->width == sizeof(double) && i < count; i++)
        ((double *)out->values)[i] = (double)(int64_t)column_integer(in, i);
}

static void integers_to_text(const struct column *in, struct column *out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!column_is_null(in, i))
            value_text_append_number(column_integer(in, i), 0, &out->bytes);
        column_end_value(out, i);
    }
}

static void pad_values(const struct column *in, const struct field *to, struct column *out,
                       size_t count)
{
    bool is_text = to->type.id == TYPE_STRING;

    for (size_t i = 0; i < count; i++) {
        struct span value = column_span(in, i);
        size_t length = value.len;

        for (size_t j = 0; is_text && j < value.len; j++)
            length -= (value.data[j] & 0xc0) == 0x80;

        size_t missing =
            column_is_null(in, i) ? 0 : to->detail.length - MIN(length, to->detail.length);

        buf_append(&out->bytes, value.data, value.len);
        memset(buf_reserve(&out->bytes, missing), is_text ? ' ' : 0, missing);
        out->bytes.len += missing;
        column_end_value(out, i);
    }
}

void paimon_cast_column(const struct field *from, const struct column *in, const struct field *to,
                        struct column *out, size_t count)
{
    switch (paimon_cast_between(from, to)) {
    case PAIMON_CAST_SAME:
        column_copy_values(out, 0, in, count);
        break;
    case PAIMON_CAST_SCALE:
        scale_values(in, scale_factor(from->type, to->type), out, count);
        break;
    case PAIMON_CAST_TO_FLOAT:
        integers_to_floats(in, out, count);
        break;
    case PAIMON_CAST_FLOAT_TO_DOUBLE:
        for (size_t i = 0; i < count; i++)
            ((double *)out->values)[i] = ((const float *)in->values)[i];
        break;
    case PAIMON_CAST_TO_TEXT:
        integers_to_text(in, out, count);
        break;
    case PAIMON_CAST_PAD:
        pad_values(in, to, out, count);
        break;
    case PAIMON_CAST_UNKNOWN:
        break;
    }
}
