/* base/rate.h - the smoothed rate of a growing count. */
#ifndef CDCLAKE_BASE_RATE_H
#define CDCLAKE_BASE_RATE_H

#include "base/macros.h"

#define RATE_SMOOTHING_MS 3000

/* Set its count, and zero the rest. */
struct rate {
    uint64_t count;
    double per_second;
    bool is_known;
};

/* Gives how much the count has grown; one that fell has not. */
static inline uint64_t rate_update(struct rate *rate, uint64_t count, int64_t elapsed_ms)
{
    uint64_t growth = count - MIN(count, rate->count);
    double now = (double)growth * 1000 / (double)elapsed_ms;
    double weight = rate->is_known ? MIN((double)elapsed_ms / RATE_SMOOTHING_MS, 1) : 1;

    rate->per_second += (now - rate->per_second) * weight;
    rate->is_known |= now > 0;
    rate->count = count;
    return growth;
}

#endif
