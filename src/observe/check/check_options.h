/* observe/check/check_options.h - what the arguments of cdclake-check ask for. */
#ifndef CDCLAKE_OBSERVE_CHECK_CHECK_OPTIONS_H
#define CDCLAKE_OBSERVE_CHECK_CHECK_OPTIONS_H

#include "config/tool_options.h"
#include "observe/rules.h"

struct check_options {
    struct tool_options subject;
    struct assessment assessment; /* With the checks chosen, and their thresholds. */
    bool names_checks;            /* --only was given, so one that cannot run is unknown. */
    int64_t timeout_ms;
    bool lists;
    bool is_quiet;
    bool json;
    bool prometheus;
    const char *output;
    char *webhook;
    const char *memory_folder;

    /* In that folder; NULL if there is none. */
    char *memory_path;   /* One for each server and warehouse. */
    char *notified_path; /* One for each command line. */
};

/* The caller frees the options even if this fails; those that were read are then still set. */
MUST_CHECK bool check_options_read(int argc, char **argv, struct check_options *options,
                                   struct error *err);
void check_options_free(struct check_options *options);

#endif
