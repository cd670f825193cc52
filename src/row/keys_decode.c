#include "row/keys_decode.h"

#include "base/bytes.h"

static void take_number(struct cursor *key, struct type type, uint8_t *to, size_t width)
{
    struct span bytes = cursor_take(key, width);
    bool is_negative_real =
        (type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE) && bytes.len > 0 && bytes.data[0] < 0x80;

    memset(to, 0, width);
    for (size_t i = 0; i < bytes.len; i++)
        to[width - 1 - i] = bytes.data[i] ^ (is_negative_real ? 0xff : i == 0 ? 0x80 : 0);
}

static void take_escaped(struct cursor *key, struct buf *to)
{
    while (key->left > 0) {
        uint8_t byte = (uint8_t)cursor_le(key, 1);

        if (byte == 0 && cursor_le(key, 1) == 0)
            return;
        buf_append_byte(to, byte);
    }
}

void key_decode(struct span key, struct batch *batch)
{
    struct cursor at = cursor_of(key);
    size_t row = batch->count;

    batch_reserve(batch, 1);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        struct column *column = &batch->columns[i];

        if (column->nulls)
            column->nulls[row] = cursor_le(&at, 1) == 0;
        if (column->width > 0) {
            take_number(&at, batch->schema->fields[i].type,
                        (uint8_t *)column->values + row * column->width, column->width);
            continue;
        }
        if (i + 1 < batch->schema->field_count)
            take_escaped(&at, &column->bytes);
        else
            buf_append(&column->bytes, at.at, at.left);
        column_end_value(column, row);
    }
    batch->count++;
}
