#include "store/url.h"

#include <ctype.h>
#include <stdlib.h>

static struct span take_until(const char **at, const char *ends)
{
    struct span taken = {(const uint8_t *)*at, strcspn(*at, ends)};

    *at += taken.len;
    return taken;
}

struct url url_split(const char *text)
{
    const char *at = text;
    struct url url = {.scheme = take_until(&at, ":/")};

    if (strncmp(at, "://", 3) == 0) {
        at += 3;
    } else {
        at = text;
        url.scheme.len = 0;
    }
    url.host = take_until(&at, "/?#");

    const uint8_t *user_end = memrchr(url.host.data, '@', url.host.len);

    if (user_end)
        url.host = (struct span){user_end + 1, (size_t)((const uint8_t *)at - user_end - 1)};
    url.path = take_until(&at, "?#");
    at += *at == '?';
    url.query = take_until(&at, "#");
    return url;
}

static void append_escaped(struct buf *out, struct span text, const char *kept)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];

        if (byte > 0 && byte < 0x80 && (isalnum(byte) || strchr(kept, byte)))
            buf_append_byte(out, byte);
        else
            buf_printf(out, "%%%02X", byte);
    }
}

void url_append_escaped(struct buf *out, struct span text)
{
    append_escaped(out, text, "-._~");
}

void url_append_path(struct buf *out, struct span path)
{
    append_escaped(out, path, "-._~/");
}

void url_append_parameter(struct buf *out, const char *name, const char *value)
{
    if (out->len > 0 && out->data[out->len - 1] != '?')
        buf_append_byte(out, '&');
    url_append_escaped(out, span_of_text(name));
    buf_append_byte(out, '=');
    url_append_escaped(out, span_of_text(value));
}

static void append_unescaped(struct buf *out, struct span text, uint8_t plus)
{
    for (size_t i = 0; i < text.len; i++) {
        const uint8_t *at = text.data + i;

        if (*at == '%' && text.len - i > 2 && isxdigit(at[1]) && isxdigit(at[2])) {
            char digits[] = {(char)at[1], (char)at[2], '\0'};

            buf_append_byte(out, (uint8_t)strtoul(digits, NULL, 16));
            i += 2;
        } else {
            buf_append_byte(out, *at == '+' ? plus : *at);
        }
    }
}

void url_append_unescaped(struct buf *out, struct span text)
{
    append_unescaped(out, text, '+');
}

void url_append_unescaped_query(struct buf *out, struct span text)
{
    append_unescaped(out, text, ' ');
}
