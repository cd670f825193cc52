/* base/calendar.h - the proleptic Gregorian calendar, counted in days from 1970-01-01. */
#ifndef CDCLAKE_BASE_CALENDAR_H
#define CDCLAKE_BASE_CALENDAR_H

#include "base/macros.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_HOUR (3600 * MICROS_PER_SECOND)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)

struct civil_date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* 1 to 31 */
};

static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int calendar_month_length(int year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + month / 8) & 1);
}

/* Right from the year -399 on. */
static inline int32_t calendar_days(struct civil_date date)
{
    /* Years start in March, so the leap day comes last, and 400 early, so none is negative. */
    uint32_t year = (uint32_t)(date.year + 400 - (date.month <= 2));
    uint32_t month = (uint32_t)(date.month <= 2 ? date.month + 9 : date.month - 3);
    uint32_t days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5;

    return (int32_t)days + date.day - 865566;
}

/* The inverse of calendar_days. */
static inline struct civil_date calendar_date(int32_t days)
{
    /* 400 years have 146097 days; the guess is at most a year too high. */
    struct civil_date date = {1971 + (int)floor_divide((int64_t)days * 400, 146097), 1, 1};
    int left;

    while ((left = days - calendar_days(date)) < 0)
        date.year--;
    for (int length; left >= (length = calendar_month_length(date.year, date.month));) {
        left -= length;
        date.year += date.month / 12;
        date.month = date.month % 12 + 1;
    }
    date.day += left;
    return date;
}

#endif
