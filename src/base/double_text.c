#include "base/double_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"

/* The server turns to an exponent where it would need about this many zeros. */
#define MAX_PLAIN_PLACES 15

/* digits * 10^exponent */
struct scaled {
    uint64_t digits;
    int exponent;
};

/* Most values were typed with few digits. A division of two exact doubles rounds just as reading
 * the text does, and no two texts of DBL_DIG digits read as the same double. */
static bool find_short(double value, struct scaled *found)
{
    double power = 1;

    for (int places = 0; places <= 22 && value * power < 1e15; places++, power *= 10) {
        uint64_t digits = (uint64_t)llrint(value * power);

        if ((double)digits / power == value) {
            *found = (struct scaled){digits, -places};
            return true;
        }
    }
    return false;
}

static struct scaled round_to(double value, int count)
{
    struct scaled rounded = {0};
    char text[32];
    const char *at = text;

    snprintf(text, sizeof text, "%.*e", count - 1, value);
    for (; *at != 'e'; at++) {
        if (*at >= '0' && *at <= '9')
            rounded.digits = rounded.digits * 10 + (uint64_t)(*at - '0');
    }
    rounded.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
    return rounded;
}

static bool reads_as(struct scaled number, double value)
{
    char text[40];

    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return strtod(text, NULL) == value;
}

static struct scaled find_long(double value)
{
    int exponent;
    bool is_power_of_two = frexp(value, &exponent) == 0.5;

    for (int count = value < DBL_MIN ? 1 : DBL_DIG; count < DBL_DECIMAL_DIG; count++) {
        struct scaled number = round_to(value, count);

        if (reads_as(number, value))
            return number;
        /* Above a power of two the next double is twice as far, so rounding up may still do. */
        number.digits++;
        if (is_power_of_two && reads_as(number, value))
            return number;
    }
    return round_to(value, DBL_DECIMAL_DIG);
}

static void append_zeros(struct buf *out, int count)
{
    for (; count > 0; count--)
        buf_append_byte(out, '0');
}

/* The first `whole` digits, and the others after a point. */
static void append_split(struct buf *out, const uint8_t *digits, int count, int whole)
{
    buf_append(out, digits, (size_t)whole);
    if (count > whole)
        buf_append_byte(out, '.');
    buf_append(out, digits + whole, (size_t)(count - whole));
}

bool double_text_append(double value, struct buf *out)
{
    struct scaled number;
    uint8_t digits[20];

    if (!find_short(fabs(value), &number))
        number = find_long(fabs(value));
    for (; number.digits > 0 && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;

    int count = (int)digits_count(number.digits);
    int point = count + number.exponent;

    digits_put(digits, number.digits, (size_t)count);
    if (signbit(value))
        buf_append_byte(out, '-');
    if (point <= -MAX_PLAIN_PLACES || (point > MAX_PLAIN_PLACES && point >= count)) {
        append_split(out, digits, count, 1);
        buf_append_byte(out, 'e');
        digits_append_signed(out, point - 1);
        return false;
    }
    if (point <= 0) {
        buf_append_text(out, "0.");
        append_zeros(out, -point);
        buf_append(out, digits, (size_t)count);
        return false;
    }
    append_split(out, digits, count, MIN(point, count));
    append_zeros(out, point - count);
    return point >= count;
}
