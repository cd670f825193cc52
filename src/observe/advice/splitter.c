#include "observe/advice/splitter.h"

#include <float.h>
#include <math.h>

#include "base/alloc.h"

#define FACTOR_PLACES 10000
#define CLASS_OF_ONE_SIZE 5

void chunk_list_add(struct chunk_list *list, double rows, uint64_t count)
{
    if (list->run_count > 0 && list->runs[list->run_count - 1].rows == rows)
        list->runs[list->run_count - 1].count += count;
    else if (count > 0)
        *ARRAY_PUSH(list->runs, list->run_count) = (struct chunk_run){rows, count};
}

void chunk_list_free(struct chunk_list *list)
{
    free(list->runs);
    *list = (struct chunk_list){0};
}

static int compare_runs(const void *a, const void *b)
{
    double left = ((const struct chunk_run *)a)->rows;
    double right = ((const struct chunk_run *)b)->rows;

    return (left > right) - (left < right);
}

static uint64_t median_of(const struct chunk_list *list, uint64_t count)
{
    size_t bytes = list->run_count * sizeof *list->runs;
    struct chunk_run *sorted = memcpy(xmalloc(bytes), list->runs, bytes);
    size_t run = 0;

    qsort(sorted, list->run_count, sizeof *sorted, compare_runs);
    for (uint64_t seen = sorted[0].count; seen <= count / 2;)
        seen += sorted[++run].count;

    uint64_t median = (uint64_t)llround(sorted[run].rows);

    free(sorted);
    return median;
}

static size_t size_class(uint64_t rows, int64_t chunk_size)
{
    int above = rows > 0 ? CLASS_OF_ONE_SIZE + ilogb((double)rows / (double)chunk_size) : 0;

    return rows > 0 ? (size_t)MAX(1, MIN(above, CHUNK_CLASSES - 1)) : 0;
}

void chunk_list_sum_up(const struct chunk_list *list, struct chunk_forecast *forecast)
{
    uint64_t before = 0;

    for (size_t i = 0; i < list->run_count; i++)
        forecast->count += list->runs[i].count;
    if (forecast->count == 0)
        return;
    forecast->profile_count = MIN(forecast->count, DENSITY_BINS);
    for (const struct chunk_run *run = list->runs; run < list->runs + list->run_count; run++) {
        if (run->count == 0)
            continue;

        uint64_t rows = (uint64_t)llround(run->rows);
        size_t first = (uint128)before * forecast->profile_count / forecast->count;
        size_t last =
            (uint128)(before + run->count - 1) * forecast->profile_count / forecast->count;

        for (size_t bin = first; bin <= last; bin++)
            forecast->profile[bin] = MAX(forecast->profile[bin], rows);
        forecast->largest = MAX(forecast->largest, rows);
        forecast->by_size[size_class(rows, forecast->settings.chunk_size)] += run->count;
        before += run->count;
    }
    forecast->median = median_of(list, forecast->count);
    forecast->skew = (double)forecast->largest / (double)forecast->settings.chunk_size;
}

/* Those that Flink maps to INT, BIGINT or DECIMAL. */
static bool may_split_evenly(const struct source_column *key)
{
    const struct column_type *type = &key->parsed;

    return key_kind_of(key) == KEY_NUMBER &&
           (type->kind != COLUMN_INTEGER || type->size + type->is_unsigned > 2);
}

/* (max - min + 1) / rows, rounded up to four places. */
static double distribution_factor(uint128 distance, uint128 unit, uint64_t rows)
{
    uint128 width;
    uint128 share;

    if (rows == 0)
        return DBL_MAX;
    if (__builtin_mul_overflow(distance + unit, FACTOR_PLACES, &width) ||
        __builtin_mul_overflow(unit, rows, &share))
        return (double)(distance + unit) / (double)unit / (double)rows;

    uint128 places = width / share + (width % share != 0);

    return (double)places / FACTOR_PLACES;
}

uint128 splitter_choose_path(const struct source_column *key, const struct key_value *min,
                             const struct key_value *max, uint64_t status_rows,
                             struct chunk_forecast *forecast)
{
    const struct split_settings *settings = &forecast->settings;
    uint128 step = 0;

    forecast->path = SPLIT_SINGLE;
    if (!min->text || strcmp(min->text, max->text) == 0)
        return 0;
    forecast->path = SPLIT_UNEVEN;
    if (!(forecast->has_factor = may_split_evenly(key)))
        return 0;
    forecast->factor = distribution_factor(key_distance(min, max), key_unit(key), status_rows);
    if (forecast->factor < settings->lower_bound || forecast->factor > settings->upper_bound)
        return 0;

    double width = MAX(1, MIN(forecast->factor * (double)settings->chunk_size, INT32_MAX));
    bool fits = !__builtin_mul_overflow((uint128)width, key_unit(key), &step);

    forecast->path =
        fits && status_rows > (uint64_t)settings->chunk_size ? SPLIT_EVEN : SPLIT_SINGLE;
    return step;
}

static void move_to(struct even_walk *walk, uint128 index, double rows_between)
{
    if (index <= walk->open_index)
        return;
    chunk_list_add(walk->chunks, walk->open_rows, 1);
    chunk_list_add(walk->chunks, rows_between, (uint64_t)(index - walk->open_index - 1));
    walk->open_index = index;
    walk->open_rows = 0;
}

void even_walk_add(struct even_walk *walk, uint128 first, uint128 last, double rows)
{
    double density = rows / ((double)(last - first) + 1);

    move_to(walk, first / walk->step, 0);
    if (first / walk->step == last / walk->step) {
        walk->open_rows += rows;
        return;
    }
    walk->open_rows += density * (double)(walk->step - first % walk->step);
    move_to(walk, last / walk->step, density * (double)walk->step);
    walk->open_rows += density * (double)(last % walk->step + 1);
}

void even_walk_end(struct even_walk *walk)
{
    chunk_list_add(walk->chunks, walk->open_rows, 1);
}

/* How many values of this size join a chunk that has `open` rows. The first always does. */
static uint64_t values_that_fit(const struct uneven_walk *walk, double open, double rows)
{
    double fit = ceil((walk->chunk_size - open) / rows) - 1;

    return (uint64_t)MAX(fit, open == 0);
}

void uneven_walk_add(struct uneven_walk *walk, double rows, uint64_t count, bool stop)
{
    if (rows <= 0 || count == 0)
        return;

    uint64_t joining = MIN(count, values_that_fit(walk, walk->open_rows, rows));

    walk->stopped_early |= walk->has_stopped || (stop && joining + 1 < count);
    walk->has_stopped |= stop && joining < count;
    if (walk->has_stopped || joining == count) {
        walk->open_rows += rows * (double)count;
        return;
    }

    uint64_t each = values_that_fit(walk, 0, rows);
    uint64_t whole = (count - joining - 1) / each;

    chunk_list_add(walk->chunks, walk->open_rows + rows * (double)joining, 1);
    chunk_list_add(walk->chunks, rows * (double)each, whole);
    walk->open_rows = rows * (double)(count - joining - whole * each);
}

void uneven_walk_end(struct uneven_walk *walk)
{
    chunk_list_add(walk->chunks, walk->open_rows, 1);
}

/* Java compares strings letter by letter, whatever the collation, and hex keeps that order. */
bool splitter_stops_at(const struct source_column *key, const char *text,
                       const struct key_value *max)
{
    int order = strcmp(text, max->text);

    return order == 0 || (order > 0 && key_kind_of(key) == KEY_TEXT);
}
