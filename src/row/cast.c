#include "row/cast.h"

#include <float.h>
#include <math.h>

#include "base/calendar.h"
#include "base/double_text.h"
#include "base/utf8.h"
#include "row/value_text.h"

enum family {
    FAMILY_NUMBER,
    FAMILY_REAL,
    FAMILY_MOMENT,
    FAMILY_STRING,
    FAMILY_BINARY,
};

/* What a field takes, in the units that a batch holds it in. */
struct limits {
    int128 least;
    int128 most;
    int64_t step;
};

struct cast {
    const struct field *from;
    const struct field *to;
    const struct column *in;
    struct column *out;
    size_t first; /* The first row of `out`. */
    size_t count;
    struct limits limits;
    int128 multiplier; /* One of these two is 1. */
    int128 divisor;
    struct buf text; /* Scratch. */
};

static enum family family_of(struct type type)
{
    static const enum family families[] = {
        [TYPE_FLOAT] = FAMILY_REAL,         [TYPE_DOUBLE] = FAMILY_REAL,
        [TYPE_DATE] = FAMILY_MOMENT,        [TYPE_TIMESTAMP] = FAMILY_MOMENT,
        [TYPE_TIMESTAMPTZ] = FAMILY_MOMENT, [TYPE_STRING] = FAMILY_STRING,
        [TYPE_BINARY] = FAMILY_BINARY};

    return families[type.id];
}

static struct limits limits_of(const struct field *field)
{
    enum type_form form = field->detail.form;
    unsigned bits = form == FORM_TINYINT           ? 8
                    : form == FORM_SMALLINT        ? 16
                    : type_width(field->type) == 4 ? 32
                                                   : 64;
    int128 half = (int128)1 << (bits - 1);
    struct limits limits = {-half, half - 1, 1};

    if (field->type.id == TYPE_BOOLEAN)
        return (struct limits){0, 1, 1};
    if (field->type.id == TYPE_DECIMAL) {
        limits.most = power_of_ten(field->type.precision) - 1;
        limits.least = -limits.most;
    }
    if (field_is_timestamp(field) && field_time_precision(field) < MICROS_PRECISION)
        limits.step = (int64_t)power_of_ten(MICROS_PRECISION - field_time_precision(field));
    return limits;
}

static bool is_fixed(const struct field *field)
{
    return field->detail.form == FORM_FIXED || field->detail.form == FORM_UUID;
}

bool cast_is_needless(const struct field *from, const struct field *to)
{
    uint32_t length = from->detail.length;

    if (from->type.id != to->type.id || from->type.scale != to->type.scale ||
        type_width(from->type) != type_width(to->type))
        return false;
    if (is_fixed(to))
        return is_fixed(from) && length == to->detail.length;
    if (type_width(to->type) == 0)
        return to->detail.length == 0 || (length > 0 && length <= to->detail.length);

    struct limits narrow = limits_of(from);
    struct limits wide = limits_of(to);

    return narrow.most <= wide.most && narrow.step >= wide.step;
}

/* Each converter takes a row of `in` that is not NULL, and gives false if it has no equal. */
typedef bool converter(struct cast *cast, size_t row);

static ALWAYS_INLINE bool put_integer(struct cast *cast, size_t row, int128 value)
{
    void *values = cast->out->values;
    size_t at = cast->first + row;

    if (cast->out->width == sizeof(int64_t))
        ((int64_t *)values)[at] = (int64_t)value;
    else if (cast->out->width == sizeof(int32_t))
        ((int32_t *)values)[at] = (int32_t)value;
    else if (cast->out->width == sizeof(uint8_t))
        ((uint8_t *)values)[at] = (uint8_t)value;
    else
        ((int128 *)values)[at] = value;
    return value >= cast->limits.least && value <= cast->limits.most &&
           (cast->limits.step == 1 || (int64_t)value % cast->limits.step == 0);
}

static ALWAYS_INLINE bool put_scaled(struct cast *cast, size_t row, int128 value)
{
    if (cast->divisor > 1)
        return value % cast->divisor == 0 && put_integer(cast, row, value / cast->divisor);
    return (cast->multiplier == 1 || !__builtin_mul_overflow(value, cast->multiplier, &value)) &&
           put_integer(cast, row, value);
}

static ALWAYS_INLINE bool put_real(struct cast *cast, size_t row, double value)
{
    if (cast->out->width == sizeof(double)) {
        ((double *)cast->out->values)[cast->first + row] = value;
        return true;
    }
    if (fabs(value) > FLT_MAX)
        return false;
    ((float *)cast->out->values)[cast->first + row] = (float)value;
    return (float)value == value;
}

