/* tui/actions.h - what the operator may ask of the pipeline. Each runs on a thread of its own, so
 * a long one holds up neither the keys nor another. For the main thread. */
#ifndef CDCLAKE_TUI_ACTIONS_H
#define CDCLAKE_TUI_ACTIONS_H

#include <pthread.h>

#include "engine/control/control.h"

#define ACTION_COUNT 6

struct action {
    char key;
    const char *name; /* That of its cdclake subcommand. */
    const char *question;
    const char *effect;
    bool may_take_all_tables;
    /* One of these. */
    bool (*on_pipeline)(const struct control *control, struct buf *answer, struct error *err);
    bool (*on_tables)(const struct control *control, const struct strings *tables,
                      struct buf *answer, struct error *err);
    bool (*with_number)(const struct control *control, int64_t number, struct buf *answer,
                        struct error *err);
};

extern const struct action actions[ACTION_COUNT];

/* An action that was confirmed. */
struct errand {
    const struct action *action;
    struct strings tables; /* Empty for all. */
    int64_t number;
    int64_t started_at_ms; /* On the steady clock, like the next. */
    int64_t ended_at_ms;   /* 0 while it runs; only then may the next two be read. */
    bool succeeded;
    struct buf answer;

    const struct control *control;
    pthread_t thread;
    atomic_bool has_returned;
};

/* Starts as {0}, and stays where it is. */
struct errands {
    struct errand **items;
    size_t count;
    struct control control;
    atomic_bool cancelled;
};

/* `table` is NULL for all of them. */
void errands_start(struct errands *errands, const struct pipeline *pipeline,
                   const struct action *action, const char *table, int64_t number);
/* Notes which have ended, and forgets old successes. Gives whether any has just ended. */
bool errands_update(struct errands *errands);
/* Forgets all that have ended. Gives whether there were any. */
bool errands_dismiss(struct errands *errands);
/* Stops waiting for them, and frees them. Gives false if one is still stuck after a moment; then
 * the pipeline may not be freed. */
bool errands_stop(struct errands *errands);

#endif
