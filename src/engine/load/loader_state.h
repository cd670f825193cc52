/* engine/load/loader_state.h - what loader.c and loader_rows.c share. */
#ifndef CDCLAKE_ENGINE_LOAD_LOADER_STATE_H
#define CDCLAKE_ENGINE_LOAD_LOADER_STATE_H

#include "engine/load/loader.h"
#include "engine/load/pacer.h"
#include "mysql/interrupter.h"

struct loader {
    struct loaders *all;
    struct session *session;
    pthread_t thread;
    struct interrupter link;
    int failures; /* In a row. */
    struct segment *segment;
};

/* The session's lock guards what changes. */
struct loaders {
    struct loader *each;
    size_t count;
    size_t reading;
    struct pacer pacer;
};

/* These are called without the lock, by a loader that is connected. */

MUST_CHECK bool loader_wait_for_low_watermark(struct loader *loader, struct error *err);
/* Reads chunk after chunk of its segment, which it cuts short where it stops. It gives half of what
 * is left to any loader that is idle, so the work evens out whatever the keys look like. Leaves the
 * segment with no load if it read nothing. */
MUST_CHECK bool loader_read_rows(struct loader *loader, struct error *err);

#endif
