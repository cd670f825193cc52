#include "observe/advice/chunking.h"

#include <math.h>

#include "base/alloc.h"

/* Large enough that a chunk's fixed costs vanish. */
#define USUAL_CHUNK_SIZE 20000
/* What one reader's chunk may take of the heap, and how many chunks the JobManager should hold. */
#define HEAP_FOR_A_CHUNK (128.0 * MIB)
#define COMFORTABLE_CHUNK_COUNT 20000.0
#define TYPICAL_COLUMN_COUNT 16
/* Well under CHUNK_SKEW_LIMIT, to leave room for errors and for growth. */
#define GOOD_SKEW 2.1
/* A unique key's chunks are then at most twice the chunk size. */
#define TIGHT_UPPER_BOUND 2.0
/* Another key must make the largest chunk smaller by this much to be worth the change. */
#define WORTH_A_CHANGE 0.75
#define MOST_KEYS_TRIED 5

bool key_studies_get(struct key_studies *keys, size_t column, struct key_study **key,
                     struct error *err)
{
    if (!keys->by_column)
        keys->by_column = xcalloc(keys->study->definition.column_count, sizeof *keys->by_column);
    *key = &keys->by_column[column];
    return (*key)->study || key_study_open(keys->study, column, *key, err);
}

void key_studies_free(struct key_studies *keys)
{
    for (size_t i = 0; keys->by_column && i < keys->study->definition.column_count; i++)
        key_study_free(&keys->by_column[i]);
    free(keys->by_column);
    keys->by_column = NULL;
}

int64_t chunking_choose_size(const struct advice *advice)
{
    static const int64_t sizes[] = {100000, 50000, 20000, 10000, 5000, 2000, 1000, 500, 200, 100};
    double wanted = USUAL_CHUNK_SIZE;
    double allowed = INFINITY;
    size_t i = 0;

    for (size_t t = 0; t < advice->table_count; t++) {
        double rows = MAX(1, (double)advice->tables[t].rows);
        double each = flink_heap_bytes_per_row(TYPICAL_COLUMN_COUNT,
                                               (double)advice->tables[t].data_bytes / rows);

        wanted = MAX(wanted, rows / COMFORTABLE_CHUNK_COUNT);
        if (rows * each > HEAP_FOR_A_CHUNK)
            allowed = MIN(allowed, HEAP_FOR_A_CHUNK / each);
    }
    while (i + 1 < COUNT_OF(sizes) && (double)sizes[i] > MIN(wanted, allowed))
        i++;
    return sizes[i];
}

/* Keeps whichever is better, and frees the other. */
static void keep_better(struct chunk_forecast *best, struct chunk_forecast *other)
{
    bool is_better = chunks_are_predicted(other) &&
                     (!chunks_are_predicted(best) ||
                      (double)other->largest < WORTH_A_CHANGE * (double)best->largest);

    chunk_forecast_free(is_better || !best->key ? best : other);
    if (!best->key)
        *best = *other;
}

/* The bounds are tightened only where they do harm, since the uneven path costs a query a chunk.
 * `is_suspect` says that they did harm at the configured chunk size. */
static bool tune_bounds(struct key_study *key, struct split_settings settings, bool is_suspect,
                        struct chunk_forecast *best, struct error *err)
{
    const struct split_settings tighter[] = {
        {settings.chunk_size, MIN(settings.upper_bound, TIGHT_UPPER_BOUND), settings.lower_bound},
        {settings.chunk_size, 1, 1},
    };
    bool ok = key_study_forecast(key, settings, best, err);

    for (size_t i = 0; ok && i < COUNT_OF(tighter) && best->has_factor; i++) {
        struct chunk_forecast other;

        if (best->path == SPLIT_UNEVEN || (best->skew <= GOOD_SKEW && !(is_suspect && i == 0)))
            break;
        ok = key_study_forecast(key, tighter[i], &other, err);
        if (other.skew <= GOOD_SKEW)
            chunk_forecast_free(best);
        keep_better(best, &other);
    }
    return ok;
}

static bool is_good(const struct chunk_forecast *forecast)
{
    return chunks_are_predicted(forecast) && forecast->skew <= GOOD_SKEW;
}

static void move_to_front(struct table_advice *advice, const char *column)
{
    for (size_t i = 0; column && i < advice->candidate_count; i++) {
        struct key_candidate candidate = advice->candidates[i];

        if (!candidate.rejection && strcmp(candidate.column, column) == 0) {
            memmove(advice->candidates + 1, advice->candidates, i * sizeof candidate);
            advice->candidates[0] = candidate;
        }
    }
}

