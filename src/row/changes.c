#include "row/changes.h"

#include "base/alloc.h"

#define SINK_BYTES_PER_STEP 16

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
    buf_free(&changes->events);
    free(changes);
}

void changes_clear(struct changes *changes)
{
    batch_truncate(&changes->added, 0);
    batch_truncate(&changes->removed, 0);
    changes->steps.len = changes->events.len = 0;
}

void changes_begin_event(struct changes *changes, uint32_t seconds, bool is_update)
{
    struct change_event event = {changes->steps.len, seconds, is_update};
    struct buf *events = &changes->events;

    /* Steps may have been taken back. */
    while (events->len > 0 &&
           ((const struct change_event *)(events->data + events->len))[-1].first_step >=
               event.first_step)
        events->len -= sizeof event;
    buf_append(events, &event, sizeof event);
}

size_t changes_bytes(const struct changes *changes)
{
    return batch_bytes(&changes->added) + batch_bytes(&changes->removed) + changes->steps.len +
           changes->events.len;
}

size_t changes_cost(const struct changes *changes)
{
    return changes_bytes(changes) + changes->steps.len * SINK_BYTES_PER_STEP;
}
