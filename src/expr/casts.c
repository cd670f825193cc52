#include "expr/casts.h"

#include <math.h>

#include "base/calendar.h"
#include "expr/function.h"
#include "expr/numeral.h"
#include "expr/type_name.h"
#include "row/value_text.h"

enum state cast_overflow(const struct node *cast)
{
    return cast->variant == CAST_DECLARED ? FAILS_RANGE : IS_NULL;
}

int64_t cast_cut_moment(const struct field *type, int64_t micros)
{
    static const int64_t steps[] = {1000000, 100000, 10000, 1000, 100, 10};
    unsigned precision = field_time_precision(type);

    return precision < MICROS_PRECISION ? floor_divide(micros, steps[precision]) * steps[precision]
                                        : micros;
}

static enum state to_boolean(struct node *node, size_t row, union value *out)
{
    const union value *value = node_arg(node, 0, row);
    enum family from = node->args[0]->family;

    out->whole = from == FAMILY_REAL      ? value->real != 0
                 : from == FAMILY_DECIMAL ? value->unscaled != 0
                                          : value->whole != 0;
    return HAS_VALUE;
}
KERNEL(to_boolean)

static enum state to_whole(struct node *node, size_t row, union value *out)
{
    const struct node *from = node->args[0];
    const union value *value = node_arg(node, 0, row);
    bool is_long = node->type.type.id == TYPE_LONG, fits = true;
    int128 whole = value->whole;

    if (from->family == FAMILY_DECIMAL) {
        whole = value->unscaled / power_of_ten(from->type.type.scale);
    } else if (from->family == FAMILY_REAL) {
        whole = java_real_to_whole(value->real, is_long);
        fits = (double)whole == trunc(value->real);
    } else if (node->variant == CAST_TRANSFORM && !is_long) {
        /* Flink CDC goes through a double. */
        whole = MAX(MIN(whole, INT32_MAX), INT32_MIN);
    }
    out->whole = whole_wrap(&node->type, (uint64_t)whole);
    return node->variant == CAST_DECLARED && (!fits || out->whole != whole) ? FAILS_RANGE
                                                                            : HAS_VALUE;
}
KERNEL(to_whole)

static enum state to_real(struct node *node, size_t row, union value *out)
{
    const struct node *from = node->args[0];
    const union value *value = node_arg(node, 0, row);
    bool is_float = node->type.type.id == TYPE_FLOAT;

    if (from->family == FAMILY_DECIMAL)
        out->real = numeral_to_real(value->unscaled, -from->type.type.scale, is_float);
    else if (from->family == FAMILY_REAL)
        out->real = real_narrow(&node->type, value->real);
    else
        out->real = is_float ? (float)value->whole : (double)value->whole;
    return node->variant == CAST_DECLARED && isinf(out->real) ? FAILS_RANGE : HAS_VALUE;
}
KERNEL(to_real)

static enum state to_decimal(struct node *node, size_t row, union value *out)
{
    const struct node *from = node->args[0];
    const union value *value = node_arg(node, 0, row);
    struct numeral number = {
        wide_of(from->family == FAMILY_DECIMAL ? value->unscaled : value->whole),
        -from->type.type.scale};

    if (from->family == FAMILY_REAL) {
        if (!isfinite(value->real))
            return node->variant == CAST_SQL ? FAILS_RANGE : cast_overflow(node);
        number = numeral_of_real(
            value->real, from->type.type.id == TYPE_FLOAT && node->variant == CAST_TRANSFORM,
            node_start_text(node));
    }

    struct wide scaled =
        wide_shift(number.digits, number.exponent + node->type.type.scale, ROUND_HALF_UP);

    return wide_narrow(scaled, node->type.type.precision, &out->unscaled) ? HAS_VALUE
                                                                          : cast_overflow(node);
}
KERNEL(to_decimal)

static enum state timestamp_to_date(struct node *node, size_t row, union value *out)
{
    out->whole = floor_divide(node_arg(node, 0, row)->whole, MICROS_PER_DAY);
    return HAS_VALUE;
}
KERNEL(timestamp_to_date)

