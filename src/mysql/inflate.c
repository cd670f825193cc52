#include "mysql/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/bytes.h"

/* The first byte names the method and counts the bytes of the length that follows. */
#define METHOD_MASK 0xf0
#define METHOD_ZLIB 0x80
#define NO_WRAPPER 0x08
#define LENGTH_SIZE_MASK 0x07

#define MAX_DEFLATE_RATIO 1032

bool inflate_append(struct span compressed, struct buf *out)
{
    struct cursor cursor = cursor_of(compressed);
    uint64_t header = cursor_le(&cursor, 1);
    struct span length = cursor_take(&cursor, header & LENGTH_SIZE_MASK);

    if ((header & METHOD_MASK) != METHOD_ZLIB || length.len == 0)
        return false;

    uint64_t len = load_be(length.data, length.len);
    z_stream stream = {.next_in = cursor.at, .avail_in = (uInt)cursor.left};

    if (len > GIB || len > cursor.left * MAX_DEFLATE_RATIO ||
        inflateInit2(&stream, header & NO_WRAPPER ? -MAX_WBITS : MAX_WBITS) != Z_OK)
        return false;
    stream.next_out = buf_reserve(out, len);
    stream.avail_out = (uInt)len;

    bool ok = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;

    inflateEnd(&stream);
    out->len += ok ? len : 0;
    return ok;
}
