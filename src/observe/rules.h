/* observe/rules.h - the one table of rules, which turns facts into findings.
 *
 * The rows are kept in sets, a file for each subject, and rules.c lists the sets. Every rule has an
 * entry in cdclake-findings(7). A rule whose facts are missing finds "unknown", never nothing.
 */
#ifndef CDCLAKE_OBSERVE_RULES_H
#define CDCLAKE_OBSERVE_RULES_H

#include "observe/facts.h"
#include "observe/figures.h"
#include "observe/findings.h"

/* The id of the findings that say why rules could not measure. */
#define UNMEASURED_ID "unmeasured"

/* Who shows a rule's findings unless told otherwise. */
enum audience {
    FOR_CHECK = 1,
    FOR_ANALYZE = 2,
    FOR_STATUS = 4, /* Also `cdclake validate`. */
    FOR_TOP = FOR_CHECK | FOR_ANALYZE | FOR_STATUS,
};

enum measure_unit {
    MEASURE_NONE, /* The rule measures nothing, and has no thresholds. */
    MEASURE_COUNT,
    MEASURE_RATIO,
    MEASURE_SECONDS,
    MEASURE_BYTES,
};

/* A value past one has that severity. NAN turns it off. */
struct thresholds {
    double warning;
    double critical;
};

/* Given to a rule, to say what it found. */
struct judge;

struct rule {
    const char *id;
    const char *title; /* What it measures, or looks for. */
    unsigned audiences;
    /* PART_BITs. It is left out unless all are wanted, and is run only if all are current. */
    unsigned needs;
    unsigned needs_with_flink; /* In their place where a Flink job is watched, unless it is 0. */
    unsigned uses;             /* Parts that it also looks at, and does without if need be. */
    enum measure_unit unit;
    bool low_is_bad;
    struct thresholds thresholds;
    /* One or both. */
    void (*judge)(struct judge *judge, const struct facts *facts);
    void (*judge_table)(struct judge *judge, const struct facts *facts,
                        const struct table_facts *table);
};

struct rule_set {
    const struct rule *rules;
    size_t count;
};

/* For rules. Records the value, and gives its severity by the thresholds in force. */
enum severity judge_measure(struct judge *judge, double value);
/* Takes over both texts; the fix may be NULL. Within judge_table it concerns that table. */
void judge_find(struct judge *judge, enum severity severity, char *evidence, char *fix);
/* For a message of the form "evidence; fix". */
void judge_say(struct judge *judge, enum severity severity, const char *message);
/* What it should measure cannot be. The same message for one table gives one finding. */
void judge_cannot(struct judge *judge, const char *message);
/* The rule has no meaning for this subject, and counts as not run. */
void judge_pass_over(struct judge *judge);

/* For programs. */

size_t rule_count(void);
const struct rule *rule_at(size_t index);
/* Gives rule_count() if there is none. */
size_t rule_find(const char *id);

/* What one rule made of the facts. */
struct outcome {
    const struct rule *rule;
    bool is_chosen;
    struct thresholds thresholds;

    bool has_run; /* It is chosen, and the parts that it needs are wanted. */
    enum severity severity;
    char *unknown_because; /* The first thing that it could not measure, or NULL. */
    bool has_value;
    double value; /* The worst that it measured. */
};

struct assessment {
    struct outcome *outcomes; /* One for each rule, at its index. */
    struct findings findings; /* The worst first. */
    /* For each of the facts' tables, at its index: the worst of its findings. */
    enum severity *table_severities;
};

/* Chooses the audience's rules, with their own thresholds. The caller may change both. */
void assessment_init(struct assessment *assessment, unsigned audiences);
/* The PART_BITs of all that the chosen rules look at. */
unsigned assessment_parts(const struct assessment *assessment);
/* Replaces the results of the last run. They borrow nothing from the facts. */
void assessment_run(struct assessment *assessment, const struct facts *facts);
void assessment_free(struct assessment *assessment);

#endif
