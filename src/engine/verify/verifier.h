/* engine/verify/verifier.h - what the comparisons of all tables share. */
#ifndef CDCLAKE_ENGINE_VERIFY_VERIFIER_H
#define CDCLAKE_ENGINE_VERIFY_VERIFIER_H

#include "engine/load/pacer.h"
#include "engine/stored/progress.h"
#include "engine/verify/verify.h"
#include "lake/sink.h"
#include "mysql/retained.h"

#define QUERY_TIMEOUT_MS 300000

struct verifier {
    const struct verify_options *options;
    const struct pipeline *pipeline;
    const char *spill_folder;
    struct lake *lake;
    struct charsets *charsets;
    struct connection *connection; /* NULL after an error. */
    struct connection **readers;   /* One for each thread of a sweep, opened as needed. */
    struct server server;
    struct retained_binlog retained;
    struct strings shadows; /* Labels of the source tables that the engine keeps out of the lake. */
    size_t suspect_bytes;   /* Of all open trials. */
    struct pacer pacer;
    /* Since merged tables were last read: */
    int64_t longest_reading_ms; /* Of one round. */
    int64_t replaying_ms;
};

/* Memory for the buffers of all pens, or for judging, which never overlap. */
static inline size_t verifier_ledger_bytes(const struct verifier *verifier)
{
    return (size_t)verifier->pipeline->memory_limit / 8;
}

/* Does nothing if it is connected. A server that it once reached gets several tries. */
MUST_CHECK bool verifier_connect(struct verifier *verifier, struct error *err);
void verifier_disconnect(struct verifier *verifier);
/* As server_read_end, on a connection that may have been idle for hours, and been cut. */
MUST_CHECK bool verifier_read_end(struct verifier *verifier, struct place *end, struct error *err);
/* All shards of a merged table are taken from one snapshot, so that one pass over it serves them,
 * until this is called. */
void verifier_look_again(struct verifier *verifier);

#endif
