/* The message is a polynomial. Carry-less multiplication moves a block of it any distance on, as
 * something congruent modulo the CRC's polynomial P, where it is added to the block that lies
 * there. All constants have their bits reversed, as the message has.
 */
#include "base/checksum.h"

#include <zlib.h>

#ifdef __x86_64__

#include <immintrin.h>

#define MULTIPLYING __attribute__((target("pclmul,sse4.1")))
#define BLOCK ((size_t)16)
#define LANES 4

/* For a distance of n bits: x^(n - 32) and x^(n + 32), modulo P. */
#define BY_ONE_BLOCK _mm_set_epi64x(0x0ccaa009e, 0x1751997d0)
#define BY_ALL_LANES _mm_set_epi64x(0x1c6e41596, 0x154442bd4)
#define X64_MODULO_P _mm_set_epi64x(0, 0x163cd6124)
#define X64_OVER_P_AND_P _mm_set_epi64x(0x1f7011641, 0x1db710641)

static __m128i load(const uint8_t *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

MULTIPLYING static __m128i fold(__m128i block, __m128i distance, __m128i onto)
{
    return _mm_clmulepi64_si128(block, distance, 0x00) ^
           _mm_clmulepi64_si128(block, distance, 0x11) ^ onto;
}

/* Takes in the last `count` bytes of `last`, by cutting the blocks anew so that they end there. */
MULTIPLYING static __m128i fold_rest(__m128i sum, __m128i last, size_t count)
{
    __m128i places = _mm_set_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    /* Negative where a byte of the sum stays in the last block. A shuffle gives zero for those. */
    __m128i order = _mm_add_epi8(places, _mm_set1_epi8((char)((int)count - (int)BLOCK)));
    __m128i kept = _mm_shuffle_epi8(sum, order ^ _mm_set1_epi8(INT8_MIN));

    return fold(_mm_shuffle_epi8(sum, order), BY_ONE_BLOCK, _mm_blendv_epi8(last, kept, order));
}

/* To 96 bits, to 64, and then by Barrett's reduction. */
MULTIPLYING static uint32_t remainder_of(__m128i sum)
{
    __m128i low = _mm_set_epi32(0, 0, 0, -1);

    sum = _mm_clmulepi64_si128(sum, BY_ONE_BLOCK, 0x10) ^ _mm_srli_si128(sum, 8);
    sum = _mm_clmulepi64_si128(sum & low, X64_MODULO_P, 0x00) ^ _mm_srli_si128(sum, 4);

    __m128i quotient = _mm_clmulepi64_si128(sum & low, X64_OVER_P_AND_P, 0x10) & low;

    return (uint32_t)_mm_extract_epi32(sum ^ _mm_clmulepi64_si128(quotient, X64_OVER_P_AND_P, 0x00),
                                       1);
}

MULTIPLYING static uint32_t multiply_out(const uint8_t *at, size_t len)
{
    __m128i sum = load(at) ^ _mm_cvtsi32_si128(-1);
    size_t done = BLOCK;

    if (len >= BLOCK * LANES * 2) {
        __m128i lanes[LANES] = {sum, load(at + BLOCK), load(at + 2 * BLOCK), load(at + 3 * BLOCK)};

        for (done = LANES * BLOCK; len - done >= LANES * BLOCK; done += LANES * BLOCK) {
            for (size_t i = 0; i < LANES; i++)
                lanes[i] = fold(lanes[i], BY_ALL_LANES, load(at + done + i * BLOCK));
        }
        sum = lanes[0];
        for (size_t i = 1; i < LANES; i++)
            sum = fold(sum, BY_ONE_BLOCK, lanes[i]);
    }
    for (; len - done >= BLOCK; done += BLOCK)
        sum = fold(sum, BY_ONE_BLOCK, load(at + done));
    if (done < len)
        sum = fold_rest(sum, load(at + len - BLOCK), len - done);
    return ~remainder_of(sum);
}

#endif

uint32_t checksum_crc32(struct span bytes)
{
#ifdef __x86_64__
    if (bytes.len >= BLOCK && __builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.1"))
        return multiply_out(bytes.data, bytes.len);
#endif
    return (uint32_t)crc32_z(0, bytes.data, bytes.len);
}
