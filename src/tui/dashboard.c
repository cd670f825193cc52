#include "tui/dashboard.h"

#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "base/console.h"
#include "observe/observer.h"
#include "tui/frame.h"
#include "tui/terminal.h"

enum {
    FIRST_FACTS_PATIENCE_MS = 30, /* Spares the operator an empty frame, if facts come soon. */
    BUSY_TICK_MS = 40,
    ERRAND_TICK_MS = 200,
    STARTING_MS = 3000,
    LOOK_EVERY_MS = 1000,
    /* Rows keep their places for so long after a key, but facts are never held back for long. */
    HOLD_AFTER_KEY_MS = 600,
    LONGEST_HOLD_MS = 3000,
    TEXT_WIDTH = 132,
    TEXT_HEIGHT = 44,
};

struct dashboard {
    struct observer *observer;
    struct model model;
    struct view view;
    struct canvas canvas;
    int64_t look_every_ms;
    uint64_t rounds_seen;
    int64_t looked_at_ms, pressed_at_ms;
};

bool dashboard_set_screen(void *options, const char *name, struct error *err)
{
    for (int id = 0; id < SCREEN_COUNT; id++) {
        if (strcasecmp(name, screens[id]->name) == 0 || (name[0] == screens[id]->key && !name[1])) {
            ((struct dashboard_options *)options)->screen = id;
            return true;
        }
    }
    return error_set(err, ERROR_CONFIG,
                     "there is no screen \"%s\"; choose overview, chunks, buckets, compaction, "
                     "binlog, schema, findings, flink or log",
                     name);
}

static void look(struct dashboard *dashboard)
{
    dashboard->rounds_seen = observer_rounds(dashboard->observer);
    dashboard->looked_at_ms = clock_steady_ms();
    model_renew(&dashboard->model, observer_look(dashboard->observer));
}

/* The first facts are shown as they come. Gives how long nothing will be due. */
static int64_t look_if_due(struct dashboard *dashboard)
{
    int64_t now = clock_steady_ms(), due = dashboard->looked_at_ms + dashboard->look_every_ms;
    bool is_busy = dashboard->view.is_starting && model_is_pending(&dashboard->model);

    if (dashboard->view.is_frozen)
        return LOOK_EVERY_MS;
    if (is_busy && observer_rounds(dashboard->observer) != dashboard->rounds_seen)
        due = now;
    else
        due = MIN(MAX(due, dashboard->pressed_at_ms + HOLD_AFTER_KEY_MS), due + LONGEST_HOLD_MS);
    if (due <= now) {
        look(dashboard);
        due = now + dashboard->look_every_ms;
    }
    return is_busy ? MIN(due - now, BUSY_TICK_MS) : due - now;
}

static void interact(struct dashboard *dashboard)
{
    struct view *view = &dashboard->view;
    int64_t started_at_ms = clock_steady_ms();

    observer_wait(dashboard->observer, ALL_PARTS & ~PART_BIT(PART_ADVICE), FIRST_FACTS_PATIENCE_MS);
    look(dashboard);
    while (!view->wants_quit) {
        view->is_starting = clock_steady_ms() < started_at_ms + STARTING_MS;
        if (errands_update(&view->errands))
            observer_refresh(dashboard->observer, PART_BIT(PART_ENGINE) | PART_BIT(PART_LAKE));

        int64_t patience = look_if_due(dashboard);

        frame_draw(view, &dashboard->model, terminal_begin(&dashboard->canvas));
        terminal_show(&dashboard->canvas);

        struct press press =
            terminal_wait(view->errands.count > 0 ? MIN(patience, ERRAND_TICK_MS) : patience);

        if (press.key != PRESS_NOTHING)
            dashboard->pressed_at_ms = clock_steady_ms();
        view_press(view, &dashboard->model, &dashboard->canvas, press);
    }
}

static int print_once(struct dashboard *dashboard, int64_t timeout_ms)
{
    int width = TEXT_WIDTH, height = 0;
    struct buf text = {0};
    struct error err;

    observer_wait(dashboard->observer, ALL_PARTS, timeout_ms);
    look(dashboard);
    terminal_measure(&width, &height);
    frame_append_text(&dashboard->view, &dashboard->model, &dashboard->canvas,
                      MAX(width, FRAME_LEAST_WIDTH),
                      height > 0 ? MAX(height - 1, FRAME_LEAST_HEIGHT) : TEXT_HEIGHT, &text);

    int status = console_print(buf_text(&text), EXIT_DONE);

    buf_free(&text);
    for (enum part_id id = 0; id < PART_COUNT && status == EXIT_DONE; id++) {
        const struct part *part = &dashboard->model.facts->parts[id];

        if (part->unknown_because) {
            error_format(&err, ERROR_FAILED, "%s%s", part->unknown_because,
                         part->is_pending ? "; raise --timeout" : "");
            status = console_fail(&err);
        }
    }
    return status;
}

static bool prepare(const struct dashboard_options *options, struct error *err)
{
    if (options->filter && strlen(options->filter) >= sizeof(struct typed_text))
        return error_set(err, ERROR_CONFIG, "--filter takes at most %zu bytes",
                         sizeof(struct typed_text) - 1);
    return options->once || terminal_open(!options->no_color, err);
}

int dashboard_run(const struct tool_options *subject, const struct dashboard_options *options,
                  bool *is_stuck)
{
    /* A thread that is stuck goes on pointing into it. */
    static struct dashboard dashboard;
    struct view *view = &dashboard.view;
    struct error err;
    int status = EXIT_DONE;

    if (!prepare(options, &err))
        return console_fail(&err);
    snprintf(view->filter.text, sizeof view->filter.text, "%s",
             options->filter ? options->filter : "");
    dashboard.look_every_ms = MIN(options->interval_ms, LOOK_EVERY_MS);
    view->screen = options->screen;
    view->no_actions_because = options->readonly    ? "Actions are off: --readonly was given."
                               : subject->flink.url ? "Actions are off: a Flink job is the writer."
                               : !subject->has_engine ? "Actions need a pipeline file."
                                                      : NULL;
    dashboard.canvas.is_ascii = options->ascii || terminal_lacks_unicode();
    dashboard.observer = observer_start(
        &(struct observer_options){.subject = subject,
                                   .parts = ALL_PARTS,
                                   .interval_ms = options->once ? 0 : options->interval_ms,
                                   .patience_ms = options->once ? options->timeout_ms : 0,
                                   .advice = {.depth = ADVICE_READINESS}});
    if (options->once) {
        status = print_once(&dashboard, options->timeout_ms);
    } else {
        interact(&dashboard);
        terminal_close();
    }
    model_free(&dashboard.model);
    canvas_free(&dashboard.canvas);
    view_free(view);
    *is_stuck = !errands_stop(&view->errands) || !observer_stop(dashboard.observer);
    return status;
}
