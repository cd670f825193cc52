#include "observe/advice/key_study.h"

#include <math.h>

#include "base/alloc.h"

/* The fullest chunk is counted if that reads no more than this, nor this share of the table. */
#define MOST_ROWS_COUNTED 60000
#define LARGEST_SHARE_COUNTED (1.0 / 12)
/* A row is kept as a SourceRecord, with its key, envelope, source struct and offset map. */
#define HEAP_BYTES_PER_RECORD 900
#define HEAP_BYTES_PER_COLUMN 32

double flink_heap_bytes_per_row(size_t column_count, double row_bytes)
{
    return HEAP_BYTES_PER_RECORD + HEAP_BYTES_PER_COLUMN * (double)column_count + row_bytes;
}

static bool take_survey(struct key_study *key, const struct source_index *index, struct error *err)
{
    struct stretch stretch;

    if (!survey_take(key->study, index, &key->survey, err)) {
        survey_free(&key->survey);
        return false;
    }
    for (size_t at = 0; survey_next_stretch(&key->survey, &at, &stretch);) {
        if (!key->min.text)
            key->min = key_copy(stretch.low);
        if (at == key->survey.count)
            key->max = key_copy(stretch.high);
    }
    key->rows = survey_rows(&key->survey);
    return true;
}

bool key_study_open(const struct study *study, size_t column, struct key_study *key,
                    struct error *err)
{
    const struct source_index *index = survey_find_index(&study->definition, column);

    *key = (struct key_study){.study = study,
                              .column = &study->definition.columns[column],
                              .is_unique = survey_is_unique(&study->definition, column)};
    if (key_kind_of(key->column) == KEY_OTHER)
        key->unknown_because =
            xasprintf("chunks are not predicted for %s, a key of type %.40s; choose an integer, "
                      "decimal, date or string column",
                      key->column->name, key->column->type);
    else if (!index && !study->counts)
        key->unknown_because =
            xasprintf("no ascending index starts with the whole of %s, so Flink CDC scans the "
                      "table for every chunk; add one, or see the chunks with --exact",
                      key->column->name);
    else if (!(study->counts ? census_find_ends(key, err) : take_survey(key, index, err)))
        key->unknown_because = xstrdup(err->message);
    return !key->unknown_because || !probe_is_lost(study->probe);
}

void key_study_free(struct key_study *key)
{
    free(key->unknown_because);
    key_free(&key->min);
    key_free(&key->max);
    survey_free(&key->survey);
    *key = (struct key_study){0};
}

void chunk_forecast_free(struct chunk_forecast *forecast)
{
    free(forecast->key);
    free(forecast->unknown_because);
    *forecast = (struct chunk_forecast){0};
}

static bool walk_evenly(const struct key_study *key, uint128 step, struct chunk_list *chunks,
                        struct error *err)
{
    struct even_walk walk = {.chunks = chunks, .step = step};
    struct stretch stretch;

    if (key->study->counts && !census_walk_evenly(key, &walk, err))
        return false;
    for (size_t at = 0; survey_next_stretch(&key->survey, &at, &stretch);)
        even_walk_add(&walk, key_distance(&key->min, stretch.low),
                      key_distance(&key->min, stretch.high), stretch.rows);
    even_walk_end(&walk);
    return true;
}

static void append_step_start(const struct key_study *key, const char *operator, uint128 offset)
{
    struct key_value start =
        key_of_number(key->column, (int128)((uint128)key->min.number + offset));

    key_append_test(key->column, operator, & start, &key->study->probe->sql);
    key_free(&start);
}

/* The fullest of many noisy estimates is too full, so that chunk is counted if it is small. */
static bool count_fullest(const struct key_study *key, uint128 step, struct chunk_list *chunks,
                          struct error *err)
{
    struct probe *probe = key->study->probe;
    struct chunk_run *fullest = chunks->runs;
    double limit = MIN(MOST_ROWS_COUNTED, key->rows * LARGEST_SHARE_COUNTED);
    uint128 index = 0;

    for (size_t i = 0; i < chunks->run_count; i++)
        fullest = chunks->runs[i].rows > fullest->rows ? &chunks->runs[i] : fullest;
    if (fullest->rows > limit || probe_is_late(probe))
        return true;
    for (const struct chunk_run *run = chunks->runs; run < fullest; run++)
        index += run->count;
    buf_append_text(&probe->sql, "SELECT COUNT(*) FROM (SELECT 1");
    study_append_from(key->study, &key->survey.index);
    buf_append_text(&probe->sql, " WHERE ");
    append_step_start(key, ">=", index * step);
    buf_append_text(&probe->sql, " AND ");
    append_step_start(key, "<=", MIN((index + 1) * step - 1, key_distance(&key->min, &key->max)));
    buf_printf(&probe->sql, " LIMIT %.0f) AS chunk", 2 * limit);
    if (!probe_send(probe, err))
        return false;

