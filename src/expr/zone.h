/* expr/zone.h - time zones, by the names that Java knows them by. */
#ifndef CDCLAKE_EXPR_ZONE_H
#define CDCLAKE_EXPR_ZONE_H

#include "base/error.h"

struct zone;

/* Takes a region (Asia/Shanghai), UTC, an offset (+08:00, GMT+8), or "systemDefault" for this
 * machine's zone. An unknown name is an ERROR_CONFIG. */
MUST_CHECK bool zone_open(const char *name, struct zone **zone, struct error *err);
void zone_free(struct zone *zone); /* Accepts NULL. */

/* All times are microseconds since 1970, in UTC or on the zone's wall clock. */
int64_t zone_to_wall(const struct zone *zone, int64_t instant);
/* A time that the clock skips or repeats is read with the offset from before the change. */
int64_t zone_to_instant(const struct zone *zone, int64_t wall);

#endif
