/* base/clock.h - time in milliseconds. */
#ifndef CDCLAKE_BASE_CLOCK_H
#define CDCLAKE_BASE_CLOCK_H

#include <pthread.h>

#include "base/macros.h"

/* Never jumps: for intervals and deadlines. */
int64_t clock_steady_ms(void);
/* Since 1970: for what is stored or shown. */
int64_t clock_wall_ms(void);
struct timespec clock_timespec(int64_t ms);
void clock_sleep_ms(int64_t duration);
/* pthread_cond_wait for at most `duration`. */
void clock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t duration);

#endif
