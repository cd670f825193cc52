#include "base/clock.h"

#include <time.h>

static int64_t read_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct timespec clock_timespec(int64_t ms)
{
    return (struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000};
}

int64_t clock_steady_ms(void)
{
    return read_ms(CLOCK_MONOTONIC);
}

int64_t clock_wall_ms(void)
{
    return read_ms(CLOCK_REALTIME);
}

void clock_sleep_ms(int64_t duration)
{
    struct timespec pause = clock_timespec(duration);

    nanosleep(&pause, NULL);
}

void clock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t duration)
{
    struct timespec deadline = clock_timespec(clock_steady_ms() + duration);

    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}