static enum state between_moments(struct node *node, size_t row, union value *out)
{
    enum family from = node->args[0]->family, to = node->family;
    int64_t micros = node_arg(node, 0, row)->whole;

    micros *= from == FAMILY_DATE ? MICROS_PER_DAY : from == FAMILY_TIME ? 1000 : 1;
    if (from == FAMILY_INSTANT && to != FAMILY_INSTANT)
        micros = zone_to_wall(node->owner->zone, micros);
    if (to == FAMILY_INSTANT && from != FAMILY_INSTANT)
        micros = zone_to_instant(node->owner->zone, micros);
    micros = cast_cut_moment(&node->type, micros);

    int64_t days = floor_divide(micros, MICROS_PER_DAY);

    out->whole = to == FAMILY_DATE   ? days
                 : to == FAMILY_TIME ? (micros - days * MICROS_PER_DAY) / 1000
                                     : micros;
    return HAS_VALUE;
}
KERNEL(between_moments)

static kernel *choose_kernel(enum family from, enum family to)
{
    static kernel *const numbers[] = {[FAMILY_BOOLEAN] = to_boolean_rows,
                                      [FAMILY_WHOLE] = to_whole_rows,
                                      [FAMILY_DECIMAL] = to_decimal_rows,
                                      [FAMILY_REAL] = to_real_rows};

    if (family_is_bytes(from) || family_is_bytes(to))
        return text_cast_kernel(from, to);
    if (from <= FAMILY_REAL || to <= FAMILY_REAL)
        return from <= FAMILY_REAL && to <= FAMILY_REAL ? numbers[to] : NULL;
    if (from == FAMILY_TIMESTAMP && to == FAMILY_DATE)
        return timestamp_to_date_rows;
    return MIN(from, to) == FAMILY_TIME && MAX(from, to) == FAMILY_DATE ? NULL
                                                                        : between_moments_rows;
}

struct field as_decimal(const struct field *type)
{
    static const int digits[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 19};

    if (type->type.id == TYPE_DECIMAL)
        return decimal_type(type->type.precision, type->type.scale);
    return decimal_type(digits[whole_bytes(type)], 0);
}

static bool may_give_null(const struct node *from, const struct field *to, enum cast_mode mode)
{
    struct type have = as_decimal(&from->type).type, want = to->type;

    if (mode == CAST_DECLARED)
        return false;
    if (want.id != TYPE_DECIMAL)
        return from->family == FAMILY_STRING &&
               (mode == CAST_TRY || (mode == CAST_TRANSFORM && family_is_number(family_of(to))));
    return from->family > FAMILY_DECIMAL ||
           have.precision - have.scale + (have.scale > want.scale) > want.precision - want.scale;
}

static bool changes_nothing(const struct field *from, const struct field *to)
{
    return type_equal(from->type, to->type) && from->detail.form == to->detail.form &&
           from->detail.length == to->detail.length &&
           field_time_precision(from) == field_time_precision(to);
}

static struct node *refuse_cast(const struct node *from, const struct field *to)
{
    struct buf message = {0};

    type_name_append(&message, &from->type);
    buf_append_text(&message, " cannot be converted to ");
    type_name_append(&message, to);
    if (family_is_number(from->family) && field_is_timestamp(to))
        buf_append_text(&message, "; use TO_TIMESTAMP_LTZ");
    error_format(from->owner->err, ERROR_CONFIG, "%s", buf_text(&message));
    if (from->place.line > 0)
        place_format_error(from->owner->err, from->place, "%s", buf_text(&message));
    buf_free(&message);
    return NULL;
}

static enum state time_in_micros(struct node *node, size_t row, union value *out)
{
    out->whole = node_arg(node, 0, row)->whole * 1000;
    return HAS_VALUE;
}
KERNEL(time_in_micros)

/* Flink's times are in milliseconds, and Iceberg's in microseconds. */
static struct node *cast_to_long_time(struct node *from, struct field to, enum cast_mode mode)
{
    struct field in_millis = to;

