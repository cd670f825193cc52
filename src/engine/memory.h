/* engine/memory.h - how pipeline.memory-limit is shared out.
 *
 * The stream needs three times its share: for the changes it gathers, those being written, and the
 * writer's own scratch. Loaders need twice theirs. S3 transfers take a tenth
 * (config/draft_finish.c). What is left is for libraries, metadata and the allocator.
 */
#ifndef CDCLAKE_ENGINE_MEMORY_H
#define CDCLAKE_ENGINE_MEMORY_H

#include "config/pipeline.h"

static inline size_t memory_for_changes(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 8;
}

static inline size_t memory_for_each_loader(const struct pipeline *pipeline)
{
    return (size_t)(pipeline->memory_limit / 8 / pipeline->parallelism);
}

static inline size_t memory_for_lake_caches(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 8;
}

static inline size_t memory_for_upkeep(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 4;
}

static inline size_t memory_for_small_spools(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 12;
}

static inline size_t memory_kept_by_each_arena(const struct pipeline *pipeline)
{
    return (size_t)(pipeline->memory_limit / 32 / pipeline->parallelism);
}

/* A light commit may need some megabytes to scan its table's keys. */
static inline size_t memory_allows_committers(const struct pipeline *pipeline)
{
    return MIN((size_t)pipeline->memory_limit / (40 * MIB), 16);
}

static inline size_t memory_for_mending(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 32;
}

static inline size_t memory_for_open_transaction(const struct pipeline *pipeline)
{
    return (size_t)pipeline->memory_limit / 64;
}

#endif
