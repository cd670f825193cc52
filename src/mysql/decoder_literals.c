/* Values of result rows as SQL literals, for the bounds of chunks. */
#include "base/digits.h"
#include "mysql/address.h"
#include "mysql/decoder_state.h"
#include "mysql/literal.h"

static void append_integer(struct span cell, bool is_unsigned, struct buf *sql)
{
    uint64_t bits = load_le(cell.data, cell.len);

    if (is_unsigned)
        digits_append(sql, bits);
    else
        digits_append_signed(sql, sign_extend(bits, cell.len));
}

static bool append_floating(struct span cell, struct buf *sql)
{
    float narrow;
    double value;

    if (cell.len == sizeof narrow)
        value = *(float *)memcpy(&narrow, cell.data, sizeof narrow);
    else
        memcpy(&value, cell.data, sizeof value);
    return literal_append_floating(value, sql);
}

static bool append_quoted(const struct column_type *type, struct span cell, struct buf *sql)
{
    bool ok = true;

    buf_append_byte(sql, '\'');
    if (type->kind == COLUMN_UUID || type->kind == COLUMN_INET) {
        ok = address_append(type, cell, sql);
    } else {
        struct moment moment = moment_of_result(cell, type->kind);

        moment_append(&moment, type->kind, type->length, sql);
    }
    buf_append_byte(sql, '\'');
    return ok;
}

static bool append_value(const struct source_column *column, struct span cell, struct buf *sql)
{
    const struct column_type *type = &column->parsed;

    switch (type->kind) {
    case COLUMN_INTEGER:
    case COLUMN_YEAR:
    case COLUMN_ENUM:
    case COLUMN_SET:
        append_integer(cell, type->is_unsigned || column_type_has_labels(type), sql);
        return true;
    case COLUMN_BIT:
        return literal_append_bits(cell, sql);
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        return append_floating(cell, sql);
    case COLUMN_DECIMAL:
        return decimal_append_printed(cell, sql);
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
    case COLUMN_UUID:
    case COLUMN_INET:
        return append_quoted(type, cell, sql);
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
    case COLUMN_GEOMETRY:
        literal_append_string(column->charset, cell, sql);
        return true;
    case COLUMN_JSON:
    case COLUMN_VECTOR:
        break;
    }
    return false;
}

bool decoder_append_literal(struct decoder *decoder, struct span row, size_t column,
                            struct buf *sql, struct error *err)
{
    const struct source_column *source = &decoder->definition->columns[column];
    struct span cells[MAX_COLUMNS];

    if (!decoder_cut_result_row(decoder, row, cells, err))
        return false;
    if (!cells[column].data)
        buf_append_text(sql, "NULL");
    else if (!append_value(source, cells[column], sql))
        return error_set(err, ERROR_TABLE,
                         "column %s (%.80s) cannot bound a chunk; choose another chunk key",
                         source->name, source->type);
    return true;
}
