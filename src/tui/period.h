/* tui/period.h - the stretch of time that the graphs show, and the engine's figures within it. */
#ifndef CDCLAKE_TUI_PERIOD_H
#define CDCLAKE_TUI_PERIOD_H

#include "observe/facts.h"
#include "tui/widgets.h"

#define TRACE_POINTS 480

/* What the operator chose. Starts as {0}: the last minutes. */
struct period_choice {
    int64_t end_ms; /* 0 follows the present. */
    size_t zoom;
};

struct period {
    int64_t from_ms, to_ms;
    bool is_past;
};

struct period period_of(struct period_choice choice, const struct facts *facts);
/* All that the engine recorded, up to the present. */
struct period period_recorded(const struct facts *facts);
/* Back for -1, on for 1. False if nothing is recorded there. */
bool period_step(struct period_choice *choice, const struct facts *facts, int direction);
/* Puts the moment at the end, or follows the present if it is past that. */
void period_go_to(struct period_choice *choice, const struct facts *facts, int64_t ms);
/* To the next longer span, and from the longest to the shortest. */
void period_zoom(struct period_choice *choice);
/* "last 5m", or "1h to 03:10". */
struct figure period_name(struct period period);

/* The series borrows `points`, which are NAN where no engine ran. */
struct series period_trace(struct period period, const struct facts *facts, enum metric metric,
                           double points[TRACE_POINTS]);
/* At the period's end; NAN if no engine ran then. */
double period_last(struct period period, const struct facts *facts, enum metric metric);

#endif
