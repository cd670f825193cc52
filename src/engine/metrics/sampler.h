/* engine/metrics/sampler.h - takes a session's figures for the recorder. It does no I/O.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_METRICS_SAMPLER_H
#define CDCLAKE_ENGINE_METRICS_SAMPLER_H

#include "engine/metrics/recorder.h"
#include "engine/session.h"

struct sampler {
    struct recorder *recorder;
    int64_t looked_at_ms; /* Both are on the steady clock. */
    int64_t measured_at_ms;
    uint64_t binlog_bytes;
    uint64_t step_number;
    int64_t moved_at_ms;
};

void sampler_start(struct sampler *sampler, struct recorder *recorder, struct session *session);
/* May come at any pace. */
void sampler_update(struct sampler *sampler, struct session *session);
void sampler_stop(struct sampler *sampler, struct session *session);

#endif
