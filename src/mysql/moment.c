#include "mysql/moment.h"

#include "base/digits.h"
#include "mysql/decimal.h"

#define MAX_TEXT_BYTES 32

static uint8_t *put_date(uint8_t *at, struct civil_date date)
{
    at = digits_put(at, (uint64_t)date.year, 4);
    *at++ = '-';
    at = digits_put(at, (uint64_t)date.month, 2);
    *at++ = '-';
    return digits_put(at, (uint64_t)date.day, 2);
}

static uint8_t *put_clock(uint8_t *at, const struct moment *moment, unsigned digits)
{
    at = digits_put(at, moment->hour, moment->hour < 100 ? 2 : 3);
    *at++ = ':';
    at = digits_put(at, moment->minute, 2);
    *at++ = ':';
    at = digits_put(at, moment->second, 2);
    if (digits == 0)
        return at;
    *at++ = '.';
    return digits_put(at, moment->micros / powers_of_ten[MAX_FRACTION_DIGITS - digits], digits);
}

void moment_append(const struct moment *moment, enum column_kind kind, unsigned digits,
                   struct buf *out)
{
    uint8_t *at = buf_reserve(out, MAX_TEXT_BYTES);

    if (kind != COLUMN_TIME)
        at = put_date(at, moment->date);
    if (kind == COLUMN_DATETIME || kind == COLUMN_TIMESTAMP)
        *at++ = ' ';
    if (moment->negative)
        *at++ = '-';
    if (kind != COLUMN_DATE)
        at = put_clock(at, moment, digits);
    out->len = (size_t)(at - out->data);
}

struct moment moment_of_micros(int64_t micros)
{
    int64_t days = floor_divide(micros, MICROS_PER_DAY);
    int64_t of_day = micros - days * MICROS_PER_DAY;
    uint32_t seconds = (uint32_t)(of_day / MICROS_PER_SECOND);

    return (struct moment){.date = calendar_date((int32_t)days),
                           .hour = seconds / 3600,
                           .minute = seconds / 60 % 60,
                           .second = seconds % 60,
                           .micros = (uint32_t)(of_day % MICROS_PER_SECOND)};
}
