#include "mysql/address.h"

#include "base/bytes.h"
#include "base/digits.h"
#include "base/random.h"

#define WORDS 8

static void append_inet4(const uint8_t *address, struct buf *out)
{
    for (size_t i = 0; i < 4; i++) {
        if (i > 0)
            buf_append_byte(out, '.');
        digits_append(out, address[i]);
    }
}

/* Unlike inet_ntop, the server shortens even a single zero word. */
static void append_inet6(const uint8_t *address, struct buf *out)
{
    size_t gap = WORDS, gap_len = 0;

    for (size_t i = 0, run = 0; i < WORDS; i++) {
        run = load_be(address + 2 * i, 2) == 0 ? run + 1 : 0;
        if (run > gap_len) {
            gap = i + 1 - run;
            gap_len = run;
        }
    }
    if (gap == 0 && (gap_len == 6 || (gap_len == 5 && load_be(address + 10, 2) == 0xffff))) {
        buf_append_text(out, gap_len == 6 ? "::" : "::ffff:");
        append_inet4(address + 12, out);
        return;
    }
    for (size_t i = 0; i < WORDS; i++) {
        if (i == gap) {
            buf_append_text(out, "::");
            i += gap_len - 1;
        } else {
            buf_printf(out, i == 0 || i == gap + gap_len ? "%x" : ":%x",
                       (unsigned)load_be(address + 2 * i, 2));
        }
    }
}

bool address_append(const struct column_type *type, struct span bytes, struct buf *out)
{
    uint8_t whole[UUID_BYTES] = {0};

    if (bytes.len > type->size)
        return false;
    memcpy(whole, bytes.data, bytes.len);
    if (type->kind == COLUMN_UUID)
        buf_append_uuid(out, whole);
    else if (type->size == 4)
        append_inet4(whole, out);
    else
        append_inet6(whole, out);
    return true;
}
