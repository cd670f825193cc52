/* base/murmur3.h - MurmurHash3, the x86 32-bit variant, by which both lake formats pick buckets. */
#ifndef CDCLAKE_BASE_MURMUR3_H
#define CDCLAKE_BASE_MURMUR3_H

#include "base/bytes.h"

static inline uint32_t murmur3_rotate(uint32_t value, unsigned bits)
{
    return value << bits | value >> (32 - bits);
}

static inline uint32_t murmur3_scramble(uint32_t block)
{
    return murmur3_rotate(block * 0xcc9e2d51, 15) * 0x1b873593;
}

/* Takes in four bytes. A hash starts as its seed. */
static inline uint32_t murmur3_mix(uint32_t hash, uint32_t block)
{
    return murmur3_rotate(hash ^ murmur3_scramble(block), 13) * 5 + 0xe6546b64;
}

static inline uint32_t murmur3_finish(uint32_t hash, size_t len)
{
    hash ^= (uint32_t)len;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

/* With seed 0. */
static ALWAYS_INLINE uint32_t murmur3(const uint8_t *data, size_t len)
{
    uint32_t hash = 0;
    size_t at = 0;

    for (; at + 4 <= len; at += 4)
        hash = murmur3_mix(hash, (uint32_t)load_le(data + at, 4));
    if (at < len)
        hash ^= murmur3_scramble((uint32_t)load_le(data + at, len - at));
    return murmur3_finish(hash, len);
}

#endif
