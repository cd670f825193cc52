/* How many partitions a table's rows fall into, and how unevenly. */
#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "observe/advice/lake_forecast.h"

#define LONGEST_MONTH (31 * MICROS_PER_DAY)

static const struct period {
    int64_t micros; /* On a line where every month has 31 days. */
    const char *format;
} periods[TRANSFORM_VOID + 1] = {
    [TRANSFORM_YEAR] = {12 * LONGEST_MONTH, "%Y"},
    [TRANSFORM_MONTH] = {LONGEST_MONTH, "%Y%m"},
    [TRANSFORM_DAY] = {MICROS_PER_DAY, "%Y%m%d"},
    [TRANSFORM_HOUR] = {MICROS_PER_HOUR, "%Y%m%d%H"},
};

struct term {
    enum iceberg_transform transform;
    int64_t period; /* 0 unless it divides time. */
    int64_t width;
    size_t column;
};

static struct term term_of(const struct sample *sample, const struct iceberg_partition_field *field)
{
    return (struct term){.transform = field->transform,
                         .period = periods[field->transform].micros,
                         .width = field->parameter,
                         .column = schema_find_id(&sample->schema, field->source_id)};
}

/* Where a moment lies on a line on which each of the term's periods has the same length. */
static uint128 place_in_time(struct term term, int128 micros)
{
    int64_t days = floor_divide((int64_t)micros, MICROS_PER_DAY);
    struct civil_date date = calendar_date((int32_t)days);
    int64_t day = term.period < LONGEST_MONTH
                      ? days - calendar_days((struct civil_date){-1, 1, 1})
                      : ((date.year + 1) * 12 + date.month - 1) * 31 + date.day - 1;

    return (uint128)(day * MICROS_PER_DAY + (micros - days * MICROS_PER_DAY));
}

static bool predict_from_index(struct key_study *key, struct term term, struct chunk_list *sizes,
                               struct error *err)
{
    struct even_walk walk = {.chunks = sizes, .step = (uint128)term.period};
    struct stretch stretch;

    if (walk.step == 0 && !survey_seek_heavy_values(&key->survey, 0, err))
        return false;
    for (size_t at = 0; survey_next_stretch(&key->survey, &at, &stretch);) {
        if (walk.step == 0)
            chunk_list_add(sizes, stretch.rows / (double)stretch.values, stretch.values);
        else
            even_walk_add(&walk, place_in_time(term, stretch.low->number),
                          place_in_time(term, stretch.high->number), stretch.rows);
    }
    even_walk_end(&walk);
    return true;
}

static int64_t whole_number_at(const struct column *column, size_t row)
{
    return column->width == sizeof(int32_t) ? ((const int32_t *)column->values)[row]
                                            : ((const int64_t *)column->values)[row];
}

static uint128 time_at(const struct sample *sample, struct term term, size_t row)
{
    int64_t number = whole_number_at(&sample->rows.columns[term.column], row);
    bool is_date = sample->schema.fields[term.column].type.id == TYPE_DATE;

    return place_in_time(term, is_date ? number * MICROS_PER_DAY : number);
}

static uint64_t label_at(const struct sample *sample, struct term term, size_t row)
{
    const struct column *column = &sample->rows.columns[term.column];
    enum type_id type = sample->schema.fields[term.column].type.id;
    bool truncates = term.transform == TRANSFORM_TRUNCATE;

    if (column_is_null(column, row))
        return UINT64_MAX;
    if (term.period > 0)
        return (uint64_t)(time_at(sample, term, row) / (uint128)term.period);
    if (truncates && (type == TYPE_INT || type == TYPE_LONG))
        return (uint64_t)floor_divide(whole_number_at(column, row), term.width);

    struct span value =
        column->width > 0
            ? (struct span){(const uint8_t *)column->values + row * column->width, column->width}
            : column_span(column, row);

    return XXH3_64bits(value.data, truncates ? MIN(value.len, (size_t)term.width) : value.len);
}

/* Whether time rises with the key, so that the runs show only a few of the periods. */
static bool follows_key(const struct sample *sample, struct term term)
{
    for (size_t run = 0; run < sample->run_count; run++) {
        size_t first = sample->runs[run].first;

        if (column_is_null(&sample->rows.columns[term.column], first) ||
            (run > 0 &&
             time_at(sample, term, first) < time_at(sample, term, sample->runs[run - 1].first)))
            return false;
    }
    return sample->run_count > 2;
}

/* The rows before the first run and after the last keep the pace of their neighbours. */
static void predict_between_runs(const struct sample *sample, struct term term, double table_rows,
                                 struct chunk_list *sizes)
{
    struct even_walk walk = {.chunks = sizes, .step = (uint128)term.period};
    const struct sample_run *runs = sample->runs;

    for (size_t run = 1; run < sample->run_count; run++) {
        uint128 from = time_at(sample, term, runs[run - 1].first);
        uint128 to = time_at(sample, term, runs[run].first);
        double rows = runs[run].rows_before - runs[run - 1].rows_before;
        double pace = (double)(to - from) / MAX(rows, 1);
        double before = run == 1 ? runs[0].rows_before : 0;
        double after =
            run + 1 == sample->run_count ? MAX(table_rows - runs[run].rows_before, 0) : 0;

        even_walk_add(&walk, from - MIN(from, (uint128)(before * pace)),
                      to + (uint128)(after * pace), before + rows + after);
    }
    even_walk_end(&walk);
}

