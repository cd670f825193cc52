/* config/text.h - the small jobs on text that the readers of option values share. */
#ifndef CDCLAKE_CONFIG_TEXT_H
#define CDCLAKE_CONFIG_TEXT_H

#include "base/strings.h"

#define TEXT_BLANKS " \t\r\n"
#define NO_BREAK_SPACE "\xc2\xa0" /* Text copied from a web page is full of them. */

/* The first `len` bytes without blanks at either end. The caller frees it. */
char *text_trimmed(const char *text, size_t len);
/* What follows `prefix`, which may be in any letter case, or NULL if the text starts otherwise. */
const char *text_after(const char *text, const char *prefix);
/* The length of the backslash escape or [class] at the start of the text, or else 1. */
size_t text_token_length(const char *text);
/* As strcspn, but looks past escapes and whatever lies in brackets of any kind. */
size_t text_span(const char *text, const char *separators);
/* Splits where text_span stops, trims each piece and drops the empty ones. */
void text_split(const char *text, const char *separators, struct strings *pieces);

struct excerpt {
    char text[400];
};

/* The start of a key or a name, fit for a message. It ends at the first blank, colon or equals
 * sign, because a slip can run a password into the text before it. */
struct excerpt text_excerpt(const char *text);

#endif
