#include "base/utf8.h"

#include <wchar.h>

#include "base/bytes.h"

size_t utf8_decode(struct span text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (text.len == 0)
        return 0;
    *code_point = text.data[0];
    if (*code_point < 0x80)
        return 1;

    size_t len = *code_point >= 0xf0 ? 4 : *code_point >= 0xe0 ? 3 : 2;

    if (*code_point < 0xc0 || *code_point > 0xf4 || text.len < len)
        return 0;
    *code_point &= 0x7fU >> len;
    for (size_t i = 1; i < len; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        *code_point = *code_point << 6 | (text.data[i] & 0x3f);
    }

    bool surrogate = *code_point >= 0xd800 && *code_point <= 0xdfff;

    return *code_point < smallest[len] || *code_point > 0x10ffff || surrogate ? 0 : len;
}

size_t utf8_encode(uint32_t code_point, uint8_t out[UTF8_MAX_BYTES])
{
    if (code_point < 0x80) {
        out[0] = (uint8_t)code_point;
        return 1;
    }

    size_t len = code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;

    for (size_t i = len - 1; i > 0; i--, code_point >>= 6)
        out[i] = 0x80 | (code_point & 0x3f);
    out[0] = (uint8_t)(0xf00U >> len | code_point);
    return len;
}

/* Three bytes of a form that needs no check of its range, as all of Chinese and Japanese has. */
static bool starts_with_plain_triple(uint32_t bytes)
{
    uint8_t lead = (uint8_t)bytes;

    return (bytes & 0xc0c0f0) == 0x8080e0 && lead != 0xe0 && lead != 0xed;
}

bool utf8_is_valid(struct span text)
{
    for (size_t at = 0, len; at < text.len; at += len) {
        uint32_t code_point;

        if (text.len - at >= 8 && !(load_le(text.data + at, 8) & 0x8080808080808080))
            len = 8;
        else if (text.len - at >= 4 &&
                 starts_with_plain_triple((uint32_t)load_le(text.data + at, 4)))
            len = 3;
        else if (!(len = utf8_decode((struct span){text.data + at, text.len - at}, &code_point)))
            return false;
    }
    return true;
}

struct span utf8_prefix(struct span text, size_t count)
{
    for (size_t at = 0; at < text.len; at++) {
        if ((text.data[at] & 0xc0) != 0x80 && count-- == 0)
            return (struct span){text.data, at};
    }
    return text;
}

void utf8_append_printable(struct buf *out, struct span text)
{
    for (size_t at = 0; at < text.len;) {
        uint32_t code_point;
        size_t len = utf8_decode((struct span){text.data + at, text.len - at}, &code_point);

        if (len == 0 || code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0)) {
            buf_printf(out, "\\x%02x", text.data[at++]);
        } else {
            buf_append(out, text.data + at, len);
            at += len;
        }
    }
}

size_t utf8_screen_width(struct span text)
{
    size_t width = 0;
    uint32_t code_point;

    for (size_t len; (len = utf8_decode(text, &code_point)) > 0;
         text.data += len, text.len -= len) {
        int cells = wcwidth((wchar_t)code_point);

        width += cells < 0 ? 1 : (size_t)cells;
    }
    return width;
}