    in_millis.type.id = TYPE_INT;
    from = node_cast(from, in_millis, mode);
    to.nullable = false;
    return from ? node_finish(node_beside(from, from, NULL), to, time_in_micros_rows) : NULL;
}

struct node *node_cast(struct node *from, struct field to, enum cast_mode mode)
{
    if (!from->is_untyped && changes_nothing(&from->type, &to))
        return from;
    if (to.detail.form == FORM_TIME && to.type.id == TYPE_LONG)
        return cast_to_long_time(from, to, mode);

    struct node *node = node_beside(from, from, NULL);
    kernel *run = choose_kernel(from->family, family_of(&to));

    if (from->is_untyped)
        return node_constant(node, to, NULL);
    node->name = mode == CAST_DECLARED ? "the conversion to the declared type" : "CAST";
    node->variant = mode;
    to.nullable = may_give_null(from, &to, mode);
    return run ? node_finish(node, to, run) : refuse_cast(from, &to);
}

struct node *node_widen(struct node *from, struct field to)
{
    return node_cast(from, to, CAST_SQL);
}

struct node *node_coerce_to_string(struct node *from)
{
    if (!from->owner->is_transform || family_is_bytes(from->family))
        return from;
    return node_cast(from, plain_type(TYPE_STRING), CAST_TRANSFORM);
}

static struct field common_number(const struct field *a, const struct field *b)
{
    enum family low = MIN(family_of(a), family_of(b)), high = MAX(family_of(a), family_of(b));

    if (high == FAMILY_WHOLE)
        return whole_bytes(a) > whole_bytes(b) ? *a : *b;
    if (high == FAMILY_REAL) {
        bool is_double = a->type.id == TYPE_DOUBLE || b->type.id == TYPE_DOUBLE;

        return plain_type(is_double || low == FAMILY_DECIMAL ? TYPE_DOUBLE : TYPE_FLOAT);
    }

    struct type x = as_decimal(a).type, y = as_decimal(b).type;
    int whole = MAX(x.precision - x.scale, y.precision - y.scale);
    int scale = MIN(MAX(x.scale, y.scale), DECIMAL_MAX_PRECISION - whole);

    return decimal_type(whole + scale, scale);
}

static unsigned moment_precision(const struct field *type)
{
    return type->type.id == TYPE_DATE ? 0 : field_time_precision(type);
}

static bool merge_types(struct field *common, const struct field *next)
{
    enum family a = family_of(common), b = family_of(next);
    enum type_id id = a > b ? common->type.id : next->type.id;

    if (family_is_number(a) && family_is_number(b))
        *common = common_number(common, next);
    else if (a != b && MIN(a, b) < FAMILY_DATE)
        return false;
    else if (a >= FAMILY_TIME && id != TYPE_DATE)
        *common = timed_type(id, MAX(moment_precision(common), moment_precision(next)));
    else
        *common = plain_type(id);
    return true;
}

bool common_type(struct node *const *nodes, size_t count, struct field *common)
{
    bool is_known = false;

    *common = plain_type(TYPE_STRING);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i]->is_untyped)
            continue;
        if (!is_known)
            *common = nodes[i]->type;
        if (!merge_types(common, &nodes[i]->type))
            return false;
        is_known = true;
    }
    common->nullable = false;
    return true;
}

static struct node *bind_cast(struct node *node)
{
    bool is_own = node->variant == CAST_SQL && node->in_transform;

    if (is_own && node->type.type.id == TYPE_STRING)
        node->type = plain_type(TYPE_STRING);
    /* Flink keeps no fraction in a TIME. */
    if (node->type.detail.form == FORM_TIME)
        node->type.detail.precision = 0;
    return node_cast(node->args[0], node->type,
                     is_own ? CAST_TRANSFORM : (enum cast_mode)node->variant);
}

const struct function cast_functions[] = {
    {"CAST", "?", .bind = bind_cast, .variant = CAST_SQL, .syntax = SYNTAX_CAST},
    {"TRY_CAST", "?", .bind = bind_cast, .variant = CAST_TRY, .syntax = SYNTAX_CAST},
    {0},
};
