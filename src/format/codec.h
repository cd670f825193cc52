/* format/codec.h - the block compression that Parquet and Avro share. Safe from any thread. */
#ifndef CDCLAKE_FORMAT_CODEC_H
#define CDCLAKE_FORMAT_CODEC_H

#include "base/buf.h"
#include "base/error.h"

enum codec {
    CODEC_NONE,
    CODEC_ZSTD,
    CODEC_SNAPPY,
    CODEC_GZIP,       /* With the gzip header, as in Parquet. */
    CODEC_DEFLATE,    /* Without a header, as in Avro. */
    CODEC_LZ4_RAW,    /* One block, without a frame. */
    CODEC_LZ4_HADOOP, /* Blocks behind their lengths, which Parquet calls just LZ4. */
    CODEC_BROTLI,
};

/* Appends to `out`; the input must be under 1.9 GiB. Level 0 is the codec's default. */
void codec_compress(enum codec codec, int level, struct span input, struct buf *out);
/* The same, with two savings for zstd. The first `head` bytes, being unlike the rest, are coded
 * apart. And level 0 searches only briefly for matches, or not at all if a sample of the rest shows
 * no repeats of eight bytes. That suits text and packed numbers, but not numbers in whole words. */
void codec_compress_sampled(enum codec codec, int level, struct span input, size_t head,
                            struct buf *out);
/* Appends to `out`, and refuses input that would give more than `limit` bytes. Memory follows what
 * the input holds, not what it claims. A failure is an ERROR_TABLE and leaves `out` as long as it
 * was. */
MUST_CHECK bool codec_decompress(enum codec codec, struct span input, size_t limit, struct buf *out,
                                 struct error *err);

#endif
