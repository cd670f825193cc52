#include "base/shared.h"

#include <stdatomic.h>

#include "base/alloc.h"

struct header {
    _Alignas(max_align_t) atomic_size_t holders;
    void (*empty)(void *object);
};

static struct header *header_of(void *object)
{
    return (struct header *)object - 1;
}

void *shared_new(size_t size, void (*empty)(void *object))
{
    struct header *header = xcalloc(1, sizeof *header + size);

    atomic_init(&header->holders, 1);
    header->empty = empty;
    return header + 1;
}

void *shared_keep(void *object)
{
    if (object)
        atomic_fetch_add(&header_of(object)->holders, 1);
    return object;
}

void shared_release(void *object)
{
    if (!object || atomic_fetch_sub(&header_of(object)->holders, 1) > 1)
        return;
    header_of(object)->empty(object);
    free(header_of(object));
}
