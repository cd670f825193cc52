#include "format/parquet/statistics.h"

#include <math.h>

#include "base/utf8.h"

#define LAST_CODE_POINT 0x10ffff
#define LAST_BEFORE_SURROGATES 0xd7ff
#define FIRST_AFTER_SURROGATES 0xe000

void column_bounds_free(struct column_bounds *bounds)
{
    buf_free(&bounds->lower);
    buf_free(&bounds->upper);
    *bounds = (struct column_bounds){0};
}

static bool is_floating(struct type type)
{
    return type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE;
}

static ALWAYS_INLINE double load_floating(const uint8_t *data, size_t width)
{
    float narrow;
    double wide;

    if (width == sizeof narrow) {
        memcpy(&narrow, data, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, data, sizeof wide);
    return wide;
}

static void set_floating(struct buf *bound, double value, size_t width)
{
    float narrow = (float)value;

    bound->len = 0;
    buf_append(bound, width == sizeof narrow ? (void *)&narrow : &value, width);
}

static ALWAYS_INLINE int64_t load_narrow(const uint8_t *data, size_t width)
{
    return width == 4 ? (int32_t)load_le(data, 4) : (int64_t)load_le(data, width);
}

static int128 load_integer(const uint8_t *data, size_t width)
{
    int128 value;

    if (width < sizeof value)
        return load_narrow(data, width);
    memcpy(&value, data, sizeof value);
    return value;
}

uint64_t count_nans(struct type type, struct values values)
{
    uint64_t count = 0;

    for (size_t i = 0; is_floating(type) && i < values.count; i++)
        count += isnan(load_floating(values.data + i * values.width, values.width)) != 0;
    return count;
}

void bounds_settle_floats(struct column_bounds *bounds, struct type type)
{
    if (!is_floating(type))
        return;

    size_t width = type_width(type);
    double lower = bounds->has_lower ? load_floating(bounds->lower.data, width) : NAN;
    double upper = bounds->has_upper ? load_floating(bounds->upper.data, width) : NAN;

    bounds->has_lower = bounds->has_upper = lower <= upper;
    if (lower == 0)
        set_floating(&bounds->lower, -0.0, width);
    if (upper == 0)
        set_floating(&bounds->upper, 0.0, width);
}

static void bound_floats(struct column_bounds *bounds, struct values values)
{
    double lower = INFINITY;
    double upper = -INFINITY;

    for (size_t i = 0; i < values.count; i++) {
        double value = load_floating(values.data + i * values.width, values.width);

        lower = value < lower ? value : lower;
        upper = value > upper ? value : upper;
    }
    set_floating(&bounds->lower, lower, values.width);
    set_floating(&bounds->upper, upper, values.width);
}

/* Takes the values in pairs, which halves the chain of comparisons that wait for each other. */
static ALWAYS_INLINE void bound_narrow(struct column_bounds *bounds, struct values values,
                                       size_t width)
{
    int64_t lower = load_narrow(values.data, width);
    int64_t upper = lower;

    for (size_t i = values.count % 2; i < values.count; i += 2) {
        int64_t a = load_narrow(values.data + i * width, width);
        int64_t b = load_narrow(values.data + (i + 1) * width, width);
        int64_t lesser = MIN(a, b);
        int64_t greater = MAX(a, b);

        lower = MIN(lower, lesser);
        upper = MAX(upper, greater);
    }
    buf_append(&bounds->lower, &lower, width);
    buf_append(&bounds->upper, &upper, width);
}

static void bound_wide(struct column_bounds *bounds, struct values values)
{
    int128 lower = load_integer(values.data, sizeof lower);
    int128 upper = lower;

    for (size_t i = 1; i < values.count; i++) {
        int128 value = load_integer(values.data + i * sizeof value, sizeof value);

        lower = MIN(lower, value);
        upper = MAX(upper, value);
    }
    buf_append(&bounds->lower, &lower, sizeof lower);
    buf_append(&bounds->upper, &upper, sizeof upper);
}

/* The first eight bytes rule out most values without a full comparison. */
static void find_extreme_bytes(struct values values, struct span *lower, struct span *upper)
{
    const uint8_t *end = values_end(values);

    *lower = *upper = values_bytes(values, 0, 1);

    uint64_t lower_start = __builtin_bswap64(load_padded(*lower, 0, end));
    uint64_t upper_start = lower_start;

    for (size_t i = 1; i < values.count; i++) {
        struct span value = values_bytes(values, i, 1);
        uint64_t start = __builtin_bswap64(load_padded(value, 0, end));

        if (start >= upper_start && span_compare(value, *upper) > 0) {
            *upper = value;
            upper_start = start;
        } else if (start <= lower_start && span_compare(value, *lower) < 0) {
            *lower = value;
            lower_start = start;
        }
    }
}

/* Both make the bound greater than all that starts with it, or give false if nothing is. */
static bool round_up_binary(struct buf *bound)
{
    while (bound->len > 0 && bound->data[bound->len - 1] == UINT8_MAX)
        bound->len--;
    if (bound->len > 0)
        bound->data[bound->len - 1]++;
    return bound->len > 0;
}

static bool round_up_string(struct buf *bound)
{
    for (size_t at = bound->len; at-- > 0;) {
        uint32_t code_point;

        if (utf8_decode((struct span){bound->data + at, bound->len - at}, &code_point) &&
            code_point < LAST_CODE_POINT) {
            code_point =
                code_point == LAST_BEFORE_SURROGATES ? FIRST_AFTER_SURROGATES : code_point + 1;
            bound->len = at;
            bound->len += utf8_encode(code_point, buf_reserve(bound, UTF8_MAX_BYTES));
            return true;
        }
    }
    return false;
}

/* Gives whether the value was cut. */
static bool set_prefix(struct buf *bound, struct type type, struct span value, size_t longest)
{
    size_t len = value.len;

    if (len > longest)
        len = type.id == TYPE_STRING ? utf8_prefix(value, longest).len : longest;
    buf_append(bound, value.data, len);
    return len < value.len;
}

static void bound_bytes(struct statistics *statistics, struct type type, struct values values,
                        size_t longest)
{
    struct column_bounds *bounds = &statistics->bounds;
    struct span lower;
    struct span upper;

    find_extreme_bytes(values, &lower, &upper);
    statistics->lower_is_cut = set_prefix(&bounds->lower, type, lower, longest);
    statistics->upper_is_cut = set_prefix(&bounds->upper, type, upper, longest);
    if (statistics->upper_is_cut) {
        bounds->has_upper = type.id == TYPE_STRING ? round_up_string(&bounds->upper)
                                                   : round_up_binary(&bounds->upper);
    }
}

void statistics_compute(struct statistics *statistics, struct type type, struct values values,
                        size_t longest)
{
    struct column_bounds *bounds = &statistics->bounds;

    if (values.count == 0)
        return;
    bounds->has_lower = bounds->has_upper = true;
    if (is_floating(type))
        bound_floats(bounds, values);
    else if (values.width == 0)
        bound_bytes(statistics, type, values, longest);
    else if (values.width == 1)
        bound_narrow(bounds, values, 1);
    else if (values.width == 4)
        bound_narrow(bounds, values, 4);
    else if (values.width == 8)
        bound_narrow(bounds, values, 8);
    else
        bound_wide(bounds, values);
    bounds_settle_floats(bounds, type);
}

static bool is_less(struct type type, const struct buf *a, const struct buf *b)
{
    size_t width = type_width(type);

    if (width == 0)
        return span_compare(buf_span(a), buf_span(b)) < 0;
    if (is_floating(type))
        return load_floating(a->data, width) < load_floating(b->data, width);
    return load_integer(a->data, width) < load_integer(b->data, width);
}

static void set_bound(struct buf *bound, const struct buf *value)
{
    bound->len = 0;
    buf_append(bound, value->data, value->len);
}

/* Bounds without a lower end cover no values; with only a lower end, they are open above. */
void bounds_merge(struct column_bounds *bounds, struct type type, const struct column_bounds *more)
{
    bool first = !bounds->has_lower;

    if (!more->has_lower)
        return;
    if (first || is_less(type, &more->lower, &bounds->lower))
        set_bound(&bounds->lower, &more->lower);
    bounds->has_lower = true;
    bounds->has_upper = more->has_upper && (first || bounds->has_upper);
    if (bounds->has_upper && (first || is_less(type, &bounds->upper, &more->upper)))
        set_bound(&bounds->upper, &more->upper);
}
