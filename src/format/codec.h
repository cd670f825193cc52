/* format/codec.h - the block compression that Parquet and Avro share. Safe from any thread. */
#ifndef CDCLAKE_FORMAT_CODEC_H
#define CDCLAKE_FORMAT_CODEC_H

#include "base/buf.h"
#include "base/error.h"

enum codec {
    CODEC_NONE,
    CODEC_ZSTD,
    CODEC_SNAPPY,
    CODEC_GZIP,    /* With the gzip header, as in Parquet. */
    CODEC_DEFLATE, /* Without a header, as in Avro. */
};

/* Appends to `out`. Level 0 is our default for the codec. */
void codec_compress(enum codec codec, int level, struct span input, struct buf *out);
/* Appends to `out`, and refuses input that would give more than `limit` bytes. */
MUST_CHECK bool codec_decompress(enum codec codec, struct span input, size_t limit, struct buf *out,
                                 struct error *err);

#endif
