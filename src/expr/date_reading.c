/* The half of date_pattern.h that reads. */
#include <ctype.h>

#include "expr/characters.h"
#include "expr/date_pattern.h"

#define MAX_DIGITS 9
/* SimpleDateFormat's century moves with the clock; a fixed one keeps results repeatable. */
#define FIRST_SHORT_YEAR 1950

struct reading {
    struct span rest;
    int64_t year, month, day, hour, minute, second, micros;
    bool has_day_of_year, is_afternoon, has_half_day;
    struct parsed_moment moment;
};

static struct reading start(struct span text)
{
    return (struct reading){.rest = text, .year = 1970, .month = 1, .day = 1};
}

static bool take(struct reading *reading, char byte)
{
    if (reading->rest.len == 0 || reading->rest.data[0] != (uint8_t)byte)
        return false;
    reading->rest = span_from(reading->rest, 1);
    return true;
}

static bool take_number(struct reading *reading, size_t least, size_t most, int64_t *number)
{
    size_t count = 0;

    for (*number = 0; count < MIN(MIN(most, MAX_DIGITS), reading->rest.len) &&
                      isdigit(reading->rest.data[count]);
         count++)
        *number = *number * 10 + reading->rest.data[count] - '0';
    reading->rest = span_from(reading->rest, count);
    return count >= least;
}

static bool take_fraction(struct reading *reading, size_t least, size_t most)
{
    size_t before = reading->rest.len;

    if (!take_number(reading, least, most, &reading->micros))
        return false;
    for (size_t digits = before - reading->rest.len; digits < MAX_DIGITS; digits++)
        reading->micros *= 10;
    reading->micros /= 1000;
    return true;
}

/* A whole name, or its first three letters. Gives its number from 1. */
static bool take_name(struct reading *reading, const char *const *names, size_t count,
                      int64_t *number)
{
    for (size_t i = 0; i < 2 * count; i++) {
        const char *name = names[i % count];
        size_t len = i < count ? strlen(name) : MIN(strlen(name), 3);

        if (len <= reading->rest.len &&
            strncasecmp((const char *)reading->rest.data, name, len) == 0) {
            reading->rest = span_from(reading->rest, len);
            *number = (int64_t)(i % count) + 1;
            return true;
        }
    }
    return false;
}

static bool take_offset(struct reading *reading)
{
    int64_t hours, minutes;

    reading->moment.has_offset = true;
    if (take(reading, 'Z'))
        return true;

    int sign = take(reading, '-') ? -1 : take(reading, '+');

    if (sign == 0 || !take_number(reading, 2, 2, &hours))
        return false;
    if (!take_number(reading, take(reading, ':') ? 2 : 0, 2, &minutes))
        return false;
    reading->moment.offset = sign * (hours * 60 + minutes) * 60 * MICROS_PER_SECOND;
    return hours <= 18 && minutes < 60;
}

enum strictness {
    ROLLS_OVER, /* 32 January is 1 February. */
    CLAMPS_DAY, /* 30 February is its last day. */
    IS_EXACT,
};

static bool finish(struct reading *reading, enum strictness strictness,
                   struct parsed_moment *moment)
{
    int64_t months = reading->year * 12 + reading->month - 1;

    if (months < 0 || months >= 10000 * 12)
        return false;

    struct civil_date first = {(int)(months / 12), (int)(months % 12) + 1, 1};
    int length = calendar_month_length(first.year, first.month);

    if (reading->has_half_day)
        reading->hour = (reading->hour == 12 ? 0 : reading->hour) + 12 * reading->is_afternoon;
    if (strictness == CLAMPS_DAY && !reading->has_day_of_year && reading->day <= 31)
        reading->day = MIN(reading->day, length);
    if (strictness != ROLLS_OVER &&
        (reading->rest.len > 0 || reading->month != first.month || reading->day < 1 ||
         reading->day > (reading->has_day_of_year ? 366 : length) || reading->hour > 23 ||
         reading->minute > 59 || reading->second > 59))
        return false;

    int128 hours = (calendar_days(first) + reading->day - 1) * 24 + reading->hour;
    int128 wall = ((hours * 60 + reading->minute) * 60 + reading->second) * MICROS_PER_SECOND +
                  reading->micros;

    *moment = reading->moment;
    moment->wall = (int64_t)wall;
    return moment_is_in_range(wall);
}

static int64_t *number_for(struct reading *reading, char letter)
{
    switch (letter) {
    case 'y':
    case 'u':
        return &reading->year;
    case 'M':
    case 'L':
        return &reading->month;
    case 'D':
    case 'd':
        return &reading->day;
    case 'h':
    case 'K':
    case 'H':
    case 'k':
        return &reading->hour;
    case 'm':
        return &reading->minute;
    case 's':
        return &reading->second;
    case 'S':
        return &reading->micros;
    default:
        return NULL;
    }
}