static inline bool rescale(struct cast *cast, size_t row)
{
    return put_scaled(cast, row, column_integer(cast->in, row));
}

static inline bool real_to_real(struct cast *cast, size_t row)
{
    return put_real(cast, row, column_real(cast->in, row));
}

static bool printed_number(struct cast *cast, double real, unsigned scale, int128 *unscaled)
{
    cast->text.len = 0;
    double_text_append(real, &cast->text);
    return value_text_read_number(buf_span(&cast->text), scale, unscaled);
}

static inline bool number_to_real(struct cast *cast, size_t row)
{
    int128 value = column_integer(cast->in, row);
    unsigned scale = cast->from->type.scale;
    double real = (double)value;
    int128 again;

    if (scale == 0)
        return real < 0x1p127 && (int128)real == value && put_real(cast, row, real);
    cast->text.len = 0;
    value_text_append_number(value, scale, &cast->text);
    return value_text_read_real(buf_span(&cast->text), &real) &&
           printed_number(cast, real, scale, &again) && again == value && put_real(cast, row, real);
}

static inline bool real_to_number(struct cast *cast, size_t row)
{
    double real = column_real(cast->in, row);
    int128 value;

    /* From 2^53 on, what a double prints as may not be the integer that it is. */
    return isfinite(real) && printed_number(cast, real, cast->to->type.scale, &value) &&
           (fabs(real) < 0x1p53 || value / cast->multiplier == (int128)real) &&
           put_integer(cast, row, value);
}

static inline bool text_to_number(struct cast *cast, size_t row)
{
    int128 value;

    return value_text_read_number(column_span(cast->in, row), cast->to->type.scale, &value) &&
           put_integer(cast, row, value);
}

static inline bool text_to_real(struct cast *cast, size_t row)
{
    double real;

    return value_text_read_real(column_span(cast->in, row), &real) &&
           put_real(cast, row,
                    cast->to->type.id == TYPE_FLOAT && fabs(real) <= FLT_MAX ? (float)real : real);
}

static inline bool text_to_moment(struct cast *cast, size_t row)
{
    int64_t micros = 0;
    enum moment_reading reading = value_text_read_moment(column_span(cast->in, row), &micros);

    if (reading == MOMENT_UNREAL && cast->out->nulls)
        cast->out->nulls[cast->first + row] = 1;
    else if (reading != MOMENT_VALID)
        return false;
    return put_scaled(cast, row, micros);
}

static inline bool any_to_bytes(struct cast *cast, size_t row)
{
    struct buf *bytes = &cast->out->bytes;
    size_t start = bytes->len;
    size_t limit = cast->to->detail.length;
    bool is_text = cast->to->type.id == TYPE_STRING;

    if (!value_text_append(cast->from, cast->in, row, bytes))
        return false;

    struct span value = {bytes->data + start, bytes->len - start};

    column_end_value(cast->out, cast->first + row);
    if (is_text && cast->from->type.id == TYPE_BINARY && !utf8_is_valid(value))
        return false;
    if (is_fixed(cast->to))
        return value.len == limit;
    return limit == 0 || value.len <= limit ||
           (is_text && utf8_prefix(value, limit).len == value.len);
}

static void put_empty(struct column *out, size_t first, size_t count)
{
    if (out->width > 0)
        memset((uint8_t *)out->values + first * out->width, 0, count * out->width);
    for (size_t i = 0; out->width == 0 && i < count; i++)
        column_end_value(out, first + i);
}

static ALWAYS_INLINE bool convert_rows(struct cast *cast, converter *convert)
{
    for (size_t row = 0; row < cast->count; row++) {
        if (column_is_null(cast->in, row))
            put_empty(cast->out, cast->first + row, 1);
        else if (!convert(cast, row))
            return false;
    }
    return true;
}

/* Names each converter, so that it is inlined in a loop of its own. */
static bool convert_column(struct cast *cast)
{
    enum family from = family_of(cast->from->type);
    enum family to = family_of(cast->to->type);

    if (to == FAMILY_STRING || to == FAMILY_BINARY)
        return convert_rows(cast, any_to_bytes);
    if (from == FAMILY_STRING)
        return to == FAMILY_NUMBER ? convert_rows(cast, text_to_number)
               : to == FAMILY_REAL ? convert_rows(cast, text_to_real)
                                   : convert_rows(cast, text_to_moment);
    if (from == FAMILY_REAL)
        return to == FAMILY_REAL ? convert_rows(cast, real_to_real)
                                 : convert_rows(cast, real_to_number);
    return to == FAMILY_REAL ? convert_rows(cast, number_to_real) : convert_rows(cast, rescale);
}

