/* format/parquet/dictionary.h - finds the distinct values of a column chunk, in linear time. */
#ifndef CDCLAKE_FORMAT_PARQUET_DICTIONARY_H
#define CDCLAKE_FORMAT_PARQUET_DICTIONARY_H

#include "format/parquet/values.h"

#define DICTIONARY_MAX_BYTES (2 * MIB)

/* Starts as {0}, and can be built again and again. */
struct dictionary {
    struct values entries;
    const uint32_t *indexes; /* One for each value. */
    /* What those point into, and the hash table. */
    struct buf entry_bytes;
    struct buf entry_offsets;
    struct buf index_memory;
    struct buf keys;
    uint32_t *slots;
    unsigned slot_bits;
};

struct variety {
    size_t distinct;
    size_t runs; /* Stretches of equal values. */
};

/* Estimates from a sample. There must be at least one value. */
struct variety variety_estimate(struct values values);
/* Gives up past `max_entries` or DICTIONARY_MAX_BYTES, or if the values collide unnaturally. */
MUST_CHECK bool dictionary_build(struct dictionary *dictionary, struct values values,
                                 size_t max_entries);
void dictionary_free(struct dictionary *dictionary);

#endif
