#include "tui/actions.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"

enum {
    SUCCESS_SHOWN_MS = 15000,
    STOP_PATIENCE_MS = 200,
};

const struct action actions[ACTION_COUNT] = {
    {.key = 'p',
     .name = "pause",
     .question = "Pause the sync",
     .effect = "The engine commits, and reads nothing more from the source until it is resumed. "
               "The binlog goes on expiring meanwhile.",
     .on_pipeline = control_pause},
    {.key = 'r',
     .name = "resume",
     .question = "Resume the sync",
     .effect = "The engine reads on from where it was paused.",
     .on_pipeline = control_resume},
    {.key = 'c',
     .name = "compact",
     .question = "Compact",
     .effect = "Small files and deletes are merged now. Rows do not change.",
     .may_take_all_tables = true,
     .on_tables = control_compact},
    {.key = 'R',
     .name = "resync",
     .question = "Resync",
     .effect = "The whole table is read from the source again, and swapped in with one commit. "
               "Until then its lake table stays as it is now.",
     .on_tables = control_resync},
    {.key = 'v',
     .name = "verify",
     .question = "Verify",
     .effect = "Every row is read from the source and from the lake, and compared. Nothing is "
               "written.",
     .may_take_all_tables = true,
     .on_tables = control_verify},
    {.key = 'L',
     .name = "limit",
     .question = "Limit the load",
     .effect = "In rows a second, until the engine ends. 0 lifts the limit.",
     .with_number = control_limit},
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    const struct action *action = errand->action;
    const struct control *control = errand->control;
    struct buf *answer = &errand->answer;
    struct error err;

    errand->succeeded = action->on_pipeline ? action->on_pipeline(control, answer, &err)
                        : action->on_tables
                            ? action->on_tables(control, &errand->tables, answer, &err)
                            : action->with_number(control, errand->number, answer, &err);
    if (!errand->succeeded) {
        answer->len = 0;
        buf_append_text(answer, err.message);
    }
    buf_text(answer);
    errand->has_returned = true;
    return NULL;
}

void errands_start(struct errands *errands, const struct pipeline *pipeline,
                   const struct action *action, const char *table, int64_t number)
{
    struct errand *errand = xcalloc(1, sizeof *errand);

    errands_dismiss(errands);
    if (!errands->control.pipeline)
        errands->control = (struct control){.pipeline = pipeline, .cancelled = &errands->cancelled};
    errand->action = action;
    errand->number = number;
    errand->started_at_ms = clock_steady_ms();
    errand->control = &errands->control;
    if (table)
        strings_add(&errand->tables, table);
    errand->thread = thread_start(action->name, run_errand, errand);
    errands->items = xrealloc(errands->items, (errands->count + 1) * sizeof *errands->items);
    errands->items[errands->count++] = errand;
}

static bool forget_ended(struct errands *errands, int64_t before_ms, bool keeps_failures)
{
    size_t count = errands->count;

    errands->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct errand *errand = errands->items[i];

        if (errand->ended_at_ms == 0 || errand->ended_at_ms > before_ms ||
            (keeps_failures && !errand->succeeded)) {
            errands->items[errands->count++] = errand;
        } else {
            strings_free(&errand->tables);
            buf_free(&errand->answer);
            free(errand);
        }
    }
    return errands->count < count;
}

bool errands_update(struct errands *errands)
{
    int64_t now = clock_steady_ms();
    bool has_news = false;

    for (size_t i = 0; i < errands->count; i++) {
        struct errand *errand = errands->items[i];

        if (errand->ended_at_ms == 0 && errand->has_returned) {
            pthread_join(errand->thread, NULL);
            errand->ended_at_ms = now;
            has_news = true;
        }
    }
    forget_ended(errands, now - SUCCESS_SHOWN_MS, true);
    return has_news;
}

bool errands_dismiss(struct errands *errands)
{
    return forget_ended(errands, INT64_MAX, false);
}

bool errands_stop(struct errands *errands)
{
    int64_t deadline = clock_steady_ms() + STOP_PATIENCE_MS;

    errands->cancelled = true;
    for (size_t i = 0; i < errands->count; i++) {
        struct errand *errand = errands->items[i];

        if (errand->ended_at_ms == 0 &&
            !thread_join_within(errand->thread, MAX(deadline - clock_steady_ms(), 1)))
            return false;
        errand->ended_at_ms = deadline;
    }
    errands_dismiss(errands);
    free(errands->items);
    return true;
}
