/* engine/mender/hash_set.h - a fixed set of well-mixed 64-bit hashes. */
#ifndef CDCLAKE_ENGINE_MENDER_HASH_SET_H
#define CDCLAKE_ENGINE_MENDER_HASH_SET_H

#include "base/buf.h"

/* Starts as {0}. */
struct hash_set {
    uint64_t *slots; /* Each hash with its lowest bit set, or 0. */
    size_t mask;
};

/* Replaces the set with hashes that lie end to end. It takes up to four times their memory. */
void hash_set_fill(struct hash_set *set, struct span hashes);
void hash_set_free(struct hash_set *set);

/* The slot that has the hash, or the empty one where it belongs. */
static inline uint64_t *hash_set_slot(const struct hash_set *set, uint64_t hash)
{
    size_t slot = hash >> 1 & set->mask;

    while (set->slots[slot] != 0 && set->slots[slot] != (hash | 1))
        slot = (slot + 1) & set->mask;
    return &set->slots[slot];
}

static inline bool hash_set_has(const struct hash_set *set, uint64_t hash)
{
    return *hash_set_slot(set, hash) != 0;
}

#endif
