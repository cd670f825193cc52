/* The decoder's path for the rows of a SELECT. */
#include "base/alloc.h"
#include "mysql/decoder_state.h"

#define RESULT_FIRST_BIT 2 /* The NULL bitmap starts with two unused bits. */

static void append_selection(const struct source_column *column, struct buf *sql)
{
    enum column_kind kind = column->parsed.kind;
    /* These are asked for in the form that the binlog has. */
    const char *cast = column_type_has_labels(&column->parsed)      ? "UNSIGNED"
                       : kind == COLUMN_UUID || kind == COLUMN_INET ? "BINARY"
                                                                    : NULL;

    buf_append_text(sql, cast ? "CAST(" : "");
    sql_append_name(sql, column->name);
    if (cast)
        buf_printf(sql, " AS %s)", cast);
}

void decoder_append_key_list(const struct decoder *decoder, const struct source_index *index,
                             struct buf *sql)
{
    for (size_t i = 0; i < decoder->definition->column_count; i++) {
        buf_append_text(sql, i > 0 ? ", " : "");
        if (!index || source_index_has(index, i))
            append_selection(&decoder->definition->columns[i], sql);
        else
            buf_append_text(sql, "NULL");
    }
}

void decoder_append_select_list(const struct decoder *decoder, struct buf *sql)
{
    decoder_append_key_list(decoder, NULL, sql);
}

static bool is_string(uint8_t wire)
{
    return (wire >= WIRE_TINY_BLOB && wire <= WIRE_STRING) || wire == WIRE_VARCHAR;
}

static bool suits(const struct column_type *type, uint8_t wire)
{
    switch (type->kind) {
    case COLUMN_TIME:
        return wire == WIRE_TIME;
    case COLUMN_DATETIME:
        return wire == WIRE_DATETIME;
    case COLUMN_TIMESTAMP:
        return wire == WIRE_TIMESTAMP;
    case COLUMN_ENUM:
    case COLUMN_SET:
        return wire == WIRE_LONGLONG || wire == WIRE_LONG;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
    case COLUMN_UUID:
    case COLUMN_INET:
        return is_string(wire);
    case COLUMN_VECTOR:
        return wire == WIRE_VECTOR || is_string(wire);
    default:
        return wire == type->wire;
    }
}

static struct cell_layout result_layout(uint8_t wire)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {
        [WIRE_TINY] = 1, [WIRE_SHORT] = 2,    [WIRE_YEAR] = 2,  [WIRE_INT24] = 4,
        [WIRE_LONG] = 4, [WIRE_LONGLONG] = 8, [WIRE_FLOAT] = 4, [WIRE_DOUBLE] = 8};

    return (struct cell_layout){.prefix = sizes[wire] > 0 ? 0 : PREFIX_PACKED, .size = sizes[wire]};
}

bool decoder_begin_result(struct decoder *decoder, struct span column_types, struct error *err)
{
    size_t count = decoder->definition->column_count;

    if (column_types.len != count)
        return error_set(err, ERROR_FAILED, "the server sent %zu columns for the %zu asked for",
                         column_types.len, count);
    if (!decoder->result_fields) {
        decoder->result_layouts = xcalloc(count, sizeof *decoder->result_layouts);
        decoder->result_fields = xcalloc(count, sizeof *decoder->result_fields);
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct column_plan *plan = &decoder->plans[i];
        uint8_t wire = column_types.data[i];

        if (wire == WIRE_NULL)
            continue;
        if (!suits(&plan->source->parsed, wire))
            return error_set(err, ERROR_TABLE, "column %s is no longer a %.80s" DEFINITION_CHANGED,
                             plan->source->name, plan->source->type);
        decoder->result_layouts[i] = result_layout(wire);
        decoder->result_fields[i] =
            (struct field_source){decoder_pick_converter(plan, FROM_RESULT, wire), i, i};
    }
    return true;
}

bool decoder_cut_result_row(const struct decoder *decoder, struct span row, struct span *cells,
                            struct error *err)
{
    const uint8_t *end = row.data + row.len;

    if (row.len > 0 && cells_cut(row.data + 1, end, decoder->result_layouts,
                                 decoder->definition->column_count, RESULT_FIRST_BIT, cells) == end)
        return true;
    return error_set(err, ERROR_TABLE, "the server sent a row that does not fit its columns");
}

bool decoder_add_result_rows(struct decoder *decoder, const struct span *rows, size_t count,
                             struct batch *batch, struct error *err)
{
    struct span cells[BLOCK_CELLS];
    struct conversion job = {.stride = decoder->definition->column_count, .err = err};
    size_t first_row = batch->count;
    bool ok = true;

    for (size_t done = 0; ok && done < count; done += job.count) {
        job.count = MIN(count - done, block_rows(job.stride));
        job.cells = cells;
        for (size_t i = 0; ok && i < job.count; i++)
            ok = decoder_cut_result_row(decoder, rows[done + i], cells + i * job.stride, err);
        ok = ok && decoder_convert_block(decoder, decoder->result_fields, &job, batch);
    }
    buf_free(&job.scratch);
    if (ok)
        decoder->zero_dates += job.zero_dates;
    else
        batch_truncate(batch, first_row);
    return ok;
}
