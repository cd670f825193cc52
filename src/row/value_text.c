#include "row/value_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/digits.h"
#include "base/double_text.h"

#define WORD_DIGITS 19
#define MAX_EXPONENT 100000
#define MAX_YEAR 9999
#define DATE_BYTES 10
#define MOMENT_PATTERN "0000-00-00 00:00:00.000000"
#define WHOLE_MOMENT_BYTES 19

int128 power_of_ten(unsigned exponent)
{
    int128 power = 1;

    while (exponent-- > 0)
        power *= 10;
    return power;
}

void value_text_append_number(int128 unscaled, unsigned scale, struct buf *out)
{
    const uint64_t word_limit = UINT64_C(10000000000000000000);
    uint128 size = unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled;
    uint64_t high = size < word_limit ? 0 : (uint64_t)(size / word_limit);
    uint64_t low = (uint64_t)(size - (uint128)high * word_limit);
    size_t count = MAX(high > 0 ? WORD_DIGITS + digits_count(high) : digits_count(low), scale + 1);
    size_t low_count = MIN(count, WORD_DIGITS);

    if (unscaled < 0)
        buf_append_byte(out, '-');

    uint8_t *end = digits_put(digits_put(buf_reserve(out, count + 1), high, count - low_count), low,
                              low_count);

    if (scale > 0) {
        memmove(end - scale + 1, end - scale, scale);
        *(end - scale) = '.';
    }
    out->len += count + (scale > 0);
}

static bool append_real(double value, bool is_float, struct buf *out)
{
    bool is_exact = true;

    if (!isfinite(value)) {
        buf_printf(out, "%f", value);
        return false;
    }
    if (is_float) {
        char text[32];

        snprintf(text, sizeof text, "%.*g", FLT_DIG, value);

        double rounded = strtod(text, NULL);

        is_exact = (float)rounded == (float)value;
        value = is_exact ? rounded : value;
    }
    double_text_append(value, out);
    return is_exact;
}

static bool append_date(int64_t days, struct buf *out)
{
    if (days < calendar_days((struct civil_date){0, 1, 1}) ||
        days > calendar_days((struct civil_date){MAX_YEAR, 12, 31})) {
        buf_printf(out, "day %lld", (long long)days);
        return false;
    }

    struct civil_date date = calendar_date((int32_t)days);
    uint8_t *at = memcpy(buf_reserve(out, DATE_BYTES), MOMENT_PATTERN, DATE_BYTES);

    at = digits_put(at, (uint64_t)date.year, 4);
    at = digits_put(at + 1, (uint64_t)date.month, 2);
    digits_put(at + 1, (uint64_t)date.day, 2);
    out->len += DATE_BYTES;
    return date.year > 0;
}

static bool append_timestamp(int64_t micros, unsigned digits, struct buf *out)
{
    const size_t most = sizeof MOMENT_PATTERN - 1 - DATE_BYTES;
    bool is_exact = append_date(floor_divide(micros, MICROS_PER_DAY), out);
    uint64_t of_day = (uint64_t)((micros % MICROS_PER_DAY + MICROS_PER_DAY) % MICROS_PER_DAY);
    uint64_t seconds = of_day / MICROS_PER_SECOND;
    uint8_t *at = memcpy(buf_reserve(out, most), &MOMENT_PATTERN[DATE_BYTES], most);

    at = digits_put(at + 1, seconds / 3600, 2);
    at = digits_put(at + 1, seconds / 60 % 60, 2);
    at = digits_put(at + 1, seconds % 60, 2);
    digits_put(at + 1, of_day % MICROS_PER_SECOND, MICROS_PRECISION);

    unsigned shown = MICROS_PRECISION;

    while (shown > digits && at[shown] == '0')
        shown--;
    out->len = (size_t)(at - out->data) + shown + (shown > 0);
    return is_exact;
}

bool value_text_append(const struct field *field, const struct column *column, size_t row,
                       struct buf *out)
{
    enum type_id id = field->type.id;

    if (id == TYPE_FLOAT || id == TYPE_DOUBLE)
        return append_real(column_real(column, row), id == TYPE_FLOAT, out);
    if (id == TYPE_DATE)
        return append_date((int64_t)column_integer(column, row), out);
    if (field_is_timestamp(field))
        return append_timestamp((int64_t)column_integer(column, row), field_time_precision(field),
                                out);
    if (column->width > 0)
        value_text_append_number(column_integer(column, row), field->type.scale, out);
    else
        buf_append(out, column_span(column, row).data, column_span(column, row).len);
    return true;
}

