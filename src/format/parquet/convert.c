#include "format/parquet/convert.h"

#define NANOS_PER_MICRO 1000
#define DAY_MICROS INT64_C(86400000000)
#define JULIAN_DAY_OF_1970 2440588

bool words_are_values(const struct element *element, size_t width)
{
    return width == sizeof(uint64_t) && element->physical.width == width &&
           element->annotation != ANNOTATION_MILLIS && element->annotation != ANNOTATION_NANOS &&
           element->annotation != ANNOTATION_UNSIGNED;
}

static void widen(const struct element *element, uint64_t *words, size_t count)
{
    if (element->physical.type == PHYSICAL_INT32) {
        for (size_t i = 0; i < count; i++)
            words[i] = (uint64_t)(int64_t)(int32_t)words[i];
    } else if (element->physical.type == PHYSICAL_FLOAT) {
        for (size_t i = 0; i < count; i++) {
            float narrow;

            memcpy(&narrow, &words[i], sizeof narrow);
            memcpy(&words[i], &(double){narrow}, sizeof(double));
        }
    }
}

static bool scale_to_micros(enum annotation unit, uint64_t *words, size_t count)
{
    bool lost = false;

    for (size_t i = 0; unit == ANNOTATION_MILLIS && i < count; i++) {
        int64_t micros;

        lost |= __builtin_mul_overflow((int64_t)words[i], MICROS_PER_MILLI, &micros);
        words[i] = (uint64_t)micros;
    }
    for (size_t i = 0; unit == ANNOTATION_NANOS && i < count; i++) {
        lost |= (int64_t)words[i] % NANOS_PER_MICRO != 0;
        words[i] = (uint64_t)((int64_t)words[i] / NANOS_PER_MICRO);
    }
    return !lost;
}

static bool convert_unsigned(size_t stored_width, const uint64_t *words, size_t count, size_t width,
                             uint8_t *out)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * stored_width);
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++) {
        uint128 value = words[i] & mask;

        bits |= (uint64_t)value;
        memcpy(out + i * width, &value, width);
    }
    return width > stored_width || bits <= mask / 2;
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
    if (element->annotation == ANNOTATION_UNSIGNED)
        return convert_unsigned(element->physical.width, words, count, width, out);
    if (!scale_to_micros(element->annotation, words, count))
        return false;
    if (width >= 8)
        widen(element, words, count);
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

static bool convert_decimal(struct span bytes, size_t width, uint8_t *out)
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

/* The nanoseconds of the day, which some writers make negative before 1970, then the Julian day. */
static bool convert_int96(const uint8_t *stored, uint8_t *out)
{
    int64_t nanos = (int64_t)load_le(stored, sizeof nanos);
    int32_t day = (int32_t)load_le(stored + sizeof nanos, sizeof day);
    int128 exact = ((int128)day - JULIAN_DAY_OF_1970) * DAY_MICROS + nanos / NANOS_PER_MICRO;
    int64_t micros = (int64_t)exact;

    memcpy(out, &micros, sizeof micros);
    return micros == exact && nanos % NANOS_PER_MICRO == 0;
}

bool convert_bytes(const struct element *element, struct span bytes, size_t width, uint8_t *out)
{
    if (element->physical.type != PHYSICAL_INT96)
        return convert_decimal(bytes, width, out);
    return bytes.len == element->physical.width && convert_int96(bytes.data, out);
}
