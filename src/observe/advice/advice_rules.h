/* observe/advice/advice_rules.h - the rules on what Flink CDC would make of the source. */
#ifndef CDCLAKE_OBSERVE_ADVICE_ADVICE_RULES_H
#define CDCLAKE_OBSERVE_ADVICE_ADVICE_RULES_H

#include "observe/rules.h"

#define CHUNK_SIZE_KEY "scan.incremental.snapshot.chunk.size"
#define CHUNK_KEY_KEY "scan.incremental.snapshot.chunk.key-column"
#define UPPER_BOUND_KEY "chunk-key.even-distribution.factor.upper-bound"
#define LOWER_BOUND_KEY "chunk-key.even-distribution.factor.lower-bound"
#define POLL_INTERVAL_KEY "debezium.poll.interval.ms"
#define BINLOG_NEW_TABLES_KEY "scan.binlog.newly-added-table.enabled"
#define CHECKPOINT_KEY "execution.checkpointing.interval"

extern const struct rule_set advice_rules;

#endif
