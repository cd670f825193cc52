/* tui/glyphs.h - what stands in for each drawing character on a terminal that has only ASCII. */
#ifndef CDCLAKE_TUI_GLYPHS_H
#define CDCLAKE_TUI_GLYPHS_H

#include "base/macros.h"

#define GLYPH_ELLIPSIS U'…'
#define GLYPH_UNPRINTABLE 0xfffd
#define GLYPH_BRAILLE 0x2800 /* Plus one bit for each dot. */

/* '?' for what has no likeness. */
uint32_t glyph_in_ascii(uint32_t code_point);

#endif
