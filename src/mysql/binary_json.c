#include "mysql/binary_json.h"

#include <math.h>

#include "base/digits.h"
#include "base/double_text.h"
#include "mysql/decimal.h"
#include "mysql/moment.h"

#define BASE64_LINE_BYTES 57

enum value_type {
    VALUE_SMALL_OBJECT,
    VALUE_LARGE_OBJECT,
    VALUE_SMALL_ARRAY,
    VALUE_LARGE_ARRAY,
    VALUE_LITERAL,
    VALUE_INT16,
    VALUE_UINT16,
    VALUE_INT32,
    VALUE_UINT32,
    VALUE_INT64,
    VALUE_UINT64,
    VALUE_DOUBLE,
    VALUE_STRING,
    VALUE_OPAQUE = 15,
};

struct printer {
    struct buf *out;
    struct json_dialect dialect;
    size_t unspent; /* A sound document uses no byte twice; this stops one that does. */
    unsigned depth;
};

static bool print_value(struct printer *printer, uint64_t type, struct span data);

static bool spend(struct printer *printer, uint64_t bytes)
{
    if (bytes > printer->unspent)
        return false;
    printer->unspent -= bytes;
    return true;
}

static void print_escape(struct printer *printer, uint8_t byte)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};

    if (letters[byte]) {
        buf_append_byte(printer->out, '\\');
        buf_append_byte(printer->out, (uint8_t)letters[byte]);
    } else if (byte == 0x1f && printer->dialect.bare_unit_separator) {
        buf_append_byte(printer->out, byte);
    } else {
        buf_append_text(printer->out, "\\u00");
        buf_append_hex(printer->out, (struct span){&byte, 1});
    }
}

static bool print_string(struct printer *printer, struct span text)
{
    size_t start = 0;

    if (!spend(printer, text.len))
        return false;
    buf_append_byte(printer->out, '"');
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];

        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buf_append(printer->out, text.data + start, i - start);
        print_escape(printer, byte);
        start = i + 1;
    }
    buf_append(printer->out, text.data + start, text.len - start);
    buf_append_byte(printer->out, '"');
    return true;
}

static bool print_base64(struct printer *printer, uint64_t wire, struct span bytes)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buf *out = printer->out;

    if (!spend(printer, bytes.len))
        return false;
    buf_printf(out, "\"base64:type%u:", (unsigned)wire);
    for (size_t at = 0; at < bytes.len; at += 3) {
        size_t len = MIN(bytes.len - at, 3);
        uint64_t bits = load_be(bytes.data + at, len) << 8 * (3 - len);

        if (at > 0 && at % BASE64_LINE_BYTES == 0)
            buf_append_text(out, printer->dialect.bare_base64_newlines ? "\n" : "\\n");
        for (size_t i = 0; i < 4; i++)
            buf_append_byte(out, i <= len ? (uint8_t)alphabet[bits >> 6 * (3 - i) & 63] : '=');
    }
    buf_append_byte(out, '"');
    return true;
}

static bool print_decimal(struct printer *printer, struct span bytes)
{
    struct decimal_layout layout;

    return bytes.len > 2 && decimal_layout_init(&layout, bytes.data[0], bytes.data[1]) &&
           layout.size == bytes.len - 2 &&
           decimal_append_stored(&layout, bytes.data + 2, false, printer->out);
}

static bool print_moment(struct printer *printer, enum column_kind kind, struct span bytes)
{
    if (bytes.len != 8)
        return false;

    uint64_t packed = load_le(bytes.data, 8);
    struct moment moment = moment_of_packed_time((int64_t)packed);

    if (kind != COLUMN_TIME)
        moment = moment_of_packed_datetime(packed >> MOMENT_FRACTION_BITS, moment.micros);
    buf_append_byte(printer->out, '"');
    moment_append(&moment, kind, MAX_FRACTION_DIGITS, printer->out);
    buf_append_byte(printer->out, '"');
    return true;
}

/* A value of an SQL type that JSON has no word for. */
static bool print_opaque(struct printer *printer, struct cursor *cursor)
{
    uint64_t wire = cursor_le(cursor, 1);
    struct span bytes = cursor_take(cursor, cursor_varint(cursor));

    if (wire == WIRE_DECIMAL)
        return print_decimal(printer, bytes);
    if (wire == WIRE_DATE || wire == WIRE_TIME)
        return print_moment(printer, wire == WIRE_DATE ? COLUMN_DATE : COLUMN_TIME, bytes);
    if (wire == WIRE_DATETIME || wire == WIRE_TIMESTAMP)
        return print_moment(printer, COLUMN_DATETIME, bytes);
    if (wire == WIRE_VAR_STRING && !printer->dialect.opaque_var_strings)
        return print_string(printer, bytes);
    return print_base64(printer, wire, bytes);
}