/* The digits of both parts, as one integer, times ten to the exponent. */
struct numeral {
    bool is_negative;
    struct span parts[2];
    int64_t exponent;
};

static bool take_byte(struct span *text, uint8_t byte)
{
    if (text->len == 0 || text->data[0] != byte)
        return false;
    *text = (struct span){text->data + 1, text->len - 1};
    return true;
}

static bool take_minus(struct span *text)
{
    return !take_byte(text, '+') && take_byte(text, '-');
}

static struct span take_digits(struct span *text)
{
    struct span digits = {text->data, 0};

    for (; text->len > 0 && text->data[0] >= '0' && text->data[0] <= '9'; digits.len++)
        *text = (struct span){text->data + 1, text->len - 1};
    return digits;
}

static bool read_numeral(struct span text, struct numeral *numeral)
{
    *numeral = (struct numeral){.is_negative = take_minus(&text)};
    numeral->parts[0] = take_digits(&text);
    if (take_byte(&text, '.'))
        numeral->parts[1] = take_digits(&text);
    if (take_byte(&text, 'e') || take_byte(&text, 'E')) {
        int sign = take_minus(&text) ? -1 : 1;
        struct span digits = take_digits(&text);

        for (size_t i = 0; i < digits.len && numeral->exponent <= MAX_EXPONENT; i++)
            numeral->exponent = numeral->exponent * 10 + (digits.data[i] - '0');
        if (digits.len == 0 || numeral->exponent > MAX_EXPONENT)
            return false;
        numeral->exponent *= sign;
    }
    numeral->exponent -= (int64_t)numeral->parts[1].len;
    return text.len == 0 && numeral->parts[0].len + numeral->parts[1].len > 0;
}

bool value_text_read_number(struct span text, unsigned scale, int128 *unscaled)
{
    struct numeral numeral;
    int128 sum = 0;

    if (!read_numeral(text, &numeral))
        return false;

    /* How many digits lie at or above the last place of the result, from the current one on. */
    int64_t places =
        (int64_t)(numeral.parts[0].len + numeral.parts[1].len) + numeral.exponent + scale;

    for (size_t part = 0; part < COUNT_OF(numeral.parts); part++) {
        for (size_t i = 0; i < numeral.parts[part].len; i++, places--) {
            int digit = numeral.parts[part].data[i] - '0';

            if (digit != 0 && (places <= 0 || places > DECIMAL_MAX_PRECISION))
                return false;
            if (places > 0)
                sum = sum * 10 + digit;
        }
    }
    if (sum != 0 && places > 0)
        sum *= power_of_ten((unsigned)places);
    *unscaled = numeral.is_negative ? -sum : sum;
    return true;
}

bool value_text_read_real(struct span text, double *value)
{
    struct numeral numeral;

    if (!read_numeral(text, &numeral))
        return false;

    char *ended = xstrndup((const char *)text.data, text.len);

    *value = strtod(ended, NULL);
    free(ended);
    return isfinite(*value);
}

static int number_at(const uint8_t *text, size_t at, size_t count)
{
    int number = 0;

    for (size_t i = at; i < at + count; i++)
        number = number * 10 + (text[i] - '0');
    return number;
}

enum moment_reading value_text_read_moment(struct span text, int64_t *micros)
{
    uint8_t full[] = MOMENT_PATTERN;

    if (text.len != DATE_BYTES && (text.len < WHOLE_MOMENT_BYTES || text.len >= sizeof full))
        return MOMENT_MALFORMED;
    for (size_t i = 0; i < text.len; i++) {
        if (full[i] == '0' ? text.data[i] < '0' || text.data[i] > '9' : text.data[i] != full[i])
            return MOMENT_MALFORMED;
        full[i] = text.data[i];
    }

    struct civil_date date = {number_at(full, 0, 4), number_at(full, 5, 2), number_at(full, 8, 2)};
    int64_t hour = number_at(full, 11, 2);
    int64_t minute = number_at(full, 14, 2);
    int64_t second = number_at(full, 17, 2);

    if (date.month > 12 || date.day > 31 || hour > 23 || minute > 59 || second > 59)
        return MOMENT_MALFORMED;
    if (date.year == 0 || date.month == 0 || date.day == 0 ||
        date.day > calendar_month_length(date.year, date.month))
        return MOMENT_UNREAL;
    *micros = calendar_days(date) * MICROS_PER_DAY +
              ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND +
              number_at(full, WHOLE_MOMENT_BYTES + 1, MICROS_PRECISION);
    return MOMENT_VALID;
}
