/* What the rows that a table already has get in an added column. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <netinet/in.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "mysql/ddl/filling.h"
#include "mysql/ddl/numeral.h"
#include "mysql/literal.h"

#define FIRST_YEAR 1901
#define LAST_YEAR 2155

/* Appends the literal as a number with that many digits after the point. */
static bool append_number(const struct filling *filling, unsigned scale, struct buf *out)
{
    struct buf digits = {0};
    uint64_t value = 0;

    if (filling->literal.kind != LITERAL_BITS)
        return !is_bytes(filling) && numeral_round(filling->text, scale, out);
    for (size_t i = 0; i < filling->text.len; i++)
        value = value << 8 | filling->text.data[i];
    buf_printf(&digits, "%" PRIu64, value);

    bool ok = filling->text.len < sizeof value && numeral_round(buf_span(&digits), scale, out);

    buf_free(&digits);
    return ok;
}

static bool fill_exact_number(const struct filling *filling)
{
    const struct column_type *type = &filling->column->parsed;

    if (!append_number(filling, type->scale, filling->out))
        return false;

    const char *text = buf_text(filling->out);
    bool is_negative = *text == '-';
    const char *digits = text + is_negative;
    size_t count = *digits == '0' ? 0 : strcspn(digits, ".");
    uint128 value = 0;

    if (is_negative && type->is_unsigned)
        return false;
    if (type->kind == COLUMN_DECIMAL)
        return count <= type->length - type->scale &&
               !(type->is_zerofill && type->length > DECIMAL_MAX_PRECISION);
    for (size_t i = 0; i < MIN(count, 30); i++)
        value = value * 10 + (unsigned)(digits[i] - '0');
    if (type->kind == COLUMN_YEAR)
        return (value >= FIRST_YEAR && value <= LAST_YEAR) ||
               (value == 0 && (filling->literal.kind == LITERAL_NUMBER || filling->text.len == 4));
    return value < ((uint128)1 << (8 * type->size - !type->is_unsigned)) + is_negative;
}

static bool fill_float(const struct filling *filling)
{
    const struct column_type *type = &filling->column->parsed;
    double value;

    if (is_bytes(filling) || !numeral_to_double(filling->text, &value) ||
        (value < 0 && type->is_unsigned))
        return false;
    if (type->length > 0) {
        double unit = pow(10, type->scale);

        /* As the server rounds. */
        value = floor(value) + rint((value - floor(value)) * unit) / unit;
        if (fabs(value) >= pow(10, type->length - type->scale))
            return false;
    }
    if (type->kind == COLUMN_FLOAT)
        value = (float)value;
    buf_printf(filling->out, "%.17g", value);
    return isfinite(value) && !(value == 0 && signbit(value));
}

static bool fill_bits(const struct filling *filling)
{
    unsigned bits = filling->column->parsed.length;
    uint64_t value = 0;

    for (size_t i = 0; i < filling->text.len; i++) {
        uint8_t byte = filling->text.data[i];
        bool is_number = filling->literal.kind == LITERAL_NUMBER;

        if ((is_number && !isdigit(byte)) || filling->literal.was_converted ||
            __builtin_mul_overflow(value, is_number ? 10 : 256, &value) ||
            __builtin_add_overflow(value, is_number ? byte - '0' : byte, &value))
            return false;
    }
    for (unsigned left = (bits + 7) / 8; left > 0; left--)
        buf_append_byte(filling->out, (uint8_t)(bits == 1 ? '0' + value : value >> 8 * (left - 1)));
    return bits == 64 || value >> bits == 0;
}

/* Whether the literal's bytes are just the UTF-8 of what a text column gets. */
static bool reads_as_text(struct filling *filling)
{
    const struct source_column *column = filling->column;
    const struct charset *unicode = charset_unicode(column->charset);
    struct edit *edit = filling->edit;
    bool can = false;

    if (is_bytes(filling) &&
        (unicode ? unicode->form != CHARSET_UTF8 : ascii_prefix(filling->text) < filling->text.len))
        return false;
    filling->has_failed = !dialect_can_store(
        edit->dialect, collations_find(&edit->dialect->collations, column->collation),
        filling->text, &can, edit->err);
    return can;
}

