#include "expr/characters.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/utf8.h"

enum {
    CAPITAL_SIGMA = 0x3a3,
    FINAL_SIGMA = 0x3c2
};

/* Latin letters that become several in the other case. */
static const struct {
    uint32_t letter;
    bool to_upper;
    const char *becomes;
} expansions[] = {
    {0xdf, true, "SS"},   {0x130, false, "i\xcc\x87"}, {0xfb00, true, "FF"},  {0xfb01, true, "FI"},
    {0xfb02, true, "FL"}, {0xfb03, true, "FFI"},       {0xfb04, true, "FFL"},
};

static locale_t unicode;

static void open_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C", (locale_t)0);
}

size_t characters_count(struct span text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

size_t characters_count_units(struct span text)
{
    size_t count = characters_count(text);

    for (size_t i = 0; i < text.len; i++)
        count += text.data[i] >= 0xf0;
    return count;
}

void characters_append_units(struct span text, size_t first, size_t end, struct buf *out)
{
    for (size_t at = 0, unit = 0; at < text.len && unit < end && first < end;) {
        size_t size = character_size(text.data[at]), next = unit + 1 + (size == UTF8_MAX_BYTES);

        if (unit >= first && next <= end)
            buf_append(out, text.data + at, size);
        else if (next > first)
            buf_append_byte(out, '?');
        at += size;
        unit = next;
    }
}

static void append_letter(uint32_t letter, bool is_upper, struct buf *out)
{
    for (size_t i = 0; i < COUNT_OF(expansions); i++) {
        if (expansions[i].letter == letter && expansions[i].to_upper == is_upper) {
            buf_append_text(out, expansions[i].becomes);
            return;
        }
    }
    letter = is_upper ? towupper_l(letter, unicode) : towlower_l(letter, unicode);

    size_t size = utf8_encode(letter, buf_reserve(out, UTF8_MAX_BYTES));

    out->len += size;
}

void characters_append_in_case(struct span text, bool is_upper, struct buf *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint8_t first = is_upper ? 'a' : 'A';

    pthread_once(&once, open_unicode);
    for (uint32_t letter = 0, before = 0; text.len > 0; before = letter) {
        uint32_t after = 0;

        letter = text.data[0];
        if (letter < 0x80) {
            buf_append_byte(out, (uint8_t)(letter - first < 26 ? letter ^ 0x20 : letter));
            text = span_from(text, 1);
            continue;
        }

        size_t size = utf8_decode(text, &letter);

        text = span_from(text, MAX(size, 1));
        utf8_decode(text, &after);
        if (letter == CAPITAL_SIGMA && iswalpha_l(before, unicode) && !iswalpha_l(after, unicode))
            letter = FINAL_SIGMA;
        append_letter(letter, is_upper, out);
    }
}
