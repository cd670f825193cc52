#include "mysql/decimal.h"

#include "mysql/digits.h"

const uint32_t powers_of_ten[] = {1,      10,      100,      1000,      10000,
                                  100000, 1000000, 10000000, 100000000, 1000000000};

static void add_group(struct decimal_layout *layout, unsigned digits)
{
    if (digits == 0)
        return;
    layout->digits[layout->group_count++] = (uint8_t)digits;
    layout->size += decimal_group_size(digits);
}

bool decimal_layout_init(struct decimal_layout *layout, unsigned precision, unsigned scale)
{
    unsigned whole = precision - scale;

    *layout = (struct decimal_layout){.scale = (uint8_t)scale};
    if (precision == 0 || scale > precision ||
        precision > (DECIMAL_MAX_GROUPS - 2) * DECIMAL_GROUP_DIGITS)
        return false;
    add_group(layout, whole % DECIMAL_GROUP_DIGITS);
    for (unsigned i = whole / DECIMAL_GROUP_DIGITS + scale / DECIMAL_GROUP_DIGITS; i > 0; i--)
        add_group(layout, DECIMAL_GROUP_DIGITS);
    add_group(layout, scale % DECIMAL_GROUP_DIGITS);
    return true;
}

static void append_number(bool negative, struct span whole, struct span fraction, struct buf *out)
{
    for (; whole.len > 0 && whole.data[0] == '0'; whole.len--)
        whole.data++;
    if (negative)
        buf_append_byte(out, '-');
    if (whole.len == 0)
        buf_append_byte(out, '0');
    buf_append(out, whole.data, whole.len);
    if (fraction.len > 0)
        buf_append_byte(out, '.');
    buf_append(out, fraction.data, fraction.len);
}

bool decimal_append_stored(const struct decimal_layout *layout, const uint8_t *data,
                           struct buf *out)
{
    uint8_t digits[DECIMAL_MAX_GROUPS * DECIMAL_GROUP_DIGITS] = {0};
    uint8_t *end = digits;
    const uint8_t *at = data;

    for (size_t i = 0; i < layout->group_count; i++) {
        uint32_t group = decimal_next_group(data, &at, layout->digits[i]);

        if (group >= powers_of_ten[layout->digits[i]])
            return false;
        end = digits_put(end, group, layout->digits[i]);
    }
    append_number(decimal_is_negative(data),
                  (struct span){digits, (size_t)(end - digits) - layout->scale},
                  (struct span){end - layout->scale, layout->scale}, out);
    return true;
}

static struct span take_digits(struct cursor *text)
{
    size_t len = 0;

    while (len < text->left && text->at[len] >= '0' && text->at[len] <= '9')
        len++;
    return cursor_take(text, len);
}

static bool take_mark(struct cursor *text, uint8_t mark)
{
    return text->left > 0 && text->at[0] == mark && cursor_take(text, 1).len > 0;
}

bool decimal_append_printed(struct span text, struct buf *out)
{
    struct cursor cursor = cursor_of(text);
    bool negative = take_mark(&cursor, '-');
    struct span whole = take_digits(&cursor);
    struct span fraction = take_mark(&cursor, '.') ? take_digits(&cursor) : (struct span){0};

    append_number(negative, whole, fraction, out);
    return cursor.left == 0;
}
