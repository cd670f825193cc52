/* observe/review/review.h - judges a job file as Flink CDC 3.6 would run it, with its defaults. */
#ifndef CDCLAKE_OBSERVE_REVIEW_REVIEW_H
#define CDCLAKE_OBSERVE_REVIEW_REVIEW_H

#include "observe/rules.h"

#define REVIEWED_PARTS (PART_BIT(PART_LAKE) | PART_BIT(PART_ENGINE) | PART_BIT(PART_FLINK))
/* The fields that all rules here share. */
#define REVIEW_RULE .audiences = FOR_ANALYZE, .needs = PART_BIT(PART_ADVICE), .uses = REVIEWED_PARTS

extern const struct rule_set review_syntax_rules;
extern const struct rule_set review_cluster_rules;
extern const struct rule_set review_server_id_rules;
extern const struct rule_set review_schema_rules;

/* Sets facts->runner and its reason, from the joined tables. */
void review_choose_runner(struct facts *facts);
/* "flink" or "cdclake"; NULL for RUNNER_ANY. */
const char *job_runner_name(enum job_runner runner);

/* Whether the file is Flink's. If not, the rule is passed over. */
bool review_applies(struct judge *judge, const struct facts *facts);
/* As judge_find, for what would harm only Flink CDC. In a job of ours it is a note, and nothing
 * once our engine has run. */
void review_find(struct judge *judge, const struct facts *facts, enum severity severity,
                 char *evidence, char *fix);

static inline bool review_is_of_script(const struct facts *facts)
{
    return facts->pipeline->flows.count > 0;
}

/* Whether the flow ends once it has loaded, and reads no binlog. */
bool review_only_loads(const struct flow *flow);
/* The number of the job's readers: as the file says, or else as the cluster runs it. */
int64_t review_parallelism(const struct facts *facts);
/* "KEY: VALUE" or "'KEY' = 'VALUE'", as the file's syntax has it. */
void review_append_setting(const struct facts *facts, struct buf *out, const char *key,
                           const char *value);
/* "set " and that setting, with the flow's table in a script. The caller frees it. */
char *review_source_fix(const struct facts *facts, const struct flow *flow, const char *key,
                        const char *value);

#endif
