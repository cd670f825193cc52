#include "store/patience.h"

#include "base/clock.h"
#include "base/random.h"

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 10000
/* Once we are told to stop: */
#define SHORT_PAUSE_MS 200
#define RETRYING_MS 3000
#define SILENCE_MS 10000

static bool (*watched)(void);

void patience_watch(bool (*is_told_to_stop)(void))
{
    watched = is_told_to_stop;
}

bool patience_is_short(void)
{
    return watched && watched();
}

bool patience_ends_retries(int64_t began_ms)
{
    return patience_is_short() && clock_steady_ms() - began_ms >= RETRYING_MS;
}

bool patience_ends_silence(int64_t heard_ms)
{
    return patience_is_short() && clock_steady_ms() - heard_ms >= SILENCE_MS;
}

void patience_back_off(unsigned failures)
{
    uint32_t longest = MIN((uint32_t)FIRST_PAUSE_MS << MIN(failures - 1, 10), LONGEST_PAUSE_MS);
    uint32_t chance;

    random_bytes(&chance, sizeof chance);

    int64_t left_ms = longest / 2 + chance % (longest / 2);

    do {
        clock_sleep_ms(MIN(left_ms, SHORT_PAUSE_MS));
        left_ms -= SHORT_PAUSE_MS;
    } while (left_ms > 0 && !patience_is_short());
}
