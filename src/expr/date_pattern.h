/* expr/date_pattern.h - moments as text: by Java's patterns, in English, and in SQL's fixed forms.
 *
 * A moment is microseconds since 1970 on a wall clock, in the years 0 to 9999.
 */
#ifndef CDCLAKE_EXPR_DATE_PATTERN_H
#define CDCLAKE_EXPR_DATE_PATTERN_H

#include "base/buf.h"
#include "base/calendar.h"
#include "expr/zone.h"

/* Flink uses both of Java's pattern languages, and they differ in a few letters. */
enum pattern_style {
    PATTERN_SIMPLE,    /* SimpleDateFormat, which reads leniently and ignores what follows. */
    PATTERN_FORMATTER, /* DateTimeFormatter. */
};

struct pattern_piece {
    char letter; /* 0 for literal text. */
    size_t count;
    struct span literal;
};

struct parsed_moment {
    int64_t wall;
    bool has_day; /* Whether a pattern named it. */
    bool has_offset;
    int64_t offset; /* In microseconds east of UTC. */
};

extern const char *const pattern_months[12], *const pattern_weekdays[7];

static inline bool moment_is_in_range(int128 micros)
{
    return micros >= -719528 * MICROS_PER_DAY && micros < 2932897 * MICROS_PER_DAY;
}

/* 0 is Monday. */
static inline int weekday_of(int64_t days)
{
    return (int)(days + 3 - 7 * floor_divide(days + 3, 7));
}

/* The week of the year, and the year that it belongs to. Java's English weeks start on Sunday, and
 * the first holds 1 January; ISO's start on Monday, and the first holds 4 January. */
int week_of(int64_t days, bool is_iso, int *year);

/* Takes the next piece off the pattern; false at its end. `is_quoted` starts as false. */
bool pattern_next(struct span *pattern, bool *is_quoted, struct pattern_piece *piece);
/* Whether the pattern is well formed, and has only letters that can be written or read. */
MUST_CHECK bool pattern_check(struct span pattern, bool is_for_reading, struct error *err);
/* False if pattern_check would fail. */
MUST_CHECK bool pattern_write(struct span pattern, enum pattern_style style, int64_t wall,
                              int64_t offset, struct buf *out);
MUST_CHECK bool pattern_read(struct span pattern, enum pattern_style style, struct span text,
                             struct parsed_moment *moment);

void moment_write_date(int64_t wall, struct buf *out);
void moment_write_time(int64_t wall, unsigned precision, struct buf *out);
/* 2024-01-31, with or without 23:59:00.5 after it. */
MUST_CHECK bool moment_read(struct span text, struct parsed_moment *moment);
/* 2024-01-31T23:59, with or without seconds, a fraction and an offset. */
MUST_CHECK bool moment_read_iso(struct span text, struct parsed_moment *moment);
MUST_CHECK bool moment_read_time(struct span text, struct parsed_moment *moment);
/* 2024, 2024-01 or 2024-01-31; what follows a blank is ignored. */
MUST_CHECK bool moment_read_date(struct span text, int64_t *days);

static inline int64_t moment_instant(const struct parsed_moment *moment, const struct zone *zone)
{
    return moment->has_offset ? moment->wall - moment->offset : zone_to_instant(zone, moment->wall);
}

#endif
