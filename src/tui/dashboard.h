/* tui/dashboard.h - cdclake-top, from its options on. */
#ifndef CDCLAKE_TUI_DASHBOARD_H
#define CDCLAKE_TUI_DASHBOARD_H

#include "config/tool_options.h"

struct dashboard_options {
    int screen; /* An enum screen_id. */
    const char *filter;
    bool once;
    bool readonly;
    bool ascii;
    bool no_color;
    int64_t interval_ms;
    int64_t timeout_ms; /* Of `once`. */
};

/* A tool_option's setter: by name or by number. */
bool dashboard_set_screen(void *options, const char *name, struct error *err);

/* Runs until the operator quits or, with `once`, prints a screen. Gives the exit status. Sets
 * `*is_stuck` if a thread still waits on a server: then the caller must free nothing, and leave by
 * _exit. */
int dashboard_run(const struct tool_options *subject, const struct dashboard_options *options,
                  bool *is_stuck);

#endif
