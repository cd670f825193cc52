#include "format/codec.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* For one parameter's name; no unstable function is called. */

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <limits.h>
#include <lz4.h>
#include <math.h>
#include <pthread.h>
#include <snappy-c.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"
#include "base/bytes.h"

#define ENTROPY_ONLY_LEVEL (-1000) /* Tries one place in a thousand for a match. */
#define QUICK_LEVEL 1              /* On text, twice as fast as the default of 3. */
#define SMALLEST_PROBED (8 * KIB)
#define SMALLEST_HEAD 256 /* Below this, a block of its own costs more than it saves. */
#define PROBE_SLOT_BITS 14
#define ZLIB_GZIP_WINDOW (MAX_WBITS + 16)
#define ZLIB_RAW_WINDOW (-MAX_WBITS)
#define HADOOP_BLOCK (128 * KIB) /* Hadoop's reader has room for 256 KiB. */
#define HADOOP_LENGTH_BYTES 4
#define BROTLI_USUAL_LEVEL 1 /* The library's own default is far too slow for data files. */
/* No valid input grows by more than these factors. */
#define SNAPPY_MAX_RATIO 32
#define LZ4_MAX_RATIO 255
#define ZSTD_MAX_RATIO 32768

enum outcome {
    OUTCOME_DONE,
    OUTCOME_DAMAGED,
    OUTCOME_TOO_LARGE,
};

struct zstd_contexts {
    ZSTD_CCtx *compress;
    ZSTD_DCtx *decompress;
};

static pthread_key_t contexts_key;

/* Given valid arguments, the libraries fail only for want of memory. */
static void require(bool ok)
{
    if (!ok) {
        fputs("cdclake: out of memory for compression; lower the compression level or add memory\n",
              stderr);
        abort();
    }
}

static void free_contexts(void *memory)
{
    struct zstd_contexts *contexts = memory;

    ZSTD_freeCCtx(contexts->compress);
    ZSTD_freeDCtx(contexts->decompress);
    free(contexts);
}

static void create_contexts_key(void)
{
    require(pthread_key_create(&contexts_key, free_contexts) == 0);
}

static struct zstd_contexts *thread_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_contexts_key);

    struct zstd_contexts *contexts = pthread_getspecific(contexts_key);

    if (!contexts) {
        contexts = xmalloc(sizeof *contexts);
        *contexts = (struct zstd_contexts){ZSTD_createCCtx(), ZSTD_createDCtx()};
        require(contexts->compress && contexts->decompress &&
                pthread_setspecific(contexts_key, contexts) == 0);
    }
    return contexts;
}

/* Whether a search for matches is likely to find any. By the birthday bound, 8 * sqrt(n) places
 * picked at random hold about 32 equal pairs if the average place is repeated once anywhere. */
static bool has_repeats(struct span input)
{
    uint32_t places[1 << PROBE_SLOT_BITS] = {0};
    size_t samples = MIN(8 * (size_t)sqrt((double)input.len), COUNT_OF(places));
    uint64_t state = 0;
    unsigned pairs = 0;

    for (size_t i = 0; i < samples && pairs < 4; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;

        uint32_t place = (uint32_t)((state >> 32) * (input.len - 8) >> 32);
        uint64_t bytes = load_le(input.data + place, 8);
        uint32_t *slot = &places[bytes * 0x9e3779b97f4a7c15 >> (64 - PROBE_SLOT_BITS)];

        pairs += *slot != place && load_le(input.data + *slot, 8) == bytes;
        *slot = place;
    }
    return pairs >= 4;
}

/* Codes the first `head` bytes in blocks of their own. */
static void compress_zstd(int level, struct span input, size_t head, struct buf *out)
{
    ZSTD_CCtx *context = thread_contexts()->compress;
    size_t room = ZSTD_compressBound(input.len) + SMALLEST_HEAD;
    ZSTD_outBuffer to = {buf_reserve(out, room), room, 0};
    ZSTD_inBuffer from = {input.data, head, 0};

    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    /* Negative levels leave literals uncoded unless told otherwise. */
    if (level == ENTROPY_ONLY_LEVEL &&
        ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, 1)))
        level = 1;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setPledgedSrcSize(context, input.len);
    if (head > 0)
        require(ZSTD_compressStream2(context, &to, &from, ZSTD_e_flush) == 0);
    from.size = input.len;
    require(ZSTD_compressStream2(context, &to, &from, ZSTD_e_end) == 0);
    out->len += to.pos;
}