bool cast_exists(struct type from, struct type to)
{
    enum family low = MIN(family_of(from), family_of(to));
    enum family high = MAX(family_of(from), family_of(to));

    return low == high || high == FAMILY_REAL || low == FAMILY_STRING || high == FAMILY_STRING;
}

static bool refuse_null(const struct field *field, struct error *err)
{
    return error_set(err, ERROR_TABLE, "the lake's column %s cannot hold NULL", field->name);
}

static bool run_cast(struct cast *cast, struct error *err)
{
    struct type from = cast->from->type;
    struct type to = cast->to->type;
    const uint8_t *nulls = cast->in->nulls;

    if (cast->count == 0)
        return true;
    if (cast->out->nulls && nulls)
        memcpy(cast->out->nulls + cast->first, nulls, cast->count);
    else if (cast->out->nulls)
        memset(cast->out->nulls + cast->first, 0, cast->count);
    else if (nulls && memchr(nulls, 1, cast->count))
        return refuse_null(cast->to, err);
    if (cast_is_needless(cast->from, cast->to)) {
        column_copy_values(cast->out, cast->first, cast->in, cast->count);
        return true;
    }
    if (!cast_exists(from, to) && nulls && !memchr(nulls, 0, cast->count)) {
        put_empty(cast->out, cast->first, cast->count);
        return true;
    }
    cast->limits = limits_of(cast->to);
    cast->multiplier = power_of_ten(to.scale - MIN(to.scale, from.scale));
    cast->divisor = power_of_ten(from.scale - MIN(to.scale, from.scale));
    if (from.id == TYPE_DATE)
        cast->multiplier = MICROS_PER_DAY;
    else if (to.id == TYPE_DATE)
        cast->divisor = MICROS_PER_DAY;

    bool ok = cast_exists(from, to) && convert_column(cast);

    buf_free(&cast->text);
    return ok || error_set(err, ERROR_TABLE,
                           "the lake's type for column %s cannot hold one of its values exactly",
                           cast->to->name);
}

static struct cast cast_into(struct batch *to, size_t to_field, size_t count)
{
    return (struct cast){.to = &to->schema->fields[to_field],
                         .out = &to->columns[to_field],
                         .first = to->count,
                         .count = count};
}

bool cast_column(const struct batch *from, size_t from_field, struct batch *to, size_t to_field,
                 struct error *err)
{
    struct cast cast = cast_into(to, to_field, from->count);

    cast.from = &from->schema->fields[from_field];
    cast.in = &from->columns[from_field];
    return run_cast(&cast, err);
}

static void repeat_first(struct column *out, size_t first, size_t count, struct span text)
{
    if (out->nulls)
        memset(out->nulls + first, out->nulls[first], count);
    for (size_t done = 1; out->width > 0 && done < count; done *= 2)
        memcpy((uint8_t *)out->values + (first + done) * out->width,
               (uint8_t *)out->values + first * out->width, MIN(done, count - done) * out->width);
    for (size_t i = 1; out->width == 0 && i < count; i++) {
        buf_append(&out->bytes, text.data, text.len);
        column_end_value(out, first + i);
    }
}

bool cast_text(struct span text, size_t count, struct batch *to, size_t to_field, struct error *err)
{
    struct cast cast = cast_into(to, to_field, 1);
    /* As a binary, it is checked for UTF-8 on its way into a string. */
    struct field field = {.type.id = cast.out->width == 0 ? TYPE_BINARY : TYPE_STRING};
    uint32_t offsets[] = {0, (uint32_t)text.len};
    struct column column = {.offsets = offsets,
                            .bytes.data = text.len > 0 ? (uint8_t *)text.data : (uint8_t *)""};

    if (count == 0)
        return true;
    if (cast.out->width == 0 && text.len > (UINT32_MAX - cast.out->bytes.len) / count)
        return error_set(err, ERROR_TABLE,
                         "the value for column %s is too long to give to %zu rows", cast.to->name,
                         count);
    cast.from = &field;
    cast.in = &column;
    if (!run_cast(&cast, err))
        return false;
    repeat_first(cast.out, cast.first, count, text);
    return true;
}

bool cast_nulls(size_t count, struct batch *to, size_t to_field, struct error *err)
{
    struct column *out = &to->columns[to_field];

    if (count == 0)
        return true;
    if (!out->nulls)
        return refuse_null(&to->schema->fields[to_field], err);
    memset(out->nulls + to->count, 1, count);
    put_empty(out, to->count, count);
    return true;
}
