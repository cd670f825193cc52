/* tui/figure.h - numbers as short text. NAN stands for what is not known, and shows as a dash. */
#ifndef CDCLAKE_TUI_FIGURE_H
#define CDCLAKE_TUI_FIGURE_H

#include <math.h>

#include "observe/figures.h"

enum notation {
    AS_TEXT, /* Not a number. */
    AS_COUNT,
    AS_BYTES,
    AS_RATE,
    AS_BYTE_RATE,
    AS_DURATION, /* Milliseconds, like the next two. INFINITY shows as "never". */
    AS_AGE,
    AS_MOMENT, /* Since 1970; shows as local day and time. */
    AS_RATIO,
    AS_DECIMAL,
    AS_SHARE, /* From 0 to 1; shows as a percentage. */
};

struct figure figure_of(enum notation notation, double value);
/* Local time by a strftime format. */
struct figure figure_of_time(const char *format, int64_t ms);

/* These turn the facts' ways of not knowing into NAN: a negative figure, and a moment of 0. */
double known(double value);
double known_moment(int64_t ms);
/* Also TIME_NEVER into INFINITY. */
double known_duration(int64_t ms);

/* Valid to the end of the statement. */
#define FIGURE(notation, value) (figure_of(AS_##notation, (double)(value)).text)

#endif
