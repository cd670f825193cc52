#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void random_bytes(void *out, size_t len)
{
    if (getentropy(out, len) != 0) {
        perror("cdclake: the kernel gives no random numbers");
        abort();
    }
}

char *random_uuid(void)
{
    uint8_t uuid[UUID_BYTES];
    struct buf text = {0};

    random_bytes(uuid, sizeof uuid);
    uuid[6] = (uuid[6] & 0x0f) | 0x40;
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
    buf_append_uuid(&text, uuid);
    return buf_take_text(&text);
}

void buf_append_uuid(struct buf *buf, const uint8_t uuid[UUID_BYTES])
{
    for (size_t i = 0; i < UUID_BYTES; i += 2) {
        if (i >= 4 && i <= 10)
            buf_append_byte(buf, '-');
        buf_append_hex(buf, (struct span){uuid + i, 2});
    }
}
