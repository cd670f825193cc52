#include "lake/iceberg/transform.h"

#include "base/calendar.h"
#include "base/murmur3.h"
#include "base/utf8.h"

#define EPOCH_YEAR 1970

bool transform_fits(enum iceberg_transform transform, struct type source)
{
    bool is_timestamp = source.id == TYPE_TIMESTAMP || source.id == TYPE_TIMESTAMPTZ;
    bool is_time = is_timestamp || source.id == TYPE_DATE;
    bool is_exact =
        source.id != TYPE_BOOLEAN && source.id != TYPE_FLOAT && source.id != TYPE_DOUBLE;

    switch (transform) {
    case TRANSFORM_BUCKET:
        return is_exact;
    case TRANSFORM_TRUNCATE:
        return is_exact && !is_time;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY:
        return is_time;
    case TRANSFORM_HOUR:
        return is_timestamp;
    case TRANSFORM_IDENTITY:
    case TRANSFORM_VOID:
        break;
    }
    return true;
}

static uint32_t hash_long(int64_t value)
{
    return murmur3((const uint8_t *)&value, sizeof value);
}

/* Of the shortest big-endian two's complement form. */
static uint32_t hash_decimal(int128 value)
{
    uint8_t bytes[16];
    size_t skip = 0;

    store_be(bytes, (uint64_t)(value >> 64), 8);
    store_be(bytes + 8, (uint64_t)value, 8);
    while (skip < sizeof bytes - 1 && bytes[skip] == (bytes[skip + 1] < 0x80 ? 0x00 : 0xff))
        skip++;
    return murmur3(bytes + skip, sizeof bytes - skip);
}

static void bucket(struct type source, const struct column *from, size_t count, uint32_t buckets,
                   uint32_t *out)
{
    const int32_t *ints = from->values;
    const int64_t *longs = from->values;
    const int128 *wides = from->values;

    if (from->width == 0) {
        for (size_t i = 0; i < count; i++)
            out[i] = murmur3(column_span(from, i).data, column_span(from, i).len);
    } else if (source.id == TYPE_DECIMAL) {
        for (size_t i = 0; i < count; i++)
            out[i] = hash_decimal(from->width == 8 ? longs[i] : wides[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = hash_long(from->width == 4 ? ints[i] : longs[i]);
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (out[i] & INT32_MAX) % buckets;
}

/* What rounding down takes away, from the remainder of a division toward zero. */
static int64_t excess(int64_t remainder, int32_t width)
{
    return remainder < 0 ? remainder + width : remainder;
}

/* The lowest values wrap around, as they do in the Java library. */
static void truncate_numbers(const struct column *from, size_t count, int32_t width, void *out)
{
    const int32_t *ints = from->values;
    const int64_t *longs = from->values;
    const int128 *wides = from->values;

    if (from->width == 4) {
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)out)[i] = (uint32_t)(ints[i] - excess(ints[i] % width, width));
    } else if (from->width == 8) {
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)out)[i] = (uint64_t)longs[i] - (uint64_t)excess(longs[i] % width, width);
    } else {
        for (size_t i = 0; i < count; i++)
            ((int128 *)out)[i] = wides[i] - excess((int64_t)(wides[i] % width), width);
    }
}

static void truncate_texts(struct type source, const struct column *from, size_t count,
                           size_t width, struct column *to)
{
    for (size_t i = 0; i < count; i++) {
        struct span value = column_span(from, i);

        if (value.len > width)
            value.len = source.id == TYPE_STRING ? utf8_prefix(value, width).len : width;
        buf_append(&to->bytes, value.data, value.len);
        column_end_value(to, i);
    }
}

static void count_periods(const int64_t *micros, size_t count, int64_t period, int32_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)floor_divide(micros[i], period);
}

static void count_days(const struct column *from, size_t count, int32_t *out)
{
    if (from->width == sizeof *out)
        memcpy(out, from->values, count * sizeof *out);
    else
        count_periods(from->values, count, MICROS_PER_DAY, out);
}

/* Turns days into periods of this many months. */
static void count_months(int32_t *values, size_t count, int32_t months)
{
    int32_t last_day = 0;
    int32_t last_period = 0;

    for (size_t i = 0; i < count; i++) {
        if (values[i] != last_day) {
            struct civil_date date = calendar_date(values[i]);

            last_day = values[i];
            last_period =
                (int32_t)floor_divide((date.year - EPOCH_YEAR) * 12 + date.month - 1, months);
        }
        values[i] = last_period;
    }
}

/* A NULL's slot holds zero or the empty string, which every transform but `bucket` keeps as it is;
 * and `bucket` gives all NULLs one value, so equal tuples still mean equal slots. */
void transform_column(const struct iceberg_partition_field *field, struct type source,
                      const struct column *from, size_t count, struct column *to)
{
    if (count == 0)
        return;
    if (from->nulls)
        memcpy(to->nulls, from->nulls, count);
    switch (field->transform) {
    case TRANSFORM_IDENTITY:
        column_copy_values(to, 0, from, count);
        break;
    case TRANSFORM_BUCKET:
        bucket(source, from, count, (uint32_t)field->parameter, to->values);
        break;
    case TRANSFORM_TRUNCATE:
        if (from->width > 0)
            truncate_numbers(from, count, field->parameter, to->values);
        else
            truncate_texts(source, from, count, (size_t)field->parameter, to);
        break;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
        count_days(from, count, to->values);
        count_months(to->values, count, field->transform == TRANSFORM_YEAR ? 12 : 1);
        break;
    case TRANSFORM_DAY:
        count_days(from, count, to->values);
        break;
    case TRANSFORM_HOUR:
        count_periods(from->values, count, MICROS_PER_HOUR, to->values);
        break;
    case TRANSFORM_VOID:
        break;
    }
}
