#include "lake/iceberg/partition.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/utf8.h"
#include "lake/iceberg/transform.h"
#include "row/key_sort.h"

#define MAX_FOLDER_LEVELS 6
#define MAX_FOLDER_TEXT 48

/* One field, all of them its key, for each partition field that is not void. */
static void describe_values(struct schema *values, const struct iceberg_spec *spec,
                            const struct schema *source)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];

        if (field->transform == TRANSFORM_VOID)
            continue;
        schema_add_key(values, values->field_count);
        schema_add_field(
            values,
            (struct field){
                .id = (int32_t)i,
                .name = field->name,
                .type = field->type,
                .nullable = source->fields[schema_find_id(source, field->source_id)].nullable,
            });
    }
}

static void evaluate(struct batch *values, const struct iceberg_spec *spec,
                     const struct batch *batch)
{
    batch_reserve(values, batch->count);
    for (size_t i = 0; i < values->schema->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[values->schema->fields[i].id];
        size_t source = schema_find_id(batch->schema, field->source_id);

        transform_column(field, batch->schema->fields[source].type, &batch->columns[source],
                         batch->count, &values->columns[i]);
    }
    values->count = batch->count;
}

static void add_partition(struct partitions *partitions, const struct iceberg_spec *spec,
                          const struct batch *values, uint32_t *rows, size_t count)
{
    struct partition *partition = ARRAY_PUSH(partitions->items, partitions->count);
    const struct column *next = values->columns;

    partition->rows = rows;
    partition->row_count = count;
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct column *column = spec->fields[i].transform == TRANSFORM_VOID ? NULL : next++;

        if (!column || column_is_null(column, rows[0]))
            iceberg_tuple_add_null(&partition->tuple);
        else if (column->width == 0)
            iceberg_tuple_add(&partition->tuple, column_span(column, rows[0]));
        else
            iceberg_tuple_add(
                &partition->tuple,
                (struct span){(uint8_t *)column->values + rows[0] * column->width, column->width});
    }
}

static void split_by_values(struct partitions *partitions, const struct iceberg_spec *spec,
                            const struct batch *values, uint32_t *rows, size_t count)
{
    struct keys keys;

    keys_init(&keys, values->schema);
    keys_encode(&keys, values, 0, values->count);

    uint8_t *is_last = keys_sort(&keys, rows, count);

    for (size_t first = 0, i = 0; i < count; i++) {
        if (is_last[i]) {
            add_partition(partitions, spec, values, rows + first, i + 1 - first);
            first = i + 1;
        }
    }
    free(is_last);
    keys_free(&keys);
}

void partitions_split(struct partitions *partitions, const struct iceberg_spec *spec,
                      const struct batch *batch, uint32_t *rows, size_t count)
{
    struct schema schema = {0};
    struct batch values;

    *partitions = (struct partitions){0};
    if (count == 0)
        return;
    describe_values(&schema, spec, batch->schema);
    batch_init(&values, &schema);
    evaluate(&values, spec, batch);
    if (schema.field_count == 0)
        add_partition(partitions, spec, &values, rows, count);
    else
        split_by_values(partitions, spec, &values, rows, count);
    batch_free(&values);
    schema_free(&schema);
}

void partitions_free(struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        buf_free(&partitions->items[i].tuple);
    free(partitions->items);
    *partitions = (struct partitions){0};
}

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

static void append_decimal(struct buf *out, int128 value, size_t scale)
{
    char digits[DECIMAL_MAX_PRECISION + 2];
    size_t count = 0;

    for (uint128 rest = value < 0 ? -(uint128)value : (uint128)value; rest > 0 || count <= scale;
         rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    if (value < 0)
        buf_append_byte(out, '-');
    for (; count > 0; count--) {
        if (count == scale)
            buf_append_byte(out, '.');
        buf_append_byte(out, digits[count - 1]);
    }
}

static int128 load_signed(struct span value)
{
    int128 number = value.data[value.len - 1] < 0x80 ? 0 : -1;

    memcpy(&number, value.data, value.len);
    return number;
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
        append_decimal(out, number, field->type.scale);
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
    float single;
    double real;

    if (type_width(field->type) == 0) {
        append_escaped(out, value);
    } else if (field->type.id == TYPE_BOOLEAN) {
        buf_append_text(out, value.data[0] ? "true" : "false");
    } else if (field->type.id == TYPE_FLOAT) {
        memcpy(&single, value.data, sizeof single);
        buf_printf(out, "%g", single);
    } else if (field->type.id == TYPE_DOUBLE) {
        memcpy(&real, value.data, sizeof real);
        buf_printf(out, "%g", real);
    } else {
        append_number(out, field, load_signed(value));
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
