/* Numbers are big-endian with the sign bit flipped. A nullable field starts with a byte that is 0
 * for NULL. Text in the last field is left as it is; elsewhere each 00 becomes 00 FF and the value
 * ends with 00 00, so that a shorter value sorts first whatever follows it.
 */
#include "row/keys.h"

#include "base/alloc.h"

#define TERMINATOR_BYTES 2
#define PREFETCH_KEYS 16

/* Where the next field of each new key goes. */
struct places {
    uint8_t *base;
    size_t stride;    /* If the keys have one width. */
    uint32_t *moving; /* Otherwise: an offset from `base` for each key. */
};

static const struct field *key_field(const struct schema *schema, size_t i)
{
    return &schema->fields[schema->key[i]];
}

void keys_init(struct keys *keys, const struct schema *schema)
{
    *keys = (struct keys){.schema = schema};
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t width = type_width(key_field(schema, i)->type);

        if (width == 0) {
            keys->width = 0;
            break;
        }
        keys->width += width + key_field(schema, i)->nullable;
    }
    keys_clear(keys);
}

void keys_free(struct keys *keys)
{
    buf_free(&keys->bytes);
    buf_free(&keys->offsets);
    keys->count = 0;
}

void keys_clear(struct keys *keys)
{
    keys->count = keys->bytes.len = keys->offsets.len = 0;
    if (keys->width == 0)
        buf_append_le(&keys->offsets, 0, sizeof(uint32_t));
}

size_t keys_bytes(const struct keys *keys)
{
    return keys->bytes.len + keys->offsets.len;
}

static ALWAYS_INLINE void put_number(uint8_t *to, const uint8_t *from, size_t width, bool is_float)
{
    size_t high = MIN(width, 8);
    uint64_t sign = UINT64_C(1) << (8 * high - 1);
    uint64_t value = load_le(from + width - high, high);

    store_be(to, is_float && (value & sign) ? ~value : value ^ sign, high);
    if (width > high)
        store_be(to + high, load_le(from, 8), 8);
}

static ALWAYS_INLINE void put_width(struct places places, const uint8_t *values, size_t count,
                                    size_t width, bool is_float)
{
    if (!places.moving) {
        for (size_t i = 0; i < count; i++)
            put_number(places.base + i * places.stride, values + i * width, width, is_float);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        put_number(places.base + places.moving[i], values + i * width, width, is_float);
        places.moving[i] += width;
    }
}

static void put_numbers(struct places *places, struct type type, const uint8_t *values,
                        size_t count)
{
    size_t width = type_width(type);

    if (type.id == TYPE_FLOAT)
        put_width(*places, values, count, 4, true);
    else if (type.id == TYPE_DOUBLE)
        put_width(*places, values, count, 8, true);
    else if (width == 1)
        put_width(*places, values, count, 1, false);
    else if (width == 4)
        put_width(*places, values, count, 4, false);
    else if (width == 8)
        put_width(*places, values, count, 8, false);
    else
        put_width(*places, values, count, 16, false);
    if (!places->moving)
        places->base += width;
}

static void put_presence(struct places *places, const uint8_t *nulls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        places->base[places->moving ? places->moving[i]++ : i * places->stride] = !nulls[i];
    if (!places->moving)
        places->base++;
}

static size_t count_zeros(struct span text)
{
    size_t zeros = 0;

    for (size_t i = 0; i < text.len; i++)
        zeros += text.data[i] == 0;
    return zeros;
}

/* Gives the bytes written. */
static size_t put_escaped(uint8_t *to, struct span text)
{
    size_t len = 0;

    for (size_t i = 0; i < text.len; i++) {
        to[len++] = text.data[i];
        if (text.data[i] == 0)
            to[len++] = 0xff;
    }
    return len;
}

/* One search of the whole column spares nearly every column the work of escaping. */
static bool needs_escapes(const struct column *column, size_t first, size_t count)
{
    const uint32_t *offsets = column->offsets + first;

    return memchr(column->bytes.data + offsets[0], 0, offsets[count] - offsets[0]) != NULL;
}

