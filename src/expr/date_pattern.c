#include "expr/date_pattern.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/digits.h"
#include "expr/characters.h"

#define READ_LETTERS "yuMLdDEaHkhKmsSXxZ"
#define WRITTEN_LETTERS READ_LETTERS "YwQG"

const char *const pattern_months[12] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
const char *const pattern_weekdays[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                         "Friday", "Saturday", "Sunday"};

int week_of(int64_t days, bool is_iso, int *year)
{
    /* A week belongs to the year of its Thursday, or of its Saturday. */
    int64_t deciding = is_iso ? days - weekday_of(days) + 3 : days - weekday_of(days + 1) + 6;

    *year = calendar_date((int32_t)deciding).year;
    return (int)(deciding - calendar_days((struct civil_date){*year, 1, 1})) / 7 + 1;
}

bool pattern_next(struct span *pattern, bool *is_quoted, struct pattern_piece *piece)
{
    if (pattern->len == 0)
        return false;

    const uint8_t *at = pattern->data;
    size_t len = character_size(*at);

    *piece = (struct pattern_piece){.literal = {at, len}};
    if (*at == '\'' && pattern->len > 1 && at[1] == '\'') {
        len = 2;
    } else if (*at == '\'') {
        *is_quoted = !*is_quoted;
        piece->literal.len = 0;
    } else if (!*is_quoted && *at < 0x80 && isalpha(*at)) {
        while (len < pattern->len && at[len] == *at)
            len++;
        *piece = (struct pattern_piece){.letter = (char)*at, .count = len};
    }
    *pattern = span_from(*pattern, len);
    return true;
}

bool pattern_check(struct span pattern, bool is_for_reading, struct error *err)
{
    const char *letters = is_for_reading ? READ_LETTERS : WRITTEN_LETTERS;
    struct pattern_piece piece;
    bool is_quoted = false;

    while (pattern_next(&pattern, &is_quoted, &piece)) {
        if (!is_quoted && piece.literal.len == 1 && strchr("%[]", piece.literal.data[0]))
            return error_set(
                err, ERROR_CONFIG,
                "a date pattern is written as in yyyy-MM-dd HH:mm:ss; put %c in quotes",
                piece.literal.data[0]);
        if (piece.letter && !strchr(letters, piece.letter))
            return error_set(
                err, ERROR_CONFIG,
                "%c is not supported in this date pattern; use %s, and put text in quotes",
                piece.letter, letters);
    }
    return !is_quoted || error_set(err, ERROR_CONFIG, "a quote in this date pattern never ends");
}

static void write_number(int64_t number, size_t width, struct buf *out)
{
    uint64_t size = (uint64_t)llabs(number);

    if (number < 0)
        buf_append_byte(out, '-');
    width = MAX(width, digits_count(size));
    digits_put(buf_reserve(out, width), size, width);
    out->len += width;
}

static void write_name(const char *name, size_t count, enum pattern_style style, struct buf *out)
{
    buf_append(out, name,
               count < 4                                  ? 3
               : count == 5 && style == PATTERN_FORMATTER ? 1
                                                          : strlen(name));
}

static void write_fraction(int64_t micros, size_t digits, struct buf *out)
{
    write_number(micros, 6, out);
    for (size_t i = 6; i < digits; i++)
        buf_append_byte(out, '0');
    out->len -= 6 - MIN(digits, 6);
}

static void write_offset(struct pattern_piece piece, int64_t offset, struct buf *out)
{
    int64_t minutes = llabs(offset) / (60 * MICROS_PER_SECOND);

    if (piece.letter == 'X' && minutes == 0) {
        buf_append_byte(out, 'Z');
        return;
    }
    buf_append_byte(out, offset < 0 ? '-' : '+');
    write_number(minutes / 60, 2, out);
    if (piece.letter != 'Z' && piece.count == 1 && minutes % 60 == 0)
        return;
    if (piece.count == 5 || (piece.letter != 'Z' && piece.count == 3))
        buf_append_byte(out, ':');
    write_number(minutes % 60, 2, out);
}

static void write_year(int year, size_t count, struct buf *out)
{
    write_number(count == 2 ? year % 100 : year, count, out);
}

