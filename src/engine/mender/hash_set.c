#include "engine/mender/hash_set.h"

#include "base/alloc.h"
#include "base/bytes.h"

/* Most look-ups miss, and do so fastest in a table that is nearly empty. */
#define MIN_SLOTS 1024

void hash_set_fill(struct hash_set *set, struct span hashes)
{
    size_t slots = MIN_SLOTS;

    while (slots < 2 * hashes.len / sizeof(uint64_t))
        slots *= 2;
    hash_set_free(set);
    *set = (struct hash_set){xcalloc(slots, sizeof *set->slots), slots - 1};
    for (size_t at = 0; at < hashes.len; at += sizeof(uint64_t)) {
        uint64_t hash = load_le(hashes.data + at, sizeof hash);

        *hash_set_slot(set, hash) = hash | 1;
    }
}

void hash_set_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
