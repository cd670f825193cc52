#include "format/thrift_binary.h"

#include "base/alloc.h"
#include "base/bytes.h"

#define MAX_DEPTH 32
#define CALL 0x80010001U
#define REPLY 0x80010002U
#define EXCEPTION 0x80010003U

/* 0 for those of no fixed width. */
static size_t width_of(enum wire_type type)
{
    switch (type) {
    case WIRE_BOOL:
    case WIRE_I8:
        return 1;
    case WIRE_I16:
        return 2;
    case WIRE_I32:
        return 4;
    case WIRE_I64:
    case WIRE_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

static void put_number(struct buf *out, uint64_t value, size_t width)
{
    store_be(buf_reserve(out, width), value, width);
    out->len += width;
}

static void put_header(struct buf *out, int id, enum wire_type type)
{
    buf_append_byte(out, (uint8_t)type);
    put_number(out, (uint64_t)id, 2);
}

static void put_bare_text(struct buf *out, const char *text)
{
    put_number(out, strlen(text), 4);
    buf_append_text(out, text);
}

void wire_put_integer(struct buf *out, int id, enum wire_type type, int64_t value)
{
    put_header(out, id, type);
    put_number(out, (uint64_t)value, MAX(width_of(type), 1));
}

void wire_put_text(struct buf *out, int id, const char *text)
{
    put_header(out, id, WIRE_TEXT);
    put_bare_text(out, text);
}

void wire_put_map(struct buf *out, int id, const struct properties *map)
{
    put_header(out, id, WIRE_MAP);
    buf_append_byte(out, WIRE_TEXT);
    buf_append_byte(out, WIRE_TEXT);
    put_number(out, map->keys.count, 4);
    for (size_t i = 0; i < map->keys.count; i++) {
        put_bare_text(out, map->keys.items[i]);
        put_bare_text(out, map->values.items[i]);
    }
}

void wire_put_struct(struct buf *out, int id)
{
    put_header(out, id, WIRE_STRUCT);
}

void wire_put_list(struct buf *out, int id, enum wire_type type, size_t count)
{
    put_header(out, id, WIRE_LIST);
    buf_append_byte(out, (uint8_t)type);
    put_number(out, count, 4);
}

void wire_put_copy(struct buf *out, struct wire_value field)
{
    put_header(out, field.id, field.type);
    buf_append(out, field.bytes.data, field.bytes.len);
}

void wire_end(struct buf *out)
{
    buf_append_byte(out, WIRE_NONE);
}

void wire_begin_call(struct buf *out, const char *method, int32_t number)
{
    put_number(out, CALL, 4);
    put_bare_text(out, method);
    put_number(out, (uint32_t)number, 4);
}

struct scanner {
    struct span bytes;
    const struct wire_source *source; /* NULL if `bytes` is all there is. */
    size_t at;
    bool failed;
};

static bool pass(struct scanner *in, uint64_t len)
{
    const struct wire_source *source = in->source;

    in->failed |= len > WIRE_MAX_MESSAGE - in->at;
    while (!in->failed && in->bytes.len - in->at < len) {
        in->failed = !source || !source->more || !source->more(source->context, source->bytes);
        if (source)
            in->bytes = buf_span(source->bytes);
    }
    if (!in->failed)
        in->at += len;
    return !in->failed;
}

static uint64_t take(struct scanner *in, size_t width)
{
    return pass(in, width) ? load_be(in->bytes.data + in->at - width, width) : 0;
}

/* Gives the number of values that follow. */
static uint64_t take_container(struct scanner *in, enum wire_type type, enum wire_type types[2])
{
    types[0] = (enum wire_type)take(in, 1);
    types[1] = type == WIRE_MAP ? (enum wire_type)take(in, 1) : types[0];
    return take(in, 4) * (type == WIRE_MAP ? 2 : 1);
}

/* Every value takes a byte or more, so no count can outlast the input. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void skip(struct scanner *in, enum wire_type type, unsigned depth)
{
    enum wire_type types[2];

    in->failed |= depth > MAX_DEPTH;
    if (width_of(type) > 0) {
        pass(in, width_of(type));
    } else if (type == WIRE_TEXT) {
        pass(in, take(in, 4));
    } else if (type == WIRE_STRUCT) {
        while ((types[0] = (enum wire_type)take(in, 1)) != WIRE_NONE && pass(in, 2))
            skip(in, types[0], depth + 1);
    } else if (type == WIRE_MAP || type == WIRE_SET || type == WIRE_LIST) {
        for (uint64_t left = take_container(in, type, types); left > 0 && !in->failed; left--)
            skip(in, types[left % 2], depth + 1);
    } else {
        in->failed = true;
    }
}

bool wire_read_reply(const struct wire_source *source, struct wire_reply *reply)
{
    struct scanner in = {.bytes = buf_span(source->bytes), .source = source};
    uint64_t kind = take(&in, 4);

    if (kind != REPLY && kind != EXCEPTION)
        return false;
    skip(&in, WIRE_TEXT, 0);
    reply->number = (int32_t)take(&in, 4);
    reply->is_exception = kind == EXCEPTION;

    size_t start = in.at;

    skip(&in, WIRE_STRUCT, 0);
    reply->body =
        (struct wire_value){.type = WIRE_STRUCT, .bytes = {in.bytes.data + start, in.at - start}};
    return !in.failed;
}

struct wire_items wire_items_of(struct wire_value container)
{
    struct wire_items items = {.is_struct = container.type == WIRE_STRUCT};
    struct scanner in = {.bytes = container.bytes};

    if (container.type < WIRE_STRUCT)
        return items;
    if (!items.is_struct)
        items.left = take_container(&in, container.type, items.types);
    items.rest = (struct span){container.bytes.data + in.at, container.bytes.len - in.at};
    return items;
}

bool wire_next(struct wire_items *items)
{
    struct scanner in = {.bytes = items->rest};
    struct wire_value *item = &items->item;

    if (items->is_struct) {
        item->type = (enum wire_type)take(&in, 1);
        item->id = (int16_t)take(&in, 2);
    } else if (items->left > 0) {
        item->type = items->types[items->left-- % 2];
    } else {
        return false;
    }

    size_t start = in.at;

    skip(&in, item->type, 0);
    if (in.failed)
        return false;
    item->bytes = (struct span){in.bytes.data + start, in.at - start};
    items->rest = (struct span){in.bytes.data + in.at, in.bytes.len - in.at};
    return true;
}

struct wire_value wire_field(struct wire_value structure, int id)
{
    for (struct wire_items items = wire_items_of(structure);
         items.is_struct && wire_next(&items);) {
        if (items.item.id == id)
            return items.item;
    }
    return (struct wire_value){0};
}

int64_t wire_integer(struct wire_value value)
{
    size_t width = width_of(value.type);
    size_t spare = 64 - 8 * width;

    return width > 0 ? (int64_t)(load_be(value.bytes.data, width) << spare) >> spare : 0;
}

static struct span text_of(struct wire_value value)
{
    return value.type == WIRE_TEXT ? (struct span){value.bytes.data + 4, value.bytes.len - 4}
                                   : span_of_text("");
}

char *wire_text(struct wire_value value)
{
    struct span text = text_of(value);

    return xstrndup((const char *)text.data, text.len);
}

bool wire_text_is(struct wire_value value, const char *text)
{
    return span_equal(text_of(value), span_of_text(text));
}

void wire_properties(struct wire_value value, struct properties *map)
{
    for (struct wire_items items = wire_items_of(value); wire_next(&items);) {
        struct wire_value key = items.item;

        if (!wire_next(&items))
            break;
        strings_adopt(&map->keys, wire_text(key));
        strings_adopt(&map->values, wire_text(items.item));
    }
}
