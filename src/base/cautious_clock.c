#include "base/cautious_clock.h"

#include "base/clock.h"

#define HARMLESS_STEP_MS 60000
#define PROBATION_MS 3600000

int64_t cautious_clock_ms(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int64_t trusted_offset_ms = INT64_MAX, doubted_until_ms;
    int64_t steady_ms = clock_steady_ms();
    int64_t offset_ms = clock_wall_ms() - steady_ms;

    pthread_mutex_lock(&lock);

    bool has_jumped = offset_ms - HARMLESS_STEP_MS > trusted_offset_ms;

    if (has_jumped && doubted_until_ms == 0)
        doubted_until_ms = steady_ms + PROBATION_MS;
    if (!has_jumped || steady_ms >= doubted_until_ms) {
        trusted_offset_ms = offset_ms;
        doubted_until_ms = 0;
    }
    offset_ms = trusted_offset_ms;
    pthread_mutex_unlock(&lock);
    return steady_ms + offset_ms;
}
