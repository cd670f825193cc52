#include "mysql/payload.h"

#include "mysql/cells.h"
#include "mysql/event.h"

#define FIELD_END 0
#define FIELD_COMPRESSION 2
#define COMPRESSION_ZSTD 0
#define COMPRESSION_NONE 255
#define EVENT_SIZE_OFFSET 9

bool payload_open(struct payload *payload, struct span body)
{
    struct cursor cursor = cursor_of(body);
    uint64_t compression = COMPRESSION_NONE;

    for (uint64_t field; (field = cursor_packed(&cursor)) != FIELD_END;) {
        struct cursor value = cursor_of(cursor_take(&cursor, cursor_packed(&cursor)));

        if (field == FIELD_COMPRESSION)
            compression = cursor_packed(&value);
    }
    if (!payload->context)
        payload->context = ZSTD_createDCtx();
    ZSTD_DCtx_reset(payload->context, ZSTD_reset_session_only);
    payload->is_compressed = compression == COMPRESSION_ZSTD;
    payload->input = (ZSTD_inBuffer){.src = cursor.at, .size = cursor.left};
    return !cursor.overrun && (payload->is_compressed || compression == COMPRESSION_NONE);
}

/* Grows the event towards `len` bytes, in steps, so that a false length allocates nothing. */
static bool fill(struct payload *payload, size_t len)
{
    ZSTD_inBuffer *input = &payload->input;

    while (payload->event.len < len) {
        size_t wanted = MIN(len - payload->event.len, MIB);
        size_t consumed = input->pos;
        ZSTD_outBuffer output = {.dst = buf_reserve(&payload->event, wanted), .size = wanted};

        if (!payload->is_compressed) {
            output.pos = MIN(wanted, input->size - input->pos);
            memcpy(output.dst, (const uint8_t *)input->src + input->pos, output.pos);
            input->pos += output.pos;
        } else if (ZSTD_isError(ZSTD_decompressStream(payload->context, &output, input))) {
            return false;
        }
        if (output.pos == 0 && input->pos == consumed)
            break;
        payload->event.len += output.pos;
    }
    return true;
}

bool payload_next(struct payload *payload, struct span *event)
{
    *event = (struct span){0};
    payload->event.len = 0;
    if (!fill(payload, EVENT_HEADER_BYTES))
        return false;
    if (payload->event.len < EVENT_HEADER_BYTES)
        return payload->event.len == 0;

    size_t size = load_le(payload->event.data + EVENT_SIZE_OFFSET, 4);

    if (size > EVENT_MAX_BYTES || !fill(payload, size) || payload->event.len != size)
        return false;
    *event = buf_span(&payload->event);
    return true;
}

void payload_free(struct payload *payload)
{
    ZSTD_freeDCtx(payload->context);
    buf_free(&payload->event);
    *payload = (struct payload){0};
}
