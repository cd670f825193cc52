/* A header with the name and type of each key field, then the keys. A value lies as a batch holds
 * it, and a string or binary has its length before it.
 */
#include "engine/control/reread_keys.h"

#include "base/bytes.h"

static void append_span(struct buf *bytes, struct span span)
{
    buf_append_varint(bytes, span.len);
    buf_append(bytes, span.data, span.len);
}

static void append_header(struct buf *bytes, const struct schema *schema)
{
    buf_append_varint(bytes, schema->key_count);
    for (size_t i = 0; i < schema->key_count; i++) {
        const struct field *field = &schema->fields[schema->key[i]];

        append_span(bytes, span_of_text(field->name));
        buf_append_byte(bytes, (uint8_t)field->type.id);
        buf_append_byte(bytes, field->type.precision);
        buf_append_byte(bytes, field->type.scale);
    }
}

void reread_keys_append(struct buf *bytes, const struct batch *batch, size_t row)
{
    if (bytes->len == 0)
        append_header(bytes, batch->schema);
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        const struct column *column = &batch->columns[batch->schema->key[i]];

        if (column->width > 0)
            buf_append(bytes, (const uint8_t *)column->values + row * column->width, column->width);
        else
            append_span(bytes, column_span(column, row));
    }
}

static void read_key(struct cursor *rest, struct batch *keys)
{
    batch_reserve(keys, 1);
    for (size_t i = 0; i < keys->schema->field_count; i++) {
        struct column *column = &keys->columns[i];
        struct span value =
            cursor_take(rest, column->width > 0 ? column->width : cursor_varint(rest));

        if (column->nulls)
            column->nulls[keys->count] = 0;
        if (column->width > 0) {
            memcpy((uint8_t *)column->values + keys->count * column->width, value.data, value.len);
        } else {
            buf_append(&column->bytes, value.data, value.len);
            column_end_value(column, keys->count);
        }
    }
    keys->count++;
}

bool reread_keys_read(struct span bytes, struct batch *keys, struct error *err)
{
    struct cursor rest = cursor_of(bytes);
    struct buf header = {0};
    size_t first = keys->count;

    append_header(&header, keys->schema);

    bool fits = span_equal(cursor_take(&rest, header.len), buf_span(&header));

    buf_free(&header);
    if (!fits)
        return error_set(err, ERROR_TABLE, "the table's key has changed; verify it again");
    while (rest.left > 0)
        read_key(&rest, keys);
    if (!rest.overrun)
        return true;
    batch_truncate(keys, first);
    return error_set(err, ERROR_TABLE, "the list of keys is cut short; verify the table again");
}
