#include "config/text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define EXCERPT_CHARACTERS 96

char *text_trimmed(const char *text, size_t len)
{
    size_t start = MIN(strspn(text, TEXT_BLANKS), len);

    while (len > start && strchr(TEXT_BLANKS, text[len - 1]))
        len--;
    return xstrndup(text + start, len - start);
}

const char *text_after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

size_t text_token_length(const char *text)
{
    if (text[0] == '\\' && text[1])
        return 2;
    if (text[0] != '[')
        return 1;

    size_t len = 1;

    while (text[len] && text[len] != ']')
        len += text[len] == '\\' && text[len + 1] ? 2 : 1;
    return text[len] ? len + 1 : len;
}

size_t text_span(const char *text, const char *separators)
{
    size_t len = 0;

    for (size_t depth = 0; text[len]; len += text_token_length(text + len)) {
        if (depth == 0 && strchr(separators, text[len]))
            break;
        if (strchr("({", text[len]))
            depth++;
        else if (strchr(")}", text[len]) && depth > 0)
            depth--;
    }
    return len;
}

void text_split(const char *text, const char *separators, struct strings *pieces)
{
    while (*text) {
        size_t len = text_span(text, separators);

        if (strspn(text, TEXT_BLANKS) < len)
            strings_adopt(pieces, text_trimmed(text, len));
        text += len;
        text += strspn(text, separators);
    }
}

struct excerpt text_excerpt(const char *text)
{
    struct span head = {(const uint8_t *)text, strcspn(text, TEXT_BLANKS ":=")};
    struct excerpt excerpt;
    struct buf printable = {0};
    const char *wide_colon = strstr(text, "：");

    if (wide_colon)
        head.len = MIN(head.len, (size_t)(wide_colon - text));
    head = utf8_prefix(head, EXCERPT_CHARACTERS);
    utf8_append_printable(&printable, head);
    snprintf(excerpt.text, sizeof excerpt.text, "%s%s", buf_text(&printable),
             text[head.len] ? "..." : "");
    buf_free(&printable);
    return excerpt;
}
