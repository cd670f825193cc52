#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

void buf_grow(struct buf *buf, size_t extra)
{
    size_t doubled = MAX(buf->capacity * 2, 64);

    buf->capacity = MAX(doubled, buf->len + extra);
    buf->data = xrealloc(buf->data, buf->capacity);
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_append_hex(struct buf *buf, struct span bytes)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < bytes.len; i++) {
        buf_append_byte(buf, digits[bytes.data[i] >> 4]);
        buf_append_byte(buf, digits[bytes.data[i] & 15]);
    }
}

void buf_append_from_hex(struct buf *buf, const char *hex)
{
    for (; hex[0] && hex[1]; hex += 2)
        buf_append_byte(buf, (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t room = 64;;) {
        va_list args;

        va_start(args, format);
        size_t len = (size_t)vsnprintf((char *)buf_reserve(buf, room), room, format, args);
        va_end(args);
        if (len < room) {
            buf->len += len;
            return;
        }
        room = len + 1;
    }
}

const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 1) = '\0';
    return (const char *)buf->data;
}

char *buf_take_text(struct buf *buf)
{
    char *text = (char *)buf_text(buf);

    *buf = (struct buf){0};
    return text;
}
