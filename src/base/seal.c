#include "base/seal.h"

#include <xxhash.h>

#include "base/alloc.h"

#define SEAL_BITS 32
#define LINE_BYTES (SEAL_BITS + 2)

static void spell_digits(struct span bytes, const uint8_t *digits, uint8_t *out)
{
    size_t before = (size_t)(digits - bytes.data);
    uint64_t sum = XXH3_64bits_withSeed(digits + SEAL_DIGITS, bytes.len - before - SEAL_DIGITS,
                                        XXH3_64bits(bytes.data, before));

    for (size_t i = 0; i < SEAL_DIGITS; i++)
        out[i] = (uint8_t) "0123456789abcdef"[sum >> 4 * i & 15];
}

void seal_fill(struct span bytes, uint8_t *digits)
{
    spell_digits(bytes, digits, digits);
}

bool seal_holds(struct span bytes, const uint8_t *digits)
{
    uint8_t expected[SEAL_DIGITS];

    spell_digits(bytes, digits, expected);
    return memcmp(expected, digits, SEAL_DIGITS) == 0;
}

static void spell_line(struct span text, char *line)
{
    uint64_t sum = XXH3_64bits(text.data, text.len);

    line[0] = line[LINE_BYTES - 1] = '\n';
    for (size_t i = 0; i < SEAL_BITS; i++)
        line[1 + i] = sum >> i & 1 ? '\t' : ' ';
}

char *seal_json(char *text)
{
    size_t len = strlen(text);

    text = xrealloc(text, len + LINE_BYTES + 1);
    spell_line((struct span){(const uint8_t *)text, len}, text + len);
    text[len + LINE_BYTES] = '\0';
    return text;
}

bool seal_of_json_holds(struct span text)
{
    if (text.len < LINE_BYTES)
        return true;

    const char *line = (const char *)text.data + text.len - LINE_BYTES;
    char expected[LINE_BYTES];

    if (line[0] != '\n' || line[LINE_BYTES - 1] != '\n' || strspn(line + 1, " \t") != SEAL_BITS)
        return true;
    spell_line((struct span){text.data, text.len - LINE_BYTES}, expected);
    return memcmp(expected, line, LINE_BYTES) == 0;
}
