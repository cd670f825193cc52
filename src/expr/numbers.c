/* Arithmetic and rounding. Whole numbers overflow as in Java; a DECIMAL that overflows is NULL. */
#include <math.h>

#include "expr/casts.h"
#include "expr/function.h"
#include "expr/numeral.h"

/* Where a result would have over 38 digits, Flink gives up those of the fraction down to these. */
#define LEAST_SCALE 6
#define MOST_PLACES 400

static enum state whole_arithmetic(struct node *node, size_t row, union value *out)
{
    int64_t a = node_arg(node, 0, row)->whole, b = node_arg(node, 1, row)->whole;
    uint64_t bits;

    if (node->variant == '+')
        bits = (uint64_t)a + (uint64_t)b;
    else if (node->variant == '-')
        bits = (uint64_t)a - (uint64_t)b;
    else if (node->variant == '*')
        bits = (uint64_t)a * (uint64_t)b;
    else if (b == 0)
        return FAILS_DIVISION;
    else if (node->variant == '/')
        bits = b == -1 ? -(uint64_t)a : (uint64_t)(a / b);
    else
        bits = b == -1 ? 0 : (uint64_t)(a % b);
    out->whole = whole_wrap(&node->type, bits);
    return HAS_VALUE;
}
KERNEL(whole_arithmetic)

static enum state real_arithmetic(struct node *node, size_t row, union value *out)
{
    double a = node_arg(node, 0, row)->real, b = node_arg(node, 1, row)->real;

    out->real = real_narrow(&node->type, node->variant == '+'   ? a + b
                                         : node->variant == '-' ? a - b
                                         : node->variant == '*' ? a * b
                                         : node->variant == '/' ? a / b
                                                                : fmod(a, b));
    return HAS_VALUE;
}
KERNEL(real_arithmetic)

static struct wide raised(int128 value, int digits)
{
    return wide_shift(wide_of(value), digits, ROUND_DOWN);
}

static enum state fit_decimal(const struct node *node, struct wide value, int scale,
                              union value *out)
{
    value = wide_shift(value, node->type.type.scale - scale, ROUND_HALF_UP);
    return wide_narrow(value, node->type.type.precision, &out->unscaled) ? HAS_VALUE : IS_NULL;
}

static enum state decimal_arithmetic(struct node *node, size_t row, union value *out)
{
    int128 a = node_arg(node, 0, row)->unscaled, b = node_arg(node, 1, row)->unscaled;
    int a_scale = node->args[0]->type.type.scale, b_scale = node->args[1]->type.type.scale;
    int scale = MAX(a_scale, b_scale);
    struct wide result;

    if (node->variant == '+' || node->variant == '-') {
        result = wide_add(raised(a, scale - a_scale),
                          raised(node->variant == '-' ? -b : b, scale - b_scale));
    } else if (node->variant == '*') {
        result = wide_multiply(wide_of(a), b);
        scale = a_scale + b_scale;
    } else if (b == 0) {
        return FAILS_DIVISION;
    } else if (node->variant == '/') {
        scale = node->type.type.scale;
        result = wide_divide(raised(a, scale + b_scale - a_scale), b,
                             node->keyword ? ROUND_DOWN : ROUND_HALF_UP);
    } else {
        result = raised(a, scale - a_scale);
        if (wide_narrow(raised(b, scale - b_scale), DECIMAL_MAX_PRECISION, &b))
            result = wide_remainder(result, b);
    }
    return fit_decimal(node, result, scale, out);
}
KERNEL(decimal_arithmetic)

static struct field bounded_decimal(int whole, int scale)
{
    if (whole + scale <= DECIMAL_MAX_PRECISION)
        return decimal_type(MAX(whole + scale, 1), scale);

    struct field type = decimal_type(DECIMAL_MAX_PRECISION,
                                     MAX(DECIMAL_MAX_PRECISION - whole, MIN(scale, LEAST_SCALE)));

    type.nullable = whole + type.type.scale > DECIMAL_MAX_PRECISION;
    return type;
}

static struct field decimal_result(const struct node *node, struct type a, struct type b)
{
    int a_whole = a.precision - a.scale, b_whole = b.precision - b.scale;

    switch (node->variant) {
    case '*':
        return bounded_decimal(a_whole + b_whole + !node->in_transform, a.scale + b.scale);
    case '/':
        return bounded_decimal(a_whole + b.scale,
                               node->keyword ? a.scale
                                             : MAX(LEAST_SCALE, a.scale + b.precision + 1));
    case '%':
        return bounded_decimal(MIN(a_whole, b_whole), MAX(a.scale, b.scale));
    default:
        return bounded_decimal(MAX(a_whole, b_whole) + 1, MAX(a.scale, b.scale));
    }
}

/* Flink CDC can divide only these: its literals are doubles. The quotient is cut off at the scale
 * of the dividend, which the keyword marks. */
static bool is_cdc_decimal(const struct node *node)
{
    return node->family == FAMILY_DECIMAL && node->run;
}

static struct node *bind_arithmetic(struct node *node)
{
    struct node **args = node->args;
    struct field type, divisor = args[1]->type;

    if (!common_type(args, 2, &type))
        return node_refuse(node);
    if (type.type.id == TYPE_DECIMAL) {
        node->keyword = node->in_transform && is_cdc_decimal(args[0]) && is_cdc_decimal(args[1]);
        for (size_t i = 0; i < 2; i++)
            args[i] = node_widen(args[i], as_decimal(&args[i]->type));
        return node_finish(node, decimal_result(node, args[0]->type.type, args[1]->type.type),
                           decimal_arithmetic_rows);
    }

