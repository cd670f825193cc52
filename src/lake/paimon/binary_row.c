/* A row is a header of null bits, an 8-byte slot for each field, then the values that fit no slot
 * (their tails), each padded with zeros to a multiple of 8 bytes. */
#include "lake/paimon/binary_row.h"

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/murmur3.h"
#include "base/utf8.h"
#include "lake/single_value.h"

#define COUNT_BYTES 4
#define WORD 8
#define KIND_BITS 8 /* The header starts with the row's kind, which is 0. */
#define INLINE_MARK 0x80
#define MICROS_PER_MILLI 1000
#define NANOS_PER_MICRO 1000
#define HASH_SEED 42
#define HASH_CHUNK 256

enum layout {
    LAYOUT_1,
    LAYOUT_2,
    LAYOUT_4,
    LAYOUT_8,
    LAYOUT_MILLIS,
    LAYOUT_FINE_TIME,    /* Nanoseconds in the slot, milliseconds in the tail. */
    LAYOUT_WIDE_DECIMAL, /* The shortest big-endian form, in a tail of 16 bytes. */
    LAYOUT_BYTES,
};

static enum layout layout_of(const struct field *field)
{
    size_t width = type_width(field->type);

    if (field->type.id == TYPE_TIMESTAMP || field->type.id == TYPE_TIMESTAMPTZ)
        return field_time_precision(field) <= MILLIS_PRECISION ? LAYOUT_MILLIS : LAYOUT_FINE_TIME;
    if (width == 1 || field->detail.form == FORM_TINYINT)
        return LAYOUT_1;
    if (field->detail.form == FORM_SMALLINT)
        return LAYOUT_2;
    if (width == 0)
        return LAYOUT_BYTES;
    if (width == sizeof(int128))
        return LAYOUT_WIDE_DECIMAL;
    return width == sizeof(int32_t) ? LAYOUT_4 : LAYOUT_8;
}

static size_t header_bytes(size_t field_count)
{
    return (field_count + KIND_BITS + 63) / 64 * WORD;
}

static size_t fixed_bytes(size_t field_count)
{
    return header_bytes(field_count) + field_count * WORD;
}

static size_t padded(size_t len)
{
    return (len + WORD - 1) / WORD * WORD;
}

static const struct column *column_for(const struct batch *batch, const struct field *field)
{
    return &batch->columns[schema_find_id(batch->schema, field->id)];
}

/* A null reads as zero. */
static ALWAYS_INLINE uint64_t bits_of(struct paimon_value value, size_t width)
{
    return value.is_null ? 0 : load_le(value.bytes.data, width);
}

static ALWAYS_INLINE int64_t millis_of(struct paimon_value value)
{
    return floor_divide((int64_t)bits_of(value, WORD), MICROS_PER_MILLI);
}

static ALWAYS_INLINE size_t decimal_length(struct paimon_value value)
{
    int128 number;

    if (value.is_null)
        return 0;
    memcpy(&number, value.bytes.data, sizeof number);

    uint128 magnitude = (uint128)(number < 0 ? ~number : number);
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits =
        high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);

    return (size_t)bits / 8 + 1;
}

/* Loads under 8 bytes without a call to memcpy. */
static ALWAYS_INLINE uint64_t load_short(const uint8_t *data, size_t len)
{
    if (len >= 4)
        return load_le(data, 4) | load_le(data + len - 4, 4) << 8 * (len - 4);
    if (len == 0)
        return 0;
    return data[0] | (uint64_t)data[len / 2] << 8 * (len / 2) |
           (uint64_t)data[len - 1] << 8 * (len - 1);
}

/* The slot of a value whose tail of `room` bytes goes at the row's end. */
static ALWAYS_INLINE uint64_t place_tail(uint32_t *row_end, size_t room, uint64_t low_half)
{
    uint64_t slot = (uint64_t)*row_end << 32 | low_half;

    *row_end += (uint32_t)room;
    return slot;
}

static ALWAYS_INLINE uint64_t slot_of(enum layout layout, struct paimon_value value,
                                      uint32_t *row_end)
{
    size_t len = value.bytes.len;

    switch (layout) {
    case LAYOUT_1:
    case LAYOUT_2:
    case LAYOUT_4:
    case LAYOUT_8:
        return bits_of(value, (size_t)1 << layout);
    case LAYOUT_MILLIS:
        return (uint64_t)millis_of(value);
    case LAYOUT_FINE_TIME:
        return place_tail(row_end, WORD,
                          (bits_of(value, WORD) - (uint64_t)millis_of(value) * MICROS_PER_MILLI) *
                              NANOS_PER_MICRO);
    case LAYOUT_WIDE_DECIMAL:
        return place_tail(row_end, sizeof(int128), decimal_length(value));
    case LAYOUT_BYTES:
        break;
    }
    if (value.is_null)
        return 0;
    if (len >= WORD)
        return place_tail(row_end, padded(len), len);
    return load_short(value.bytes.data, len) | (uint64_t)(INLINE_MARK | len) << 56;
}

