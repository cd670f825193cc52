#include "expr/zone.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/calendar.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define MAX_FILE_BYTES (256 * KIB)
#define HEADER_BYTES 44
#define SECONDS_PER_DAY 86400
/* The calendar repeats after 400 years, so a rule is spelled out for no longer than that. */
#define CYCLE_SECONDS (INT64_C(146097) * SECONDS_PER_DAY)
#define LAST_RULED_YEAR 2500
#define LAST_RULED_SECOND INT64_C(16693689600) /* The start of 2499. */

/* In seconds. The first change lies at the beginning of time. */
struct change {
    int64_t at;
    int32_t offset;
};

struct zone {
    struct change *changes;
    size_t count;
};

/* "M3.2.0/2": the second Sunday of March, at two o'clock. */
struct rule {
    long month, week, weekday;
    int32_t time;
};

static void add_change(struct zone *zone, int64_t at, int32_t offset)
{
    if (zone->count == 0 || at > zone->changes[zone->count - 1].at)
        *ARRAY_PUSH(zone->changes, zone->count) = (struct change){at, offset};
}

/* [+-]h[:mm[:ss]], with or without the colons. */
static bool read_clock(const char **text, bool has_colons, int32_t *seconds)
{
    const char *at = *text;
    int sign = *at == '-' ? -1 : 1;

    at += *at == '-' || *at == '+';
    if (!isdigit((uint8_t)*at))
        return false;
    *seconds = 0;
    for (int unit = 3600; unit > 0 && isdigit((uint8_t)*at); unit /= 60) {
        int part = 0;

        for (int digits = 0; digits < 2 + has_colons && isdigit((uint8_t)*at); digits++)
            part = part * 10 + *at++ - '0';
        *seconds += sign * part * unit;
        at += *at == ':';
    }
    *text = at;
    return true;
}

static bool read_fixed(const char *name, int32_t *offset)
{
    static const char *const prefixes[] = {"UTC", "GMT", "UT", "Z"};
    const char *rest = name;

    for (size_t i = 0; i < COUNT_OF(prefixes) && rest == name; i++)
        rest += strncmp(name, prefixes[i], strlen(prefixes[i])) == 0 ? strlen(prefixes[i]) : 0;
    *offset = 0;
    if (!*rest)
        return rest > name;
    return (*rest == '+' || *rest == '-') && read_clock(&rest, false, offset) && !*rest &&
           abs(*offset) <= 18 * 3600;
}

static const char *past_abbreviation(const char *text)
{
    if (*text == '<' && strchr(text, '>'))
        return strchr(text, '>') + 1;
    while (isalpha((uint8_t)*text))
        text++;
    return text;
}

static bool read_rule(const char **text, struct rule *rule)
{
    char *at;

    if (strncmp(*text, ",M", 2) != 0)
        return false;
    rule->month = strtol(*text + 2, &at, 10);
    rule->week = *at == '.' ? strtol(at + 1, &at, 10) : 0;
    rule->weekday = *at == '.' ? strtol(at + 1, &at, 10) : -1;
    rule->time = 2 * 3600;
    *text = at + (*at == '/');
    return (*at != '/' || read_clock(text, true, &rule->time)) && rule->month >= 1 &&
           rule->month <= 12 && rule->week >= 1 && rule->week <= 5 && rule->weekday >= 0 &&
           rule->weekday < 7;
}

static int64_t rule_wall_time(const struct rule *rule, int year)
{
    int64_t first = calendar_days((struct civil_date){year, (int)rule->month, 1});
    int64_t day = (rule->weekday - (first + 4) % 7 + 7) % 7 + 7 * (rule->week - 1);

    if (day >= calendar_month_length(year, (int)rule->month))
        day -= 7;
    return (first + day) * SECONDS_PER_DAY + rule->time;
}

/* The POSIX TZ string that ends a file. Its offsets count westward. */
static void add_ruled_changes(struct zone *zone, const char *text)
{
    struct rule start, end;
    int32_t winter, summer;

    text = past_abbreviation(text);
    if (!read_clock(&text, true, &winter))
        return;
    text = past_abbreviation(text);
    if (!read_clock(&text, true, &summer))
        summer = winter - 3600;
    if (!read_rule(&text, &start) || !read_rule(&text, &end))
        return;
    for (int year = 1970; year <= LAST_RULED_YEAR; year++) {
        int64_t starts = rule_wall_time(&start, year) + winter;
        int64_t ends = rule_wall_time(&end, year) + summer;

        add_change(zone, MIN(starts, ends), starts < ends ? -summer : -winter);
        add_change(zone, MAX(starts, ends), starts < ends ? -winter : -summer);
    }
}

