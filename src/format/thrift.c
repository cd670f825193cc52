#include "format/thrift.h"

#define MAX_DEPTH 32
#define LONG_LIST 15

static void put_header(struct thrift_writer *writer, int id, enum thrift_type type)
{
    int step = id - writer->last_id;

    if (step > 0 && step <= 15) {
        buf_append_byte(writer->out, (uint8_t)(step << 4 | (int)type));
    } else {
        buf_append_byte(writer->out, (uint8_t)type);
        thrift_put_int_item(writer, id);
    }
    writer->last_id = id;
}

void thrift_put_int_item(struct thrift_writer *writer, int64_t value)
{
    buf_append_varint(writer->out, zigzag_encode(value));
}

void thrift_put_binary_item(struct thrift_writer *writer, struct span value)
{
    buf_append_varint(writer->out, value.len);
    buf_append(writer->out, value.data, value.len);
}

void thrift_put_bool(struct thrift_writer *writer, int id, bool value)
{
    put_header(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(struct thrift_writer *writer, int id, int8_t value)
{
    put_header(writer, id, THRIFT_I8);
    buf_append_byte(writer->out, (uint8_t)value);
}

void thrift_put_i32(struct thrift_writer *writer, int id, int32_t value)
{
    put_header(writer, id, THRIFT_I32);
    thrift_put_int_item(writer, value);
}

void thrift_put_i64(struct thrift_writer *writer, int id, int64_t value)
{
    put_header(writer, id, THRIFT_I64);
    thrift_put_int_item(writer, value);
}

void thrift_put_binary(struct thrift_writer *writer, int id, struct span value)
{
    put_header(writer, id, THRIFT_BINARY);
    thrift_put_binary_item(writer, value);
}

struct thrift_writer thrift_put_struct(struct thrift_writer *writer, int id)
{
    put_header(writer, id, THRIFT_STRUCT);
    return (struct thrift_writer){.out = writer->out};
}

void thrift_put_empty(struct thrift_writer *writer, int id)
{
    struct thrift_writer empty = thrift_put_struct(writer, id);

    thrift_end(&empty);
}

void thrift_put_list(struct thrift_writer *writer, int id, enum thrift_type type, size_t count)
{
    put_header(writer, id, THRIFT_LIST);
    buf_append_byte(writer->out, (uint8_t)(MIN(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST)
        buf_append_varint(writer->out, count);
}

void thrift_end(struct thrift_writer *writer)
{
    buf_append_byte(writer->out, THRIFT_STOP);
}

static void reject(struct cursor *in)
{
    in->overrun = true;
    in->left = 0;
}

/* Every item takes at least a byte. */
static size_t checked_count(struct cursor *in, uint64_t count)
{
    if (count <= in->left)
        return count;
    reject(in);
    return 0;
}

static size_t read_list_header(struct cursor *in, enum thrift_type *type)
{
    uint64_t header = cursor_le(in, 1);

    *type = (enum thrift_type)(header & 15);
    return checked_count(in, header >> 4 == LONG_LIST ? cursor_varint(in) : header >> 4);
}

static bool next_at_depth(struct thrift_field *field, unsigned depth);
static void skip_value(struct cursor *in, enum thrift_type type, unsigned depth);

static void skip_list(struct cursor *in, unsigned depth)
{
    enum thrift_type type;

    for (size_t left = read_list_header(in, &type); left > 0 && !in->overrun; left--)
        skip_value(in, type, depth);
}

static void skip_map(struct cursor *in, unsigned depth)
{
    size_t left = checked_count(in, cursor_varint(in));
    uint64_t types = left > 0 ? cursor_le(in, 1) : 0;

    for (; left > 0 && !in->overrun; left--) {
        skip_value(in, (enum thrift_type)(types >> 4), depth);
        skip_value(in, (enum thrift_type)(types & 15), depth);
    }
}

static void skip_value(struct cursor *in, enum thrift_type type, unsigned depth)
{
    struct thrift_field field = {.in = in};

    switch (depth < MAX_DEPTH ? type : THRIFT_STOP) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
    case THRIFT_I8:
        cursor_take(in, 1);
        break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        cursor_varint(in);
        break;
    case THRIFT_DOUBLE:
        cursor_take(in, 8);
        break;
    case THRIFT_UUID:
        cursor_take(in, 16);
        break;
    case THRIFT_BINARY:
        cursor_take(in, cursor_varint(in));
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        skip_list(in, depth + 1);
        break;
    case THRIFT_MAP:
        skip_map(in, depth + 1);
        break;
    case THRIFT_STRUCT:
        while (next_at_depth(&field, depth + 1))
            ;
        break;
    default:
        reject(in);
    }
}

static bool next_at_depth(struct thrift_field *field, unsigned depth)
{
    /* A boolean field has its value in its header. */
    if (field->unread > THRIFT_FALSE)
        skip_value(field->in, field->unread, depth);

    uint64_t header = cursor_le(field->in, 1);

    field->unread = (enum thrift_type)(header & 15);
    if (field->unread == THRIFT_STOP)
        return false;
    field->id = (int16_t)(header >> 4 ? field->id + (int)(header >> 4)
                                      : zigzag_decode(cursor_varint(field->in)));
    return !field->in->overrun;
}

bool thrift_next(struct thrift_field *field)
{
    return next_at_depth(field, 0);
}

static struct cursor *take_value(struct thrift_field *field, enum thrift_type type)
{
    if (field->unread != type)
        reject(field->in);
    field->unread = THRIFT_STOP;
    return field->in;
}

bool thrift_bool(struct thrift_field *field)
{
    bool value = field->unread == THRIFT_TRUE;

    take_value(field, value ? THRIFT_TRUE : THRIFT_FALSE);
    return value;
}

int32_t thrift_i32(struct thrift_field *field)
{
    int64_t value = zigzag_decode(cursor_varint(take_value(field, THRIFT_I32)));

    if (value == (int32_t)value)
        return (int32_t)value;
    reject(field->in);
    return 0;
}

int64_t thrift_i64(struct thrift_field *field)
{
    return zigzag_decode(cursor_varint(take_value(field, THRIFT_I64)));
}

struct span thrift_binary(struct thrift_field *field)
{
    struct cursor *in = take_value(field, THRIFT_BINARY);

    return cursor_take(in, cursor_varint(in));
}

struct thrift_field thrift_struct(struct thrift_field *field)
{
    return (struct thrift_field){.in = take_value(field, THRIFT_STRUCT)};
}

size_t thrift_struct_list(struct thrift_field *field)
{
    enum thrift_type type;
    size_t count = read_list_header(take_value(field, THRIFT_LIST), &type);

    if (count == 0 || type == THRIFT_STRUCT)
        return count;
    reject(field->in);
    return 0;
}

int thrift_choice(struct thrift_field choices)
{
    while (thrift_next(&choices))
        ;
    return choices.id;
}
