/* observe/flink/visit.h - one round of questions to a Flink cluster's REST API, all of them GETs.
 *
 * The fields that are read are those of Flink 1.18 to 2.2. One that is absent counts as unknown.
 */
#ifndef CDCLAKE_OBSERVE_FLINK_VISIT_H
#define CDCLAKE_OBSERVE_FLINK_VISIT_H

#include "observe/collect/parts.h"
#include "observe/figures.h"
#include "store/http.h"

/* Hosts' clocks and the moments of their samples differ by about this much. */
#define FLINK_SLACK_MS 1000

/* A completed checkpoint, on Flink's clock. */
struct checkpoint_span {
    int64_t id;
    int64_t begun_at_ms;
    int64_t ended_at_ms;
};

struct visit {
    const struct round *round;
    const struct flink_target *target;
    struct http_client *client;
    int64_t deadline_ms;     /* On the steady clock. */
    int status;              /* Of the last answer; 0 if none came. */
    int64_t clock_offset_ms; /* Takes Flink's times to ours. */

    struct flink_job *job;
    struct checkpoint_span *completed; /* Newest first. */
    size_t completed_count;
    struct strings task_managers; /* Those that run its sources, or last did. */
};

/* Gives NULL unless the answer is 200 with JSON. The error is ERROR_TRANSIENT if the cluster is
 * down or unwell. The path is already escaped. */
json_t *visit_get(struct visit *visit, struct error *err, const char *path, ...) PRINTF_LIKE(3, 4);
/* Hands over the body as it arrives, for as long as `receive` gives true. */
MUST_CHECK bool visit_stream(struct visit *visit, const char *path,
                             bool (*receive)(void *context, struct span bytes), void *context,
                             struct error *err);
int64_t visit_time_left(const struct visit *visit);

/* Members of an object, which may be NULL. These give "" and -1 for what is absent or absurd. */
const char *flink_text(const json_t *object, const char *key);
int64_t flink_number(const json_t *object, const char *key);
/* On our clock; 0 if it is absent. */
int64_t visit_moment(const struct visit *visit, const json_t *object, const char *key);
/* The start of the text's first line, up to where a secret may follow. The caller frees it. */
char *flink_excerpt(const char *text);
/* For a path. The caller frees it. */
char *flink_escaped(const char *text);

/* Each notes in the job what it cannot learn. They run in this order. */
void visit_checkpoints(struct visit *visit);
void visit_counters(struct visit *visit);
void visit_logs(struct visit *visit);
/* Adds to the positions what the source's binlog has after them. */
void visit_binlog(struct visit *visit);

/* For a change that lies after the job's positions. It is unread if it came after every source's
 * last record, or after some source's and before the positions were taken. */
bool flink_has_not_read(const struct flink_job *job, int64_t changed_at_ms);

#endif