/* Before its padding. It may lie in `scratch`. */
static ALWAYS_INLINE struct span tail_of(enum layout layout, struct paimon_value value,
                                         uint8_t scratch[sizeof(int128)])
{
    if (layout == LAYOUT_FINE_TIME) {
        int64_t millis = millis_of(value);

        memcpy(scratch, &millis, WORD);
        return (struct span){scratch, WORD};
    }
    if (layout == LAYOUT_WIDE_DECIMAL) {
        size_t len = decimal_length(value);

        for (size_t i = 0; i < sizeof(int128); i++)
            scratch[i] = i < len ? value.bytes.data[len - 1 - i] : 0;
        return (struct span){scratch, sizeof(int128)};
    }
    if (layout == LAYOUT_BYTES && !value.is_null && value.bytes.len >= WORD)
        return value.bytes;
    return (struct span){scratch, 0};
}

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

/* The rows are never built: their hashes advance together, a column at a time. */
struct hashing {
    size_t first;
    size_t count;
    uint32_t hashes[HASH_CHUNK];
    uint32_t row_ends[HASH_CHUNK];
};

static ALWAYS_INLINE uint32_t mix_word(uint32_t hash, uint64_t word)
{
    return murmur3_mix(murmur3_mix(hash, (uint32_t)word), (uint32_t)(word >> 32));
}

static void hash_header(const struct schema *fields, const struct batch *batch,
                        struct hashing *hashing)
{
    size_t index = 0;

    for (size_t word = 0; word < header_bytes(fields->field_count) / WORD; word++) {
        uint64_t bits[HASH_CHUNK] = {0};

        for (; index < fields->field_count && (index + KIND_BITS) / 64 == word; index++) {
            const uint8_t *nulls = column_for(batch, &fields->fields[index])->nulls;

            for (size_t i = 0; nulls && i < hashing->count; i++)
                bits[i] |= (uint64_t)nulls[hashing->first + i] << (index + KIND_BITS) % 64;
        }
        for (size_t i = 0; i < hashing->count; i++)
            hashing->hashes[i] = mix_word(hashing->hashes[i], bits[i]);
    }
}

static ALWAYS_INLINE void hash_slots_as(enum layout layout, struct column column,
                                        struct hashing *hashing)
{
    /* A null number is held as zero, which is also its slot. */
    if (layout <= LAYOUT_MILLIS)
        column.nulls = NULL;
    for (size_t i = 0; i < hashing->count; i++) {
        struct paimon_value value = paimon_value_at(&column, hashing->first + i);

        hashing->hashes[i] =
            mix_word(hashing->hashes[i], slot_of(layout, value, &hashing->row_ends[i]));
    }
}

static void hash_slots(enum layout layout, const struct column *column, struct hashing *hashing)
{
    if (layout == LAYOUT_8)
        hash_slots_as(LAYOUT_8, *column, hashing);
    else if (layout == LAYOUT_4)
        hash_slots_as(LAYOUT_4, *column, hashing);
    else if (layout == LAYOUT_BYTES)
        hash_slots_as(LAYOUT_BYTES, *column, hashing);
    else
        hash_slots_as(layout, *column, hashing);
}

static ALWAYS_INLINE void hash_tails_as(enum layout layout, struct column column,
                                        struct hashing *hashing)
{
    for (size_t i = 0; i < hashing->count; i++) {
        uint8_t scratch[sizeof(int128)];
        struct span tail = tail_of(layout, paimon_value_at(&column, hashing->first + i), scratch);
        uint32_t hash = hashing->hashes[i];
        size_t at = 0;

        for (; at + WORD <= tail.len; at += WORD)
            hash = mix_word(hash, load_le(tail.data + at, WORD));
        if (at < tail.len)
            hash = mix_word(hash, load_short(tail.data + at, tail.len - at));
        hashing->hashes[i] = hash;
    }
}

static void hash_chunk(const struct schema *fields, const struct batch *batch,
                       struct hashing *hashing)
{
    for (size_t i = 0; i < hashing->count; i++) {
        hashing->hashes[i] = HASH_SEED;
        hashing->row_ends[i] = (uint32_t)fixed_bytes(fields->field_count);
    }
    hash_header(fields, batch, hashing);
    for (size_t i = 0; i < fields->field_count; i++)
        hash_slots(layout_of(&fields->fields[i]), column_for(batch, &fields->fields[i]), hashing);
    for (size_t i = 0; i < fields->field_count; i++) {
        enum layout layout = layout_of(&fields->fields[i]);
        const struct column *column = column_for(batch, &fields->fields[i]);

        if (layout == LAYOUT_BYTES)
            hash_tails_as(LAYOUT_BYTES, *column, hashing);
        else if (layout > LAYOUT_MILLIS)
            hash_tails_as(layout, *column, hashing);
    }
}

void paimon_hash_rows(const struct schema *fields, const struct batch *batch, size_t first,
                      size_t count, int32_t *hashes)
{
    struct hashing hashing;

    for (size_t done = 0; done < count; done += hashing.count) {
        hashing.first = first + done;
        hashing.count = MIN(count - done, HASH_CHUNK);
        hash_chunk(fields, batch, &hashing);
        for (size_t i = 0; i < hashing.count; i++)
            hashes[done + i] = (int32_t)murmur3_finish(hashing.hashes[i], hashing.row_ends[i]);
    }
}
