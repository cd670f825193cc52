#include "support/damage.h"

#include "base/alloc.h"
#include "support/test.h"

static void damage_once(struct buf *bytes, uint64_t *seed)
{
    /* Where lengths and tags change their meaning. */
    static const uint8_t edges[] = {0, 1, 2, 0x7f, 0x80, 0xfb, 0xfc, 0xfd, 0xfe};
    size_t at = test_random_below(seed, bytes->len);
    size_t wanted = 1 + test_random_below(seed, 10);
    size_t run = MIN(wanted, bytes->len - at);

    switch (test_random_below(seed, 7)) {
    case 0:
        bytes->data[at] = (uint8_t)test_random(seed);
        break;
    case 1:
        memset(bytes->data + at, 0xff, run); /* A huge varint. */
        break;
    case 2:
        memmove(bytes->data + at, bytes->data + at + run, bytes->len - at - run);
        bytes->len -= run;
        break;
    case 3:
        buf_reserve(bytes, run);
        memmove(bytes->data + at + run, bytes->data + at, bytes->len - at);
        bytes->len += run;
        break;
    case 4:
        bytes->data[at] = edges[test_random_below(seed, sizeof edges)];
        break;
    default:
        bytes->data[at] ^= (uint8_t)(1 << test_random_below(seed, 8));
    }
}

void break_seal(struct buf *file)
{
    uint8_t *word = file->len > 0 ? memmem(file->data, file->len, "checksum", 8) : NULL;

    if (word && (memcmp(file->data, "Obj", 3) == 0 || memcmp(file->data, "PAR", 3) == 0))
        *word = 'C';
    else if (file->len > 2 && file->data[0] == '{' && file->data[file->len - 1] == '\n')
        file->data[file->len - 1] = ' ';
}

struct buf damaged_copy(struct span original, uint64_t *seed)
{
    struct buf bytes = {0};

    buf_append(&bytes, original.data, original.len);
    break_seal(&bytes);
    for (uint64_t left = 1 + test_random_below(seed, 3); left > 0 && bytes.len > 0; left--)
        damage_once(&bytes, seed);
    if (test_random_below(seed, 20) == 0)
        bytes.len = test_random_below(seed, bytes.len);
    bytes.data = xrealloc(bytes.data, bytes.len);
    bytes.capacity = bytes.len;
    return bytes;
}

struct span damage_into(struct buf *copy, struct span original, uint64_t *seed)
{
    buf_free(copy);
    if (test_random_below(seed, 4) > 0)
        *copy = damaged_copy(original, seed);
    else
        *copy = (struct buf){memcpy(xmalloc(original.len), original.data, original.len),
                             original.len, original.len};
    return buf_span(copy);
}
