#include "base/random.h"
#include "base/utf8.h"
#include "expr/characters.h"
#include "expr/function.h"
#include "expr/numeral.h"

/* The kernel gives 256 random bytes at a time. */
#define UUIDS_PER_DRAW (256 / UUID_BYTES)

static struct span text_arg(const struct node *node, size_t arg, size_t row)
{
    return node_arg(node, arg, row)->text;
}

static enum state concat(struct node *node, size_t row, union value *out)
{
    struct buf *text = node_start_text(node);
    bool has_separator = node->variant, is_first = true;

    for (size_t i = 0; i < node->arg_count; i++) {
        enum state state = node_arg_state(node, i, row);

        if (state > IS_NULL || (state == IS_NULL && has_separator && i == 0))
            return state;
        if (has_separator && (i == 0 || state == IS_NULL))
            continue;
        if (has_separator && !is_first)
            buf_append(text, text_arg(node, 0, row).data, text_arg(node, 0, row).len);
        if (state == IS_NULL)
            buf_append_text(text, "null"); /* As Flink CDC does. */
        else
            buf_append(text, text_arg(node, i, row).data, text_arg(node, i, row).len);
        if (text->len > SLICE_MAX_TEXT)
            return FAILS_SIZE;
        is_first = false;
    }
    return node_end_text(node, out);
}
KERNEL(concat)

static struct node *bind_concat(struct node *node)
{
    struct field type = plain_type(TYPE_STRING);

    node->sees_nulls = node->in_transform || node->variant;
    type.nullable = node->variant && node->args[0]->type.nullable;
    return node_finish(node, type, concat_rows);
}

static size_t length_of(const struct node *node, struct span text)
{
    return node->in_transform ? characters_count_units(text) : characters_count(text);
}

static enum state char_length(struct node *node, size_t row, union value *out)
{
    out->whole = (int64_t)length_of(node, text_arg(node, 0, row));
    return HAS_VALUE;
}
KERNEL(char_length)

static enum state change_case(struct node *node, size_t row, union value *out)
{
    characters_append_in_case(text_arg(node, 0, row), node->variant, node_start_text(node));
    return node_end_text(node, out);
}
KERNEL(change_case)

static struct span without_first(struct span text, size_t count)
{
    return span_from(text, utf8_prefix(text, count).len);
}

static enum state substring(struct node *node, size_t row, union value *out)
{
    struct span text = text_arg(node, 0, row);
    int64_t start = node_arg(node, 1, row)->whole;
    int64_t count = node->arg_count > 2 ? node_arg(node, 2, row)->whole : INT64_MAX;

    if (count < 0)
        return node->in_transform ? FAILS_ARGUMENT : IS_NULL;
    start += start < 0 ? (int64_t)length_of(node, text) : -(start > 0);
    if (start < 0)
        start = count = 0;
    if (node->in_transform) {
        characters_append_units(text, (size_t)start, (size_t)start + (size_t)count,
                                node_start_text(node));
        return node_end_text(node, out);
    }
    out->text = utf8_prefix(without_first(text, (size_t)start), (size_t)count);
    return HAS_VALUE;
}
KERNEL(substring)

static struct node *bind_substring(struct node *node)
{
    struct field type = plain_type(TYPE_STRING);

    type.nullable = !node->in_transform && node->arg_count > 2 &&
                    (!node->args[2]->is_constant || node->args[2]->values->whole < 0);
    return node_finish(node, type, substring_rows);
}

/* LEFT and RIGHT. */
static enum state one_end(struct node *node, size_t row, union value *out)
{
    struct span text = text_arg(node, 0, row);
    size_t count = (size_t)MAX(node_arg(node, 1, row)->whole, 0), all = characters_count(text);

    out->text = node->variant == TRIM_LEADING ? utf8_prefix(text, count)
                                              : without_first(text, all - MIN(count, all));
    return HAS_VALUE;
}
KERNEL(one_end)

static bool contains(struct span text, const uint8_t *part, size_t len)
{
    return memmem(text.data, text.len, part, len) != NULL;
}

static enum state trim(struct node *node, size_t row, union value *out)
{
    int sides = node->variant | node->keyword;
    struct span text = text_arg(node, node->arg_count - 1, row);
    struct span unwanted = node->arg_count > 1 ? text_arg(node, 0, row) : span_of_text(" ");

    if (node->in_transform && sides == TRIM_BOTH && node->arg_count == 1)
        text = java_trim(text);
    while (sides & TRIM_LEADING && text.len > 0 &&
           contains(unwanted, text.data, character_size(text.data[0])))
        text = span_from(text, character_size(text.data[0]));
    for (size_t at = text.len; sides & TRIM_TRAILING && at-- > 0;) {
        if ((text.data[at] & 0xc0) == 0x80)
            continue;
        if (!contains(unwanted, text.data + at, text.len - at))
            break;
        text.len = at;
    }
    out->text = text;
    return HAS_VALUE;
}
KERNEL(trim)

