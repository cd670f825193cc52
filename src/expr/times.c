/* The clock, and arithmetic on dates and timestamps. */
#include "expr/casts.h"
#include "expr/date_pattern.h"
#include "expr/function.h"

static const int64_t unit_sizes[] = {
    [UNIT_SECOND] = MICROS_PER_SECOND,
    [UNIT_MINUTE] = 60 * MICROS_PER_SECOND,
    [UNIT_HOUR] = MICROS_PER_HOUR,
    [UNIT_DAY] = MICROS_PER_DAY,
    [UNIT_WEEK] = 7 * MICROS_PER_DAY,
    /* In months from here on. */
    [UNIT_MONTH] = 1,
    [UNIT_QUARTER] = 3,
    [UNIT_YEAR] = 12,
};

static enum state now(struct node *node, size_t row, union value *out)
{
    (void)row;
    out->whole = node->owner->now;
    return HAS_VALUE;
}
KERNEL(now)

/* The variant is the type, with TYPE_INT for TIME. */
static struct node *bind_clock(struct node *node)
{
    enum type_id id = (enum type_id)node->variant;

    node_finish(node, timed_type(TYPE_TIMESTAMPTZ, MILLIS_PRECISION), now_rows);
    return node_widen(node, id == TYPE_DATE
                                ? plain_type(id)
                                : timed_type(id, id == TYPE_INT ? 0 : MILLIS_PRECISION));
}

static struct civil_date date_of(int64_t micros)
{
    return calendar_date((int32_t)floor_divide(micros, MICROS_PER_DAY));
}

static int64_t months_of(int64_t micros)
{
    struct civil_date date = date_of(micros);

    return date.year * 12 + date.month - 1;
}

/* Keeps the day of the month, as far as the new month goes. */
static int128 add_months(int64_t micros, int128 count)
{
    int128 months = months_of(micros) + count;
    struct civil_date date = date_of(micros);
    int64_t before = calendar_days(date);

    if (months < 0 || months >= 10000 * 12)
        return INT64_MAX;
    date.year = (int)(months / 12);
    date.month = (int)(months % 12) + 1;
    date.day = MIN(date.day, calendar_month_length(date.year, date.month));
    return micros + (calendar_days(date) - before) * MICROS_PER_DAY;
}

static int64_t whole_millis(int64_t micros)
{
    return floor_divide(micros, 1000) * 1000;
}

/* Flink CDC counts in milliseconds, and reads a TIMESTAMP in the local zone. */
static bool is_zoned(const struct node *node, size_t arg)
{
    return node->in_transform && node->args[arg]->family == FAMILY_TIMESTAMP;
}

static enum state timestamp_add(struct node *node, size_t row, union value *out)
{
    const struct zone *zone = node->owner->zone;
    int128 amount = (int128)node_arg(node, 0, row)->whole * unit_sizes[node->keyword];
    int64_t scale = node->family == FAMILY_DATE ? MICROS_PER_DAY : 1;
    int64_t from = node_arg(node, 1, row)->whole * scale;

    if (node->in_transform)
        from = whole_millis(from);
    if (node->keyword < UNIT_DAY)
        amount -= amount % scale;

    int64_t offset = is_zoned(node, 1) ? from - zone_to_instant(zone, from) : 0;
    int128 sum = node->keyword >= UNIT_MONTH ? add_months(from, amount) : from + amount;
    int64_t to = (int64_t)sum;

    if (!moment_is_in_range(sum))
        return FAILS_RANGE;
    if (is_zoned(node, 1)) {
        /* As Java's Calendar: hours elapse, and days then make up for a change of the offset. */
        int64_t instant = node->keyword >= UNIT_MONTH ? zone_to_instant(zone, to) : to - offset;

        if (node->keyword == UNIT_DAY || node->keyword == UNIT_WEEK)
            instant -= zone_to_wall(zone, instant) - to;
        to = zone_to_wall(zone, instant);
    }
    out->whole = to / scale;
    return HAS_VALUE;
}
KERNEL(timestamp_add)

static struct node *bind_add(struct node *node)
{
    /* The variant marks an INTERVAL, which adds only its whole days to a date. */
    if (node->args[1]->family == FAMILY_DATE && node->keyword < UNIT_DAY && !node->variant)
        node->args[1] = node_widen(node->args[1], plain_type(TYPE_TIMESTAMP));

    struct field type = node->args[1]->type;

    if (node->in_transform && field_is_timestamp(&type))
        type = timed_type(type.type.id, MIN(field_time_precision(&type), MILLIS_PRECISION));
    return node_finish(node, type, timestamp_add_rows);
}

/* The most months that can be added to `from` without passing `to`. */
static int64_t whole_months(int64_t from, int64_t to)
{
    if (to < from)
        return -whole_months(to, from);

    int64_t count = months_of(to) - months_of(from);

    return count - (add_months(from, count) > to);
}

static enum state timestamp_diff(struct node *node, size_t row, union value *out)
{
    int64_t from = whole_millis(node_arg(node, 0, row)->whole);
    int64_t to = whole_millis(node_arg(node, 1, row)->whole), size = unit_sizes[node->keyword];

    if (node->keyword >= UNIT_MONTH) {
        out->whole = node->in_transform ? months_of(to) / size - months_of(from) / size
                                        : whole_months(from, to) / size;
        return HAS_VALUE;
    }
    if (is_zoned(node, 0))
        from = zone_to_instant(node->owner->zone, from);
    if (is_zoned(node, 1))
        to = zone_to_instant(node->owner->zone, to);
    out->whole = (int32_t)((to - from) / size);
    return node->in_transform && (to - from) / MICROS_PER_SECOND > INT32_MAX ? IS_NULL : HAS_VALUE;
}
KERNEL(timestamp_diff)

