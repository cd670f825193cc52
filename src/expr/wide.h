/* expr/wide.h - exact arithmetic on unscaled decimals, with 256 bits for the steps between. */
#ifndef CDCLAKE_EXPR_WIDE_H
#define CDCLAKE_EXPR_WIDE_H

#include "base/macros.h"

enum rounding {
    ROUND_HALF_UP,
    ROUND_DOWN,
    ROUND_FLOOR,
    ROUND_CEILING
};

struct wide {
    uint128 high;
    uint128 low;
    bool is_negative;
    bool has_overflowed;
};

struct wide wide_of(int128 value);
struct wide wide_add(struct wide a, struct wide b);
struct wide wide_multiply(struct wide a, int128 b);
/* The divisor must not be zero. */
struct wide wide_divide(struct wide a, int128 b, enum rounding rounding);
/* Times ten to the power of `digits`, which may be negative. */
struct wide wide_shift(struct wide a, int digits, enum rounding rounding);
/* The remainder has the sign of `a`. */
struct wide wide_remainder(struct wide a, int128 b);
/* False if it has more digits than `precision`. */
MUST_CHECK bool wide_narrow(struct wide a, unsigned precision, int128 *value);

#endif
