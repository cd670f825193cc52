#include "observe/review/flink_keys.h"

#include <string.h>

#define TRUST_STORE "use jdbc.properties.sslMode, with a Java key store, instead"
#define AS_FLINK_OPTION "pass -D execution.checkpointing."

/* A final * stands for any text. */
static const struct {
    const char *key;
    unsigned forms;
} known[] = {
    {"source.hostname", FORM_ANY},
    {"source.port", FORM_ANY},
    {"source.username", FORM_ANY},
    {"source.password", FORM_ANY},
    {"source.server-id", FORM_ANY},
    {"source.server-time-zone", FORM_ANY},
    {"source.connect.timeout", FORM_ANY},
    {"source.connect.max-retries", FORM_ANY},
    {"source.connection.pool.size", FORM_ANY},
    {"source.heartbeat.interval", FORM_ANY},
    {"source.chunk-meta.group.size", FORM_ANY},
    {"source.chunk-key.even-distribution.factor.*", FORM_ANY},
    {"source.split-key.even-distribution.factor.*", FORM_ANY},
    {"source.scan.startup.*", FORM_ANY},
    {"source.scan.snapshot.fetch.size", FORM_ANY},
    {"source.scan.incremental.snapshot.chunk.*", FORM_ANY},
    {"source.scan.incremental.snapshot.backfill.skip", FORM_ANY},
    {"source.scan.incremental.snapshot.unbounded-chunk-first.enabled", FORM_ANY},
    {"source.scan.incremental.close-idle-reader.enabled", FORM_ANY},
    {"source.scan.newly-added-table.enabled", FORM_ANY},
    {"source.scan.parse.online.schema.changes.enabled", FORM_ANY},
    {"source.use.legacy.json.format", FORM_ANY},
    {"source.jdbc.properties.*", FORM_ANY},
    {"source.debezium.*", FORM_ANY},

    {"source.connector", FORM_SCRIPT},
    {"source.database-name", FORM_SCRIPT},
    {"source.table-name", FORM_SCRIPT},
    {"source.scan.incremental.snapshot.enabled", FORM_SCRIPT},
    {"source.scan.read-changelog-as-append-only.enabled", FORM_SCRIPT},

    {"source.type", FORM_PIPELINE},
    {"source.name", FORM_PIPELINE},
    {"source.tables", FORM_PIPELINE},
    {"source.tables.exclude", FORM_PIPELINE},
    {"source.schema-change.enabled", FORM_PIPELINE},
    {"source.scan.binlog.newly-added-table.enabled", FORM_PIPELINE},
    {"source.metadata.list", FORM_PIPELINE},
    {"source.include-comments.enabled", FORM_PIPELINE},
    {"source.treat-tinyint1-as-boolean.enabled", FORM_PIPELINE},

    {"sink.type", FORM_PIPELINE},
    {"sink.name", FORM_PIPELINE},
    {"sink.include.schema.changes", FORM_PIPELINE},
    {"sink.exclude.schema.changes", FORM_PIPELINE},
    {"sink.partition.key", FORM_PIPELINE},
    {"sink.catalog.properties.*", FORM_PIPELINE},
    {"sink.table.properties.*", FORM_PIPELINE},
    {"sink.sink.compaction.*", FORM_ICEBERG_PIPELINE},
    {"sink.job.id.prefix", FORM_ICEBERG_PIPELINE},
    {"sink.commit.user", FORM_PAIMON_PIPELINE},
    {"sink.commit.user-prefix", FORM_PAIMON_PIPELINE},

    {"pipeline.name", FORM_PIPELINE},
    {"pipeline.parallelism", FORM_PIPELINE},
    {"pipeline.schema.change.behavior", FORM_PIPELINE},
    {"pipeline.local-time-zone", FORM_PIPELINE},
    {"pipeline.execution.runtime-mode", FORM_PIPELINE},
    {"pipeline.route-mode", FORM_PIPELINE},
    {"pipeline.operator.uid.prefix", FORM_PIPELINE},
    {"pipeline.schema.operator.uid", FORM_PIPELINE},
    {"pipeline.schema-operator.rpc-timeout", FORM_PIPELINE},
    {"pipeline.user-defined-function", FORM_PIPELINE},
    {"pipeline.model*", FORM_PIPELINE},
    {"route", FORM_PIPELINE},
    {"transform", FORM_PIPELINE},
};

static const struct remedy {
    const char *key;
    const char *text;
    bool is_ours; /* Otherwise people write it for Flink, by mistake or for a later release. */
} remedies[] = {
    {"source.ssl-*", TRUST_STORE, true},
    {"source.scan.incremental.snapshot.metadata.release.enabled", NULL, false},
    {"sink.warehouse", "rename it catalog.properties.warehouse", false},
    {"sink.catalog-type", "rename it catalog.properties.type", false},
    {"sink.uri", "rename it catalog.properties.uri", false},
    {"sink.database-name",
     "remove it, and add a route with sink-table: DATABASE.<> and replace-symbol: <>", false},
    {"sink.hadoop.conf.*", "move it to Hadoop's core-site.xml on the cluster", false},
    {"pipeline.checkpoint.interval", NULL, false},
    {"pipeline.checkpoint.timeout", AS_FLINK_OPTION "timeout to flink-cdc.sh instead", false},
    {"pipeline.execution.*", "pass it to flink-cdc.sh with -D instead", false},
    {"pipeline.sink.partitioning.strategy", NULL, false},
    {"pipeline.transform.decimal.precision.mode", NULL, false},
};

static bool matches(const char *key, const char *pattern)
{
    size_t len = strcspn(pattern, "*");

    return strncmp(key, pattern, len) == 0 && (pattern[len] || !key[len]);
}

bool review_key_is_known(const char *key, unsigned forms)
{
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (matches(key, known[i].key))
            return (known[i].forms & forms) != 0;
    }
    return false;
}

static const struct remedy *find_remedy(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (matches(key, remedies[i].key))
            return &remedies[i];
    }
    return NULL;
}

const char *review_key_remedy(const char *key)
{
    const struct remedy *remedy = find_remedy(key);

    return remedy ? remedy->text : NULL;
}

bool review_key_is_ours(const char *key)
{
    const struct remedy *remedy = find_remedy(key);

    return !review_key_is_known(key, FORM_ANY) && (!remedy || remedy->is_ours);
}
