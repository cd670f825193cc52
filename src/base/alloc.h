/* base/alloc.h - allocators that abort when memory runs out and never return NULL.
 *
 * Bound any length that was read from outside before passing it here.
 */
#ifndef CDCLAKE_BASE_ALLOC_H
#define CDCLAKE_BASE_ALLOC_H

#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *memory, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Makes room for item number `count`, zeroed. The capacity is implied by the count, so the array
 * must only ever have been sized by this function. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t item_size);

/* Appends a zeroed item to a pointer-and-count array and gives its address. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])

#endif
