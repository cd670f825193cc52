/* base/cautious_clock.h - the time by which files are judged old enough to delete. */
#ifndef CDCLAKE_BASE_CAUTIOUS_CLOCK_H
#define CDCLAKE_BASE_CAUTIOUS_CLOCK_H

#include "base/macros.h"

/* As clock_wall_ms, but a jump ahead since the first call counts only once it has lasted an hour.
 */
int64_t cautious_clock_ms(void);

#endif
