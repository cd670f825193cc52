#include "tui/period.h"

#include <stdio.h>

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define STEPS_PER_SPAN 6

/* The first is for the past; the present then shows as many minutes as there are. */
static const int64_t spans[] = {HOUR_MS, HOUR_MS, 6 * HOUR_MS, HISTORY_SPAN_MS};
static const int64_t first_minutes[] = {MINUTE_MS, 2 * MINUTE_MS, 5 * MINUTE_MS, RECENT_SPAN_MS};

static int64_t oldest_ms(const struct metric_series *series, int64_t otherwise)
{
    return series->count > 0 ? MIN(series->samples[0].at_ms, otherwise) : otherwise;
}

/* A running engine's newest sample is a moment old, which should not look like a gap. */
static int64_t present_ms(const struct facts *facts)
{
    const struct metric_series *recent = facts->engine ? &facts->engine->recent : NULL;
    int64_t newest = recent && recent->count > 0 ? recent->samples[recent->count - 1].at_ms : 0;

    return facts->now_ms - newest < 5 * RECENT_STEP_MS ? newest : facts->now_ms;
}

struct period period_recorded(const struct facts *facts)
{
    const struct engine_facts *engine = facts->engine;
    int64_t end = present_ms(facts);

    return (struct period){
        .from_ms = engine ? oldest_ms(&engine->history, oldest_ms(&engine->recent, end)) : end,
        .to_ms = end};
}

struct period period_of(struct period_choice choice, const struct facts *facts)
{
    struct period all = period_recorded(facts);
    int64_t span = spans[choice.zoom], end = choice.end_ms ? choice.end_ms : all.to_ms;

    for (size_t i = 0; choice.zoom == 0 && !choice.end_ms && i < COUNT_OF(first_minutes); i++) {
        span = first_minutes[i];
        if (span >= all.to_ms - all.from_ms)
            break;
    }
    return (struct period){end - span, end, choice.end_ms != 0};
}

void period_go_to(struct period_choice *choice, const struct facts *facts, int64_t ms)
{
    choice->end_ms = ms < present_ms(facts) ? ms : 0;
}

/* To round moments, which are easier to hold against a log. */
bool period_step(struct period_choice *choice, const struct facts *facts, int direction)
{
    int64_t step = spans[choice->zoom] / STEPS_PER_SPAN, end = period_of(*choice, facts).to_ms;
    int64_t next = (direction < 0 ? end - 1 : end + step) / step * step;

    if (direction < 0 && next < period_recorded(facts).from_ms)
        return false;
    period_go_to(choice, facts, next);
    return true;
}

void period_zoom(struct period_choice *choice)
{
    if (choice->zoom == 0 && choice->end_ms)
        choice->zoom++;
    choice->zoom = (choice->zoom + 1) % COUNT_OF(spans);
}

struct figure period_name(struct period period)
{
    int minutes = (int)((period.to_ms - period.from_ms) / MINUTE_MS);
    struct figure name, end = figure_of_time("%H:%M", period.to_ms);

    snprintf(name.text, sizeof name.text, "%s%d%c%s%.5s", period.is_past ? "" : "last ",
             minutes < 60 ? minutes : minutes / 60, minutes < 60 ? 'm' : 'h',
             period.is_past ? " to " : "", period.is_past ? end.text : "");
    return name;
}

/* A sample stands for its step, and for a little more so that a late one leaves no gap. It
 * takes the place of what another series laid there. */
static void lay_samples(const struct metric_series *series, int64_t step_ms, struct period period,
                        enum metric metric, double *points)
{
    int64_t span = period.to_ms - period.from_ms, before = 0;
    int64_t marked = 0; /* Points before this are already this series'. */

    for (size_t i = 0; i < series->count; before = series->samples[i++].at_ms) {
        const struct metric_sample *sample = &series->samples[i];
        int64_t start = sample->at_ms - before <= 3 * step_ms ? before : sample->at_ms - step_ms;

        if (sample->at_ms <= period.from_ms || start >= period.to_ms)
            continue;

        int64_t first = MAX(start - period.from_ms, 0) * TRACE_POINTS / span;
        int64_t last = (MIN(sample->at_ms - period.from_ms, span) * TRACE_POINTS - 1) / span;

        for (int64_t point = first; point <= last; point++)
            points[point] =
                fmax(point < marked ? points[point] : NAN, known(sample->values[metric]));
        marked = last + 1;
    }
}

struct series period_trace(struct period period, const struct facts *facts, enum metric metric,
                           double points[TRACE_POINTS])
{
    const struct engine_facts *engine = facts->engine;

    for (size_t i = 0; i < TRACE_POINTS; i++)
        points[i] = NAN;
    if (engine && period.to_ms > period.from_ms) {
        struct metric_series older = engine->history;
        int64_t recent_from = oldest_ms(&engine->recent, facts->now_ms);
        /* The coarse sample in which the fine ones begin fills a gap only if some were dropped. */
        bool were_dropped = recent_from < facts->now_ms - RECENT_SPAN_MS + HISTORY_STEP_MS;

        while (older.count > 0 && older.samples[older.count - 1].at_ms >
                                      recent_from + (were_dropped ? HISTORY_STEP_MS : 0))
            older.count--;
        lay_samples(&older, HISTORY_STEP_MS, period, metric, points);
        lay_samples(&engine->recent, RECENT_STEP_MS, period, metric, points);
    }
    return (struct series){points, TRACE_POINTS, INK_ACCENT};
}

double period_last(struct period period, const struct facts *facts, enum metric metric)
{
    double points[TRACE_POINTS];

    if (!period.is_past)
        return known(facts->metrics[metric]);
    period.from_ms = period.to_ms - TRACE_POINTS;
    return period_trace(period, facts, metric, points).values[TRACE_POINTS - 1];
}
