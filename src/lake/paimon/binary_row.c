#include "lake/paimon/binary_row.h"

#include "base/utf8.h"
#include "lake/paimon/row_layout.h"
#include "lake/single_value.h"

#define COUNT_BYTES 4

static void append_zeros(struct buf *out, size_t len)
{
    memset(buf_reserve(out, len), 0, len);
    out->len += len;
}

/* Gives where the row starts in `out`. */
static size_t begin_row(size_t field_count, struct buf *out)
{
    store_be(buf_reserve(out, COUNT_BYTES), field_count, COUNT_BYTES);
    out->len += COUNT_BYTES;
    append_zeros(out, fixed_bytes(field_count));
    return out->len - fixed_bytes(field_count);
}

static void put_value(const struct schema *fields, size_t index, struct paimon_value value,
                      size_t start, struct buf *out)
{
    enum layout layout = layout_of(&fields->fields[index]);
    uint32_t row_end = (uint32_t)(out->len - start);
    uint64_t slot = slot_of(layout, value, &row_end);
    uint8_t scratch[sizeof(int128)];
    struct span tail = tail_of(layout, value, scratch);
    uint8_t *row = out->data + start;

    row[(index + KIND_BITS) / 8] |= (uint8_t)(value.is_null << index % 8);
    memcpy(row + header_bytes(fields->field_count) + index * WORD, &slot, WORD);
    buf_append(out, tail.data, tail.len);
    append_zeros(out, padded(tail.len) - tail.len);
}

void paimon_row_encode(const struct schema *fields, const struct batch *batch, size_t row,
                       struct buf *out)
{
    size_t start = begin_row(fields->field_count, out);

    for (size_t i = 0; i < fields->field_count; i++)
        put_value(fields, i, paimon_value_at(column_for(batch, &fields->fields[i]), row), start,
                  out);
}

void paimon_row_encode_values(const struct schema *fields, const struct paimon_value *values,
                              struct buf *out)
{
    size_t start = begin_row(fields->field_count, out);

    for (size_t i = 0; i < fields->field_count; i++)
        put_value(fields, i, values[i], start, out);
}

static bool find_tail(struct span row, uint64_t slot, uint64_t len, struct span *tail)
{
    struct cursor in = cursor_of(row);

    cursor_take(&in, slot >> 32);
    *tail = cursor_take(&in, len);
    return !in.overrun;
}

static bool append_micros(int64_t millis, uint32_t nanos, struct buf *out)
{
    int128 micros = (int128)millis * MICROS_PER_MILLI + nanos / NANOS_PER_MICRO;

    buf_append(out, &micros, sizeof(int64_t));
    return micros == (int64_t)micros && nanos < MICROS_PER_MILLI * NANOS_PER_MICRO;
}

static bool append_bytes(const struct field *field, struct span row, const uint8_t *slot_bytes,
                         struct buf *out)
{
    uint64_t slot = load_le(slot_bytes, WORD);
    struct span bytes = {slot_bytes, slot_bytes[WORD - 1] & ~INLINE_MARK};

    if (slot_bytes[WORD - 1] & INLINE_MARK ? bytes.len >= WORD
                                           : !find_tail(row, slot, (uint32_t)slot, &bytes))
        return false;
    buf_append(out, bytes.data, bytes.len);
    return field->type.id != TYPE_STRING || utf8_is_valid(bytes);
}

/* Appends the value as a batch holds it. */
static bool decode_value(const struct field *field, struct span row, const uint8_t *slot_bytes,
                         struct buf *out)
{
    enum layout layout = layout_of(field);
    uint64_t slot = load_le(slot_bytes, WORD);
    struct span tail;

    switch (layout) {
    case LAYOUT_1:
    case LAYOUT_2:
    case LAYOUT_4:
    case LAYOUT_8:
        buf_append_le(
            out, (uint64_t)single_value_integer((struct span){slot_bytes, (size_t)1 << layout}),
            type_width(field->type));
        return field->type.id != TYPE_BOOLEAN || slot_bytes[0] <= 1;
    case LAYOUT_MILLIS:
        return append_micros((int64_t)slot, 0, out);
    case LAYOUT_FINE_TIME:
        return find_tail(row, slot, WORD, &tail) &&
               append_micros((int64_t)load_le(tail.data, WORD), (uint32_t)slot, out);
    case LAYOUT_WIDE_DECIMAL:
        return find_tail(row, slot, (uint32_t)slot, &tail) &&
               single_value_decode(field->type, tail, out);
    case LAYOUT_BYTES:
        break;
    }
    return append_bytes(field, row, slot_bytes, out);
}

static bool decode_field(struct span row, size_t index, struct batch *batch, struct buf *value)
{
    const struct schema *fields = batch->schema;
    struct column *column = &batch->columns[index];
    bool is_null = row.data[(index + KIND_BITS) / 8] >> index % 8 & 1;
    const uint8_t *slot = row.data + header_bytes(fields->field_count) + index * WORD;

    value->len = 0;
    append_zeros(value, is_null ? column->width : 0);
    if (is_null ? !column->nulls : !decode_value(&fields->fields[index], row, slot, value))
        return false;
    if (column->nulls)
        column->nulls[batch->count] = is_null;
    if (column->width > 0) {
        memcpy((uint8_t *)column->values + batch->count * column->width, value->data,
               column->width);
    } else {
        buf_append(&column->bytes, value->data, value->len);
        column_end_value(column, batch->count);
    }
    return true;
}

bool paimon_row_decode(struct span row, struct batch *batch)
{
    size_t field_count = batch->schema->field_count;
    struct buf value = {0};
    bool ok = true;

    if (row.len < COUNT_BYTES + fixed_bytes(field_count) ||
        load_be(row.data, COUNT_BYTES) != field_count)
        return false;
    row = (struct span){row.data + COUNT_BYTES, row.len - COUNT_BYTES};
    batch_reserve(batch, 1);
    for (size_t i = 0; ok && i < field_count; i++)
        ok = decode_field(row, i, batch, &value);
    if (ok)
        batch->count++;
    else
        batch_truncate(batch, batch->count);
    buf_free(&value);
    return ok;
}
