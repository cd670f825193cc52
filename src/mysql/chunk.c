#include "mysql/chunk.h"

#include <inttypes.h>

#include "base/alloc.h"

/* A block of rows stays in the CPU's cache while it is decoded column by column. */
#define BLOCK_ROWS 256
#define BLOCK_BYTES (128 * KIB)
/* Where no arithmetic finds the middle, the server skips this many chunks along the index. */
#define CHUNKS_TO_SKIP 8
#define MAX_LISTED_SET_MEMBERS 12

enum scan_order {
    SCAN_FORWARD,
    SCAN_BACKWARD,
};

void chunk_range_copy(struct chunk_range *to, const struct chunk_range *from)
{
    strings_copy(&to->after, &from->after);
    strings_copy(&to->through, &from->through);
}

void chunk_range_free(struct chunk_range *range)
{
    strings_free(&range->after);
    strings_free(&range->through);
}

void chunk_reader_free(struct chunk_reader *reader)
{
    buf_free(&reader->sql);
    buf_free(&reader->block);
}

static const struct source_column *column_of(const struct chunk_reader *reader, size_t part)
{
    return &reader->definition->columns[reader->order->parts[part].column];
}

/* An index of prefixes or hashes cannot give its rows in order: ORDER BY would sort them all. */
static bool is_sorted(const struct source_index *order)
{
    return !source_index_has_prefix(order);
}

/* The server uses an index on an ENUM or a SET only for equalities, so bounds list their values. */
static size_t listable_values(const struct source_column *column)
{
    if (column->parsed.kind == COLUMN_SET && column->labels.count <= MAX_LISTED_SET_MEMBERS)
        return (size_t)1 << column->labels.count;
    return column->parsed.kind == COLUMN_ENUM ? column->labels.count + 1 : 0;
}

static void append_comparison(struct chunk_reader *reader, size_t part, const char *literal,
                              bool later, bool or_equal)
{
    const struct source_column *column = column_of(reader, part);
    bool greater = later != reader->order->parts[part].descending;
    struct buf *sql = &reader->sql;

    sql_append_name(sql, column->name);
    if (listable_values(column) == 0) {
        buf_printf(sql, " %c%s %s", greater ? '>' : '<', or_equal ? "=" : "", literal);
        return;
    }

    size_t bound = strtoul(literal, NULL, 10);
    const char *opening = " IN (";

    for (size_t value = 0; value < listable_values(column); value++) {
        if (value == bound ? or_equal : (value > bound) == greater) {
            buf_printf(sql, "%s%zu", opening, value);
            opening = ",";
        }
    }
    buf_append_text(sql, opening[0] == ',' ? ")" : " IS NULL");
}

/* Spelt out term by term, since the server uses no index for (a, b) > (1, 2). */
static void append_bound(struct chunk_reader *reader, const struct strings *bound, bool later)
{
    size_t count = MIN(bound->count, reader->order->part_count);
    struct buf *sql = &reader->sql;

    for (size_t last = 0; last < count; last++) {
        buf_append_text(sql, last == 0 ? " AND (" : " OR ");
        for (size_t i = 0; i < last; i++) {
            sql_append_name(sql, column_of(reader, i)->name);
            buf_printf(sql, " = %s AND ", bound->items[i]);
        }
        append_comparison(reader, last, bound->items[last], later, !later && last + 1 == count);
    }
    if (count > 0)
        buf_append_byte(sql, ')');
}

static void append_scan(struct chunk_reader *reader, const struct chunk_range *range,
                        enum scan_order direction)
{
    struct buf *sql = &reader->sql;

    buf_append_text(sql, " FORCE INDEX (");
    sql_append_name(sql, reader->order->name);
    buf_append_text(sql, ") WHERE TRUE");
    append_bound(reader, &range->after, true);
    append_bound(reader, &range->through, false);
    for (size_t i = 0; is_sorted(reader->order) && i < reader->order->part_count; i++) {
        buf_append_text(sql, i == 0 ? " ORDER BY " : ", ");
        /* With the table's name, so that it cannot mean an expression of the select list. */
        sql_append_name(sql, reader->definition->name);
        buf_append_byte(sql, '.');
        sql_append_name(sql, column_of(reader, i)->name);
        if (reader->order->parts[i].descending != (direction == SCAN_BACKWARD))
            buf_append_text(sql, " DESC");
    }
}