static bool print_double(struct printer *printer, uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value))
        return false;
    if (double_text_append(value, printer->out) && !printer->dialect.bare_whole_doubles)
        buf_append_text(printer->out, ".0");
    return true;
}

static bool print_literal(struct printer *printer, uint64_t literal)
{
    static const char *const words[] = {"null", "true", "false"};

    if (literal >= COUNT_OF(words))
        return false;
    buf_append_text(printer->out, words[literal]);
    return true;
}

/* The types come in pairs, signed then unsigned, of 2, 4 and 8 bytes. */
static bool print_integer(struct printer *printer, uint64_t type, struct cursor *cursor)
{
    size_t size = type <= VALUE_UINT16 ? 2 : type <= VALUE_UINT32 ? 4 : 8;
    uint64_t bits = cursor_le(cursor, size);

    if ((type - VALUE_INT16) % 2 == 0)
        digits_append_signed(printer->out, sign_extend(bits, size));
    else
        digits_append(printer->out, bits);
    return true;
}

static bool print_key(struct printer *printer, struct span container, struct cursor *entries,
                      size_t width)
{
    uint64_t offset = cursor_le(entries, width);
    uint64_t len = cursor_le(entries, 2);

    if (offset + len > container.len ||
        !print_string(printer, (struct span){container.data + offset, len}))
        return false;
    buf_append_text(printer->out, ": ");
    return true;
}

/* An entry holds a value that fits, and otherwise its offset. */
static bool print_entry(struct printer *printer, struct span container, struct cursor *entries,
                        size_t width)
{
    uint64_t type = cursor_le(entries, 1);

    if (type >= VALUE_LITERAL && type <= (width == 2 ? VALUE_UINT16 : VALUE_UINT32))
        return print_value(printer, type, cursor_take(entries, width));

    uint64_t offset = cursor_le(entries, width);

    return offset < container.len &&
           print_value(printer, type,
                       (struct span){container.data + offset, container.len - offset});
}

/* A count, a size, an object's key entries, the value entries, then what they point to. */
static bool print_container(struct printer *printer, uint64_t type, struct span data)
{
    bool is_object = type <= VALUE_LARGE_OBJECT;
    size_t width = type == VALUE_LARGE_OBJECT || type == VALUE_LARGE_ARRAY ? 4 : 2;
    struct cursor header = cursor_of(data);
    uint64_t count = cursor_le(&header, width);
    struct span container = {data.data, cursor_le(&header, width)};
    struct cursor keys = cursor_of(cursor_take(&header, is_object ? count * (width + 2) : 0));
    struct cursor values = cursor_of(cursor_take(&header, count * (width + 1)));

    if (header.overrun || container.len > data.len || !spend(printer, data.len - header.left) ||
        ++printer->depth > JSON_MAX_DEPTH)
        return false;
    buf_append_byte(printer->out, is_object ? '{' : '[');
    for (uint64_t i = 0; i < count; i++) {
        if (i > 0)
            buf_append_text(printer->out, ", ");
        if ((is_object && !print_key(printer, container, &keys, width)) ||
            !print_entry(printer, container, &values, width))
            return false;
    }
    buf_append_byte(printer->out, is_object ? '}' : ']');
    printer->depth--;
    return true;
}

static bool print_value(struct printer *printer, uint64_t type, struct span data)
{
    struct cursor cursor = cursor_of(data);
    bool ok = false;

    if (type <= VALUE_LARGE_ARRAY)
        ok = print_container(printer, type, data);
    else if (type == VALUE_LITERAL)
        ok = print_literal(printer, cursor_le(&cursor, 1));
    else if (type <= VALUE_UINT64)
        ok = print_integer(printer, type, &cursor);
    else if (type == VALUE_DOUBLE)
        ok = print_double(printer, cursor_le(&cursor, 8));
    else if (type == VALUE_STRING)
        ok = print_string(printer, cursor_take(&cursor, cursor_varint(&cursor)));
    else if (type == VALUE_OPAQUE)
        ok = print_opaque(printer, &cursor);
    return ok && !cursor.overrun;
}

bool binary_json_append(struct span document, struct json_dialect dialect, struct buf *out)
{
    struct printer printer = {.out = out, .dialect = dialect, .unspent = document.len};

    /* What a NOT NULL column holds when it was given no value. */
    if (document.len == 0)
        return print_literal(&printer, 0);
    return print_value(&printer, document.data[0],
                       (struct span){document.data + 1, document.len - 1});
}
