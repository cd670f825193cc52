/* expr/characters.h - counting and changing the characters of valid UTF-8. */
#ifndef CDCLAKE_EXPR_CHARACTERS_H
#define CDCLAKE_EXPR_CHARACTERS_H

#include "base/buf.h"

/* The bytes of the character that starts with this one. */
static inline size_t character_size(uint8_t first)
{
    return first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
}

static inline struct span span_from(struct span text, size_t start)
{
    return (struct span){text.data + start, text.len - start};
}

size_t characters_count(struct span text);
/* As Java counts: a character past U+FFFF is two units. */
size_t characters_count_units(struct span text);
/* Units from `first` up to `end`. Half a character becomes a question mark, as in Java. */
void characters_append_units(struct span text, size_t first, size_t end, struct buf *out);
void characters_append_in_case(struct span text, bool is_upper, struct buf *out);

#endif
