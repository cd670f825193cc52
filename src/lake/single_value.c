#include "lake/single_value.h"

#include <math.h>

static bool fits(int128 number, size_t width)
{
    int128 sign = number >> (8 * width - 1);

    return sign == 0 || sign == -1;
}

int128 single_value_integer(struct span value)
{
    int128 number = value.data[value.len - 1] & 0x80 ? -1 : 0;

    memcpy(&number, value.data, value.len);
    return number;
}

double single_value_real(struct span value)
{
    float narrow;
    double wide;

    if (value.len == sizeof narrow) {
        memcpy(&narrow, value.data, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, value.data, sizeof wide);
    return wide;
}

static bool is_real(struct type type)
{
    return type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE;
}

bool single_value_is_nan(struct type type, struct span value)
{
    return is_real(type) && isnan(single_value_real(value));
}

int single_value_compare(struct type type, struct span a, struct span b)
{
    if (type_width(type) == 0)
        return span_compare(a, b);

    int128 x = single_value_integer(a);
    int128 y = single_value_integer(b);
    int order = (x > y) - (x < y);

    /* Reals are a sign and a magnitude, so their bits order as integers unless both are negative.
     */
    return is_real(type) && x < 0 && y < 0 ? -order : order;
}

bool single_value_append_fixed(int128 number, size_t width, struct buf *out)
{
    if (!fits(number, width))
        return false;
    while (width-- > 0)
        buf_append_byte(out, (uint8_t)(number >> (8 * width)));
    return true;
}

void single_value_encode(struct type type, struct span value, struct buf *out)
{
    if (type.id != TYPE_DECIMAL) {
        buf_append(out, value.data, value.len);
        return;
    }

    int128 number = single_value_integer(value);
    size_t width = 1;

    while (!single_value_append_fixed(number, width, out))
        width++;
}

static bool decode_decimal(struct span stored, size_t width, struct buf *out)
{
    uint8_t reversed[sizeof(int128)];

    if (stored.len == 0 || stored.len > sizeof reversed)
        return false;
    for (size_t i = 0; i < stored.len; i++)
        reversed[i] = stored.data[stored.len - 1 - i];

    int128 number = single_value_integer((struct span){reversed, stored.len});

    if (!fits(number, width))
        return false;
    buf_append(out, &number, width);
    return true;
}

bool single_value_decode(struct type type, struct span stored, struct buf *out)
{
    size_t width = type_width(type);

    if (type.id == TYPE_DECIMAL)
        return decode_decimal(stored, width, out);
    if (width == 0 || stored.len == width) {
        buf_append(out, stored.data, stored.len);
    } else if (type.id == TYPE_LONG && stored.len == sizeof(int32_t)) {
        int128 promoted = single_value_integer(stored);

        buf_append(out, &promoted, width);
    } else if (type.id == TYPE_DOUBLE && stored.len == sizeof(float)) {
        double promoted = single_value_real(stored);

        buf_append(out, &promoted, width);
    } else {
        return false;
    }
    return true;
}
