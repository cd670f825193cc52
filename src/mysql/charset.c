#include "mysql/charset.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/utf8.h"

/* A character is a code point with these flags. In a table, 0 means no such sequence. */
#define KNOWN (UINT32_C(1) << 30)
#define LOSSY (UINT32_C(1) << 31)
#define UNREADABLE ('?' | LOSSY)
#define CODE_POINTS 0x110000

/* A table has single bytes, then pairs, then EUC's triples or GB 18030's first quadruples. */
#define FIRST_PAIR 0x100
#define PAIRS 0x8000
#define FIRST_LONG (FIRST_PAIR + PAIRS)
#define EUC_TRIPLE_LEAD 0x8f
#define GB_QUADS_PER_LEAD 12600
#define GB_TABLED_QUADS (4 * GB_QUADS_PER_LEAD)
/* From here on, quadruples count through the supplementary planes. */
#define GB_FIRST_SUPPLEMENTARY ((0x90 - 0x81) * GB_QUADS_PER_LEAD)

#define NO_SLOT SIZE_MAX

static const struct charset unicode_forms[] = {
    {.name = "utf8mb4", .max_bytes = 4, .keeps_ascii = true, .form = CHARSET_UTF8},
    {.name = "utf8mb3", .max_bytes = 3, .keeps_ascii = true, .form = CHARSET_UTF8},
    {.name = "utf8", .max_bytes = 3, .keeps_ascii = true, .form = CHARSET_UTF8},
    {.name = "ucs2", .max_bytes = 2, .form = CHARSET_UCS2},
    {.name = "utf16", .max_bytes = 4, .form = CHARSET_UTF16},
    {.name = "utf16le", .max_bytes = 4, .form = CHARSET_UTF16LE},
    {.name = "utf32", .max_bytes = 4, .form = CHARSET_UTF32},
};

const struct charset *charset_unicode(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unicode_forms); i++) {
        if (strcmp(unicode_forms[i].name, name) == 0)
            return &unicode_forms[i];
    }
    return NULL;
}

static uint32_t checked(uint32_t code_point)
{
    bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;

    return surrogate || code_point >= CODE_POINTS ? UNREADABLE : code_point;
}

static size_t gb_quad_number(const uint8_t *bytes)
{
    unsigned first = bytes[0] - 0x81U, second = bytes[1] - 0x30U;
    unsigned third = bytes[2] - 0x81U, fourth = bytes[3] - 0x30U;

    if (first >= 126 || second >= 10 || third >= 126 || fourth >= 10)
        return NO_SLOT;
    return ((first * 10 + second) * 126 + third) * 10 + fourth;
}

static inline size_t slot_of(const struct charset *charset, const uint8_t *bytes, size_t len)
{
    if (len == 1)
        return bytes[0];
    if (len == 2 && charset->max_bytes >= 2 && bytes[0] >= 0x80)
        return FIRST_PAIR + (load_be(bytes, 2) & 0x7fff);
    if (len == 3 && charset->max_bytes == 3 && bytes[0] == EUC_TRIPLE_LEAD && bytes[1] >= 0x80)
        return FIRST_LONG + (load_be(bytes + 1, 2) & 0x7fff);
    if (len == 4 && charset->max_bytes == 4 && gb_quad_number(bytes) < GB_TABLED_QUADS)
        return FIRST_LONG + gb_quad_number(bytes);
    return NO_SLOT;
}

struct charset *charset_begin_table(const char *name, unsigned max_bytes)
{
    struct charset *charset = xmalloc(sizeof *charset);
    size_t slots = max_bytes == 1 ? FIRST_PAIR : FIRST_LONG + (max_bytes > 2) * GB_TABLED_QUADS;

    *charset = (struct charset){.name = name, .max_bytes = max_bytes, .form = CHARSET_TABLE};
    charset->table = xcalloc(slots, sizeof *charset->table);
    charset->claimed = xcalloc(CODE_POINTS / 8, 1);
    return charset;
}

void charset_add(struct charset *charset, struct span sequence, uint32_t code_point)
{
    size_t slot = slot_of(charset, sequence.data, sequence.len);
    uint32_t character = checked(code_point);

    if (slot == NO_SLOT)
        return;
    if (character != UNREADABLE) {
        if (charset->claimed[code_point / 8] >> code_point % 8 & 1)
            character |= LOSSY;
        charset->claimed[code_point / 8] |= 1 << code_point % 8;
    }
    charset->table[slot] = character | KNOWN;
}

/* The bulk of Chinese, Japanese and Korean text: pairs that become three bytes. */
static uint32_t *encode_pairs(const uint32_t *table)
{
    uint32_t *encoded = xcalloc(PAIRS, sizeof *encoded);

    for (size_t pair = 0; pair < PAIRS; pair++) {
        uint32_t character = table[FIRST_PAIR + pair] ^ KNOWN;

        if (!table[0x80 + (pair >> 8)] && character >= 0x800 && character <= 0xffff)
            utf8_encode(character, (uint8_t *)&encoded[pair]);
    }
    return encoded;
}

void charset_end_table(struct charset *charset)
{
    free(charset->claimed);
    charset->claimed = NULL;
    charset->keeps_ascii = true;
    for (uint32_t byte = 0; byte < 0x80; byte++)
        charset->keeps_ascii &= charset->table[byte] == (byte | KNOWN);
    if (charset->max_bytes >= 2)
        charset->encoded_pairs = encode_pairs(charset->table);
}

