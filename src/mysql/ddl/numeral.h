/* mysql/ddl/numeral.h - numbers, dates and times in the forms that every server reads alike. */
#ifndef CDCLAKE_MYSQL_DDL_NUMERAL_H
#define CDCLAKE_MYSQL_DDL_NUMERAL_H

#include "mysql/moment.h"

/* Appends the number with `scale` digits after the point, rounded half away from zero. One with an
 * exponent passes through a double, so it must need no rounding. */
MUST_CHECK bool numeral_round(struct span text, unsigned scale, struct buf *out);
MUST_CHECK bool numeral_to_double(struct span text, double *value);
/* Whether the server prints the number just as it is written. */
bool numeral_is_canonical(struct span text);
/* Reads YYYY-MM-DD[ time] or else [-]time, where a time is h:mm[:ss[.ffffff]]. */
MUST_CHECK bool numeral_to_moment(struct span text, bool has_date, struct moment *moment);

#endif
