#include "mysql/ddl/numeral.h"

#include <ctype.h>
#include <float.h>

#include "base/alloc.h"

#define MAX_EXACT_DIGITS 65

struct numeral {
    bool is_negative;
    struct span whole;
    struct span fraction;
    bool has_exponent;
    int exponent;
};

static bool take_byte(struct span *rest, char byte)
{
    if (rest->len == 0 || tolower(rest->data[0]) != byte)
        return false;
    *rest = (struct span){rest->data + 1, rest->len - 1};
    return true;
}

static struct span take_digits(struct span *rest)
{
    struct span digits = {rest->data, 0};

    while (digits.len < rest->len && isdigit(rest->data[digits.len]))
        digits.len++;
    if (digits.len > 0)
        *rest = (struct span){rest->data + digits.len, rest->len - digits.len};
    return digits;
}

static bool take_field(struct span *rest, size_t fewest, size_t most, uint32_t *value)
{
    struct span digits = take_digits(rest);

    *value = 0;
    for (size_t i = 0; i < MIN(digits.len, most); i++)
        *value = *value * 10 + (digits.data[i] - '0');
    return digits.len >= fewest && digits.len <= most;
}

static bool take_sign(struct span *rest)
{
    return !take_byte(rest, '+') && take_byte(rest, '-');
}

static bool split(struct span text, struct numeral *number)
{
    *number = (struct numeral){.is_negative = take_sign(&text)};
    number->whole = take_digits(&text);
    if (take_byte(&text, '.'))
        number->fraction = take_digits(&text);
    number->has_exponent = take_byte(&text, 'e');
    if (number->has_exponent) {
        bool is_negative = take_sign(&text);
        uint32_t exponent;

        if (!take_field(&text, 1, 3, &exponent))
            return false;
        number->exponent = is_negative ? -(int)exponent : (int)exponent;
    }

    size_t count = number->whole.len + number->fraction.len;

    return text.len == 0 && count > 0 && count <= MAX_EXACT_DIGITS;
}

/* Counting from the first one written; zero outside them. */
static uint8_t digit_at(const struct numeral *number, ptrdiff_t at)
{
    ptrdiff_t whole = (ptrdiff_t)number->whole.len;

    if (at < 0 || at >= whole + (ptrdiff_t)number->fraction.len)
        return '0';
    return at < whole ? number->whole.data[at] : number->fraction.data[at - whole];
}

bool numeral_round(struct span text, unsigned scale, struct buf *out)
{
    struct numeral number;

    if (!split(text, &number))
        return false;

    ptrdiff_t count = (ptrdiff_t)(number.whole.len + number.fraction.len);
    ptrdiff_t point = (ptrdiff_t)number.whole.len + number.exponent, end = point + (ptrdiff_t)scale;
    struct buf digits = {0};

    if (number.has_exponent && (count > MIN(end, DBL_DIG) || point > DBL_DIG))
        return false;
    /* The leading zero takes a carry. */
    for (ptrdiff_t at = MIN(point, 0) - 1; at < end; at++)
        buf_append_byte(&digits, digit_at(&number, at));
    for (size_t at = digits.len; digit_at(&number, end) >= '5' && ++digits.data[--at] > '9';)
        digits.data[at] = '0';

    const char *all = buf_text(&digits);
    size_t zeros = strspn(all, "0"), whole = digits.len - scale, first = MIN(zeros, whole - 1);

    buf_printf(out, "%s%.*s%s%s", number.is_negative && zeros < digits.len ? "-" : "",
               (int)(whole - first), all + first, scale > 0 ? "." : "", all + whole);
    buf_free(&digits);
    return true;
}

bool numeral_to_double(struct span text, double *value)
{
    struct numeral number;

    if (!split(text, &number))
        return false;

    char *copy = xstrndup((const char *)text.data, text.len);

    *value = strtod(copy, NULL);
    free(copy);
    return true;
}

bool numeral_is_canonical(struct span text)
{
    struct numeral number;
    struct buf printed = {0};
    bool is_same = split(text, &number) &&
                   numeral_round(text, (unsigned)number.fraction.len, &printed) &&
                   span_equal(buf_span(&printed), text);

    buf_free(&printed);
    return is_same;
}

static bool take_time(struct span *rest, struct moment *moment)
{
    if (!take_field(rest, 1, 3, &moment->hour) || !take_byte(rest, ':') ||
        !take_field(rest, 1, 2, &moment->minute) ||
        (take_byte(rest, ':') && !take_field(rest, 1, 2, &moment->second)))
        return false;
    return moment->minute < 60 && moment->second < 60;
}

static bool take_date(struct span *rest, struct civil_date *date)
{
    uint32_t year, month, day;

    if (!take_field(rest, 4, 4, &year) || !take_byte(rest, '-') ||
        !take_field(rest, 1, 2, &month) || !take_byte(rest, '-') || !take_field(rest, 1, 2, &day))
        return false;
    *date = (struct civil_date){(int)year, (int)month, (int)day};
    return true;
}

bool numeral_to_moment(struct span text, bool has_date, struct moment *moment)
{
    *moment = (struct moment){.negative = !has_date && take_byte(&text, '-')};
    if (has_date && !take_date(&text, &moment->date))
        return false;
    if (has_date && !take_byte(&text, ' '))
        return text.len == 0;

    struct span time = text;

    if (!take_time(&text, moment))
        return false;

    bool has_seconds = memchr(time.data, ':', time.len) != memrchr(time.data, ':', time.len);

    if (has_seconds && take_byte(&text, '.')) {
        size_t digits = text.len;

        if (!take_field(&text, 1, MAX_FRACTION_DIGITS, &moment->micros))
            return false;
        for (; digits < MAX_FRACTION_DIGITS; digits++)
            moment->micros *= 10;
    }
    moment->negative &= (moment->hour | moment->minute | moment->second | moment->micros) != 0;
    return text.len == 0;
}