static void predict_from_sample(const struct sample *sample, struct term term, double table_rows,
                                struct chunk_list *sizes)
{
    size_t count = sample->rows.count;
    uint64_t *labels = xcalloc(count, sizeof *labels);

    for (size_t row = 0; row < count; row++)
        labels[row] = label_at(sample, term, row);

    struct variety_count variety = sample_count_labels(sample, labels);
    /* The labels that were seen once stand for those that were not seen, too. */
    double unseen = MIN(variety.unseen, table_rows - (double)count);
    double rare = (double)variety.seen_once / ((double)variety.seen_once + MAX(unseen, 0) + 1e-9);
    double left = table_rows;

    for (size_t i = 0; i < variety.seen; i++) {
        double rows = variety.rows[i] / (double)count * table_rows;

        rows *= variety.rows[i] == 1 || variety.seen_once == variety.seen ? rare : 1;
        chunk_list_add(sizes, rows, 1);
        left -= rows;
    }
    if (unseen >= 1)
        chunk_list_add(sizes, MAX(left / unseen, 1), (uint64_t)unseen);
    free(variety.rows);
    free(labels);
}

static bool estimate(struct key_studies *keys, const struct sample *sample, struct term term,
                     struct chunk_list *sizes, struct error *err)
{
    const struct study *study = keys->study;
    double rows = (double)study->advice->rows;
    struct key_study *key = NULL;

    if (term.transform != TRANSFORM_TRUNCATE &&
        survey_find_index(&study->definition, term.column) &&
        !key_studies_get(keys, term.column, &key, err))
        return false;
    if (key && key->survey.count > 0)
        return predict_from_index(key, term, sizes, err);
    if (term.transform == TRANSFORM_IDENTITY &&
        sample->schema.fields[term.column].type.id == TYPE_DATE)
        term.period = MICROS_PER_DAY;
    if (term.period > 0 && follows_key(sample, term))
        predict_between_runs(sample, term, rows, sizes);
    else
        predict_from_sample(sample, term, rows, sizes);
    return true;
}

static void append_expression(const struct table_definition *definition, struct term term,
                              struct buf *sql)
{
    const struct source_column *column = &definition->columns[term.column];
    bool truncates = term.transform == TRANSFORM_TRUNCATE;
    bool is_number = key_kind_of(column) == KEY_NUMBER;

    buf_append_text(sql, periods[term.transform].format ? "DATE_FORMAT("
                         : !truncates                   ? "("
                         : is_number                    ? "FLOOR("
                                                        : "LEFT(");
    sql_append_name(sql, column->name);
    if (periods[term.transform].format)
        buf_printf(sql, ", '%s'", periods[term.transform].format);
    else if (truncates)
        buf_printf(sql, "%s %" PRId64, is_number ? " /" : ",", term.width);
    buf_append_byte(sql, ')');
}

/* All terms at once, but for the buckets, which only the lake can work out. */
static bool count_all(const struct study *study, const struct sample *sample,
                      const struct iceberg_spec *spec, struct chunk_list *sizes, struct error *err)
{
    struct probe *probe = study->probe;
    const char *separator = " GROUP BY ";

    buf_append_text(&probe->sql, "SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n");
    study_append_from(study, NULL);
    for (size_t i = 0; i < spec->field_count; i++) {
        struct term term = term_of(sample, &spec->fields[i]);

        if (term.transform != TRANSFORM_BUCKET) {
            buf_append_text(&probe->sql, separator);
            append_expression(&study->definition, term, &probe->sql);
            separator = ", ";
        }
    }
    buf_append_text(&probe->sql, ") AS parts GROUP BY n");
    if (!probe_send(probe, err))
        return false;
    for (size_t row = 0; row < probe->result.row_count; row++)
        chunk_list_add(sizes, probe_number(probe, row, 0), (uint64_t)probe_number(probe, row, 1));
    return true;
}

/* Terms are taken to be independent of each other. Frees the list. */
static void divide_further(struct partition_sizes *sizes, struct chunk_list *list)
{
    struct chunk_forecast summary = {.settings.chunk_size = 1};
    double rows = 0;

    for (size_t i = 0; i < list->run_count; i++) {
        list->runs[i].count *=
            list->runs[i].rows >= 0.5; /* A period with no rows is no partition. */
        rows += list->runs[i].rows * (double)list->runs[i].count;
    }
    chunk_list_sum_up(list, &summary);
    chunk_list_free(list);
    if (summary.count > 0) {
        sizes->count *= (double)summary.count;
        sizes->median_share *= MIN(1, (double)summary.median / rows);
        sizes->largest_share *= MIN(1, (double)summary.largest / rows);
    }
}

bool partitions_predict(struct key_studies *keys, const struct sample *sample,
                        const struct iceberg_spec *spec, struct partition_sizes *sizes,
                        struct error *err)
{
    const struct study *study = keys->study;
    struct chunk_list list = {0};
    bool ok = !study->counts || count_all(study, sample, spec, &list, err);

    divide_further(sizes, &list);
    for (size_t i = 0; ok && i < spec->field_count; i++) {
        struct term term = term_of(sample, &spec->fields[i]);

        if (term.transform == TRANSFORM_BUCKET)
            chunk_list_add(&list, MAX(1, (double)study->advice->rows / (double)term.width),
                           (uint64_t)term.width);
        else if (!study->counts)
            ok = estimate(keys, sample, term, &list, err);
        divide_further(sizes, &list);
    }
    sizes->count = MAX(1, MIN(sizes->count, (double)study->advice->rows));
    return ok;
}
