/* Casts from and to strings and binaries. */
#include "base/calendar.h"
#include "base/digits.h"
#include "base/utf8.h"
#include "expr/casts.h"
#include "expr/characters.h"
#include "expr/date_pattern.h"
#include "expr/numeral.h"
#include "row/value_text.h"

static enum state unreadable(const struct node *node)
{
    bool is_lenient = node->variant == CAST_TRANSFORM && family_is_number(node->family);

    return is_lenient || node->variant == CAST_TRY ? IS_NULL : FAILS_TEXT;
}

static bool is_word(struct span text, const char *word)
{
    return text.len == strlen(word) && strncasecmp((const char *)text.data, word, text.len) == 0;
}

static enum state read_boolean(struct node *node, size_t row, union value *out)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    struct span text = node_arg(node, 0, row)->text;

    if (node->variant == CAST_TRANSFORM) {
        out->whole = is_word(text, "true");
        return HAS_VALUE;
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        out->whole = (int64_t)i % 2;
        if (is_word(text, words[i]))
            return HAS_VALUE;
    }
    return unreadable(node);
}
KERNEL(read_boolean)

static bool has_byte(struct span text, int byte)
{
    return memchr(text.data, byte, text.len) != NULL;
}

static enum state read_whole(struct node *node, size_t row, union value *out)
{
    struct span text = node_arg(node, 0, row)->text;
    bool is_own = node->variant == CAST_TRANSFORM;
    struct numeral number;
    int128 whole;
    double real;

    if (numeral_read(is_own ? text : java_trim(text), &number) && !has_byte(text, 'e') &&
        !has_byte(text, 'E') && !(is_own && has_byte(text, '.')) &&
        wide_narrow(wide_shift(number.digits, number.exponent, ROUND_DOWN), DECIMAL_MAX_PRECISION,
                    &whole) &&
        whole == (out->whole = whole_wrap(&node->type, (uint64_t)whole)))
        return HAS_VALUE;
    if (!is_own || !java_real_read(text, false, node_start_text(node), &real))
        return unreadable(node);
    out->whole = whole_wrap(&node->type,
                            (uint64_t)java_real_to_whole(real, node->type.type.id == TYPE_LONG));
    return HAS_VALUE;
}
KERNEL(read_whole)

static enum state read_decimal(struct node *node, size_t row, union value *out)
{
    struct span text = node_arg(node, 0, row)->text;
    struct type type = node->type.type;
    struct numeral number;

    if (!numeral_read(node->variant == CAST_TRANSFORM ? text : java_trim(text), &number))
        return unreadable(node);
    return wide_narrow(wide_shift(number.digits, number.exponent + type.scale, ROUND_HALF_UP),
                       type.precision, &out->unscaled)
               ? HAS_VALUE
           : node->variant == CAST_SQL ? FAILS_RANGE
                                       : cast_overflow(node);
}
KERNEL(read_decimal)

static enum state read_real(struct node *node, size_t row, union value *out)
{
    return java_real_read(node_arg(node, 0, row)->text, node->type.type.id == TYPE_FLOAT,
                          node_start_text(node), &out->real)
               ? HAS_VALUE
               : unreadable(node);
}
KERNEL(read_real)

static enum state read_moment(struct node *node, size_t row, union value *out)
{
    struct span text = java_trim(node_arg(node, 0, row)->text);
    const struct zone *zone = node->owner->zone;
    struct parsed_moment moment;

    if (node->family == FAMILY_TIME) {
        if (!moment_read_time(text, &moment))
            return unreadable(node);
        out->whole = cast_cut_moment(&node->type, moment.wall) / 1000;
        return HAS_VALUE;
    }
    if (node->family == FAMILY_DATE)
        return moment_read_date(text, &out->whole) ? HAS_VALUE : unreadable(node);
    if (!moment_read(text, &moment) &&
        !(node->variant == CAST_TRANSFORM && moment_read_iso(text, &moment)))
        return unreadable(node);
    if (node->family == FAMILY_INSTANT)
        out->whole = moment_instant(&moment, zone);
    else
        out->whole =
            moment.has_offset ? zone_to_wall(zone, moment.wall - moment.offset) : moment.wall;
    out->whole = cast_cut_moment(&node->type, out->whole);
    return HAS_VALUE;
}
KERNEL(read_moment)