/* Tries the fit columns, the one in use first, until one does well. */
static bool tune(struct key_studies *keys, struct split_settings settings, struct error *err)
{
    struct table_advice *advice = keys->study->advice;

    move_to_front(advice, advice->chunks.key);

    bool was_skewed = advice->chunks.skew >= CHUNK_SKEW_LIMIT;
    bool key_is_at_fault = was_skewed && advice->chunks.path == SPLIT_UNEVEN &&
                           strcmp(advice->chunks.key, advice->candidates[0].column) == 0;

    for (size_t i = 0; i < MIN(advice->candidate_count, MOST_KEYS_TRIED); i++) {
        struct key_candidate *candidate = &advice->candidates[i];
        struct chunk_forecast forecast = {0};
        struct key_study *key;

        /* A chunk size that merely hides the skew is no reason to pass over a safe key. */
        if (candidate->rejection ||
            (is_good(&advice->tuned) && (!was_skewed || candidate->caution)))
            break;

        bool ok =
            key_studies_get(keys, definition_find(&keys->study->definition, candidate->column),
                            &key, err) &&
            tune_bounds(key, settings, was_skewed, &forecast, err);

        candidate->largest = forecast.largest;
        if (forecast.ends_early)
            candidate->caution = "Java orders it otherwise than its collation does";
        if (i == 1 && key_is_at_fault && is_good(&forecast))
            chunk_forecast_free(&advice->tuned);
        keep_better(&advice->tuned, &forecast);
        if (!ok)
            return false;
    }
    move_to_front(advice, advice->tuned.key);
    return true;
}

/* Gives column_count, and says why in the forecast, if Flink CDC would have no key. */
static size_t find_key(const struct study *study, const char *name, bool is_optional)
{
    const struct table_definition *definition = &study->definition;
    struct chunk_forecast *forecast = &study->advice->chunks;
    size_t column = name ? definition_find(definition, name) : definition->column_count;

    if (column < definition->column_count &&
        (is_optional || strcmp(definition->columns[column].name, name) == 0))
        return column;
    if (study->advice->has_primary_key && (!name || is_optional))
        return definition->key.parts[0].column;
    forecast->path = SPLIT_REFUSED;
    forecast->unknown_because =
        name && !is_optional
            ? xasprintf("the chunk key %s is not one of its columns, letter for letter", name)
            : xstrdup("it has no primary key and no chunk key is set");
    return definition->column_count;
}

static bool forecast_as_configured(struct key_studies *keys, size_t column,
                                   struct split_settings settings, struct error *err)
{
    struct table_advice *advice = keys->study->advice;
    struct key_study *key;

    advice->chunks.settings = settings;
    if (column == keys->study->definition.column_count)
        return true;
    if (!key_studies_get(keys, column, &key, err) ||
        !key_study_forecast(key, settings, &advice->chunks, err))
        return false;
    if (!advice->rows_are_exact && !key->unknown_because && !key->column->nullable)
        advice->rows = (uint64_t)llround(key->survey.count > 0 ? survey_rows(&key->survey) : 0);
    return key_study_describe(key, err);
}

/* With no fit column, the one in use still has to serve. */
static bool tune_unfit_key(struct key_studies *keys, size_t column, struct split_settings settings,
                           struct error *err)
{
    struct table_advice *advice = keys->study->advice;

    if (column < keys->study->definition.column_count)
        return tune_bounds(&keys->by_column[column], settings, false, &advice->tuned, err);
    advice->tuned =
        (struct chunk_forecast){.settings = settings,
                                .path = SPLIT_REFUSED,
                                .unknown_because = xstrdup("no column is fit to be the chunk key")};
    return true;
}

bool chunking_advise(struct key_studies *keys, const struct wishes *wishes, int64_t chunk_size,
                     struct error *err)
{
    const struct study *study = keys->study;
    struct table_advice *advice = study->advice;
    struct split_settings settings = wishes->configured;
    bool is_for_all;
    const char *name = wishes_chunk_key(wishes, advice, &is_for_all);
    size_t column = find_key(study, name, is_for_all);

    settings.chunk_size = chunk_size;
    if (!forecast_as_configured(keys, column, wishes->tried, err) ||
        !candidates_list(study, name, err) || !tune(keys, settings, err) ||
        (!advice->tuned.key && !tune_unfit_key(keys, column, settings, err)))
        return false;
    if (advice->tuned.path == SPLIT_REFUSED || advice->tuned.skew >= CHUNK_SKEW_LIMIT ||
        (advice->tuned.path == SPLIT_UNKNOWN && advice->candidates[0].rejection &&
         (double)advice->rows >= CHUNK_SKEW_LIMIT * (double)chunk_size))
        advice->index_to_add = candidates_suggest_index(&study->definition);
    return true;
}
