/* base/utf8.h - UTF-8 code points. */
#ifndef CDCLAKE_BASE_UTF8_H
#define CDCLAKE_BASE_UTF8_H

#include "base/buf.h"

#define UTF8_MAX_BYTES 4

/* Gives the length of the first character, or 0 if the text is empty or starts malformed. */
size_t utf8_decode(struct span text, uint32_t *code_point);
/* Gives the bytes written. */
size_t utf8_encode(uint32_t code_point, uint8_t out[UTF8_MAX_BYTES]);
bool utf8_is_valid(struct span text);
/* The first `count` characters of valid text. */
struct span utf8_prefix(struct span text, size_t count);
/* The cells that printable text takes on a terminal, in a UTF-8 locale. */
size_t utf8_screen_width(struct span text);
/* Appends text for a terminal or a log: control characters and stray bytes become \xNN. */
void utf8_append_printable(struct buf *out, struct span text);

#endif
