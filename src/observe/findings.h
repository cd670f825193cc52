/* observe/findings.h - what is wrong, the figures that show it, and what to do. */
#ifndef CDCLAKE_OBSERVE_FINDINGS_H
#define CDCLAKE_OBSERVE_FINDINGS_H

#include <jansson.h>

#include "base/buf.h"

/* Each is worse than those before it. */
enum severity {
    SEVERITY_OK, /* Never that of a finding. */
    SEVERITY_NOTE,
    SEVERITY_UNKNOWN, /* It could not be measured. */
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
};

struct finding {
    const char *id;
    enum severity severity;
    char *table; /* NULL if it concerns the whole pipeline, like the fix if there is none. */
    char *evidence;
    char *fix;
};

/* Starts as {0}. */
struct findings {
    struct finding *items;
    size_t count;
};

/* "ok", "info", "unknown", "warning" or "critical". */
const char *severity_name(enum severity severity);

/* Copies the table, and takes over the evidence and the fix. */
void findings_add(struct findings *findings, const char *id, enum severity severity,
                  const char *table, char *evidence, char *fix);
/* Copies a message of the form "evidence; fix", as errors are. A note is not split. */
void findings_add_message(struct findings *findings, const char *id, enum severity severity,
                          const char *table, const char *message);
/* The worst first, and otherwise as they were. */
void findings_sort(struct findings *findings);
enum severity findings_worst(const struct findings *findings);
void findings_free(struct findings *findings);

/* Printable lines, the worst first. */
void findings_append_text(const struct findings *findings, struct buf *out);
json_t *findings_to_json(const struct findings *findings);

#endif
