#include "mysql/value_literal.h"

#include "base/digits.h"
#include "mysql/decimal.h"
#include "mysql/geometry.h"
#include "mysql/literal.h"
#include "mysql/moment.h"
#include "row/value_text.h"

static bool append_moment(int128 micros, enum column_kind kind, struct buf *sql)
{
    int64_t first = calendar_days((struct civil_date){1, 1, 1}) * MICROS_PER_DAY;
    int64_t end = calendar_days((struct civil_date){10000, 1, 1}) * MICROS_PER_DAY;

    if (kind == COLUMN_TIME ? micros < 0 || micros >= MICROS_PER_DAY
                            : micros < first || micros >= end)
        return false;

    struct moment moment = moment_of_micros((int64_t)micros);

    buf_append_byte(sql, '\'');
    moment_append(&moment, kind, MAX_FRACTION_DIGITS, sql);
    buf_append_byte(sql, '\'');
    return true;
}

static bool append_fixed(enum column_kind kind, const struct column *values, struct type type,
                         size_t row, struct buf *sql)
{
    if (type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE)
        return literal_append_floating(column_real(values, row), sql);

    int128 number = column_integer(values, row);

    /* An adopted table's time of day, in Iceberg's microseconds or Paimon's milliseconds. */
    if (kind == COLUMN_TIME)
        return append_moment(type.id == TYPE_LONG ? number : number * 1000, COLUMN_TIME, sql);
    if (type.id == TYPE_DATE)
        return append_moment(number * MICROS_PER_DAY, COLUMN_DATE, sql);
    if (type.id == TYPE_TIMESTAMP || type.id == TYPE_TIMESTAMPTZ)
        return append_moment(number, COLUMN_DATETIME, sql);
    value_text_append_number(number, type.scale, sql);
    return true;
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
        return append_fixed(column->parsed.kind, values, batch->schema->fields[field].type, row,
                            sql);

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