void charset_free(struct charset *charset)
{
    if (!charset)
        return;
    free(charset->table);
    free(charset->encoded_pairs);
    free(charset->claimed);
    free(charset);
}

/* Each reader gives the length of the first character, and leaves one it cannot read as it is. */
typedef size_t reader(const struct charset *charset, struct span text, uint32_t *character);

static inline size_t read_tabled(const struct charset *charset, struct span text,
                                 uint32_t *character)
{
    for (size_t len = 1; len <= MIN(text.len, charset->max_bytes); len++) {
        size_t slot = slot_of(charset, text.data, len);

        if (slot != NO_SLOT && charset->table[slot]) {
            *character = charset->table[slot] & ~KNOWN;
            return len;
        }
    }
    if (charset->max_bytes < 4 || text.len < 4 || gb_quad_number(text.data) == NO_SLOT)
        return 1;
    if (gb_quad_number(text.data) >= GB_FIRST_SUPPLEMENTARY)
        *character = checked(gb_quad_number(text.data) - GB_FIRST_SUPPLEMENTARY + 0x10000);
    return 4;
}

static inline size_t read_utf8(const struct charset *charset, struct span text, uint32_t *character)
{
    uint32_t code_point;
    size_t len = utf8_decode(text, &code_point);

    (void)charset;
    if (len > 0) {
        *character = code_point;
        return len;
    }
    /* The server lets half of a surrogate pair pass as one character. */
    return text.len >= 3 && text.data[0] == 0xed && (text.data[1] & text.data[2] & 0x80) ? 3 : 1;
}

static inline uint32_t load_unit(const struct charset *charset, const uint8_t *data)
{
    return (uint32_t)(charset->form == CHARSET_UTF16LE ? load_le(data, 2) : load_be(data, 2));
}

static inline size_t read_utf16(const struct charset *charset, struct span text,
                                uint32_t *character)
{
    if (text.len < 2)
        return text.len;

    uint32_t high = load_unit(charset, text.data);

    if (high >> 10 == 0xd800 >> 10 && charset->form != CHARSET_UCS2 && text.len >= 4) {
        uint32_t low = load_unit(charset, text.data + 2);

        if (low >> 10 == 0xdc00 >> 10) {
            *character = 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
            return 4;
        }
    }
    *character = checked(high);
    return 2;
}

static inline size_t read_utf32(const struct charset *charset, struct span text,
                                uint32_t *character)
{
    (void)charset;
    if (text.len < 4)
        return text.len;
    *character = checked((uint32_t)load_be(text.data, 4));
    return 4;
}

size_t ascii_prefix(struct span text)
{
    size_t at = 0;

    while (text.len - at >= 8 && !(load_le(text.data + at, 8) & 0x8080808080808080))
        at += 8;
    while (at < text.len && text.data[at] < 0x80)
        at++;
    return at;
}

/* Gives the length of the run of encoded pairs at the start, with lone ASCII bytes among them. */
static size_t convert_pairs(const struct charset *charset, struct span text, struct buf *out)
{
    const uint32_t *encoded = charset->encoded_pairs;
    uint8_t *to = buf_reserve(out, text.len / 2 * 3 + sizeof *encoded);
    bool keeps_ascii = charset->keeps_ascii;
    size_t at = 0;

    while (at + 2 <= text.len) {
        size_t pair = load_be(text.data + at, 2);

        if (pair >= PAIRS && encoded[pair - PAIRS]) {
            memcpy(to, &encoded[pair - PAIRS], sizeof *encoded);
            to += 3;
            at += 2;
        } else if (keeps_ascii && (pair & 0x8080) == 0x80) {
            *to++ = text.data[at++];
        } else {
            break;
        }
    }
    out->len = (size_t)(to - out->data);
    return at;
}

static ALWAYS_INLINE bool convert_with(reader *read, const struct charset *charset,
                                       struct span text, struct buf *out)
{
    uint32_t flags = 0;

    for (struct cursor rest = cursor_of(text); rest.left > 0;) {
        struct span left = {rest.at, rest.left};
        uint32_t character = UNREADABLE;

        if (charset->keeps_ascii && *rest.at < 0x80) {
            struct span run = cursor_take(&rest, ascii_prefix(left));

            buf_append(out, run.data, run.len);
            continue;
        }
        if (read == read_tabled && charset->max_bytes >= 2 &&
            cursor_take(&rest, convert_pairs(charset, left, out)).len > 0)
            continue;
        cursor_take(&rest, read(charset, left, &character));
        flags |= character;
        out->len += utf8_encode(character & ~LOSSY, buf_reserve(out, UTF8_MAX_BYTES));
    }
    return !(flags & LOSSY);
}

bool charset_convert(const struct charset *charset, struct span text, struct buf *out)
{
    switch (charset->form) {
    case CHARSET_UTF8:
        if (!utf8_is_valid(text))
            return convert_with(read_utf8, charset, text, out);
        buf_append(out, text.data, text.len);
        return true;
    case CHARSET_TABLE:
        return convert_with(read_tabled, charset, text, out);
    case CHARSET_UTF32:
        return convert_with(read_utf32, charset, text, out);
    default:
        return convert_with(read_utf16, charset, text, out);
    }
}
