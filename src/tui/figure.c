#include "tui/figure.h"

#include <time.h>

#include "base/units.h"
#include "observe/facts.h"

#define LARGEST 9e18 /* Fits a signed 64-bit integer. */

double known(double value)
{
    return value >= 0 ? value : NAN;
}

double known_moment(int64_t ms)
{
    return ms > 0 ? (double)ms : NAN;
}

double known_duration(int64_t ms)
{
    return ms == TIME_NEVER ? INFINITY : known((double)ms);
}

struct figure figure_of_time(const char *format, int64_t ms)
{
    struct figure figure = {0};
    time_t seconds = ms / 1000;
    struct tm local;

    if (localtime_r(&seconds, &local))
        strftime(figure.text, sizeof figure.text, format, &local);
    return figure;
}

static void append_decimal(struct buf *out, double value, int decimals)
{
    if (decimals > 0 && value > 0 && value < pow(10, -decimals) / 2)
        buf_printf(out, "<%.*f", decimals, pow(10, -decimals));
    else if (value < 999.5)
        buf_printf(out, "%.*f", value < 99.5 ? decimals : 0, value);
    else
        units_append_count(out, (uint64_t)(value + 0.5));
}

static void append_number(struct buf *out, enum notation notation, double value)
{
    switch (notation) {
    case AS_TEXT:
    case AS_COUNT:
        append_decimal(out, value, 0);
        break;
    case AS_RATE:
        append_decimal(out, value, value > 0 && value < 9.95);
        buf_append_text(out, "/s");
        break;
    case AS_BYTES:
    case AS_BYTE_RATE:
        units_append_bytes(out, (uint64_t)(value + 0.5));
        buf_append_text(out, notation == AS_BYTE_RATE ? "/s" : "");
        break;
    case AS_DURATION:
    case AS_AGE:
        units_append_duration(out, (int64_t)value);
        buf_append_text(out, notation == AS_AGE ? " ago" : "");
        break;
    case AS_MOMENT:
        buf_append_text(out, figure_of_time("%b %d %H:%M:%S", (int64_t)value).text);
        break;
    case AS_RATIO:
        append_decimal(out, value, 1);
        buf_append_text(out, "×");
        break;
    case AS_DECIMAL:
        append_decimal(out, value, 2);
        break;
    case AS_SHARE: /* Rounded down, so that 100% means done. */
        buf_printf(out, "%.0f%%", floor(value * 100 + 1e-9));
        break;
    }
}

struct figure figure_of(enum notation notation, double value)
{
    struct buf text = {0};

    if (isinf(value) && notation == AS_DURATION)
        buf_append_text(&text, "never");
    else if (!isfinite(value))
        buf_append_text(&text, "–");
    else
        append_number(&text, notation, fmin(fmax(value, 0), LARGEST));
    return figure_take(&text);
}