static bool fill_string(struct filling *filling)
{
    const struct source_column *column = filling->column;
    const struct column_type *type = &column->parsed;
    struct span text = filling->text;
    uint64_t room =
        type->kind == COLUMN_BLOB
            ? blob_bytes(type->size) / column_character_bytes(filling->edit->dialect, column)
            : type->length;

    if (filling->literal.kind == LITERAL_NUMBER && !numeral_is_canonical(text))
        return false;
    if (column->charset ? !reads_as_text(filling) : filling->literal.was_converted)
        return false;
    while (type->kind == COLUMN_CHAR && column->charset && text.len > 0 &&
           text.data[text.len - 1] == ' ')
        text.len--;
    buf_append(filling->out, text.data, text.len);
    if (column->charset)
        return utf8_prefix(text, room).len == text.len;
    while (type->kind == COLUMN_CHAR && filling->out->len < room)
        buf_append_byte(filling->out, 0);
    return text.len <= room;
}

/* The label that the server finds for this text, or else the count of labels. */
static size_t find_label(const struct source_column *column, struct span text)
{
    const struct strings *labels = &column->labels;
    size_t similar = labels->count, similar_count = 0;

    while (column->charset && text.len > 0 && text.data[text.len - 1] == ' ')
        text.len--;
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];

        if (strlen(label) == text.len &&
            (text.len == 0 || strncasecmp(label, (const char *)text.data, text.len) == 0)) {
            similar = i;
            similar_count++;
        }
    }

    bool ignores_case = column->collation && strstr(column->collation, "_ci");

    if (similar_count == 1 && ignores_case)
        return similar;
    for (size_t i = 0; !ignores_case && i < labels->count; i++) {
        if (span_equal(span_of_text(labels->items[i]), text))
            return i;
    }
    return labels->count;
}

static bool fill_labels(const struct filling *filling)
{
    const struct source_column *column = filling->column;
    const struct strings *labels = &column->labels;
    struct span rest = filling->text;
    uint64_t members = 0;

    if (filling->literal.kind != LITERAL_TEXT)
        return false;
    if (column->parsed.kind == COLUMN_ENUM) {
        size_t found = find_label(column, rest);

        buf_append_text(filling->out, found < labels->count ? labels->items[found] : "");
        return found < labels->count;
    }
    while (rest.len > 0) {
        const uint8_t *comma = memchr(rest.data, ',', rest.len);
        size_t len = comma ? (size_t)(comma - rest.data) : rest.len;
        size_t found = find_label(column, (struct span){rest.data, len});

        if (found == labels->count || len == 0)
            return false;
        members |= UINT64_C(1) << found;
        rest = (struct span){rest.data + len + !!comma, rest.len - len - !!comma};
    }
    for (size_t i = 0; i < labels->count; i++) {
        if (members >> i & 1)
            buf_printf(filling->out, "%s%s", filling->out->len > 0 ? "," : "", labels->items[i]);
    }
    return true;
}

bool fill_by_asking(struct filling *filling, struct buf *sql)
{
    bool is_known;

    filling->out->len = 0;
    filling->has_failed = !dialect_ask_value(filling->edit->dialect, buf_text(sql), filling->out,
                                             &is_known, filling->edit->err);
    buf_free(sql);
    return is_known;
}

static bool fill_json(struct filling *filling)
{
    struct buf sql = {0};

    if (filling->literal.kind != LITERAL_TEXT)
        return false;
    buf_append_text(&sql, "SELECT IF(JSON_VALID(t), CAST(t AS JSON), NULL) FROM (SELECT ");
    literal_append_string("utf8mb4", filling->text, &sql);
    buf_append_text(&sql, " t) one");
    return fill_by_asking(filling, &sql);
}