/* With an index, only its columns are read. */
static void begin_select(struct chunk_reader *reader, const struct source_index *index)
{
    reader->sql.len = 0;
    buf_append_text(&reader->sql, "SELECT ");
    decoder_append_key_list(reader->decoder, index, &reader->sql);
    buf_append_text(&reader->sql, " FROM ");
    sql_append_table(&reader->sql, reader->definition->database, reader->definition->name);
}

static bool send_select(struct chunk_reader *reader, struct error *err)
{
    return connection_select(reader->connection, buf_text(&reader->sql), err) &&
           decoder_begin_result(reader->decoder, connection_column_types(reader->connection), err);
}

/* Starts a statement that gives whole rows. A limit of 0 is none. */
static bool select_rows(struct chunk_reader *reader, const struct chunk_range *range,
                        uint64_t limit, struct error *err)
{
    begin_select(reader, NULL);
    append_scan(reader, range, SCAN_FORWARD);
    if (limit > 0)
        buf_printf(&reader->sql, " LIMIT %" PRIu64, limit);
    return send_select(reader, err);
}

static bool key_of_row(struct chunk_reader *reader, struct span row, struct strings *key,
                       struct error *err)
{
    strings_free(key);
    for (size_t i = 0; i < reader->order->part_count; i++) {
        struct buf literal = {0};
        bool ok = decoder_append_literal(reader->decoder, row, reader->order->parts[i].column,
                                         &literal, err);

        strings_adopt(key, buf_take_text(&literal));
        if (!ok)
            return false;
    }
    return true;
}

/* The key of the row that follows `skip` others; left empty if the range has too few. */
static bool key_at(struct chunk_reader *reader, const struct chunk_range *range,
                   enum scan_order direction, uint64_t skip, struct strings *key, struct error *err)
{
    struct span row;

    strings_free(key);
    begin_select(reader, reader->order);
    append_scan(reader, range, direction);
    buf_printf(&reader->sql, " LIMIT %" PRIu64 ", 1", skip);
    if (!send_select(reader, err))
        return false;
    while (connection_next_row(reader->connection, &row, err)) {
        if (row.len == 0)
            return true;
        if (!key_of_row(reader, row, key, err))
            break;
    }
    return false;
}

/* The rows lie end to end in reader->block, and `rows` holds their lengths. */
static bool decode_block(struct chunk_reader *reader, struct span *rows, size_t count,
                         struct error *err)
{
    const uint8_t *at = reader->block.data;

    for (size_t i = 0; i < count; at += rows[i++].len)
        rows[i].data = at;
    if (!decoder_add_result_rows(reader->decoder, rows, count, reader->rows, err))
        return false;
    return batch_bytes(reader->rows) < reader->rows_limit_bytes ||
           reader->flush(reader->context, err);
}

/* Reads the open statement to its end. `last` lasts until the next one. */
static bool read_rows(struct chunk_reader *reader, uint64_t *row_count, struct span *last,
                      struct error *err)
{
    struct span rows[BLOCK_ROWS];
    size_t count = 0;

    *row_count = 0;
    reader->chunk_bytes = 0;
    for (struct span row; connection_next_row(reader->connection, &row, err); ++*row_count) {
        bool full = count == BLOCK_ROWS || reader->block.len >= BLOCK_BYTES;

        if (count > 0 && (row.len == 0 || full)) {
            if (!decode_block(reader, rows, count, err))
                return false;
            *last = rows[count - 1];
            count = 0;
        }
        if (row.len == 0)
            return true;
        if (count == 0)
            reader->block.len = 0;
        buf_append(&reader->block, row.data, row.len);
        rows[count++].len = row.len;
        reader->chunk_bytes += row.len;
    }
    return false;
}

bool chunk_read_where(struct chunk_reader *reader, struct span condition, uint64_t *row_count,
                      struct error *err)
{
    struct span last;

