/* base/checksum.h - zlib's CRC-32, several times as fast where the processor can help. */
#ifndef CDCLAKE_BASE_CHECKSUM_H
#define CDCLAKE_BASE_CHECKSUM_H

#include "base/buf.h"

uint32_t checksum_crc32(struct span bytes);

#endif
