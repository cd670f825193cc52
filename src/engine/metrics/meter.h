/* engine/metrics/meter.h - shows how a session is doing: bars on a terminal, and log lines
 * elsewhere. */
#ifndef CDCLAKE_ENGINE_METRICS_METER_H
#define CDCLAKE_ENGINE_METRICS_METER_H

#include "engine/session.h"

struct meter {
    bool on_terminal;
    int64_t sampled_at_ms;
    int64_t logged_at_ms;
    uint64_t logged_changes;
    struct rate rows;
    struct rate changes;
};

/* Both need the session's lock. Updates may come at any pace. */
void meter_start(struct meter *meter, const struct session *session);
void meter_update(struct meter *meter, const struct session *session);
void meter_stop(const struct meter *meter);

void meter_append_upkeep(struct buf *out, struct keeper_progress progress, bool with_bar);

#endif