static void compress_zlib(int window, int level, struct span input, struct buf *out)
{
    z_stream stream = {.next_in = input.data, .avail_in = (uInt)input.len};

    level = level > 0 ? MIN(level, Z_BEST_COMPRESSION) : Z_DEFAULT_COMPRESSION;
    require(deflateInit2(&stream, level, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, input.len);
    stream.next_out = buf_reserve(out, stream.avail_out);
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    out->len += stream.total_out;
    deflateEnd(&stream);
}

static void compress_snappy(struct span input, struct buf *out)
{
    size_t len = snappy_max_compressed_length(input.len);
    char *to = (char *)buf_reserve(out, len);

    require(snappy_compress((const char *)input.data, input.len, to, &len) == SNAPPY_OK);
    out->len += len;
}

static void compress_lz4(struct span input, struct buf *out)
{
    int room = LZ4_compressBound((int)input.len);
    char *to = (char *)buf_reserve(out, (size_t)room);
    int len = LZ4_compress_default((const char *)input.data, to, (int)input.len, room);

    require(len > 0);
    out->len += (size_t)len;
}

static void compress_lz4_hadoop(struct span input, struct buf *out)
{
    struct cursor in = cursor_of(input);

    do {
        struct span block = cursor_take(&in, MIN(in.left, HADOOP_BLOCK));

        store_be(buf_reserve(out, 2 * HADOOP_LENGTH_BYTES), block.len, HADOOP_LENGTH_BYTES);
        out->len += 2 * HADOOP_LENGTH_BYTES;

        size_t start = out->len;

        compress_lz4(block, out);
        store_be(out->data + start - HADOOP_LENGTH_BYTES, out->len - start, HADOOP_LENGTH_BYTES);
    } while (in.left > 0);
}

static void compress_brotli(int level, struct span input, struct buf *out)
{
    size_t len = BrotliEncoderMaxCompressedSize(input.len);
    uint8_t *to = buf_reserve(out, len);

    level = level > 0 ? MIN(level, BROTLI_MAX_QUALITY) : BROTLI_USUAL_LEVEL;
    require(BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, input.len,
                                  input.data, &len, to));
    out->len += len;
}

void codec_compress(enum codec codec, int level, struct span input, struct buf *out)
{
    switch (codec) {
    case CODEC_NONE:
        buf_append(out, input.data, input.len);
        break;
    case CODEC_ZSTD:
        compress_zstd(level, input, 0, out);
        break;
    case CODEC_SNAPPY:
        compress_snappy(input, out);
        break;
    case CODEC_GZIP:
        compress_zlib(ZLIB_GZIP_WINDOW, level, input, out);
        break;
    case CODEC_DEFLATE:
        compress_zlib(ZLIB_RAW_WINDOW, level, input, out);
        break;
    case CODEC_LZ4_RAW:
        compress_lz4(input, out);
        break;
    case CODEC_LZ4_HADOOP:
        compress_lz4_hadoop(input, out);
        break;
    case CODEC_BROTLI:
        compress_brotli(level, input, out);
        break;
    }
}

/* Hex, identifiers and packed numbers shrink by entropy coding alone, which is several times as
 * fast, and smaller too: the short matches that chance offers cost more than they save. */
void codec_compress_sampled(enum codec codec, int level, struct span input, size_t head,
                            struct buf *out)
{
    size_t rest = input.len - head;

    if (codec != CODEC_ZSTD) {
        codec_compress(codec, level, input, out);
        return;
    }
    if (level == 0 && rest >= SMALLEST_PROBED)
        level =
            has_repeats((struct span){input.data + head, rest}) ? QUICK_LEVEL : ENTROPY_ONLY_LEVEL;
    compress_zstd(level, input, MIN(head, rest) < SMALLEST_HEAD ? 0 : head, out);
}

static size_t zstd_most_output(struct span input)
{
    size_t most = input.len * ZSTD_MAX_RATIO;
    /* An unknown size is reported as a huge one. */
    unsigned long long stated = ZSTD_getFrameContentSize(input.data, input.len);

    return ZSTD_findFrameCompressedSize(input.data, input.len) == input.len ? MIN(most, stated)
                                                                            : most;
}

/* Starts again with more room rather than streaming, which would allocate whatever window the
 * frame asks for and keep it for the life of the thread. */
static enum outcome decompress_zstd(struct span input, size_t limit, struct buf *out)
{
    size_t most = zstd_most_output(input);

    limit = MIN(limit, most);
    for (size_t room = MIN(limit, 2 * MIB + 4 * input.len);; room = MIN(limit, 4 * room)) {
        size_t len = ZSTD_decompressDCtx(thread_contexts()->decompress, buf_reserve(out, room),
                                         room, input.data, input.len);

        if (!ZSTD_isError(len)) {
            out->len += len;
            return OUTCOME_DONE;
        }
        if (ZSTD_getErrorCode(len) != ZSTD_error_dstSize_tooSmall || room == most)
            return OUTCOME_DAMAGED;
        if (room == limit)
            return OUTCOME_TOO_LARGE;
    }
}

static enum outcome decompress_zlib(int window, struct span input, size_t limit, struct buf *out)
{
    z_stream stream = {.next_in = input.data, .avail_in = (uInt)input.len};
    size_t start = out->len;
    int status = Z_OK;