static enum old_values fill_literal(struct filling *filling)
{
    switch (filling->column->parsed.kind) {
    case COLUMN_INTEGER:
    case COLUMN_DECIMAL:
    case COLUMN_YEAR:
        return constant_if(fill_exact_number(filling));
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        return constant_if(fill_float(filling));
    case COLUMN_BIT:
        return constant_if(fill_bits(filling));
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return fill_moment(filling);
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
        return constant_if(fill_string(filling));
    case COLUMN_ENUM:
    case COLUMN_SET:
        return constant_if(fill_labels(filling));
    case COLUMN_JSON:
        return constant_if(fill_json(filling));
    default:
        return VALUES_UNKNOWN;
    }
}

/* For a NOT NULL column with no default. */
static enum old_values fill_implicitly(struct filling *filling)
{
    const struct source_column *column = filling->column;
    bool is_text = column_type_is_string(&column->parsed) || column->parsed.kind == COLUMN_SET;

    switch (column->parsed.kind) {
    case COLUMN_ENUM:
        buf_append_text(filling->out, column->labels.items[0]);
        return VALUES_CONSTANT;
    case COLUMN_JSON:
        buf_append_text(filling->out, "null");
        return VALUES_CONSTANT;
    case COLUMN_UUID:
        buf_append_text(filling->out, "00000000-0000-0000-0000-000000000000");
        return VALUES_CONSTANT;
    case COLUMN_INET:
        buf_append_text(filling->out,
                        column->parsed.size == sizeof(struct in_addr) ? "0.0.0.0" : "::");
        return VALUES_CONSTANT;
    default:
        filling->literal.kind = is_text ? LITERAL_TEXT : LITERAL_NUMBER;
        filling->text = span_of_text(is_text ? "" : "0");
        return fill_literal(filling);
    }
}

/* Without explicit_defaults_for_timestamp, the first TIMESTAMP has the current time for default. */
static bool is_promoted(const struct edit *edit, size_t at)
{
    const struct source_column *columns = edit->after->columns;

    if (columns[at].parsed.kind != COLUMN_TIMESTAMP || columns[at].nullable ||
        edit->sources[at].spec->updates_to_now ||
        dialect_has_explicit_timestamps(edit->dialect, &edit->detail->session))
        return false;
    while (at > 0 && columns[at - 1].parsed.kind != COLUMN_TIMESTAMP)
        at--;
    return at == 0;
}

static bool gets_another_default(const struct edit *edit, const char *name)
{
    for (size_t i = 0; i < edit->detail->new_defaults.count; i++) {
        if (definition_same_name(edit->detail->new_defaults.items[i], name))
            return true;
    }
    return false;
}

static enum old_values fill(struct filling *filling)
{
    const struct column_type *type = &filling->column->parsed;
    bool is_nullable = filling->column->nullable;

    switch (filling->literal.kind) {
    case LITERAL_ABSENT:
        return is_nullable ? VALUES_NULL : fill_implicitly(filling);
    case LITERAL_NULL:
        return is_nullable ? VALUES_NULL : VALUES_UNKNOWN;
    case LITERAL_NOW:
        return constant_if(fill_now(filling));
    case LITERAL_MOMENT:
        filling->literal.kind = LITERAL_TEXT;
        return column_type_is_date(type) || type->kind == COLUMN_TIME ? fill_moment(filling)
                                                                      : VALUES_UNKNOWN;
    case LITERAL_UNKNOWN:
        return VALUES_UNKNOWN;
    default:
        return fill_literal(filling);
    }
}

bool edit_initial_values(struct edit *edit, size_t column, struct lineage *lineage)
{
    const struct column_spec *spec = edit->sources[column].spec;
    struct filling filling = {.edit = edit,
                              .column = &edit->after->columns[column],
                              .literal = spec->initial,
                              .text = buf_span(&spec->initial.text),
                              .out = &lineage->constant};

    if (spec->auto_increment || spec->generation != GENERATED_NEVER ||
        gets_another_default(edit, spec->name))
        return true;
    if (spec->initial.kind == LITERAL_ABSENT && is_promoted(edit, column))
        filling.literal =
            (struct literal){.kind = LITERAL_NOW, .digits = filling.column->parsed.length};
    lineage->values = fill(&filling);
    if (lineage->values != VALUES_CONSTANT)
        buf_free(&lineage->constant);
    return !filling.has_failed;
}
