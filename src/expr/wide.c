#include "expr/wide.h"

#include "row/value_text.h"

static uint128 magnitude(int128 value)
{
    return value < 0 ? -(uint128)value : (uint128)value;
}

struct wide wide_of(int128 value)
{
    return (struct wide){.low = magnitude(value), .is_negative = value < 0};
}

struct wide wide_add(struct wide a, struct wide b)
{
    if (a.high < b.high || (a.high == b.high && a.low < b.low))
        return wide_add(b, a);
    if (a.is_negative == b.is_negative) {
        a.low += b.low;
        a.high += b.high + (a.low < b.low);
    } else {
        a.high -= b.high + (a.low < b.low);
        a.low -= b.low;
    }
    return a;
}

struct wide wide_multiply(struct wide a, int128 b)
{
    uint128 factor = magnitude(b);
    uint128 a0 = (uint64_t)a.low, a1 = a.low >> 64, b0 = (uint64_t)factor, b1 = factor >> 64;
    uint128 middle = (a0 * b0 >> 64) + (uint64_t)(a0 * b1) + (uint64_t)(a1 * b0);
    uint128 carry = a1 * b1 + (a0 * b1 >> 64) + (a1 * b0 >> 64) + (middle >> 64);

    a.has_overflowed |= __builtin_mul_overflow(a.high, factor, &a.high) ||
                        __builtin_add_overflow(a.high, carry, &a.high);
    a.low *= factor;
    a.is_negative ^= b < 0;
    return a;
}

/* Leaves the quotient in `a`. The divisor is under 2^127, so doubling the rest cannot overflow. */
static uint128 divide(struct wide *a, uint128 divisor)
{
    uint128 low = a->low, rest;

    if (a->high == 0) {
        a->low /= divisor;
        return low - a->low * divisor;
    }
    rest = a->high % divisor;
    a->high /= divisor;
    for (int bit = 127; bit >= 0; bit--) {
        rest = rest << 1 | (low >> bit & 1);
        a->low = a->low << 1 | (rest >= divisor);
        rest -= rest >= divisor ? divisor : 0;
    }
    return rest;
}

struct wide wide_divide(struct wide a, int128 b, enum rounding rounding)
{
    uint128 rest = divide(&a, magnitude(b));

    a.is_negative ^= b < 0;
    if (rounding == ROUND_HALF_UP
            ? 2 * rest >= magnitude(b)
            : rest > 0 && rounding == (a.is_negative ? ROUND_FLOOR : ROUND_CEILING))
        a.high += ++a.low == 0;
    return a;
}

struct wide wide_remainder(struct wide a, int128 b)
{
    uint128 rest = divide(&a, magnitude(b));

    return (struct wide){.low = rest, .is_negative = a.is_negative};
}

struct wide wide_shift(struct wide a, int digits, enum rounding rounding)
{
    const int128 step = power_of_ten(DECIMAL_MAX_PRECISION);

    digits = MAX(MIN(digits, 3 * DECIMAL_MAX_PRECISION), -3 * DECIMAL_MAX_PRECISION);
    for (; digits > DECIMAL_MAX_PRECISION; digits -= DECIMAL_MAX_PRECISION)
        a = wide_multiply(a, step);
    for (; digits < -DECIMAL_MAX_PRECISION; digits += DECIMAL_MAX_PRECISION)
        a = wide_divide(a, step, rounding == ROUND_HALF_UP ? ROUND_DOWN : rounding);
    if (digits < 0)
        return wide_divide(a, power_of_ten((unsigned)-digits), rounding);
    return digits == 0 ? a : wide_multiply(a, power_of_ten((unsigned)digits));
}

bool wide_narrow(struct wide a, unsigned precision, int128 *value)
{
    if (a.has_overflowed || a.high > 0 || a.low >= (uint128)power_of_ten(precision))
        return false;
    *value = a.is_negative ? -(int128)a.low : (int128)a.low;
    return true;
}