    require(inflateInit2(&stream, window) == Z_OK);
    while (status == Z_OK && out->len - start <= limit) {
        size_t room = MIN(limit - (out->len - start), MIB) + 1;

        stream.next_out = buf_reserve(out, room);
        stream.avail_out = (uInt)room;
        status = inflate(&stream, Z_NO_FLUSH);
        out->len += room - stream.avail_out;
        /* Gzip data may be several members in a row. */
        if (status == Z_STREAM_END && stream.avail_in > 0 && window == ZLIB_GZIP_WINDOW)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (out->len - start > limit)
        return OUTCOME_TOO_LARGE;
    return status == Z_STREAM_END ? OUTCOME_DONE : OUTCOME_DAMAGED;
}

static enum outcome decompress_snappy(struct span input, size_t limit, struct buf *out)
{
    const char *from = (const char *)input.data;
    size_t len;

    if (snappy_uncompressed_length(from, input.len, &len) != SNAPPY_OK ||
        len > input.len * SNAPPY_MAX_RATIO)
        return OUTCOME_DAMAGED;
    if (len > limit)
        return OUTCOME_TOO_LARGE;
    if (snappy_uncompress(from, input.len, (char *)buf_reserve(out, len), &len) != SNAPPY_OK)
        return OUTCOME_DAMAGED;
    out->len += len;
    return OUTCOME_DONE;
}

/* The library does not tell a lack of room from damage. */
static enum outcome decompress_lz4(struct span input, size_t limit, struct buf *out)
{
    size_t room = MIN(limit, (size_t)INT_MAX);

    room = MIN(room, input.len * LZ4_MAX_RATIO);

    int len = LZ4_decompress_safe((const char *)input.data, (char *)buf_reserve(out, room),
                                  (int)input.len, (int)room);

    if (len < 0)
        return OUTCOME_DAMAGED;
    out->len += (size_t)len;
    return OUTCOME_DONE;
}

static size_t take_hadoop_length(struct cursor *in)
{
    return __builtin_bswap32((uint32_t)cursor_le(in, HADOOP_LENGTH_BYTES));
}

/* Each frame gives its whole length, and then holds one or more blocks behind their own. */
static bool read_hadoop_frames(struct span input, size_t limit, struct buf *out)
{
    size_t start = out->len;
    struct cursor in = cursor_of(input);

    while (in.left > 0) {
        size_t end = out->len + take_hadoop_length(&in);

        if (end - start > limit)
            return false;
        for (bool first = true; in.left > 0 && (first || out->len < end); first = false) {
            struct span block = cursor_take(&in, take_hadoop_length(&in));

            if (block.len == 0 || decompress_lz4(block, end - out->len, out) != OUTCOME_DONE)
                return false;
        }
        if (out->len < end)
            return false;
    }
    return !in.overrun;
}

/* Some writers have put a bare block under this codec's number. */
static enum outcome decompress_lz4_hadoop(struct span input, size_t limit, struct buf *out)
{
    size_t start = out->len;

    if (read_hadoop_frames(input, limit, out))
        return OUTCOME_DONE;
    out->len = start;
    return decompress_lz4(input, limit, out);
}

static enum outcome decompress_brotli(struct span input, size_t limit, struct buf *out)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    size_t start = out->len;

    require(state != NULL);
    while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && out->len - start <= limit) {
        size_t room = MIN(limit - (out->len - start), MIB) + 1;
        uint8_t *to = buf_reserve(out, room);

        result = BrotliDecoderDecompressStream(state, &input.len, &input.data, &room, &to, NULL);
        out->len = (size_t)(to - out->data);
    }
    BrotliDecoderDestroyInstance(state);
    if (out->len - start > limit)
        return OUTCOME_TOO_LARGE;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? OUTCOME_DONE : OUTCOME_DAMAGED;
}

static enum outcome decompress(enum codec codec, struct span input, size_t limit, struct buf *out)
{
    switch (codec) {
    case CODEC_ZSTD:
        return decompress_zstd(input, limit, out);
    case CODEC_SNAPPY:
        return decompress_snappy(input, limit, out);
    case CODEC_GZIP:
        return decompress_zlib(ZLIB_GZIP_WINDOW, input, limit, out);
    case CODEC_DEFLATE:
        return decompress_zlib(ZLIB_RAW_WINDOW, input, limit, out);
    case CODEC_LZ4_RAW:
        return decompress_lz4(input, limit, out);
    case CODEC_LZ4_HADOOP:
        return decompress_lz4_hadoop(input, limit, out);
    case CODEC_BROTLI:
        return decompress_brotli(input, limit, out);
    case CODEC_NONE:
        break;
    }
    if (input.len > limit)
        return OUTCOME_TOO_LARGE;
    buf_append(out, input.data, input.len);
    return OUTCOME_DONE;
}

bool codec_decompress(enum codec codec, struct span input, size_t limit, struct buf *out,
                      struct error *err)
{
    size_t start = out->len;
    enum outcome outcome =
        input.len > INT_MAX ? OUTCOME_TOO_LARGE : decompress(codec, input, limit, out);

    if (outcome == OUTCOME_DONE)
        return true;
    out->len = start;
    if (outcome == OUTCOME_TOO_LARGE)
        return error_set(err, ERROR_TABLE, "a compressed block holds more than %zu bytes", limit);
    return error_set(err, ERROR_TABLE, "a compressed block is damaged");
}
