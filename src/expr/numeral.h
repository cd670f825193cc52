/* expr/numeral.h - numbers as decimal digits, read and written as Java does. */
#ifndef CDCLAKE_EXPR_NUMERAL_H
#define CDCLAKE_EXPR_NUMERAL_H

#include "base/buf.h"
#include "expr/wide.h"

/* digits * 10^exponent, cut off after about 70 digits. */
struct numeral {
    struct wide digits;
    int exponent;
};

/* A sign, digits, a point and an exponent, as BigDecimal takes them. */
MUST_CHECK bool numeral_read(struct span text, struct numeral *numeral);
/* The fewest digits that read back as the value, which must be finite. Overwrites the scratch. */
struct numeral numeral_of_real(double value, bool is_float, struct buf *scratch);
/* The nearest double, or the nearest float. */
double numeral_to_real(int128 digits, int exponent, bool is_float);

/* As Double.parseDouble, but without hexadecimal. Overwrites the scratch. */
MUST_CHECK bool java_real_read(struct span text, bool is_float, struct buf *scratch, double *value);
/* As Double.toString, into an empty buffer. */
void java_real_write(double value, bool is_float, struct buf *out);
/* As a cast in Java: toward zero, held to the range of an int or a long, and 0 for NaN. */
int64_t java_real_to_whole(double value, bool is_long);
/* As String.trim. */
struct span java_trim(struct span text);

#endif