static struct node *bind_diff(struct node *node)
{
    struct field type = {.type.id = TYPE_INT, .nullable = node->in_transform};
    bool is_mixed = node->args[0]->family != node->args[1]->family;

    for (size_t i = 0; i < 2; i++) {
        if (node->args[i]->family == FAMILY_DATE || (is_mixed && !node->in_transform))
            node->args[i] = node_widen(node->args[i], plain_type(TYPE_TIMESTAMP));
    }
    return node_finish(node, type, timestamp_diff_rows);
}

enum {
    PART_DAY_OF_YEAR = UNIT_YEAR + 1,
    PART_DAY_OF_WEEK
};

static enum state extract(struct node *node, size_t row, union value *out)
{
    int64_t micros = node_arg(node, 0, row)->whole, days = floor_divide(micros, MICROS_PER_DAY);
    int part = node->variant | node->keyword;

    if (part < UNIT_DAY) {
        out->whole = (micros - days * MICROS_PER_DAY) % unit_sizes[part + 1] / unit_sizes[part];
        return HAS_VALUE;
    }

    struct civil_date date = date_of(micros);

    if (part == UNIT_WEEK)
        out->whole = week_of(days, true, &date.year);
    else if (part == PART_DAY_OF_YEAR)
        out->whole = days - calendar_days((struct civil_date){date.year, 1, 1}) + 1;
    else if (part == PART_DAY_OF_WEEK)
        out->whole = weekday_of(days + 1) + 1;
    else
        out->whole = part == UNIT_DAY       ? date.day
                     : part == UNIT_MONTH   ? date.month
                     : part == UNIT_QUARTER ? (date.month + 2) / 3
                                            : date.year;
    return HAS_VALUE;
}
KERNEL(extract)

static struct node *bind_extract(struct node *node)
{
    node->args[0] = node_widen(node->args[0], plain_type(TYPE_TIMESTAMP));
    return node_finish(node, plain_type(TYPE_LONG), extract_rows);
}

/* Weeks start on Sunday. */
static enum state floor_moment(struct node *node, size_t row, union value *out)
{
    int64_t wall = node_arg(node, 0, row)->whole, size = unit_sizes[node->keyword];
    int64_t days = floor_divide(wall, MICROS_PER_DAY);

    if (node->keyword >= UNIT_MONTH) {
        struct civil_date date = date_of(wall);

        date.month -= (date.month - 1) % (int)size;
        date.day = 1;
        out->whole = calendar_days(date) * MICROS_PER_DAY;
    } else if (node->keyword == UNIT_WEEK) {
        out->whole = (days - weekday_of(days + 1)) * MICROS_PER_DAY;
    } else {
        out->whole = floor_divide(wall, size) * size;
    }
    return HAS_VALUE;
}
KERNEL(floor_moment)

static struct node *bind_floor(struct node *node)
{
    struct field type = node->args[0]->type, wall = plain_type(TYPE_TIMESTAMP);

    node->args[0] = node_widen(node->args[0], wall);
    return node_widen(node_finish(node, wall, floor_moment_rows), type);
}

#define CLOCK .takes = "", .bind = bind_clock, .is_volatile = true
#define PART .takes = "t", .bind = bind_extract

const struct function time_functions[] = {
    {"NOW", CLOCK, .variant = TYPE_TIMESTAMPTZ},
    {"CURRENT_TIMESTAMP", CLOCK, .variant = TYPE_TIMESTAMPTZ, .syntax = SYNTAX_BARE},
    {"LOCALTIMESTAMP", CLOCK, .variant = TYPE_TIMESTAMP, .syntax = SYNTAX_BARE},
    {"CURRENT_DATE", CLOCK, .variant = TYPE_DATE, .syntax = SYNTAX_BARE},
    {"CURRENT_TIME", CLOCK, .variant = TYPE_INT, .syntax = SYNTAX_BARE},
    {"LOCALTIME", CLOCK, .variant = TYPE_INT, .syntax = SYNTAX_BARE},
    {"TIMESTAMPADD", "it", .bind = bind_add, .syntax = SYNTAX_UNIT_FIRST},
    {"INTERVAL", "it", .bind = bind_add, .variant = true, .syntax = SYNTAX_OPERATOR},
    {"TIMESTAMPDIFF", "tt", .bind = bind_diff, .syntax = SYNTAX_UNIT_FIRST},
    {"TIMESTAMP_DIFF", "tt", .bind = bind_diff, .syntax = SYNTAX_UNIT_FIRST},
    {"FLOOR TO", "t", .bind = bind_floor, .syntax = SYNTAX_OPERATOR},
    {"EXTRACT", PART, .syntax = SYNTAX_EXTRACT},
    {"YEAR", PART, .variant = UNIT_YEAR},
    {"QUARTER", PART, .variant = UNIT_QUARTER},
    {"MONTH", PART, .variant = UNIT_MONTH},
    {"WEEK", PART, .variant = UNIT_WEEK},
    {"DAYOFYEAR", PART, .variant = PART_DAY_OF_YEAR},
    {"DAYOFMONTH", PART, .variant = UNIT_DAY},
    {"DAYOFWEEK", PART, .variant = PART_DAY_OF_WEEK},
    {"HOUR", PART, .variant = UNIT_HOUR},
    {"MINUTE", PART, .variant = UNIT_MINUTE},
    {"SECOND", PART, .variant = UNIT_SECOND},
    {0},
};
