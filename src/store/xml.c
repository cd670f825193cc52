#include "store/xml.h"

#include <ctype.h>
#include <time.h>

#include "base/alloc.h"
#include "base/utf8.h"

/* Where the next tag that starts with `opening` and `name` begins. *after is past its end. */
static const uint8_t *find_tag(const uint8_t *at, const uint8_t *end, const char *opening,
                               const char *name, const uint8_t **after)
{
    size_t skip = strlen(opening);
    size_t len = strlen(name);

    for (; at < end && (at = memchr(at, '<', (size_t)(end - at))); at++) {
        if ((size_t)(end - at) <= skip + len || memcmp(at, opening, skip) != 0 ||
            memcmp(at + skip, name, len) != 0)
            continue;

        const uint8_t *next = at + skip + len;

        if (*next != '>' && *next != '/' && !isspace(*next))
            continue;
        next = memchr(next, '>', (size_t)(end - next));
        *after = next ? next + 1 : NULL;
        return next ? at : NULL;
    }
    return NULL;
}

bool xml_next(struct span *rest, const char *name, struct span *content)
{
    if (rest->len == 0)
        return false;

    const uint8_t *end = rest->data + rest->len;
    const uint8_t *start;

    if (!find_tag(rest->data, end, "<", name, &start))
        return false;

    const uint8_t *after = start;
    const uint8_t *close = start[-2] == '/' ? start : find_tag(start, end, "</", name, &after);

    if (!close)
        return false;
    *content = (struct span){start, (size_t)(close - start)};
    *rest = (struct span){after, (size_t)(end - after)};
    return true;
}

/* Gives the length of the entity that the text starts with, or 0. */
static size_t append_entity(struct buf *out, const char *text)
{
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    static const char letters[] = "&<>\"'";

    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (strncmp(text, entities[i], strlen(entities[i])) == 0) {
            buf_append_byte(out, (uint8_t)letters[i]);
            return strlen(entities[i]);
        }
    }
    if (text[1] != '#')
        return 0;

    bool is_hex = text[2] == 'x';
    char *end;
    unsigned long code = strtoul(text + 2 + is_hex, &end, is_hex ? 16 : 10);

    if (*end != ';' || code == 0 || code > 0x10ffff)
        return 0;
    out->len += utf8_encode((uint32_t)code, buf_reserve(out, UTF8_MAX_BYTES));
    return (size_t)(end + 1 - text);
}

char *xml_text(struct span xml, const char *name)
{
    struct span content;
    struct buf text = {0};

    if (!xml_next(&xml, name, &content))
        return NULL;

    char *raw = xstrndup((const char *)content.data, content.len);

    for (const char *at = raw; *at;) {
        size_t len = *at == '&' ? append_entity(&text, at) : 0;

        if (len == 0)
            buf_append_byte(&text, (uint8_t)*at++);
        at += len;
    }
    free(raw);
    return buf_take_text(&text);
}

int64_t xml_time_ms(const char *text)
{
    struct tm parts = {0};
    struct tm zone = {0};
    const char *at = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    int64_t ms = 0;

    if (!at)
        return 0;
    if (*at == '.') {
        for (int64_t scale = 100; isdigit((unsigned char)*++at); scale /= 10)
            ms += (*at - '0') * scale;
    }
    if (*at && !strptime(at, "%z", &zone))
        return 0;
    return (timegm(&parts) - zone.tm_gmtoff) * 1000 + ms;
}
