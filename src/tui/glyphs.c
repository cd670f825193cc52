#include "tui/glyphs.h"

#include <uchar.h>

static const struct {
    const char32_t *glyphs;
    char likeness;
} likenesses[] = {
    {U"─–╌", '-'},  {U"━", '='},    {U"│┃├┤", '|'}, {U"╭╮╰╯", '+'}, {U"█▇▆▓▉▊▋", '#'},
    {U"▅▄▒▌", '='}, {U"▃▍▎▏", ':'}, {U"▂·░", '.'},  {U"▁", '_'},    {U"…≈", '~'},
    {U"●■", '*'},   {U"○", 'o'},    {U"✖×", 'x'},   {U"▲", '!'},    {U"✔", '+'},
    {U"→›▸", '>'},  {U"←‹", '<'},   {U"↑▴↗", '^'},  {U"↓▾▼↘", 'v'}, {U"┊", ':'},
};

/* By the highest dot, which is what a graph's cell tells. */
static uint32_t braille_in_ascii(uint32_t dots)
{
    bool reaches_floor = dots & 0xc0;

    if (dots & 0x09)
        return reaches_floor ? '#' : '"';
    if (dots & 0x36)
        return reaches_floor ? ':' : '-';
    return reaches_floor ? '_' : ' ';
}

uint32_t glyph_in_ascii(uint32_t code_point)
{
    if (code_point < 0x80)
        return code_point;
    if ((code_point & ~0xffU) == GLYPH_BRAILLE)
        return braille_in_ascii(code_point & 0xff);
    for (size_t i = 0; i < COUNT_OF(likenesses); i++) {
        for (const char32_t *glyph = likenesses[i].glyphs; *glyph; glyph++) {
            if (*glyph == code_point)
                return (uint32_t)likenesses[i].likeness;
        }
    }
    return '?';
}
