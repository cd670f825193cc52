#include "mysql/value_literal.h"

#include "base/digits.h"
#include "mysql/decimal.h"
#include "mysql/geometry.h"
#include "mysql/literal.h"
#include "mysql/moment.h"

#define INT128_DIGITS 39

static void append_decimal(int128 value, unsigned scale, struct buf *sql)
{
    uint128 rest = value < 0 ? -(uint128)value : (uint128)value;
    char digits[INT128_DIGITS + 1];
    size_t count = 0;

    for (; rest > 0 || count <= scale; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    if (value < 0)
        buf_append_byte(sql, '-');
    for (; count > 0; count--) {
        if (count == scale)
            buf_append_byte(sql, '.');
        buf_append_byte(sql, (uint8_t)digits[count - 1]);
    }
}

static bool append_moment(int64_t days, int64_t micros, enum column_kind kind, struct buf *sql)
{
    int64_t seconds = micros / MICROS_PER_SECOND;

    if (days < calendar_days((struct civil_date){1, 1, 1}) ||
        days > calendar_days((struct civil_date){9999, 12, 31}))
        return false;

    struct moment moment = {.date = calendar_date((int32_t)days),
                            .hour = (uint32_t)(seconds / 3600),
                            .minute = (uint32_t)(seconds / 60 % 60),
                            .second = (uint32_t)(seconds % 60),
                            .micros = (uint32_t)(micros % MICROS_PER_SECOND)};

    buf_append_byte(sql, '\'');
    moment_append(&moment, kind, MAX_FRACTION_DIGITS, sql);
    buf_append_byte(sql, '\'');
    return true;
}

static bool append_fixed(const struct column *values, struct type type, size_t row, struct buf *sql)
{
    const uint8_t *at = (const uint8_t *)values->values + row * values->width;
    int128 number = 0;

    if (values->width == sizeof number)
        memcpy(&number, at, sizeof number);
    else
        number = sign_extend(load_le(at, values->width), values->width);
    switch (type.id) {
    case TYPE_FLOAT:
        return literal_append_floating(((const float *)values->values)[row], sql);
    case TYPE_DOUBLE:
        return literal_append_floating(((const double *)values->values)[row], sql);
    case TYPE_DATE:
        return append_moment((int64_t)number, 0, COLUMN_DATE, sql);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: {
        int64_t days = floor_divide((int64_t)number, MICROS_PER_DAY);

        return append_moment(days, (int64_t)(number - (int128)days * MICROS_PER_DAY),
                             COLUMN_DATETIME, sql);
    }
    default:
        append_decimal(number, type.scale, sql);
        return true;
    }
}

/* Without COLLATE, CONVERT would give its set's default collation, which clashes with any other. */
static void append_text(const struct source_column *column, struct span text, struct buf *sql)
{
    if (!column->charset || strcmp(column->charset, "utf8mb4") == 0 || !column->collation) {
        literal_append_string(column->charset ? "utf8mb4" : "binary", text, sql);
        return;
    }
    buf_append_text(sql, "CONVERT(");
    literal_append_string("utf8mb4", text, sql);
    buf_append_text(sql, " USING ");
    sql_append_name(sql, column->charset);
    buf_append_text(sql, ") COLLATE ");
    sql_append_name(sql, column->collation);
}

/* By number, since the error value has no label. */
static bool append_enum(const struct strings *labels, struct span text, struct buf *sql)
{
    size_t index = 0;

    while (index < labels->count && !span_equal(span_of_text(labels->items[index]), text))
        index++;
    digits_append(sql, index < labels->count ? index + 1 : 0);
    return index < labels->count || text.len == 0;
}

/* Dates, times and addresses, as the server prints them. */
static bool append_quoted(struct span text, struct buf *sql)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == 0 || !strchr("0123456789abcdef-:. ", text.data[i]))
            return false;
    }
    buf_append_byte(sql, '\'');
    buf_append(sql, text.data, text.len);
    buf_append_byte(sql, '\'');
    return text.len > 0;
}

static bool append_geometry(struct span ewkb, struct buf *sql)
{
    struct buf stored = {0};
    bool ok = geometry_from_ewkb(ewkb, &stored);

    literal_append_string("binary", buf_span(&stored), sql);
    buf_free(&stored);
    return ok;
}

bool value_literal_append(const struct source_column *column, const struct batch *batch,
                          size_t field, size_t row, struct buf *sql)
{
    const struct column *values = &batch->columns[field];

    if (column_is_null(values, row))
        return false;
    if (values->width > 0)
        return append_fixed(values, batch->schema->fields[field].type, row, sql);

    struct span value = column_span(values, row);

    switch (column->parsed.kind) {
    case COLUMN_DECIMAL:
        return decimal_append_printed(value, sql);
    case COLUMN_BIT:
        return literal_append_bits(value, sql);
    case COLUMN_ENUM:
        return append_enum(&column->labels, value, sql);
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
    case COLUMN_UUID:
    case COLUMN_INET:
        return append_quoted(value, sql);
    case COLUMN_GEOMETRY:
        return append_geometry(value, sql);
    default:
        append_text(column, value, sql);
        return true;
    }
}
