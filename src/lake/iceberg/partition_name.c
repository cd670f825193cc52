/* Spells a partition's values, for its folder and for people. */
#include "lake/iceberg/partition.h"

#include <inttypes.h>

#include "base/calendar.h"
#include "base/utf8.h"
#include "lake/single_value.h"
#include "row/value_text.h"

#define MAX_FOLDER_LEVELS 6
#define MAX_FOLDER_TEXT 48

static void append_date(struct buf *out, int64_t days)
{
    struct civil_date date = calendar_date((int32_t)days);

    buf_printf(out, "%04d-%02d-%02d", date.year, date.month, date.day);
}

static void append_hour(struct buf *out, int64_t hours)
{
    int64_t days = floor_divide(hours, 24);

    append_date(out, days);
    buf_printf(out, "-%02d", (int)(hours - days * 24));
}

static void append_timestamp(struct buf *out, int64_t micros)
{
    int64_t hours = floor_divide(micros, MICROS_PER_HOUR);
    int64_t rest = (micros % MICROS_PER_HOUR + MICROS_PER_HOUR) % MICROS_PER_HOUR;
    int seconds = (int)(rest / MICROS_PER_SECOND);

    append_hour(out, hours);
    buf_printf(out, "-%02d-%02d.%06d", seconds / 60, seconds % 60, (int)(rest % MICROS_PER_SECOND));
}

static void append_number(struct buf *out, const struct iceberg_partition_field *field,
                          int128 number)
{
    int64_t count = (int64_t)number;
    int64_t years = floor_divide(count, 12);

    if (field->transform == TRANSFORM_YEAR)
        buf_printf(out, "%04" PRId64, 1970 + count);
    else if (field->transform == TRANSFORM_MONTH)
        buf_printf(out, "%04" PRId64 "-%02" PRId64, 1970 + years, count - years * 12 + 1);
    else if (field->transform == TRANSFORM_HOUR)
        append_hour(out, count);
    else if (field->type.id == TYPE_DATE)
        append_date(out, count);
    else if (field->type.id == TYPE_TIMESTAMP || field->type.id == TYPE_TIMESTAMPTZ)
        append_timestamp(out, count);
    else
        value_text_append_number(number, field->type.scale, out);
}

static void append_escaped(struct buf *out, struct span text)
{
    size_t limit = out->len + MAX_FOLDER_TEXT;

    for (size_t i = 0; i < text.len && out->len < limit; i++) {
        uint8_t byte = text.data[i];
        uint8_t letter = byte | 0x20;

        if ((letter >= 'a' && letter <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
            byte == '-')
            buf_append_byte(out, byte);
        else
            buf_printf(out, "%%%02X", byte);
    }
}

static void append_value(struct buf *out, const struct iceberg_partition_field *field,
                         struct span value)
{
    if (type_width(field->type) == 0) {
        append_escaped(out, value);
    } else if (field->type.id == TYPE_BOOLEAN) {
        buf_append_text(out, value.data[0] ? "true" : "false");
    } else if (field->type.id == TYPE_FLOAT || field->type.id == TYPE_DOUBLE) {
        buf_printf(out, "%g", single_value_real(value));
    } else {
        append_number(out, field, single_value_integer(value));
    }
}

void partition_append_folder(struct buf *path, const struct iceberg_spec *spec, struct span tuple)
{
    struct cursor rest = cursor_of(tuple);

    for (size_t i = 0; i < MIN(spec->field_count, MAX_FOLDER_LEVELS); i++) {
        struct span value;

        append_escaped(path, span_of_text(spec->fields[i].name));
        buf_append_byte(path, '=');
        if (iceberg_tuple_next(&rest, &value))
            append_value(path, &spec->fields[i], value);
        else
            buf_append_text(path, "null");
        buf_append_byte(path, '/');
    }
}

static void describe_value(struct buf *out, const struct iceberg_partition_field *field,
                           struct span value)
{
    if (field->type.id == TYPE_STRING) {
        utf8_append_printable(out, value);
    } else if (field->type.id == TYPE_BINARY) {
        for (size_t i = 0; i < value.len; i++)
            buf_printf(out, "%02x", value.data[i]);
    } else {
        append_value(out, field, value);
    }
}

void partition_describe(struct buf *out, const struct iceberg_spec *spec, struct span tuple)
{
    struct cursor rest = cursor_of(tuple);
    const char *separator = "";

    for (size_t i = 0; i < spec->field_count; i++) {
        struct span value;
        bool has_value = iceberg_tuple_next(&rest, &value);

        if (spec->fields[i].transform == TRANSFORM_VOID)
            continue;
        buf_printf(out, "%s%s=", separator, spec->fields[i].name);
        if (has_value)
            describe_value(out, &spec->fields[i], value);
        else
            buf_append_text(out, "null");
        separator = "/";
    }
}
