/* base/random.h - identifiers from the kernel's generator. */
#ifndef CDCLAKE_BASE_RANDOM_H
#define CDCLAKE_BASE_RANDOM_H

#include "base/buf.h"

#define UUID_BYTES 16

void random_bytes(void *out, size_t len);
/* A version 4 UUID as text. The caller frees it. */
char *random_uuid(void);
/* In the usual 8-4-4-4-12 form. */
void buf_append_uuid(struct buf *buf, const uint8_t uuid[UUID_BYTES]);

#endif
