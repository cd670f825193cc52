/* mysql/moment.h - dates and times as MySQL has them: any part may be zero, and TIME is a duration.
 */
#ifndef CDCLAKE_MYSQL_MOMENT_H
#define CDCLAKE_MYSQL_MOMENT_H

#include "base/buf.h"
#include "base/calendar.h"
#include "mysql/column_type.h"

/* In the packed forms, microseconds fill the bits below the rest. */
#define MOMENT_FRACTION_BITS 24

struct moment {
    struct civil_date date;
    bool negative;
    uint32_t hour;
    uint32_t minute;
    uint32_t second;
    uint32_t micros;
};

/* As the server prints a value of that kind with that many digits of a second. */
void moment_append(const struct moment *moment, enum column_kind kind, unsigned digits,
                   struct buf *out);

/* From microseconds since 1970. */
struct moment moment_of_micros(int64_t micros);

/* From the 64-bit form of a TIME that the binlog and JSON share. */
static inline struct moment moment_of_packed_time(int64_t packed)
{
    uint64_t bits = packed < 0 ? -(uint64_t)packed : (uint64_t)packed;
    uint64_t clock = bits >> MOMENT_FRACTION_BITS;

    return (struct moment){.negative = packed < 0,
                           .hour = clock >> 12 & 1023,
                           .minute = clock >> 6 & 63,
                           .second = clock & 63,
                           .micros = bits & ((1 << MOMENT_FRACTION_BITS) - 1)};
}

/* Likewise for a DATETIME, given apart from its fraction. */
static inline struct moment moment_of_packed_datetime(uint64_t whole, uint32_t micros)
{
    uint32_t months = whole >> 22 & 0x1ffff;

    return (struct moment){.date = {(int)(months / 13), (int)(months % 13), whole >> 17 & 31},
                           .hour = whole >> 12 & 31,
                           .minute = whole >> 6 & 63,
                           .second = whole & 63,
                           .micros = micros};
}

/* False for a date that is zero, partly zero or not in the calendar. */
static inline bool moment_has_real_date(const struct moment *moment)
{
    struct civil_date date = moment->date;

    return date.year > 0 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date.day <= calendar_month_length(date.year, date.month));
}

#endif
