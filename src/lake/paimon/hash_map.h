/* lake/paimon/hash_map.h - maps key hashes to buckets, in 6 bytes a hash.
 *
 * A map is a list of sorted pages. Those that the budget has no room for live in a nameless file,
 * where a hash costs at most one read and one write of a page.
 */
#ifndef CDCLAKE_LAKE_PAIMON_HASH_MAP_H
#define CDCLAKE_LAKE_PAIMON_HASH_MAP_H

#include "base/budget.h"
#include "base/error.h"

#define PAIMON_NO_BUCKET UINT16_MAX

/* Where the pages of several maps go. Borrows the budget and the folder; `fd` starts as -1. */
struct paimon_page_pool {
    struct budget *budget;
    const char *spill_folder;
    int fd;
    uint32_t slot_count;
};

/* Starts as {0}. */
struct paimon_hash_map {
    struct paimon_hash_page *pages;
    size_t page_count;
};

/* The hashes strictly ascend. */
struct paimon_hash_list {
    uint32_t *hashes;
    uint16_t *buckets;
    size_t count;
};

/* Fills in the buckets, with PAIMON_NO_BUCKET for hashes that the map lacks. */
MUST_CHECK bool paimon_hash_map_find(const struct paimon_hash_map *map,
                                     const struct paimon_page_pool *pool,
                                     struct paimon_hash_list list, struct error *err);
/* A hash that the map has keeps its bucket. After a failure the map can only be freed. */
MUST_CHECK bool paimon_hash_map_add(struct paimon_hash_map *map, struct paimon_page_pool *pool,
                                    struct paimon_hash_list list, struct error *err);
void paimon_hash_map_free(struct paimon_hash_map *map, struct paimon_page_pool *pool);
void paimon_page_pool_close(struct paimon_page_pool *pool);

#endif
