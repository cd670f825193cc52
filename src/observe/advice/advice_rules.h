/* observe/advice/advice_rules.h - the rules on what Flink CDC would make of the source. */
#ifndef CDCLAKE_OBSERVE_ADVICE_ADVICE_RULES_H
#define CDCLAKE_OBSERVE_ADVICE_ADVICE_RULES_H

#include "observe/rules.h"

#define ADVICE PART_BIT(PART_ADVICE)

extern const struct rule_set chunk_rules, readiness_rules;

#endif
