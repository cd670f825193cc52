#include "expr/numeral.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/double_text.h"
#include "row/value_text.h"

#define MAX_EXPONENT 100000000
#define EXACT_DOUBLE_DIGITS 22

static bool take_sign(struct span text, size_t *at)
{
    bool is_signed = *at < text.len && (text.data[*at] == '-' || text.data[*at] == '+');

    return is_signed && text.data[(*at)++] == '-';
}

static bool read_exponent(struct span text, size_t at, int *exponent)
{
    bool is_negative = take_sign(text, &at);
    size_t first = at;
    int value = 0;

    for (; at < text.len && isdigit(text.data[at]); at++)
        value = MIN(value * 10 + text.data[at] - '0', MAX_EXPONENT);
    *exponent += is_negative ? -value : value;
    return at > first && at == text.len;
}

bool numeral_read(struct span text, struct numeral *numeral)
{
    size_t at = 0;
    bool is_negative = take_sign(text, &at), has_point = false, has_digit = false;

    *numeral = (struct numeral){0};
    for (; at < text.len && text.len < MAX_EXPONENT; at++) {
        if (text.data[at] == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!isdigit(text.data[at]))
            break;
        has_digit = true;
        numeral->exponent -= has_point;
        if (numeral->digits.high >> 112)
            numeral->exponent++;
        else
            numeral->digits =
                wide_add(wide_multiply(numeral->digits, 10), wide_of(text.data[at] - '0'));
    }
    numeral->digits.is_negative = is_negative;
    return has_digit && (at == text.len || (tolower(text.data[at]) == 'e' &&
                                            read_exponent(text, at + 1, &numeral->exponent)));
}

struct numeral numeral_of_real(double value, bool is_float, struct buf *scratch)
{
    struct numeral numeral = {0};

    scratch->len = 0;
    if (!is_float)
        double_text_append(value, scratch);
    for (int digits = FLT_DIG; is_float && digits <= FLT_DECIMAL_DIG; digits++) {
        scratch->len = 0;
        buf_printf(scratch, "%.*e", digits - 1, value);
        if (strtof(buf_text(scratch), NULL) == value)
            break;
    }
    if (numeral_read(buf_span(scratch), &numeral)) {
        for (; numeral.digits.low > 0 && numeral.digits.low % 10 == 0; numeral.exponent++)
            numeral.digits.low /= 10;
    }
    scratch->len = 0;
    return numeral;
}

double numeral_to_real(int128 digits, int exponent, bool is_float)
{
    const int128 half = power_of_ten(DECIMAL_MAX_PRECISION / 2),
                 size = digits < 0 ? -digits : digits;
    char text[64];

    if (!is_float && size < INT64_C(1) << DBL_MANT_DIG && exponent <= 0 &&
        exponent >= -EXACT_DOUBLE_DIGITS)
        return (double)digits / (double)power_of_ten((unsigned)-exponent);
    snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", digits < 0 ? "-" : "",
             (uint64_t)(size / half), (uint64_t)(size % half), exponent);
    return is_float ? strtof(text, NULL) : strtod(text, NULL);
}

struct span java_trim(struct span text)
{
    while (text.len > 0 && text.data[text.len - 1] <= ' ')
        text.len--;
    for (; text.len > 0 && text.data[0] <= ' '; text.len--)
        text.data++;
    return text;
}

bool java_real_read(struct span text, bool is_float, struct buf *scratch, double *value)
{
    struct numeral numeral;
    size_t at = 0;

    text = java_trim(text);
    take_sign(text, &at);

    struct span word = {text.data + at, text.len - at};

    if (!span_equal(word, span_of_text("NaN")) && !span_equal(word, span_of_text("Infinity"))) {
        if (text.len > 0 && strchr("dDfF", text.data[text.len - 1]))
            text.len--;
        if (!numeral_read(text, &numeral))
            return false;
    }
    scratch->len = 0;
    buf_append(scratch, text.data, text.len);
    *value = is_float ? strtof(buf_text(scratch), NULL) : strtod(buf_text(scratch), NULL);
    return true;
}

void java_real_write(double value, bool is_float, struct buf *out)
{
    if (!isfinite(value)) {
        buf_append_text(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }

    struct numeral numeral = numeral_of_real(fabs(value), is_float, out);
    int count = (int)digits_count((uint64_t)numeral.digits.low);
    int power = value == 0 ? 0 : numeral.exponent + count - 1;
    bool is_plain = power >= -3 && power < 7;
    int scale = is_plain ? count - 1 - power : count - 1;

    if (signbit(value))
        buf_append_byte(out, '-');
    value_text_append_number((int128)numeral.digits.low * power_of_ten((unsigned)MAX(1 - scale, 0)),
                             (unsigned)MAX(scale, 1), out);
    if (!is_plain) {
        buf_append_byte(out, 'E');
        digits_append_signed(out, power);
    }
}

int64_t java_real_to_whole(double value, bool is_long)
{
    int64_t most = is_long ? INT64_MAX : INT32_MAX, least = -most - 1;

    if (isnan(value))
        return 0;
    return value >= (double)most ? most : value <= (double)least ? least : (int64_t)value;
}
