/* format/parquet/hybrid.h - the mix of repeated and bit-packed runs that holds definition levels,
 * dictionary indexes and booleans. */
#ifndef CDCLAKE_FORMAT_PARQUET_HYBRID_H
#define CDCLAKE_FORMAT_PARQUET_HYBRID_H

#include "base/bytes.h"

#define HYBRID_MAX_WIDTH 32

void hybrid_encode(const uint32_t *values, size_t count, unsigned width, struct buf *out);

/* Starts as {.in = in, .width = width}. PACKING_SLACK bytes must follow the input. */
struct hybrid_decoder {
    struct cursor in;
    unsigned width;
    size_t run_length;
    size_t run_used;
    const uint8_t *packed; /* NULL in a run that repeats `value`. */
    uint64_t value;
};

/* False if the input is damaged or holds fewer values. */
MUST_CHECK bool hybrid_decode(struct hybrid_decoder *decoder, size_t count, uint64_t *out);

#endif