    begin_select(reader, NULL);
    buf_append_text(&reader->sql, " WHERE ");
    buf_append(&reader->sql, condition.data, condition.len);
    return send_select(reader, err) && read_rows(reader, row_count, &last, err);
}

bool chunk_read(struct chunk_reader *reader, struct chunk_range *range, uint64_t size,
                uint64_t *row_count, bool *range_done, struct error *err)
{
    struct strings end = {0};
    struct span last = {0};
    bool ok;

    if (is_sorted(reader->order)) {
        ok = select_rows(reader, range, size, err) && read_rows(reader, row_count, &last, err) &&
             (*row_count < size || key_of_row(reader, last, &end, err));
    } else {
        /* Any key of the range is a right place to cut it, and the index's own order is close
         * enough to the columns' to make it an even one. */
        ok = key_at(reader, range, SCAN_FORWARD, size - 1, &end, err);

        struct chunk_range chunk = {range->after, end.count > 0 ? end : range->through};

        ok = ok && select_rows(reader, &chunk, 0, err) && read_rows(reader, row_count, &last, err);
    }
    *range_done = end.count == 0;
    if (ok && !*range_done && strings_equal(&end, &range->after))
        ok = error_set(err, ERROR_TABLE,
                       "the source does not compare its key as its index %s orders it; check the "
                       "table with CHECK TABLE",
                       reader->order->name);
    if (ok && !*range_done) {
        strings_free(&range->after);
        range->after = end;
    } else {
        strings_free(&end);
    }
    return ok;
}

static int128 integer_of(const char *literal)
{
    return literal[0] == '-' ? (int128)strtoll(literal, NULL, 10)
                             : (int128)strtoull(literal, NULL, 10);
}

/* Halves an integer first column between the keys that lie a chunk in from either end, which
 * outliers cannot move. An uneven half is just split again. Sets *decided unless one value of that
 * column fills the range. */
static bool halve_integers(struct chunk_reader *reader, const struct chunk_range *range,
                           uint64_t size, struct strings *middle, bool *decided, struct error *err)
{
    struct strings first = {0};
    struct strings last = {0};
    bool ok = key_at(reader, range, SCAN_FORWARD, size - 1, &first, err) &&
              (first.count == 0 || key_at(reader, range, SCAN_BACKWARD, size - 1, &last, err));

    *decided = true;
    if (ok && first.count > 0 && last.count > 0) {
        int128 start = integer_of(first.items[0]);
        int128 span = integer_of(last.items[0]) - start;
        int128 half = start + span / 2;

        *decided = span != 0;
        if (span != 0 && (span < 0) == reader->order->parts[0].descending)
            strings_adopt(middle, half < 0 ? xasprintf("%" PRId64, (int64_t)half)
                                           : xasprintf("%" PRIu64, (uint64_t)half));
    }
    strings_free(&first);
    strings_free(&last);
    return ok;
}

/* The latest key, up to some chunks in, that still has a chunk after it. */
static bool skip_chunks(struct chunk_reader *reader, const struct chunk_range *range, uint64_t size,
                        struct strings *middle, struct error *err)
{
    struct strings next = {0};
    struct strings beyond = {0};
    bool ok = key_at(reader, range, SCAN_FORWARD, size - 1, &next, err);

    for (int chunks = 0; ok && next.count > 0 && chunks < CHUNKS_TO_SKIP; chunks++) {
        struct chunk_range rest = {next, range->through};

        ok = key_at(reader, &rest, SCAN_FORWARD, size - 1, &beyond, err);
        if (!ok || beyond.count == 0)
            break;
        strings_free(middle);
        *middle = next;
        next = beyond;
        beyond = (struct strings){0};
    }
    strings_free(&next);
    strings_free(&beyond);
    return ok;
}

bool chunk_find_middle(struct chunk_reader *reader, const struct chunk_range *range, uint64_t size,
                       struct strings *middle, struct error *err)
{
    bool decided = false;

    if (is_sorted(reader->order) && column_of(reader, 0)->parsed.kind == COLUMN_INTEGER &&
        !halve_integers(reader, range, size, middle, &decided, err))
        return false;
    return decided || skip_chunks(reader, range, size, middle, err);
}
