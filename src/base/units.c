#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
    HOUR_MS = 60 * MINUTE_MS,
    DAY_MS = 24 * HOUR_MS,
    MAX_DIGITS = 24, /* Times the largest factor, this still fits in 128 bits. */
};

/* One of this unit is factor / 10^decimals of the result's. */
struct unit {
    const char *names[6];
    int64_t factor;
    int decimals;
};

static const struct unit durations[] = {
    {.names = {"ns", "nano", "nanos", "nanosecond", "nanoseconds"}, .factor = 1, .decimals = 6},
    {.names = {"us", "µs", "micro", "micros", "microsecond", "microseconds"},
     .factor = 1,
     .decimals = 3},
    {.names = {"", "ms", "milli", "millis", "millisecond", "milliseconds"}, .factor = 1},
    {.names = {"s", "sec", "secs", "second", "seconds"}, .factor = SECOND_MS},
    {.names = {"m", "min", "mins", "minute", "minutes"}, .factor = MINUTE_MS},
    {.names = {"h", "hour", "hours"}, .factor = HOUR_MS},
    {.names = {"d", "day", "days"}, .factor = DAY_MS},
};

static const struct unit sizes[] = {
    {.names = {"", "b", "bytes"}, .factor = 1},
    {.names = {"k", "kb", "ki", "kib", "kibibytes"}, .factor = KIB},
    {.names = {"m", "mb", "mi", "mib", "mebibytes"}, .factor = MIB},
    {.names = {"g", "gb", "gi", "gib", "gibibytes"}, .factor = GIB},
    {.names = {"t", "tb", "ti", "tib", "tebibytes"}, .factor = GIB * KIB},
};

static const struct unit *find_unit(const struct unit *units, size_t count, const char *text)
{
    text += strspn(text, " \t");

    size_t len = strlen(text);

    while (len > 0 && isblank((unsigned char)text[len - 1]))
        len--;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++) {
            if (strlen(units[i].names[j]) == len && strncasecmp(units[i].names[j], text, len) == 0)
                return &units[i];
        }
    }
    return NULL;
}

static bool parse_quantity(const char *text, const struct unit *units, size_t count, int64_t *out)
{
    uint128 value = 0;
    int digits = 0, decimals = 0;
    bool in_fraction = false;

    for (text += strspn(text, " \t"); digits < MAX_DIGITS; text++) {
        if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else if (isdigit((unsigned char)*text)) {
            value = value * 10 + (unsigned)(*text - '0');
            digits++;
            decimals += in_fraction;
        } else {
            break;
        }
    }

    const struct unit *unit = find_unit(units, count, text);

    if (!unit || digits == 0)
        return false;
    value *= (uint64_t)unit->factor;
    for (decimals += unit->decimals; decimals > 0; decimals--)
        value /= 10;
    *out = (int64_t)value;
    return value <= INT64_MAX;
}

bool units_parse_duration(const char *text, int64_t *ms)
{
    return parse_quantity(text, durations, COUNT_OF(durations), ms);
}

bool units_parse_size(const char *text, int64_t *bytes)
{
    return parse_quantity(text, sizes, COUNT_OF(sizes), bytes);
}

/* `suffixes` has one entry for each power of `base` up to the sixth. */
static void append_scaled(struct buf *out, uint64_t value, unsigned base,
                          const char *const suffixes[7])
{
    if (value < base) {
        buf_printf(out, "%" PRIu64 "%s", value, suffixes[0]);
        return;
    }

    double scaled = (double)value;
    size_t power = 0;

    /* Moving up just short of the base keeps rounding from printing "1000.0k". */
    for (; scaled >= base - 0.05; power++)
        scaled /= base;
    buf_printf(out, "%.1f%s", scaled, suffixes[power]);
}

void units_append_bytes(struct buf *out, uint64_t bytes)
{
    static const char *const suffixes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};

    append_scaled(out, bytes, 1024, suffixes);
}

void units_append_count(struct buf *out, uint64_t count)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};

    append_scaled(out, count, 1000, suffixes);
}

void units_append_things(struct buf *out, uint64_t count, const char *singular)
{
    units_append_count(out, count);
    buf_printf(out, " %s%s", singular, count == 1 ? "" : "s");
}

void units_append_duration(struct buf *out, int64_t ms)
{
    ms = MAX(ms, 0);
    if (ms < 10 * SECOND_MS)
        buf_printf(out, "%" PRId64 ".%" PRId64 "s", ms / SECOND_MS, ms % SECOND_MS / 100);
    else if (ms < MINUTE_MS)
        buf_printf(out, "%" PRId64 "s", ms / SECOND_MS);
    else if (ms < HOUR_MS)
        buf_printf(out, "%" PRId64 "m%02" PRId64 "s", ms / MINUTE_MS, ms % MINUTE_MS / SECOND_MS);
    else if (ms < DAY_MS)
        buf_printf(out, "%" PRId64 "h%02" PRId64 "m", ms / HOUR_MS, ms % HOUR_MS / MINUTE_MS);
    else
        buf_printf(out, "%" PRId64 "d%" PRId64 "h", ms / DAY_MS, ms % DAY_MS / HOUR_MS);
}