    double counted = probe_number(probe, 0, 0);

    /* Far fewer rows mean that the estimate was of a stretch whose rows lie elsewhere in it. */
    if (counted < fullest->rows * 0.7)
        return true;
    fullest->rows = counted;
    for (size_t i = 0; i < chunks->run_count; i++)
        chunks->runs[i].rows = MIN(chunks->runs[i].rows, counted);
    return true;
}

static bool split_evenly(struct key_study *key, uint128 step, struct chunk_list *chunks,
                         struct error *err)
{
    if (key->study->counts)
        return walk_evenly(key, step, chunks, err);
    return survey_seek_fullest_step(&key->survey, step, err) &&
           walk_evenly(key, step, chunks, err) && count_fullest(key, step, chunks, err);
}

static bool survey_unevenly(struct key_study *key, struct uneven_walk *walk, struct error *err)
{
    struct stretch stretch;

    if (!survey_seek_heavy_values(&key->survey, walk->chunk_size, err))
        return false;
    for (size_t at = 0; survey_next_stretch(&key->survey, &at, &stretch);) {
        double each = key->is_unique ? 1 : stretch.rows / (double)stretch.values;

        uneven_walk_add(walk, each, stretch.values - 1,
                        splitter_stops_at(key->column, stretch.low->text, &key->max));
        uneven_walk_add(walk, each, 1,
                        splitter_stops_at(key->column, stretch.high->text, &key->max));
    }
    return true;
}

static bool split_unevenly(struct key_study *key, struct chunk_forecast *forecast,
                           struct chunk_list *chunks, struct error *err)
{
    struct uneven_walk walk = {.chunks = chunks,
                               .chunk_size = (double)forecast->settings.chunk_size};

    /* It compares binary keys by their arrays' addresses, and so stops at random, and soon. */
    if (key_kind_of(key->column) == KEY_BYTES && key->rows > walk.chunk_size) {
        forecast->ends_early = true;
        forecast->is_exact = false;
        chunk_list_add(chunks, key->rows, 1);
        return true;
    }
    if (!(key->study->counts ? census_walk_unevenly(key, &walk, err)
                             : survey_unevenly(key, &walk, err)))
        return false;
    forecast->ends_early = walk.stopped_early;
    uneven_walk_end(&walk);
    return true;
}

bool key_study_forecast(struct key_study *key, struct split_settings settings,
                        struct chunk_forecast *forecast, struct error *err)
{
    const struct study *study = key->study;
    struct chunk_list chunks = {0};
    bool ok = true;

    *forecast = (struct chunk_forecast){.key = xstrdup(key->column->name), .settings = settings};
    if (key->unknown_because) {
        forecast->unknown_because = xstrdup(key->unknown_because);
        return true;
    }
    forecast->is_exact = study->counts;

    uint128 step = splitter_choose_path(key->column, &key->min, &key->max,
                                        study->advice->status_rows, forecast);

    if (forecast->path == SPLIT_SINGLE)
        chunk_list_add(&chunks, key->rows, 1);
    else if (forecast->path == SPLIT_EVEN)
        ok = split_evenly(key, step, &chunks, err);
    else
        ok = split_unevenly(key, forecast, &chunks, err);
    chunk_list_sum_up(&chunks, forecast);
    chunk_list_free(&chunks);
    forecast->is_rough = key->survey.is_rough;
    forecast->heap_bytes =
        (uint64_t)((double)forecast->largest *
                   flink_heap_bytes_per_row(study->definition.column_count, study->row_bytes));
    return ok;
}

bool key_study_describe(struct key_study *key, struct error *err)
{
    struct table_advice *advice = key->study->advice;
    struct chunk_list bins = {0};

    if (key->unknown_because || !key->min.text)
        return true;
    advice->key_min = key_describe(key->column, &key->min);
    advice->key_max = key_describe(key->column, &key->max);
    if (key_kind_of(key->column) != KEY_NUMBER)
        return true;

    bool ok = walk_evenly(key, key_distance(&key->min, &key->max) / DENSITY_BINS + 1, &bins, err);

    for (size_t i = 0; i < bins.run_count; i++) {
        for (size_t j = 0; j < bins.runs[i].count && advice->density_count < DENSITY_BINS; j++)
            advice->density[advice->density_count++] = (uint64_t)llround(bins.runs[i].rows);
    }
    chunk_list_free(&bins);
    return ok;
}
