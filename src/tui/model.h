/* tui/model.h - what one frame is drawn from: the facts, and what the rules make of them. */
#ifndef CDCLAKE_TUI_MODEL_H
#define CDCLAKE_TUI_MODEL_H

#include "observe/rules.h"
#include "tui/canvas.h"

/* What a figure is about. It takes its colour from the findings of that topic's rules. */
enum topic {
    TOPIC_ANY,
    TOPIC_FLINK_JOB,
    TOPIC_RESTARTS,
    TOPIC_CHECKPOINTS,
    TOPIC_FLINK_STALL,
    TOPIC_BACK_PRESSURE,
    TOPIC_LAG,
    TOPIC_STALL,
    TOPIC_COMMIT_AGE,
    TOPIC_LOSS,
    TOPIC_RETENTION,
    TOPIC_CHUNK_SKEW,
    TOPIC_BUCKET_SIZE,
    TOPIC_BUCKET_SKEW,
    TOPIC_SORTED_RUNS,
    TOPIC_SMALL_FILES,
    TOPIC_DELETES,
    TOPIC_COUNT,
};

struct verdicts {
    const struct finding *worst[TOPIC_COUNT];
};

/* Starts as {0}. */
struct model {
    struct facts *facts;
    struct assessment assessment;
    size_t finding_counts[SEVERITY_CRITICAL + 1];
    struct verdicts overall;
    struct verdicts *by_table; /* At the index of each of the facts' tables. */
    const struct table_facts **by_label;
};

/* Takes over the facts, in place of those it had. */
void model_renew(struct model *model, struct facts *facts);
void model_free(struct model *model);
/* Whether some part has yet to be tried. */
bool model_is_pending(const struct model *model);
/* On the topics from `first` to `last`, of one table or with NULL of everything; NULL if there is
 * none. */
const struct finding *model_worst(const struct model *model, const struct table_facts *table,
                                  enum topic first, enum topic last);
/* That of a warning or worse on the topic, or else `otherwise`. */
enum ink model_ink(const struct model *model, const struct table_facts *table, enum topic topic,
                   enum ink otherwise);
/* The id of one of a topic's rules; NULL past the last. */
const char *topic_rule(enum topic topic, size_t index);

/* SEVERITY_OK for NULL. */
enum severity severity_of(const struct finding *finding);
enum ink severity_ink(enum severity severity);
const char *severity_mark(enum severity severity);

#endif
