#include "mysql/decimal.h"

#include "base/digits.h"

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

bool decimal_append_stored(const struct decimal_layout *layout, const uint8_t *data, bool zerofill,
                           struct buf *out)
{
    uint8_t digits[DECIMAL_MAX_GROUPS * DECIMAL_GROUP_DIGITS] = {0};
    uint8_t *start = digits, *end = digits;
    const uint8_t *at = data;

    for (size_t i = 0; i < layout->group_count; i++) {
        uint32_t group = decimal_next_group(data, &at, layout->digits[i]);

        if (group >= powers_of_ten[layout->digits[i]])
            return false;
        end = digits_put(end, group, layout->digits[i]);
    }

    const uint8_t *point = end - layout->scale;

    while (!zerofill && start < point && *start == '0')
        start++;
    if (decimal_is_negative(data))
        buf_append_byte(out, '-');
    if (start == point)
        buf_append_byte(out, '0');
    buf_append(out, start, (size_t)(point - start));
    if (layout->scale > 0)
        buf_append_byte(out, '.');
    buf_append(out, point, layout->scale);
    return true;
}

bool decimal_append_printed(struct span text, struct buf *out)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];

        if ((byte < '0' || byte > '9') && byte != '.' && (byte != '-' || i > 0))
            return false;
    }
    buf_append(out, text.data, text.len);
    return text.len > 0;
}