static void put_texts(struct places *places, const struct column *column, size_t first,
                      size_t count, bool is_last)
{
    bool escape = !is_last && needs_escapes(column, first, count);

    for (size_t i = 0; i < count; i++) {
        struct span text = column_span(column, first + i);
        uint8_t *to = places->base + places->moving[i];

        if (escape)
            text.len = put_escaped(to, text);
        else
            memcpy(to, text.data, text.len);
        if (!is_last) {
            memset(to + text.len, 0, TERMINATOR_BYTES);
            text.len += TERMINATOR_BYTES;
        }
        places->moving[i] += text.len;
    }
}

static const struct column *key_column(const struct keys *keys, const struct batch *batch, size_t i)
{
    return &batch->columns[schema_find_id(batch->schema, key_field(keys->schema, i)->id)];
}

/* Fills `starts` with where each new key begins, and gives the length of them all. */
static size_t lay_out(const struct keys *keys, const struct batch *batch, size_t first,
                      size_t count, uint32_t *starts)
{
    size_t fixed = 0;
    size_t end = keys->bytes.len;

    memset(starts, 0, count * sizeof *starts);
    for (size_t k = 0; k < keys->schema->key_count; k++) {
        const struct column *column = key_column(keys, batch, k);

        fixed += column->width + key_field(keys->schema, k)->nullable;
        if (column->width > 0)
            continue;
        for (size_t i = 0; i < count; i++)
            starts[i] += column_span(column, first + i).len;
        if (k + 1 == keys->schema->key_count)
            continue;
        fixed += TERMINATOR_BYTES;
        if (!needs_escapes(column, first, count))
            continue;
        for (size_t i = 0; i < count; i++)
            starts[i] += count_zeros(column_span(column, first + i));
    }
    for (size_t i = 0; i < count; i++) {
        size_t len = starts[i] + fixed;

        starts[i] = (uint32_t)end;
        end += len;
    }
    return end - keys->bytes.len;
}

void keys_encode(struct keys *keys, const struct batch *batch, size_t first, size_t count)
{
    struct places places = {.stride = keys->width};
    size_t len = count * keys->width;

    if (count == 0)
        return;
    if (keys->width == 0) {
        /* Each start moves on field by field, and so ends up as the key's end offset. */
        places.moving = (uint32_t *)buf_reserve(&keys->offsets, count * sizeof(uint32_t));
        keys->offsets.len += count * sizeof(uint32_t);
        len = lay_out(keys, batch, first, count, places.moving);
    }
    places.base = buf_reserve(&keys->bytes, len + KEY_WORD);
    if (places.moving)
        places.base = keys->bytes.data;
    for (size_t k = 0; k < keys->schema->key_count; k++) {
        const struct field *field = key_field(keys->schema, k);
        const struct column *column = key_column(keys, batch, k);
        const uint8_t *values = column->values;

        if (field->nullable)
            put_presence(&places, column->nulls + first, count);
        if (column->width > 0)
            put_numbers(&places, field->type, values + first * column->width, count);
        else if (places.moving)
            put_texts(&places, column, first, count, k + 1 == keys->schema->key_count);
    }
    keys->bytes.len += len;
    keys->count += count;
}

void keys_add(struct keys *keys, struct span key)
{
    buf_reserve(&keys->bytes, key.len + KEY_WORD);
    buf_append(&keys->bytes, key.data, key.len);
    if (keys->width == 0)
        buf_append_le(&keys->offsets, keys->bytes.len, sizeof(uint32_t));
    keys->count++;
}

void keys_append(struct keys *to, const struct keys *from, size_t first, size_t count)
{
    if (count == 0)
        return;

    const uint8_t *start = keys_at(from, first).data;
    struct span last = keys_at(from, first + count - 1);
    size_t len = (size_t)(last.data + last.len - start);

    if (to->width == 0) {
        const uint32_t *offsets = (const uint32_t *)from->offsets.data + first;
        uint32_t *ends = (uint32_t *)buf_reserve(&to->offsets, count * sizeof *ends);

        for (size_t i = 0; i < count; i++)
            ends[i] = (uint32_t)to->bytes.len + offsets[i + 1] - offsets[0];
        to->offsets.len += count * sizeof *ends;
    }
    buf_reserve(&to->bytes, len + KEY_WORD);
    buf_append(&to->bytes, start, len);
    to->count += count;
}

