/* mysql/charset.h - converts one character set to UTF-8.
 *
 * The Unicode forms are converted by arithmetic, all others by a table that the caller fills.
 */
#ifndef CDCLAKE_MYSQL_CHARSET_H
#define CDCLAKE_MYSQL_CHARSET_H

#include "base/buf.h"

struct charset {
    const char *name;
    unsigned max_bytes; /* Of one character. */
    bool keeps_ascii;   /* Text of bytes below 0x80 needs no conversion. */
    enum charset_form {
        CHARSET_UTF8,
        CHARSET_UCS2,
        CHARSET_UTF16,
        CHARSET_UTF16LE,
        CHARSET_UTF32,
        CHARSET_TABLE,
    } form;
    uint32_t *table;
    uint32_t *encoded_pairs; /* The UTF-8 of the commonest pairs; 0 for the others. */
    uint8_t *claimed;        /* While the table is filled: a bit for each code point in it. */
};

/* NULL if the name is not that of a Unicode form. */
const struct charset *charset_unicode(const char *name);

/* Borrows the name. */
struct charset *charset_begin_table(const char *name, unsigned max_bytes);
/* Of several sequences for one code point, only the first one added converts without loss. */
void charset_add(struct charset *charset, struct span sequence, uint32_t code_point);
void charset_end_table(struct charset *charset);
void charset_free(struct charset *charset);

/* Appends valid UTF-8, with a question mark for what has no code point. Gives false if other text
 * could give the same result. */
bool charset_convert(const struct charset *charset, struct span text, struct buf *out);
/* How many bytes at the start are below 0x80. */
size_t ascii_prefix(struct span text);

#endif
