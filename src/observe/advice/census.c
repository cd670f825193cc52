/* Exact figures for a key, each from one pass over it. */
#include <stdlib.h>

#include "base/bytes.h"
#include "mysql/cells.h"
#include "observe/advice/key_study.h"

/* A row in the binary protocol starts with a zero and its NULL bits. */
#define ROW_HEAD_BYTES 2

static void append_from(const struct key_study *key)
{
    struct buf *sql = &key->study->probe->sql;

    study_append_from(key->study, NULL);
    buf_append_text(sql, " WHERE ");
    sql_append_name(sql, key->column->name);
    buf_append_text(sql, " IS NOT NULL");
}

bool census_find_ends(struct key_study *key, struct error *err)
{
    struct probe *probe = key->study->probe;
    struct buf *sql = &probe->sql;
    struct source_column least = *key->column;
    struct source_column greatest = *key->column;

    least.name = "least";
    greatest.name = "greatest";
    buf_append_text(sql, "SELECT n, ");
    key_append_selection(&least, sql);
    buf_append_text(sql, ", ");
    key_append_selection(&greatest, sql);
    /* For COUNT(*), MySQL 8 starts threads, which takes longer than reading a small table. */
    buf_append_text(sql, " FROM (SELECT SUM(1) AS n, MIN(");
    sql_append_name(sql, key->column->name);
    buf_append_text(sql, ") AS `least`, MAX(");
    sql_append_name(sql, key->column->name);
    buf_append_text(sql, ") AS `greatest`");
    append_from(key);
    buf_append_text(sql, ") AS ends");
    if (!probe_send(probe, err))
        return false;
    key->rows = probe_number(probe, 0, 0);
    if (probe->result.values[1] && probe->result.values[2]) {
        key->min = key_parse(key->column, probe->result.values[1]);
        key->max = key_parse(key->column, probe->result.values[2]);
    }
    return true;
}

bool census_walk_evenly(const struct key_study *key, struct even_walk *walk, struct error *err)
{
    struct probe *probe = key->study->probe;
    struct key_value step = key_of_number(key->column, (int128)walk->step);
    /* Integers are quicker, but their differences can overflow. */
    bool is_narrow = key_distance(&key->min, &key->max) < INT64_MAX &&
                     (key->min.number >= 0 || key->max.number < INT64_MAX / 2);

    buf_append_text(&probe->sql, "SELECT (");
    sql_append_name(&probe->sql, key->column->name);
    buf_printf(&probe->sql, "%s - (%s)) DIV %s, COUNT(*)", is_narrow ? "" : " + 0.0", key->min.text,
               step.text);
    key_free(&step);
    append_from(key);
    buf_append_text(&probe->sql, " AND ");
    key_append_test(key->column, ">=", &key->min, &probe->sql);
    buf_append_text(&probe->sql, " AND ");
    key_append_test(key->column, "<=", &key->max, &probe->sql);
    buf_append_text(&probe->sql, " GROUP BY 1 ORDER BY 1");
    if (!probe_send(probe, err))
        return false;
    for (size_t row = 0; row < probe->result.row_count; row++) {
        uint128 start = (uint128)probe_number(probe, row, 0) * walk->step;

        even_walk_add(walk, start, start, probe_number(probe, row, 1));
    }
    return true;
}

/* Each value is added once the next has arrived, since the last is special. */
static bool walk_values(const struct key_study *key, struct uneven_walk *walk, struct buf *text,
                        struct error *err)
{
    double rows = 0;
    bool stops = false;

    for (struct span row; connection_next_row(key->study->probe->connection, &row, err);) {
        struct cursor cursor = cursor_of(row);

        uneven_walk_add(walk, rows, 1, stops || row.len == 0);
        if (row.len == 0)
            return true;
        cursor_take(&cursor, ROW_HEAD_BYTES);
        rows = (double)cursor_le(&cursor, sizeof(uint64_t));
        if (key_kind_of(key->column) == KEY_TEXT) {
            struct span value = cursor_take(&cursor, cursor_packed(&cursor));

            text->len = 0;
            buf_append(text, value.data, value.len);
            stops = splitter_stops_at(key->column, buf_text(text), &key->max);
        }
    }
    return false;
}

bool census_walk_unevenly(const struct key_study *key, struct uneven_walk *walk, struct error *err)
{
    struct probe *probe = key->study->probe;
    bool is_text = key_kind_of(key->column) == KEY_TEXT;
    struct buf text = {0};

    if (key->rows < walk->chunk_size || (key->is_unique && !is_text)) {
        uneven_walk_add(walk, 1, (uint64_t)key->rows - 1, false);
        uneven_walk_add(walk, 1, 1, true);
        return true;
    }
    buf_append_text(&probe->sql, is_text ? "SELECT COUNT(*), " : "SELECT COUNT(*)");
    if (is_text)
        key_append_selection(key->column, &probe->sql);
    append_from(key);
    buf_append_text(&probe->sql, " GROUP BY ");
    sql_append_name(&probe->sql, key->column->name);
    buf_append_text(&probe->sql, " ORDER BY ");
    sql_append_name(&probe->sql, key->column->name);

    bool ok = probe_select(probe, err) && walk_values(key, walk, &text, err);

    buf_free(&text);
    return ok;
}
