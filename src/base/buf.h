/* base/buf.h - growable bytes that own their memory, and views that borrow it. */
#ifndef CDCLAKE_BASE_BUF_H
#define CDCLAKE_BASE_BUF_H

#include <string.h>

#include "base/macros.h"

struct span {
    const uint8_t *data;
    size_t len;
};

/* Starts as {0}. Set len to cut it short. */
struct buf {
    uint8_t *data;
    size_t len;
    size_t capacity;
};

void buf_grow(struct buf *buf, size_t extra);
void buf_free(struct buf *buf);

/* Gives room for `extra` bytes at the end, never NULL; the caller adds what it used to len. */
static inline uint8_t *buf_reserve(struct buf *buf, size_t extra)
{
    if (!buf->data || buf->capacity - buf->len < extra)
        buf_grow(buf, extra);
    return buf->data + buf->len;
}

static inline void buf_append(struct buf *buf, const void *data, size_t len)
{
    if (len > 0)
        memcpy(buf_reserve(buf, len), data, len);
    buf->len += len;
}

static inline void buf_append_byte(struct buf *buf, uint8_t byte)
{
    *buf_reserve(buf, 1) = byte;
    buf->len++;
}

static inline void buf_append_text(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_append_hex(struct buf *buf, struct span bytes);
/* The reverse, for pairs of digits that are known to be such. */
void buf_append_from_hex(struct buf *buf, const char *hex);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* The bytes with a NUL after them, which len does not count. Valid until the next change. */
const char *buf_text(struct buf *buf);
/* As buf_text, but the caller frees the text and the buffer is left empty. */
char *buf_take_text(struct buf *buf);

static inline struct span buf_span(const struct buf *buf)
{
    return (struct span){buf->data, buf->len};
}

static inline struct span span_of_text(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

/* As unsigned bytes, the shorter first. */
static inline int span_compare(struct span a, struct span b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;

    return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.len == b.len && span_compare(a, b) == 0;
}

#endif
