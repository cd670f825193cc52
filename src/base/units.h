/* base/units.h - durations and sizes as Flink writes them, and short figures for people. */
#ifndef CDCLAKE_BASE_UNITS_H
#define CDCLAKE_BASE_UNITS_H

#include "base/buf.h"

/* Both take a number, which may have a fraction, and a unit in any letter case. They refuse a
 * sign, an unknown unit and a result that does not fit, and round down. */

/* "60s", "1 min", "500ms", "1.5h". A bare number is milliseconds. */
MUST_CHECK bool units_parse_duration(const char *text, int64_t *ms);
/* "256MiB", "256mb", "1g": every unit is a power of 1024. A bare number is bytes. */
MUST_CHECK bool units_parse_size(const char *text, int64_t *bytes);

/* "512 B", "1.5 MiB". */
void units_append_bytes(struct buf *out, uint64_t bytes);
/* "950", "12.3k", "5.0M". */
void units_append_count(struct buf *out, uint64_t count);
/* "1 row", "12.3k rows". */
void units_append_things(struct buf *out, uint64_t count, const char *singular);
/* "0.4s", "12s", "3m05s", "2h10m", "3d4h". A negative duration shows as none. */
void units_append_duration(struct buf *out, int64_t ms);

#endif