static bool take_numeric(struct reading *reading, struct pattern_piece piece,
                         enum pattern_style style, bool abuts_number)
{
    bool is_simple = style == PATTERN_SIMPLE;
    int64_t weekday,
        *number = is_simple && piece.letter == 'u' ? &weekday : number_for(reading, piece.letter);

    while (is_simple && take(reading, ' '))
        ;

    size_t before = reading->rest.len;
    bool is_fixed = abuts_number || (!is_simple && piece.count > 1);

    if (piece.letter == 'S' && !is_simple)
        return take_fraction(reading, piece.count, piece.count);
    if (!number || !take_number(reading, is_simple ? 1 : piece.count,
                                is_fixed ? piece.count : MAX_DIGITS, number))
        return false;
    if (number == &reading->year && piece.count <= 2 && before - reading->rest.len == 2)
        *number += is_simple && *number >= FIRST_SHORT_YEAR % 100 ? 1900 : 2000;
    if (piece.letter == 'S')
        *number *= 1000;
    if (piece.letter == 'k' && *number == 24)
        *number = 0;
    reading->moment.has_day |= number == &reading->day;
    reading->has_day_of_year |= piece.letter == 'D';
    reading->has_half_day |= piece.letter == 'h' || piece.letter == 'K';
    return true;
}

static bool take_piece(struct reading *reading, struct pattern_piece piece,
                       enum pattern_style style, bool abuts_number)
{
    static const char *const halves[] = {"AM", "PM"};
    int64_t number = 0;

    if (!piece.letter) {
        for (size_t i = 0; i < piece.literal.len; i++) {
            if (!take(reading, (char)piece.literal.data[i]))
                return false;
        }
        return true;
    }
    if (strchr("XxZ", piece.letter))
        return take_offset(reading);
    if (strchr("ML", piece.letter) && piece.count > 2)
        return take_name(reading, pattern_months, COUNT_OF(pattern_months), &reading->month);
    if (piece.letter == 'E')
        return take_name(reading, pattern_weekdays, COUNT_OF(pattern_weekdays), &number);
    if (piece.letter != 'a')
        return take_numeric(reading, piece, style, abuts_number);
    if (!take_name(reading, halves, COUNT_OF(halves), &number))
        return false;
    reading->is_afternoon = number == 2;
    return true;
}

bool pattern_read(struct span pattern, enum pattern_style style, struct span text,
                  struct parsed_moment *moment)
{
    struct reading reading = start(text);
    struct pattern_piece piece;
    bool is_quoted = false;

    while (pattern_next(&pattern, &is_quoted, &piece)) {
        bool abuts_number = pattern.len > 0 && number_for(&reading, (char)pattern.data[0]);

        if (!take_piece(&reading, piece, style, abuts_number))
            return false;
    }
    return finish(&reading, style == PATTERN_SIMPLE ? ROLLS_OVER : CLAMPS_DAY, moment);
}

static bool take_date(struct reading *reading)
{
    return take_number(reading, 4, 4, &reading->year) && take(reading, '-') &&
           take_number(reading, 1, 2, &reading->month) && take(reading, '-') &&
           take_number(reading, 1, 2, &reading->day);
}

static bool take_time(struct reading *reading, bool needs_seconds)
{
    if (!take_number(reading, 1, 2, &reading->hour) || !take(reading, ':') ||
        !take_number(reading, 1, 2, &reading->minute))
        return false;
    if (!take(reading, ':'))
        return !needs_seconds;
    return take_number(reading, 1, 2, &reading->second) &&
           (!take(reading, '.') || take_fraction(reading, 0, MAX_DIGITS));
}

bool moment_read(struct span text, struct parsed_moment *moment)
{
    struct reading reading = start(text);

    return take_date(&reading) && (!take(&reading, ' ') || take_time(&reading, true)) &&
           finish(&reading, CLAMPS_DAY, moment);
}

bool moment_read_iso(struct span text, struct parsed_moment *moment)
{
    struct reading reading = start(text);

    return take_date(&reading) && take(&reading, 'T') && take_time(&reading, false) &&
           (reading.rest.len == 0 || take_offset(&reading)) && finish(&reading, IS_EXACT, moment);
}

bool moment_read_time(struct span text, struct parsed_moment *moment)
{
    struct reading reading = start(text);

    return take_time(&reading, false) && finish(&reading, IS_EXACT, moment);
}

bool moment_read_date(struct span text, int64_t *days)
{
    struct reading reading = start(text);
    struct parsed_moment moment;

    if (!take_number(&reading, 1, 4, &reading.year) ||
        (take(&reading, '-') && !take_number(&reading, 1, 2, &reading.month)) ||
        (take(&reading, '-') && !take_number(&reading, 1, 2, &reading.day)))
        return false;
    if (take(&reading, ' '))
        reading.rest.len = 0;
    if (!finish(&reading, IS_EXACT, &moment))
        return false;
    *days = moment.wall / MICROS_PER_DAY;
    return true;
}