static void write_moment(const struct node *node, int64_t value, struct buf *out)
{
    const struct node *from = node->args[0];
    bool is_own = node->variant == CAST_TRANSFORM;
    unsigned precision = field_time_precision(&from->type);
    int64_t wall = value * (from->family == FAMILY_DATE   ? MICROS_PER_DAY
                            : from->family == FAMILY_TIME ? 1000
                                                          : 1);

    if (from->family == FAMILY_INSTANT && !is_own)
        wall = zone_to_wall(node->owner->zone, wall);
    if (from->family != FAMILY_TIME)
        moment_write_date(wall, out);
    if (from->family == FAMILY_DATE)
        return;
    if (from->family != FAMILY_TIME)
        buf_append_byte(out, is_own ? 'T' : ' ');
    /* Java leaves out whatever is zero after the minutes, three digits at a time. */
    if (is_own)
        precision = wall % 1000                ? MICROS_PRECISION
                    : wall % MICROS_PER_SECOND ? MILLIS_PRECISION
                                               : 0;
    moment_write_time(wall, precision, out);
    if (is_own && wall % (60 * MICROS_PER_SECOND) == 0)
        out->len -= strlen(":00");
}

static void write_decoded(struct span bytes, struct buf *out)
{
    uint32_t ignored;

    for (size_t at = 0, len; at < bytes.len; at += MAX(len, 1)) {
        len = utf8_decode((struct span){bytes.data + at, bytes.len - at}, &ignored);
        if (len > 0)
            buf_append(out, bytes.data + at, len);
        else
            buf_append_text(out, "\xef\xbf\xbd");
    }
}

static void write_value(const struct node *node, const union value *value, struct buf *out)
{
    const struct node *from = node->args[0];

    if (from->family == FAMILY_BOOLEAN && node->variant == CAST_TRANSFORM)
        buf_append_text(out, value->whole ? "true" : "false");
    else if (from->family == FAMILY_BOOLEAN)
        buf_append_text(out, value->whole ? "TRUE" : "FALSE");
    else if (from->family == FAMILY_WHOLE)
        digits_append_signed(out, value->whole);
    else if (from->family == FAMILY_DECIMAL)
        value_text_append_number(value->unscaled, from->type.type.scale, out);
    else if (from->family == FAMILY_REAL)
        java_real_write(value->real, from->type.type.id == TYPE_FLOAT, out);
    else if (from->family == FAMILY_BINARY && node->family == FAMILY_STRING)
        write_decoded(value->text, out);
    else if (family_is_bytes(from->family))
        buf_append(out, value->text.data, value->text.len);
    else
        write_moment(node, value->whole, out);
}

static enum state write_text(struct node *node, size_t row, union value *out)
{
    size_t length = node->variant == CAST_DECLARED ? 0 : node->type.detail.length;
    bool is_string = node->family == FAMILY_STRING;

    if (length == 0 && node->args[0]->family == FAMILY_STRING) {
        *out = *node_arg(node, 0, row);
        return HAS_VALUE;
    }

    struct buf *text = node_start_text(node);

    write_value(node, node_arg(node, 0, row), text);
    if (length > 0)
        text->len = is_string ? utf8_prefix(buf_span(text), length).len : MIN(text->len, length);
    if (length > 0 && node->type.detail.form == FORM_PADDED) {
        size_t missing = length - (is_string ? characters_count(buf_span(text)) : text->len);

        if (missing > SLICE_MAX_TEXT - node->owner->text_bytes)
            return FAILS_SIZE;
        memset(buf_reserve(text, missing), is_string ? ' ' : 0, missing);
        text->len += missing;
    }
    return node_end_text(node, out);
}
KERNEL(write_text)

kernel *text_cast_kernel(enum family from, enum family to)
{
    static kernel *const readers[] = {[FAMILY_BOOLEAN] = read_boolean_rows,
                                      [FAMILY_WHOLE] = read_whole_rows,
                                      [FAMILY_DECIMAL] = read_decimal_rows,
                                      [FAMILY_REAL] = read_real_rows};

    if (to == FAMILY_STRING || (to == FAMILY_BINARY && family_is_bytes(from)))
        return write_text_rows;
    if (from != FAMILY_STRING)
        return NULL;
    return to <= FAMILY_REAL ? readers[to] : read_moment_rows;
}
