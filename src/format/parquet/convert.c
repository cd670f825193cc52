#include "format/parquet/convert.h"

#define MICROS_PER_MILLI 1000

bool words_are_values(const struct element *element, size_t width)
{
    return width == sizeof(uint64_t) && element->physical.width == width &&
           element->annotation != ANNOTATION_MILLIS;
}

static bool widen(const struct element *element, uint64_t *words, size_t count)
{
    bool overflow = false;

    if (element->physical.type == PHYSICAL_INT32) {
        for (size_t i = 0; i < count; i++)
            words[i] = (uint64_t)(int64_t)(int32_t)words[i];
    } else if (element->physical.type == PHYSICAL_FLOAT) {
        for (size_t i = 0; i < count; i++) {
            float narrow;

            memcpy(&narrow, &words[i], sizeof narrow);
            memcpy(&words[i], &(double){narrow}, sizeof(double));
        }
    } else if (element->annotation == ANNOTATION_MILLIS) {
        for (size_t i = 0; i < count; i++) {
            int64_t micros;

            overflow |= __builtin_mul_overflow((int64_t)words[i], MICROS_PER_MILLI, &micros);
            words[i] = (uint64_t)micros;
        }
    }
    return !overflow;
}

static ALWAYS_INLINE void store_words(const uint64_t *words, size_t count, size_t width,
                                      uint8_t *out)
{
    for (size_t i = 0; i < count; i++) {
        int128 value = (int64_t)words[i];

        memcpy(out + i * width, &value, width);
    }
}

bool convert_words(const struct element *element, uint64_t *words, size_t count, size_t width,
                   uint8_t *out)
{
    if (width >= 8 && !widen(element, words, count))
        return false;
    if (width == 1)
        store_words(words, count, 1, out);
    else if (width == 4)
        store_words(words, count, 4, out);
    else if (width == 8)
        store_words(words, count, 8, out);
    else
        store_words(words, count, 16, out);
    return true;
}

bool convert_decimal(struct span bytes, size_t width, uint8_t *out)
{
    if (bytes.len == 0)
        return false;

    uint8_t sign = bytes.data[0] & 0x80 ? UINT8_MAX : 0;

    for (size_t i = 0; i < width; i++)
        out[i] = i < bytes.len ? bytes.data[bytes.len - 1 - i] : sign;
    for (size_t i = 0; i + width < bytes.len; i++) {
        if (bytes.data[i] != sign)
            return false;
    }
    return (out[width - 1] ^ sign) < 0x80;
}
