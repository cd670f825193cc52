/* The statements behind a survey. None reads more than one row for each piece. */
#include "base/alloc.h"
#include "observe/advice/survey.h"

const struct source_column *survey_column(const struct survey *survey, size_t level)
{
    return &survey->study->definition.columns[survey->index.parts[level].column];
}

static void append_range(const struct survey *survey, const struct piece *piece,
                         const struct key_value *high, struct buf *sql)
{
    const struct source_column *column = survey_column(survey, piece->level);

    buf_append_text(sql, piece->prefix);
    key_append_test(column, ">=", &piece->low, sql);
    buf_append_text(sql, " AND ");
    key_append_test(column, "<=", high, sql);
}

void piece_append_tests(const struct survey *survey, const struct piece *piece, struct buf *sql)
{
    append_range(survey, piece, &piece->high, sql);
}

static void begin_edge(const struct survey *survey, const struct piece *piece)
{
    struct buf *sql = &survey->study->probe->sql;

    buf_append_text(sql, "(SELECT ");
    key_append_selection(survey_column(survey, piece->level), sql);
    study_append_from(survey->study, &survey->index);
    buf_printf(sql, " WHERE %s", piece->prefix);
}

/* The fixed parts are ordered too, in the direction of the scan, or the server would sort. */
static void end_edge(const struct survey *survey, const struct piece *piece, bool greatest)
{
    struct buf *sql = &survey->study->probe->sql;

    for (size_t level = 0; level <= piece->level; level++) {
        buf_append_text(sql, level == 0 ? " ORDER BY " : ", ");
        sql_append_name(sql, survey_column(survey, level)->name);
        buf_append_text(sql, greatest ? " DESC" : "");
    }
    buf_append_text(sql, " LIMIT 1)");
}

bool piece_find_ends(const struct survey *survey, struct piece *piece, struct error *err)
{
    const struct source_column *column = survey_column(survey, piece->level);
    struct probe *probe = survey->study->probe;

    for (int greatest = 0; greatest <= 1; greatest++) {
        buf_append_text(&probe->sql, greatest ? ", " : "SELECT ");
        begin_edge(survey, piece);
        sql_append_name(&probe->sql, column->name);
        buf_append_text(&probe->sql, " IS NOT NULL");
        end_edge(survey, piece, greatest);
    }
    if (!probe_send(probe, err))
        return false;
    if (probe->result.values[0] && probe->result.values[1]) {
        piece->low = key_parse(column, probe->result.values[0]);
        piece->high = key_parse(column, probe->result.values[1]);
        piece->is_one_value = strcmp(piece->low.text, piece->high.text) == 0;
    }
    return true;
}

/* Each side leaves out the far end, so that even a pivot outside the piece makes it smaller. */
static void append_cut_side(const struct survey *survey, const struct piece *piece, bool is_left)
{
    const struct source_column *column = survey_column(survey, piece->level);
    struct buf *sql = &survey->study->probe->sql;

    begin_edge(survey, piece);
    key_append_test(column, is_left ? ">=" : ">", &piece->low, sql);
    buf_append_text(sql, " AND ");
    key_append_test(column, is_left ? "<" : "<=", &piece->high, sql);
    buf_append_text(sql, " AND ");
    key_append_test(column, is_left ? "<" : ">=", &piece->pivot, sql);
    end_edge(survey, piece, is_left);
}

/* One row with a column for each side: a UNION would have to agree on one type for all levels. */
bool pieces_find_cuts(const struct survey *survey, struct error *err)
{
    struct probe *probe = survey->study->probe;

    for (size_t i = 0; i < survey->count; i++) {
        for (int is_left = 1; survey->pieces[i].pivot.text && is_left >= 0; is_left--) {
            buf_append_text(&probe->sql, probe->sql.len == 0 ? "SELECT " : ", ");
            append_cut_side(survey, &survey->pieces[i], is_left);
        }
    }
    return probe_send(probe, err);
}

static double *wanted_estimate(struct piece *piece, bool of_low)
{
    if (of_low)
        return piece->level == 0 && !piece->is_one_value && piece->low_estimate == 0
                   ? &piece->low_estimate
                   : NULL;
    return piece->is_unweighed ? &piece->dive.estimate : NULL;
}

static bool weigh(struct survey *survey, bool lows, struct error *err)
{
    struct probe *probe = survey->study->probe;
    size_t row = 0;

    /* MySQL 8 makes no dive for a lone SELECT with FORCE INDEX, so there is always a UNION. */
    /* MySQL 9 gives a tree unless told otherwise, and a server may be set to. */
    buf_append_text(&probe->sql, "EXPLAIN FORMAT=TRADITIONAL SELECT 1");
    for (struct piece *piece = survey->pieces; piece < survey->pieces + survey->count; piece++) {
        if (!wanted_estimate(piece, lows))
            continue;
        buf_append_text(&probe->sql, " UNION ALL SELECT 1");
        study_append_from(survey->study, &survey->index);
        buf_append_text(&probe->sql, " WHERE ");
        append_range(survey, piece, lows ? &piece->low : &piece->high, &probe->sql);
        row++;
    }
    if (!probe_send(probe, err))
        return false;

    /* After `rows`, MySQL has `filtered` and `Extra`, and MariaDB only the last. */
    size_t from_end = connection_version(probe->connection).is_mariadb ? 2 : 3;

    if (probe->result.row_count <= row || probe->result.column_count < from_end)
        return error_set(err, ERROR_TABLE, "the server's EXPLAIN has an unknown form; use --exact");
    row = 1;
    for (struct piece *piece = survey->pieces; piece < survey->pieces + survey->count; piece++) {
        double *estimate = wanted_estimate(piece, lows);
        double rows =
            estimate ? probe_number(probe, row++, probe->result.column_count - from_end) : 0;

        if (estimate)
            *estimate = MAX(rows, 1);
    }
    return true;
}

bool pieces_weigh(struct survey *survey, struct error *err)
{
    return weigh(survey, false, err);
}

bool pieces_weigh_lows(struct survey *survey, struct error *err)
{
    return weigh(survey, true, err);
}
