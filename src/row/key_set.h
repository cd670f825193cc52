/* row/key_set.h - finds which of many keys are among a few. */
#ifndef CDCLAKE_ROW_KEY_SET_H
#define CDCLAKE_ROW_KEY_SET_H

#include "row/keys.h"

struct key_set {
    const struct keys *keys; /* Borrowed: sorted, and no two equal. */
    /* Built by the first search, since bounds often show that none is needed. */
    uint64_t *filter;
    uint32_t *slots; /* A key's number plus one, or 0. */
    unsigned slot_bits;
};

void key_set_init(struct key_set *set, const struct keys *keys);
void key_set_free(struct key_set *set);

bool key_set_overlaps(const struct key_set *set, const struct key_range *range);
/* Does at once what the first search would. Several threads may then search. */
void key_set_build(struct key_set *set);
/* Lists, rising, the numbers of those `probes` that are in the set, and gives how many they are.
 * `found` needs room for all probes. */
size_t key_set_find(struct key_set *set, const struct keys *probes, uint32_t *found);

#endif
