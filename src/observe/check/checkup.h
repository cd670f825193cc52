/* observe/check/checkup.h - one run of the health checks, and the forms that it is reported in. */
#ifndef CDCLAKE_OBSERVE_CHECK_CHECKUP_H
#define CDCLAKE_OBSERVE_CHECK_CHECKUP_H

#include "observe/check/check_options.h"

struct checkup {
    struct check_options *options; /* Its assessment holds the results. */
    struct facts *facts;           /* NULL if the arguments were refused. */
    int64_t elapsed_ms;
    bool is_stuck; /* A thread still uses the options, so leave by _exit. */
};

/* Takes no longer than the timeout and a moment. */
void checkup_run(struct checkup *checkup);
/* Makes the state at least unknown, for a fault of the run itself. */
void checkup_add_failure(struct checkup *checkup, const struct error *err);

/* The Monitoring Plugins' code, from 0 to 3, and its name. A note is OK. */
int plugin_code(enum severity severity);
const char *plugin_state_name(enum severity severity);
int checkup_code(const struct checkup *checkup);

/* The first line, without performance data. */
void checkup_append_summary(const struct checkup *checkup, struct buf *out);
void checkup_append_text(const struct checkup *checkup, struct buf *out);
void checkup_append_list(const struct checkup *checkup, struct buf *out);
void checkup_append_prometheus(const struct checkup *checkup, struct buf *out);
json_t *checkup_to_json(const struct checkup *checkup);

/* Posts the report if a check's state is another than at the last post that was accepted. */
MUST_CHECK bool checkup_post_change(const struct checkup *checkup, struct error *err);

#endif
