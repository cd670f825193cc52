/* mysql/payload.h - unpacks a compressed transaction one event at a time, so that memory follows
 * its largest event and not its size. */
#ifndef CDCLAKE_MYSQL_PAYLOAD_H
#define CDCLAKE_MYSQL_PAYLOAD_H

#include <zstd.h>

#include "base/buf.h"

/* Starts as {0}, and can be opened again and again. */
struct payload {
    ZSTD_DCtx *context;
    bool is_compressed;
    ZSTD_inBuffer input;
    struct buf event;
};

/* Borrows the body of a transaction payload event. Both give false if it is malformed. */
MUST_CHECK bool payload_open(struct payload *payload, struct span body);
/* The event has no checksum and lasts until the next call. It is empty after the last one. */
MUST_CHECK bool payload_next(struct payload *payload, struct span *event);
void payload_free(struct payload *payload);

#endif
