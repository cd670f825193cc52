/* engine/load/pacer.h - keeps threads that read chunks within one limit on rows per second.
 *
 * They pause between statements, never inside one. A limit of 0 is none. The caller's lock guards
 * the pacer.
 */
#ifndef CDCLAKE_ENGINE_LOAD_PACER_H
#define CDCLAKE_ENGINE_LOAD_PACER_H

#include <pthread.h>

#include "base/clock.h"
#include "config/pipeline.h"

/* Starts as {0}. */
struct pacer {
    double next_chunk_ms;
};

/* Short under a limit, so that the pauses are too. */
static inline uint64_t pacer_chunk_size(const struct pipeline *pipeline, int64_t limit)
{
    int64_t size = pipeline->source.chunk_size;

    return (uint64_t)(limit > 0 ? MIN(size, MAX(limit / pipeline->parallelism, 1)) : size);
}

/* Gives false at once if the next chunk may be read, and otherwise true at that time or when the
 * condition is signalled. */
static inline bool pacer_waits(const struct pacer *pacer, pthread_cond_t *changed,
                               pthread_mutex_t *lock)
{
    int64_t now = clock_steady_ms();

    if ((double)now >= pacer->next_chunk_ms)
        return false;
    clock_wait_ms(changed, lock, (int64_t)pacer->next_chunk_ms - now + 1);
    return true;
}

/* Counts the chunk as full, */
static inline void pacer_begin_chunk(struct pacer *pacer, int64_t limit, uint64_t size)
{
    pacer->next_chunk_ms =
        (double)clock_steady_ms() + (limit > 0 ? (double)size * 1000 / (double)limit : 0);
}

/* and gives back the time for the rows that it lacked. */
static inline void pacer_end_chunk(struct pacer *pacer, int64_t limit, uint64_t size, uint64_t rows)
{
    if (limit > 0)
        pacer->next_chunk_ms -= ((double)size - (double)rows) * 1000 / (double)limit;
}

#endif
