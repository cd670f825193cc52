#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("cdclake: out of memory; lower pipeline.memory-limit or add memory\n", stderr);
        abort();
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return or_abort(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *memory, size_t size)
{
    return or_abort(realloc(memory, MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return or_abort(strdup(text));
}

char *xstrndup(const char *text, size_t len)
{
    return or_abort(strndup(text, len));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list args;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    va_end(args);
    return or_abort(text);
}

void *array_grow(void *items, size_t count, size_t item_size)
{
    if ((count & (count - 1)) == 0)
        items = xrealloc(items, MAX(count * 2, 1) * item_size);
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
