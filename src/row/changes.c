#include "row/changes.h"

#include "base/alloc.h"

struct changes *changes_new(const struct schema *added, const struct schema *removed)
{
    struct changes *changes = xcalloc(1, sizeof *changes);

    batch_init(&changes->added, added);
    batch_init(&changes->removed, removed);
    return changes;
}

void changes_free(struct changes *changes)
{
    if (!changes)
        return;
    batch_free(&changes->added);
    batch_free(&changes->removed);
    buf_free(&changes->steps);
    free(changes);
}

size_t changes_bytes(const struct changes *changes)
{
    return batch_bytes(&changes->added) + batch_bytes(&changes->removed) + changes->steps.len;
}
