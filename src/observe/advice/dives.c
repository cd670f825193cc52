#include "observe/advice/dives.h"

#include <math.h>

#include "base/alloc.h"

/* Between the ten pages that are counted and the twenty that one more is reported as. */
#define PAGES_AT_THRESHOLD 14
#define FIRST_THRESHOLD 16
#define THRESHOLDS 23 /* Each is the square root of two times the last. */
/* Errors that noise explains. */
#define SPLIT_SLACK 0.2
#define TOTAL_SLACK 0.25
/* What it costs a threshold to lie a factor of two from the guess, or against the engine's habit.
 */
#define COST_OF_DISTANCE 0.01
#define COST_OF_SURPRISE 0.3

void dive_scale_note(struct dive_scale *scale, struct dive_split split)
{
    if (split.whole > 0 && split.whole < scale->cap)
        *ARRAY_PUSH(scale->splits, scale->split_count) = split;
}

static double rows_under(double threshold, double estimate)
{
    return estimate > threshold ? estimate / 2 : estimate;
}

double dive_scale_rows(const struct dive_scale *scale, double estimate)
{
    return rows_under(scale->doubled_above, estimate);
}

static double excess(double value, double expected, double slack)
{
    return MAX(0, fabs(value - expected) / MAX(MAX(value, expected), 1) - slack);
}

static double cost_of(const struct dive_scale *scale, struct dive **dives, size_t count,
                      double threshold)
{
    double cost = (scale->rows_per_page > 0) == !isfinite(threshold) ? COST_OF_SURPRISE : 0;
    double total = 0;
    bool has_capped = false;

    if (scale->rows_per_page > 0 && isfinite(threshold))
        cost +=
            COST_OF_DISTANCE * fabs(log2(threshold / PAGES_AT_THRESHOLD / scale->rows_per_page));
    for (size_t i = 0; i < scale->split_count; i++) {
        const struct dive_split *split = &scale->splits[i];

        cost += excess(rows_under(threshold, split->left) + rows_under(threshold, split->right),
                       rows_under(threshold, split->whole), SPLIT_SLACK);
    }
    for (size_t i = 0; i < count; i++) {
        double rows = rows_under(threshold, dives[i]->estimate);

        cost += rows > dives[i]->most ? excess(rows, dives[i]->most, SPLIT_SLACK) : 0;
        has_capped |= dives[i]->estimate >= scale->cap;
        total += rows;
    }
    return has_capped ? cost : cost + 2 * excess(total, scale->table_rows, TOTAL_SLACK);
}

static void choose_threshold(struct dive_scale *scale, struct dive **dives, size_t count)
{
    double least = cost_of(scale, dives, count, INFINITY);

    scale->doubled_above = INFINITY;
    for (int i = 0; i < THRESHOLDS; i++) {
        double threshold = FIRST_THRESHOLD * exp2(i / 2.0);
        double cost = cost_of(scale, dives, count, threshold);

        if (cost < least) {
            least = cost;
            scale->doubled_above = threshold;
        }
    }
}

void dive_scale_fit(struct dive_scale *scale, struct dive **dives, size_t count)
{
    double total = 0;
    double capped = 0;

    choose_threshold(scale, dives, count);
    for (size_t i = 0; i < count; i++) {
        total += dives[i]->rows = dive_scale_rows(scale, dives[i]->estimate);
        capped += dives[i]->estimate >= scale->cap;
    }

    /* The server's figure for the table is as good as our sum, unless the two lie far apart. */
    bool agree = capped == 0 && total > 0 && excess(total, scale->table_rows, TOTAL_SLACK) == 0;
    double correction = agree ? sqrt(scale->table_rows / total) : 1;

    for (size_t i = 0; i < count; i++) {
        struct dive *dive = dives[i];

        if (dive->estimate >= scale->cap)
            dive->rows += MAX(0, scale->table_rows - total) / capped;
        else if (dive->estimate > scale->doubled_above)
            dive->rows *= correction;
        dive->rows = MIN(dive->rows, dive->most);
    }
}

void dive_scale_free(struct dive_scale *scale)
{
    free(scale->splits);
    *scale = (struct dive_scale){0};
}
