/* base/sha256.h - SHA-256 and its HMAC, for signatures. Not tuned for bulk data. */
#ifndef CDCLAKE_BASE_SHA256_H
#define CDCLAKE_BASE_SHA256_H

#include "base/buf.h"

#define SHA256_BYTES 32

void sha256(struct span bytes, uint8_t digest[SHA256_BYTES]);
/* The digest may be the key's own memory. */
void sha256_hmac(struct span key, struct span bytes, uint8_t digest[SHA256_BYTES]);

#endif