static uint32_t number_at(const uint8_t *bytes)
{
    return (uint32_t)load_be(bytes, 4);
}

/* The size of a TZif header and its data, or 0 if they are not all there (RFC 8536). */
static size_t block_size(struct span file, size_t time_size)
{
    const size_t sizes[] = {1, 1, time_size + 4, time_size + 1, 6, 1};
    size_t size = HEADER_BYTES;

    if (file.len < HEADER_BYTES || memcmp(file.data, "TZif", 4) != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        size += sizes[i] * number_at(file.data + 20 + 4 * i);
    return size <= file.len ? size : 0;
}

/* The file has a NUL after it. */
static bool read_changes(struct zone *zone, struct span file)
{
    size_t old_size = block_size(file, 4);
    struct span block = {file.data + old_size, file.len - old_size};
    size_t size = old_size > 0 ? block_size(block, 8) : 0;

    if (size == 0 || number_at(block.data + 36) == 0)
        return false;

    size_t count = number_at(block.data + 32), type_count = number_at(block.data + 36);
    const uint8_t *times = block.data + HEADER_BYTES, *kinds = times + 8 * count;
    const uint8_t *types = kinds + count;

    add_change(zone, INT64_MIN, (int32_t)number_at(types));
    for (size_t i = 0; i < count; i++, times += 8) {
        if (kinds[i] >= type_count)
            return false;
        add_change(zone, (int64_t)load_be(times, 8), (int32_t)number_at(types + 6 * kinds[i]));
    }
    if (size < block.len)
        add_ruled_changes(zone, (const char *)block.data + size + 1);
    return true;
}

static bool read_file(struct zone *zone, const char *path)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return false;

    uint8_t *bytes = xcalloc(MAX_FILE_BYTES + 1, 1);
    bool ok = read_changes(zone, (struct span){bytes, fread(bytes, 1, MAX_FILE_BYTES, file)});

    free(bytes);
    fclose(file);
    return ok;
}

static bool is_region_name(const char *name)
{
    const char *at = name;

    while (isalnum((uint8_t)*at) || (*at && strchr("/_+-", *at)))
        at++;
    return isalpha((uint8_t)*name) && !*at;
}

static bool read_named(struct zone *zone, const char *name)
{
    int32_t offset;

    if (read_fixed(name, &offset)) {
        add_change(zone, INT64_MIN, offset);
        return true;
    }

    const char *folder = getenv("TZDIR");
    char *path = xasprintf("%s/%s", folder ? folder : ZONE_FOLDER, name);
    bool ok = is_region_name(name) && read_file(zone, path);

    free(path);
    return ok;
}

static bool read_system(struct zone *zone)
{
    const char *name = getenv("TZ");

    return (name && read_named(zone, name + (*name == ':'))) || read_file(zone, "/etc/localtime") ||
           read_named(zone, "UTC");
}

bool zone_open(const char *name, struct zone **zone, struct error *err)
{
    *zone = xcalloc(1, sizeof **zone);
    if (strcmp(name, "systemDefault") == 0 ? read_system(*zone) : read_named(*zone, name))
        return true;
    zone_free(*zone);
    *zone = NULL;
    return error_set(err, ERROR_CONFIG,
                     "unknown time zone%s%.64s; give a region such as Asia/Shanghai, which needs "
                     "the tzdata package, or an offset such as +08:00",
                     is_region_name(name) ? " " : "", is_region_name(name) ? name : "");
}

void zone_free(struct zone *zone)
{
    if (zone)
        free(zone->changes);
    free(zone);
}

static int64_t offset_at(const struct zone *zone, int64_t micros, bool is_wall)
{
    const struct change *changes = zone->changes;
    int64_t second = floor_divide(micros, MICROS_PER_SECOND);
    size_t low = 0, high = zone->count;

    if (second > LAST_RULED_SECOND)
        second -= ((second - LAST_RULED_SECOND) / CYCLE_SECONDS + 1) * CYCLE_SECONDS;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        int32_t lead = is_wall ? MAX(changes[middle].offset, changes[middle - 1].offset) : 0;

        if (changes[middle].at <= second - lead)
            low = middle;
        else
            high = middle;
    }
    return changes[low].offset * MICROS_PER_SECOND;
}

int64_t zone_to_wall(const struct zone *zone, int64_t instant)
{
    return instant + offset_at(zone, instant, false);
}

int64_t zone_to_instant(const struct zone *zone, int64_t wall)
{
    return wall - offset_at(zone, wall, true);
}
