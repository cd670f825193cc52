#include "base/sha256.h"

#include "base/bytes.h"

#define BLOCK_BYTES 64

/* The fractions of the cube roots of the first primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t value, unsigned bits)
{
    return value >> bits | value << (32 - bits);
}

static void take_block(uint32_t state[8], const uint8_t *block)
{
    uint32_t words[64];
    uint32_t v[8];

    for (size_t i = 0; i < 16; i++)
        words[i] = (uint32_t)load_be(block + 4 * i, 4);
    for (size_t i = 16; i < 64; i++) {
        uint32_t far = words[i - 15];
        uint32_t near = words[i - 2];

        words[i] = words[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) + words[i - 7] +
                   (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
    memcpy(v, state, sizeof v);
    for (size_t i = 0; i < 64; i++) {
        uint32_t choice = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) +
                          ((v[4] & v[5]) ^ (~v[4] & v[6])) + round_constants[i] + words[i];
        uint32_t majority = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) +
                            ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));

        memmove(v + 1, v, 7 * sizeof *v);
        v[4] += choice;
        v[0] = choice + majority;
    }
    for (size_t i = 0; i < 8; i++)
        state[i] += v[i];
}

/* Of `first_block`, if there is one, and then the bytes. */
static void hash(const uint8_t *first_block, struct span bytes, uint8_t digest[SHA256_BYTES])
{
    uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                         0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    uint8_t tail[2 * BLOCK_BYTES] = {0};
    size_t rest = bytes.len % BLOCK_BYTES;
    size_t tail_len = rest + 9 <= BLOCK_BYTES ? BLOCK_BYTES : sizeof tail;

    if (first_block)
        take_block(state, first_block);
    for (size_t at = 0; at < bytes.len - rest; at += BLOCK_BYTES)
        take_block(state, bytes.data + at);
    if (rest > 0)
        memcpy(tail, bytes.data + bytes.len - rest, rest);
    tail[rest] = 0x80;
    store_be(tail + tail_len - 8, 8 * ((uint64_t)bytes.len + (first_block ? BLOCK_BYTES : 0)), 8);
    for (size_t at = 0; at < tail_len; at += BLOCK_BYTES)
        take_block(state, tail + at);
    for (size_t i = 0; i < 8; i++)
        store_be(digest + 4 * i, state[i], 4);
}

void sha256(struct span bytes, uint8_t digest[SHA256_BYTES])
{
    hash(NULL, bytes, digest);
}

void sha256_hmac(struct span key, struct span bytes, uint8_t digest[SHA256_BYTES])
{
    uint8_t pad[BLOCK_BYTES] = {0};
    uint8_t inner[SHA256_BYTES];

    if (key.len > BLOCK_BYTES)
        sha256(key, pad);
    else if (key.len > 0)
        memcpy(pad, key.data, key.len);
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        pad[i] ^= 0x36;
    hash(pad, bytes, inner);
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        pad[i] ^= 0x36 ^ 0x5c;
    hash(pad, (struct span){inner, sizeof inner}, digest);
}