static enum state pad(struct node *node, size_t row, union value *out)
{
    int64_t wanted = node_arg(node, 1, row)->whole;
    struct span filler = text_arg(node, 2, row), text = text_arg(node, 0, row);
    size_t filler_count = characters_count_units(filler), count = characters_count_units(text);
    struct buf *padded = node_start_text(node);

    if (wanted < 0 || filler.len == 0)
        return IS_NULL;
    if ((size_t)wanted > (SLICE_MAX_TEXT - node->owner->text_bytes) / UTF8_MAX_BYTES)
        return FAILS_SIZE;
    if (node->variant == TRIM_TRAILING)
        characters_append_units(text, 0, (size_t)wanted, padded);
    for (; count < (size_t)wanted; count += filler_count)
        characters_append_units(filler, 0, (size_t)wanted - count, padded);
    if (node->variant == TRIM_LEADING)
        characters_append_units(text, 0, (size_t)wanted, padded);
    return node_end_text(node, out);
}
KERNEL(pad)

static struct node *bind_pad(struct node *node)
{
    return node_finish(node, (struct field){.type.id = TYPE_STRING, .nullable = true}, pad_rows);
}

static enum state position(struct node *node, size_t row, union value *out)
{
    struct span part = text_arg(node, 0, row), text = text_arg(node, 1, row);
    const uint8_t *found = memmem(text.data, text.len, part.data, part.len);

    text.len = found ? (size_t)(found - text.data) : 0;
    out->whole = found ? (int64_t)characters_count(text) + 1 : 0;
    return HAS_VALUE;
}
KERNEL(position)

static enum state replace(struct node *node, size_t row, union value *out)
{
    struct span rest = text_arg(node, 0, row), old = text_arg(node, 1, row);
    struct span new = text_arg(node, 2, row);
    struct buf *text = node_start_text(node);

    for (const uint8_t *found; (found = memmem(rest.data, rest.len, old.data, old.len));) {
        buf_append(text, rest.data, (size_t)(found - rest.data));
        buf_append(text, new.data, new.len);
        rest = span_from(rest, (size_t)(found - rest.data) + old.len);
        if (rest.len == 0 || text->len > SLICE_MAX_TEXT)
            break;
        /* The empty string is found around every character. */
        if (old.len == 0) {
            buf_append(text, rest.data, character_size(rest.data[0]));
            rest = span_from(rest, character_size(rest.data[0]));
        }
    }
    buf_append(text, rest.data, rest.len);
    return node_end_text(node, out);
}
KERNEL(replace)

static void uuid_rows(struct node *node, size_t count)
{
    uint8_t bytes[UUIDS_PER_DRAW][UUID_BYTES];

    for (size_t row = 0; row < count; row++) {
        uint8_t *uuid = bytes[row % UUIDS_PER_DRAW];

        if (row % UUIDS_PER_DRAW == 0)
            random_bytes(bytes, sizeof bytes);
        uuid[6] = (uuid[6] & 0x0f) | 0x40;
        uuid[8] = (uuid[8] & 0x3f) | 0x80;
        buf_append_uuid(node_start_text(node), uuid);
        node->states[row] = node_end_text(node, &node->values[row]);
    }
}

const struct function string_functions[] = {
    {"||", "ss", .bind = bind_concat, .syntax = SYNTAX_OPERATOR},
    {"CONCAT", "s*", .bind = bind_concat},
    {"CONCAT_WS", "ss*", .bind = bind_concat, .variant = true},
    {"CHAR_LENGTH", "s", .run = char_length_rows, .gives = TYPE_INT},
    {"CHARACTER_LENGTH", "s", .run = char_length_rows, .gives = TYPE_INT},
    {"UPPER", "s", .run = change_case_rows, .gives = TYPE_STRING, .variant = true},
    {"LOWER", "s", .run = change_case_rows, .gives = TYPE_STRING, .variant = false},
    {"SUBSTR", "si[i", .bind = bind_substring},
    {"SUBSTRING", "si[i", .bind = bind_substring, .syntax = SYNTAX_SUBSTRING},
    {"LEFT", "si", .run = one_end_rows, .gives = TYPE_STRING, .variant = TRIM_LEADING},
    {"RIGHT", "si", .run = one_end_rows, .gives = TYPE_STRING, .variant = TRIM_TRAILING},
    {"TRIM", "s[s", .run = trim_rows, .gives = TYPE_STRING, .syntax = SYNTAX_TRIM},
    {"LTRIM", "s", .run = trim_rows, .gives = TYPE_STRING, .variant = TRIM_LEADING},
    {"RTRIM", "s", .run = trim_rows, .gives = TYPE_STRING, .variant = TRIM_TRAILING},
    {"LPAD", "sis", .bind = bind_pad, .variant = TRIM_LEADING},
    {"RPAD", "sis", .bind = bind_pad, .variant = TRIM_TRAILING},
    {"POSITION", "ss", .run = position_rows, .gives = TYPE_INT, .syntax = SYNTAX_POSITION},
    {"REPLACE", "sss", .run = replace_rows, .gives = TYPE_STRING},
    {"UUID", "", .run = uuid_rows, .gives = TYPE_STRING, .is_volatile = true},
    {0},
};
