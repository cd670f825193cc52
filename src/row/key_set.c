/* Most probes miss. They end at a filter small enough for the processor's cache, without a branch;
 * only the rest go on to the hash table.
 */
#include "row/key_set.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

/* One filter word for 8 slots: 16 bits or more for each key. */
#define SLOTS_PER_WORD_BITS 3
#define MIN_SLOT_BITS 6
#define PROBE_BLOCK 512
#define BUILD_BLOCK 64

void key_set_init(struct key_set *set, const struct keys *keys)
{
    *set = (struct key_set){.keys = keys};
}

void key_set_free(struct key_set *set)
{
    free(set->filter);
    free(set->slots);
    *set = (struct key_set){0};
}

bool key_set_overlaps(const struct key_set *set, const struct key_range *range)
{
    size_t low = 0;
    size_t high = set->keys->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(keys_at(set->keys, middle), buf_span(&range->lower)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->keys->count && !key_range_ends_before(range, keys_at(set->keys, low));
}

static ALWAYS_INLINE uint64_t hash_key(const struct keys *keys, size_t i, bool narrow)
{
    if (narrow) {
        uint128 product = (uint128)keys_word(keys, i) * UINT64_C(0x9e3779b97f4a7c15);

        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }

    struct span key = keys_at(keys, i);

    return XXH3_64bits(key.data, key.len);
}

static ALWAYS_INLINE uint64_t filter_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63);
}

void key_set_build(struct key_set *set)
{
    bool narrow = keys_are_narrow(set->keys);

    if (set->slots)
        return;
    set->slot_bits = MIN_SLOT_BITS;
    while ((size_t)1 << set->slot_bits < 2 * set->keys->count)
        set->slot_bits++;

    size_t mask = ((size_t)1 << set->slot_bits) - 1;

    set->slots = xcalloc(mask + 1, sizeof *set->slots);
    set->filter = xcalloc((mask + 1) >> SLOTS_PER_WORD_BITS, sizeof *set->filter);
    for (size_t first = 0; first < set->keys->count; first += BUILD_BLOCK) {
        size_t count = MIN(set->keys->count - first, BUILD_BLOCK);
        size_t slots[BUILD_BLOCK];

        for (size_t i = 0; i < count; i++) {
            uint64_t hash = hash_key(set->keys, first + i, narrow);

            slots[i] = hash >> (64 - set->slot_bits);
            __builtin_prefetch(&set->slots[slots[i]], 1);
            set->filter[slots[i] >> SLOTS_PER_WORD_BITS] |= filter_bits(hash);
        }
        for (size_t i = 0; i < count; i++) {
            while (set->slots[slots[i]] != 0)
                slots[i] = (slots[i] + 1) & mask;
            set->slots[slots[i]] = (uint32_t)(first + i) + 1;
        }
    }
}

static ALWAYS_INLINE bool holds(const struct key_set *set, size_t slot, const struct keys *probes,
                                size_t probe, bool narrow)
{
    size_t mask = ((size_t)1 << set->slot_bits) - 1;

    for (; set->slots[slot] != 0; slot = (slot + 1) & mask) {
        size_t number = set->slots[slot] - 1;

        if (narrow ? keys_word(set->keys, number) == keys_word(probes, probe)
                   : span_equal(keys_at(set->keys, number), keys_at(probes, probe)))
            return true;
    }
    return false;
}

static ALWAYS_INLINE size_t find_block(const struct key_set *set, const struct keys *probes,
                                       size_t first, size_t end, uint32_t *found, bool narrow)
{
    unsigned shift = 64 - set->slot_bits;
    uint32_t slots[PROBE_BLOCK] = {0};
    size_t passed = 0;
    size_t count = 0;

    for (size_t i = first; i < end; i++) {
        uint64_t hash = hash_key(probes, i, narrow);
        uint64_t bits = filter_bits(hash);
        size_t slot = hash >> shift;

        found[passed] = (uint32_t)i;
        slots[passed] = (uint32_t)slot;
        passed += (set->filter[slot >> SLOTS_PER_WORD_BITS] & bits) == bits;
    }
    for (size_t i = 0; i < passed; i++)
        __builtin_prefetch(&set->slots[slots[i]]);
    for (size_t i = 0; i < passed; i++) {
        if (holds(set, slots[i], probes, found[i], narrow))
            found[count++] = found[i];
    }
    return count;
}

size_t key_set_find(struct key_set *set, const struct keys *probes, uint32_t *found)
{
    size_t count = 0;

    key_set_build(set);
    for (size_t first = 0; first < probes->count; first += PROBE_BLOCK) {
        size_t end = MIN(first + PROBE_BLOCK, probes->count);

        count += keys_are_narrow(probes)
                     ? find_block(set, probes, first, end, found + count, true)
                     : find_block(set, probes, first, end, found + count, false);
    }
    return count;
}