    /* To Flink SQL, a FLOAT with a DOUBLE after it gives a FLOAT. */
    bool stays_float = !node->in_transform && args[0]->type.type.id == TYPE_FLOAT &&
                       args[1]->family == FAMILY_REAL;

    for (size_t i = 0; i < 2; i++)
        args[i] = node_widen(args[i], type);
    if (stays_float)
        type = plain_type(TYPE_FLOAT);
    if (node->variant == '%' && !node->in_transform && family_of(&type) == FAMILY_WHOLE)
        type = divisor;
    return node_finish(
        node, type, family_of(&type) == FAMILY_REAL ? real_arithmetic_rows : whole_arithmetic_rows);
}

/* The variant tells ABS from a minus sign. */
static enum state change_sign(struct node *node, size_t row, union value *out)
{
    *out = *node_arg(node, 0, row);
    if (node->family == FAMILY_REAL)
        out->real = node->variant ? fabs(out->real) : -out->real;
    else if (node->family == FAMILY_DECIMAL && (!node->variant || out->unscaled < 0))
        out->unscaled = -out->unscaled;
    else if (node->family == FAMILY_WHOLE && (!node->variant || out->whole < 0))
        out->whole = whole_wrap(&node->type, -(uint64_t)out->whole);
    return HAS_VALUE;
}
KERNEL(change_sign)

static struct node *bind_sign(struct node *node)
{
    return node_finish(node, node->args[0]->type, change_sign_rows);
}

static enum state round_real(struct node *node, double value, int places, union value *out)
{
    bool is_float = node->type.type.id == TYPE_FLOAT;
    int128 digits;

    if (node->variant != ROUND_HALF_UP) {
        out->real = node->variant == ROUND_FLOOR ? floor(value) : ceil(value);
        return HAS_VALUE;
    }
    if (!isfinite(value))
        return FAILS_RANGE;

    struct numeral number = numeral_of_real(value, is_float, node_start_text(node));
    int dropped = MAX(-places - number.exponent, 0);

    if (!wide_narrow(wide_shift(number.digits, -dropped, ROUND_HALF_UP), DECIMAL_MAX_PRECISION,
                     &digits))
        return FAILS_RANGE;
    out->real = numeral_to_real(digits, number.exponent + dropped, is_float);
    return HAS_VALUE;
}

static int places_of(const struct node *node, size_t row)
{
    int64_t places = node->arg_count > 1 ? node_arg(node, 1, row)->whole : 0;

    return (int)MAX(MIN(places, MOST_PLACES), -MOST_PLACES);
}

static enum state round_number(struct node *node, size_t row, union value *out)
{
    const union value *value = node_arg(node, 0, row);
    int places = places_of(node, row), scale = node->args[0]->type.type.scale;
    int dropped = MAX(scale - places, 0);

    if (node->family == FAMILY_REAL)
        return round_real(node, value->real, places, out);

    struct wide kept =
        wide_shift(wide_of(node->family == FAMILY_WHOLE ? value->whole : value->unscaled), -dropped,
                   (enum rounding)node->variant);

    if (node->family == FAMILY_DECIMAL)
        return fit_decimal(node, kept, scale - dropped, out);
    kept = wide_shift(kept, dropped, ROUND_DOWN);
    out->whole = whole_wrap(&node->type, (uint64_t)(kept.is_negative ? -kept.low : kept.low));
    return HAS_VALUE;
}
KERNEL(round_number)

static struct node *bind_rounding(struct node *node)
{
    struct field type = node->args[0]->type;
    int precision = type.type.precision, scale = type.type.scale, places = places_of(node, 0);

    if (type.type.id != TYPE_DECIMAL)
        return node_finish(node, type, round_number_rows);
    if (node->variant != ROUND_HALF_UP) {
        type = decimal_type(precision, 0);
    } else if (node->arg_count > 1 && !node->args[1]->is_constant) {
        type.nullable = true;
    } else if (places < scale) {
        type = bounded_decimal(precision - scale + 1, MAX(places, 0));
    }
    return node_finish(node, type, round_number_rows);
}

#define ARITHMETIC .takes = "nn", .bind = bind_arithmetic

const struct function number_functions[] = {
    {"+", ARITHMETIC, .variant = '+', .syntax = SYNTAX_OPERATOR},
    {"-", ARITHMETIC, .variant = '-', .syntax = SYNTAX_OPERATOR},
    {"*", ARITHMETIC, .variant = '*', .syntax = SYNTAX_OPERATOR},
    {"/", ARITHMETIC, .variant = '/', .syntax = SYNTAX_OPERATOR},
    {"%", ARITHMETIC, .variant = '%', .syntax = SYNTAX_OPERATOR},
    {"MOD", ARITHMETIC, .variant = '%'},
    {"unary -", "n", .bind = bind_sign, .variant = false, .syntax = SYNTAX_OPERATOR},
    {"ABS", "n", .bind = bind_sign, .variant = true},
    {"CEIL", "n", .bind = bind_rounding, .variant = ROUND_CEILING},
    {"CEILING", "n", .bind = bind_rounding, .variant = ROUND_CEILING},
    {"FLOOR", "n", .bind = bind_rounding, .variant = ROUND_FLOOR, .syntax = SYNTAX_FLOOR},
    {"ROUND", "n[i", .bind = bind_rounding, .variant = ROUND_HALF_UP},
    {0},
};
