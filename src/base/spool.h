/* base/spool.h - a log of records that moves to a nameless temporary file as it grows.
 *
 * Nothing survives the process, so there is nothing to clean up after a crash.
 */
#ifndef CDCLAKE_BASE_SPOOL_H
#define CDCLAKE_BASE_SPOOL_H

#include "base/buf.h"
#include "base/error.h"

struct spool {
    const char *folder; /* Borrowed. */
    size_t memory_limit;
    size_t borrowed;  /* Beyond that, from what all spools share. */
    int fd;           /* -1 until the first spill. */
    uint64_t spilled; /* Bytes in the file; `tail` follows them. */
    struct buf tail;
    struct buf record; /* The last record read from the file. */
};

/* Making a file costs more than filling a small one, and thousands of tables have spools. So each
 * may hold a little over its limit, for as long as this much lasts. It starts as none, and
 * is set only while all spools are empty. */
void spool_set_shared_memory(size_t bytes);

void spool_init(struct spool *spool, const char *folder, size_t memory_limit);
void spool_free(struct spool *spool);

/* The offset of the next record to be added. */
static inline uint64_t spool_size(const struct spool *spool)
{
    return spool->spilled + spool->tail.len;
}

/* Adds one record, made of the two parts. */
MUST_CHECK bool spool_append(struct spool *spool, struct span head, struct span body,
                             struct error *err);
/* Reads the record at *offset and moves *offset past it. The span lasts until the next call. */
MUST_CHECK bool spool_read(struct spool *spool, uint64_t *offset, struct span *record,
                           struct error *err);
/* Drops the records from `offset` on. At 0 it also gives back the file. */
void spool_truncate(struct spool *spool, uint64_t offset);

#endif
