#include "base/spool.h"

#include <unistd.h>

#include "base/budget.h"
#include "base/bytes.h"
#include "base/files.h"

#define LENGTH_BYTES 8
#define MAX_BORROWED (128 * KIB)

static struct budget shared;

void spool_set_shared_memory(size_t bytes)
{
    atomic_store(&shared.left, bytes);
}

static bool has_room(struct spool *spool, size_t len)
{
    if (len <= spool->memory_limit + spool->borrowed)
        return true;

    size_t more = len - spool->memory_limit - spool->borrowed;

    if (spool->fd >= 0 || spool->borrowed + more > MAX_BORROWED || !budget_take(&shared, more))
        return false;
    spool->borrowed += more;
    return true;
}

/* Only while the tail is empty. */
static void pay_back(struct spool *spool)
{
    if (spool->borrowed == 0)
        return;
    budget_return(&shared, spool->borrowed);
    spool->borrowed = 0;
    buf_free(&spool->tail);
}

void spool_init(struct spool *spool, const char *folder, size_t memory_limit)
{
    *spool = (struct spool){.folder = folder, .memory_limit = memory_limit, .fd = -1};
}

void spool_free(struct spool *spool)
{
    spool_truncate(spool, 0);
    buf_free(&spool->tail);
}

static bool spill(struct spool *spool, struct span bytes, struct error *err)
{
    if (!files_write_at(spool->fd, spool->folder, spool->spilled, bytes, err))
        return false;
    spool->spilled += bytes.len;
    return true;
}

bool spool_append(struct spool *spool, struct span head, struct span body, struct error *err)
{
    buf_append_le(&spool->tail, head.len + body.len, LENGTH_BYTES);
    buf_append(&spool->tail, head.data, head.len);
    if (has_room(spool, spool->tail.len + body.len)) {
        buf_append(&spool->tail, body.data, body.len);
        return true;
    }
    if (spool->fd < 0 && !files_open_nameless(spool->folder, &spool->fd, err))
        return false;
    if (!spill(spool, buf_span(&spool->tail), err) || !spill(spool, body, err))
        return false;
    spool->tail.len = 0;
    pay_back(spool);
    return true;
}

bool spool_read(struct spool *spool, uint64_t *offset, struct span *record, struct error *err)
{
    if (*offset >= spool->spilled) {
        const uint8_t *at = spool->tail.data + (*offset - spool->spilled);

        *record = (struct span){at + LENGTH_BYTES, load_le(at, LENGTH_BYTES)};
    } else {
        uint64_t len;

        if (!files_read_at(spool->fd, spool->folder, *offset, &len, LENGTH_BYTES, err))
            return false;

        uint8_t *room = buf_reserve(&spool->record, len);

        if (!files_read_at(spool->fd, spool->folder, *offset + LENGTH_BYTES, room, len, err))
            return false;
        *record = (struct span){room, len};
    }
    *offset += LENGTH_BYTES + record->len;
    return true;
}

void spool_truncate(struct spool *spool, uint64_t offset)
{
    spool->spilled = MIN(spool->spilled, offset);
    spool->tail.len = offset - spool->spilled;
    if (offset == 0)
        pay_back(spool);
    if (offset == 0 && spool->fd >= 0) {
        close(spool->fd);
        spool->fd = -1;
        buf_free(&spool->record);
    }
}
