#include "lake/name_set.h"

#include <xxhash.h>

#include "base/alloc.h"

#define FIRST_CAPACITY 64

static uint64_t hash_name(struct span name)
{
    uint64_t hash = XXH3_64bits(name.data, name.len);

    return MAX(hash, 1);
}

/* The slot that holds the hash, or the empty one where it belongs. */
static uint64_t *find_slot(const struct name_set *set, uint64_t hash)
{
    size_t mask = set->capacity - 1;
    size_t at = hash & mask;

    while (set->slots[at] != 0 && set->slots[at] != hash)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static void grow(struct name_set *set)
{
    struct name_set old = *set;

    set->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    set->slots = xcalloc(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i] != 0)
            *find_slot(set, old.slots[i]) = old.slots[i];
    }
    free(old.slots);
}

void name_set_add(struct name_set *set, struct span name)
{
    uint64_t hash = hash_name(name);

    if (2 * set->count >= set->capacity)
        grow(set);

    uint64_t *slot = find_slot(set, hash);

    set->count += *slot == 0;
    *slot = hash;
}

bool name_set_contains(const struct name_set *set, struct span name)
{
    return set->count > 0 && *find_slot(set, hash_name(name)) != 0;
}

void name_set_free(struct name_set *set)
{
    free(set->slots);
    *set = (struct name_set){0};
}
