/* observe/job/keys.h - the keys of Flink and Flink CDC that we advise on or set. */
#ifndef CDCLAKE_OBSERVE_JOB_KEYS_H
#define CDCLAKE_OBSERVE_JOB_KEYS_H

#define CHUNK_SIZE_KEY "scan.incremental.snapshot.chunk.size"
#define CHUNK_KEY_KEY "scan.incremental.snapshot.chunk.key-column"
#define UPPER_BOUND_KEY "chunk-key.even-distribution.factor.upper-bound"
#define LOWER_BOUND_KEY "chunk-key.even-distribution.factor.lower-bound"
#define POLL_INTERVAL_KEY "debezium.poll.interval.ms"
#define BINLOG_NEW_TABLES_KEY "scan.binlog.newly-added-table.enabled"
#define CHECKPOINT_KEY "execution.checkpointing.interval"

#endif