static bool write_date_piece(struct pattern_piece piece, enum pattern_style style, int64_t days,
                             struct civil_date date, struct buf *out)
{
    size_t count = piece.count;

    switch (piece.letter) {
    case 'y':
        write_year(date.year > 0 ? date.year : 1 - date.year, count, out);
        return true;
    case 'u':
        if (style == PATTERN_SIMPLE)
            write_number(weekday_of(days) + 1, count, out);
        else
            write_year(date.year, count, out);
        return true;
    case 'Y':
        week_of(days, false, &date.year);
        write_year(date.year, count, out);
        return true;
    case 'w':
        write_number(week_of(days, false, &date.year), count, out);
        return true;
    case 'Q':
        if (count > 2)
            buf_append_byte(out, 'Q');
        write_number((date.month + 2) / 3, count > 2 ? 1 : count, out);
        return true;
    case 'M':
    case 'L':
        if (count > 2)
            write_name(pattern_months[date.month - 1], count, style, out);
        else
            write_number(date.month, count, out);
        return true;
    case 'd':
        write_number(date.day, count, out);
        return true;
    case 'D':
        write_number(days - calendar_days((struct civil_date){date.year, 1, 1}) + 1, count, out);
        return true;
    case 'E':
        write_name(pattern_weekdays[weekday_of(days)], count, style, out);
        return true;
    case 'G':
        buf_append_text(out, date.year > 0 ? "AD" : "BC");
        return true;
    default:
        return false;
    }
}

static bool write_time_piece(struct pattern_piece piece, enum pattern_style style, int64_t micros,
                             struct buf *out)
{
    static const char letters[] = "HkKhmsS";
    int64_t hour = micros / MICROS_PER_HOUR, second = micros / MICROS_PER_SECOND;
    const int64_t numbers[] = {
        hour,        (hour + 23) % 24 + 1, hour % 12, (hour + 11) % 12 + 1, second / 60 % 60,
        second % 60, micros / 1000 % 1000};
    const char *found = strchr(letters, piece.letter);

    if (piece.letter == 'a')
        buf_append_text(out, hour < 12 ? "AM" : "PM");
    else if (piece.letter == 'S' && style == PATTERN_FORMATTER)
        write_fraction(micros % MICROS_PER_SECOND, piece.count, out);
    else if (found)
        write_number(numbers[found - letters], piece.count, out);
    return found || piece.letter == 'a';
}

bool pattern_write(struct span pattern, enum pattern_style style, int64_t wall, int64_t offset,
                   struct buf *out)
{
    int64_t days = floor_divide(wall, MICROS_PER_DAY);
    struct civil_date date = calendar_date((int32_t)days);
    struct pattern_piece piece;
    bool is_quoted = false;

    while (pattern_next(&pattern, &is_quoted, &piece)) {
        if (!piece.letter)
            buf_append(out, piece.literal.data, piece.literal.len);
        else if (piece.letter == 'X' || piece.letter == 'x' || piece.letter == 'Z')
            write_offset(piece, offset, out);
        else if (!write_date_piece(piece, style, days, date, out) &&
                 !write_time_piece(piece, style, wall - days * MICROS_PER_DAY, out))
            return false;
    }
    return !is_quoted;
}

void moment_write_date(int64_t wall, struct buf *out)
{
    struct civil_date date = calendar_date((int32_t)floor_divide(wall, MICROS_PER_DAY));

    write_number(date.year, 4, out);
    buf_append_byte(out, '-');
    write_number(date.month, 2, out);
    buf_append_byte(out, '-');
    write_number(date.day, 2, out);
}

void moment_write_time(int64_t wall, unsigned precision, struct buf *out)
{
    int64_t micros = wall - floor_divide(wall, MICROS_PER_DAY) * MICROS_PER_DAY;

    write_number(micros / MICROS_PER_HOUR, 2, out);
    buf_append_byte(out, ':');
    write_number(micros / (60 * MICROS_PER_SECOND) % 60, 2, out);
    buf_append_byte(out, ':');
    write_number(micros / MICROS_PER_SECOND % 60, 2, out);
    if (precision > 0) {
        buf_append_byte(out, '.');
        write_fraction(micros % MICROS_PER_SECOND, precision, out);
    }
}