void keys_of_numbers(struct keys *keys, const uint32_t *numbers, size_t count)
{
    *keys = (struct keys){.width = sizeof *numbers, .count = count};

    uint8_t *room = buf_reserve(&keys->bytes, count * sizeof *numbers + KEY_WORD);

    for (size_t i = 0; i < count; i++)
        store_be(room + i * sizeof *numbers, numbers[i], sizeof *numbers);
    keys->bytes.len = count * sizeof *numbers;
}

void keys_gather(struct keys *to, const struct keys *from, const uint32_t *numbers, size_t count)
{
    if (!keys_are_narrow(from)) {
        buf_reserve(&to->bytes, from->bytes.len / MAX(from->count, 1) * count + KEY_WORD);
        for (size_t i = 0; i < count; i++) {
            if (i + PREFETCH_KEYS < count)
                __builtin_prefetch(keys_at(from, numbers[i + PREFETCH_KEYS]).data);
            keys_add(to, keys_at(from, numbers[i]));
        }
        return;
    }

    size_t width = from->width;
    uint8_t *room = buf_reserve(&to->bytes, count * width + KEY_WORD);

    for (size_t i = 0; i < count; i++)
        memcpy(room + i * width, from->bytes.data + numbers[i] * width, KEY_WORD);
    to->bytes.len += count * width;
    to->count += count;
}

void keys_copy(struct keys *to, const struct keys *from)
{
    *to = (struct keys){.schema = from->schema, .width = from->width, .count = from->count};
    buf_reserve(&to->bytes, from->bytes.len + KEY_WORD);
    buf_append(&to->bytes, from->bytes.data, from->bytes.len);
    buf_append(&to->offsets, from->offsets.data, from->offsets.len);
}

/* Writes the bytes that every key with this first value starts with, or none if that is unknown. */
static void set_bound(struct buf *bound, const struct schema *schema, const struct buf *value)
{
    const struct field *field = key_field(schema, 0);
    size_t width = type_width(field->type);

    bound->len = 0;
    /* Bounds leave out NULL and NaN, and writers disagree on the order of the two zeros. */
    if (!value || field->nullable || field->type.id == TYPE_FLOAT || field->type.id == TYPE_DOUBLE)
        return;
    if (width > 0 && value->len == width) {
        put_numbers(&(struct places){.base = buf_reserve(bound, width)}, field->type, value->data,
                    1);
        bound->len = width;
    } else if (width == 0 && schema->key_count == 1) {
        buf_append(bound, value->data, value->len);
    } else if (width == 0) {
        bound->len = put_escaped(buf_reserve(bound, 2 * value->len), buf_span(value));
    }
}

void key_range_set(struct key_range *range, const struct schema *schema, const struct buf *lower,
                   const struct buf *upper)
{
    set_bound(&range->lower, schema, lower);
    set_bound(&range->upper, schema, upper);
}

static void replace(struct buf *to, const struct buf *from)
{
    to->len = 0;
    buf_append(to, from->data, from->len);
}

void key_range_extend(struct key_range *range, const struct key_range *other)
{
    if (span_compare(buf_span(&other->lower), buf_span(&range->lower)) < 0)
        replace(&range->lower, &other->lower);
    if (key_range_ends_before(range, buf_span(&other->upper)))
        replace(&range->upper, &other->upper);
    else if (!key_range_ends_before(other, buf_span(&range->upper)))
        /* One is a prefix of the other, and the shorter lets more through. */
        range->upper.len = MIN(range->upper.len, other->upper.len);
}

void key_range_copy(struct key_range *to, const struct key_range *from)
{
    replace(&to->lower, &from->lower);
    replace(&to->upper, &from->upper);
}

void key_range_free(struct key_range *range)
{
    buf_free(&range->lower);
    buf_free(&range->upper);
}
