#include "config/options.h"

#include "config/pipeline.h"

#define STORED_IN(member) .stored = true, .offset = offsetof(struct pipeline, member)
/* The note is for the keys that the store does not know. */
#define STORE_SETTING                                                                              \
    .type = OPTION_STORE_SETTING, STORED_IN(sink.store), .secret = true, .note = NO_EFFECT
#define CATALOG_PROPERTY                                                                           \
    .type = OPTION_CATALOG_PROPERTY, STORED_IN(sink.catalog_properties), .secret = true
#define DAY_MS 86400000

#define NO_EFFECT "has no effect"
#define NO_KEY_WIDTH NO_EFFECT ": chunks are cut by row count, not by key width"
#define NO_COMPACTION NO_EFFECT ": tables are always kept compacted"
#define NO_NEW_TABLES NO_EFFECT ": every new table that matches is loaded"
#define NO_SKIPPING NO_EFFECT ": the transaction at the offset is applied whole"
#define NO_ZONE NO_EFFECT ": TIMESTAMP values are read as instants, so no zone can shift them"
#define NO_COLUMN_FILTER "every column is mirrored as it is, so leave the table out or remove this"

static const struct choice source_types[] = {
    {.name = "mysql"},
    {.name = "postgres", .unsupported = true},
    {.name = "oracle", .unsupported = true},
    {0},
};

static const struct choice sink_types[] = {
    {.name = "iceberg", .value = SINK_ICEBERG},
    {.name = "paimon", .value = SINK_PAIMON},
    {.name = "doris", .unsupported = true},
    {.name = "starrocks", .unsupported = true},
    {.name = "kafka", .unsupported = true},
    {.name = "hudi", .unsupported = true},
    {0},
};

static const struct choice startup_modes[] = {
    {.name = "initial", .value = STARTUP_INITIAL},
    {.name = "snapshot", .value = STARTUP_SNAPSHOT},
    {.name = "earliest-offset", .value = STARTUP_EARLIEST_OFFSET},
    {.name = "latest-offset", .value = STARTUP_LATEST_OFFSET},
    {.name = "specific-offset", .value = STARTUP_SPECIFIC_OFFSET},
    {.name = "timestamp", .value = STARTUP_TIMESTAMP},
    {0},
};

static const struct choice route_modes[] = {
    {.name = "all-match", .value = ROUTE_ALL_MATCHES},
    {.name = "first-match", .value = ROUTE_FIRST_MATCH},
    {0},
};

static const struct choice tls_modes[] = {
    {.name = "disabled", .value = TLS_DISABLED},
    {.name = "preferred", .value = TLS_PREFERRED},
    {.name = "required", .value = TLS_REQUIRED},
    {.name = "verify-ca", .value = TLS_VERIFY_CA},
    {.name = "verify-identity", .value = TLS_VERIFY_IDENTITY},
    {0},
};

static const struct choice use_ssl[] = {
    {.name = "true", .value = TLS_PREFERRED},
    {.name = "false", .value = TLS_DISABLED},
    {0},
};

static const struct choice require_ssl[] = {
    {.name = "true", .value = TLS_REQUIRED},
    {.name = "false", .value = TLS_NO_DEMAND},
    {0},
};

static const struct choice verify_certificate[] = {
    {.name = "true", .value = TLS_VERIFY_CA},
    {.name = "false", .value = TLS_NO_DEMAND},
    {0},
};

static const struct choice catalog_types[] = {
    {.name = "hadoop", .value = CATALOG_HADOOP},
    {.name = "jdbc", .value = CATALOG_JDBC},
    {.name = "rest", .value = CATALOG_REST},
    {.name = "hive", .value = CATALOG_HIVE},
    {.name = "glue", .unsupported = true},
    {.name = "nessie", .unsupported = true},
    {0},
};

static const struct choice catalog_classes[] = {
    {.name = "org.apache.iceberg.hadoop.HadoopCatalog", .value = CATALOG_HADOOP},
    {.name = "org.apache.iceberg.jdbc.JdbcCatalog", .value = CATALOG_JDBC},
    {.name = "org.apache.iceberg.rest.RESTCatalog", .value = CATALOG_REST},
    {.name = "org.apache.iceberg.hive.HiveCatalog", .value = CATALOG_HIVE},
    {.name = "org.apache.iceberg.aws.glue.GlueCatalog", .unsupported = true},
    {0},
};

static const struct choice metastores[] = {
    {.name = "filesystem", .value = CATALOG_HADOOP},
    {.name = "hive", .value = CATALOG_HIVE},
    {.name = "jdbc", .unsupported = true},
    {.name = "rest", .unsupported = true},
    {0},
};

static const struct choice auth_types[] = {
    {.name = "none"},
    {.name = "oauth2"},
    {.name = "sigv4"},
    {0},
};

static const struct choice booleans[] = {
    {.name = "true"},
    {.name = "false"},
    {0},
};

static const struct choice delete_modes[] = {
    {.name = "position", .value = DELETE_MODE_POSITION},
    {.name = "equality", .value = DELETE_MODE_EQUALITY},
    {0},
};

/* A change that the lake refuses rebuilds the table, so try_evolve has no failure to pass over. */
static const struct choice schema_change_behaviors[] = {
    {.name = "lenient", .value = BEHAVIOR_LENIENT},
    {.name = "evolve", .value = BEHAVIOR_EVOLVE},
    {.name = "try_evolve", .value = BEHAVIOR_EVOLVE},
    {.name = "ignore", .value = BEHAVIOR_IGNORE},
    {.name = "exception", .value = BEHAVIOR_EXCEPTION},
    {0},
};

/* Whatever these say, tables are always created and never dropped. */
static const struct choice schema_change_tags[] = {
    {.name = "add.column", .value = CHANGES_ADD_COLUMN},
    {.name = "alter.column.type", .value = CHANGES_COLUMN_TYPE},
    {.name = "drop.column", .value = CHANGES_DROP_COLUMN},
    {.name = "rename.column", .value = CHANGES_RENAME_COLUMN},
    {.name = "create.table"},
    {.name = "drop.table"},
    {.name = "truncate.table", .value = CHANGES_TRUNCATE},
    {.name = "alter.table.comment"},
    {.name = "add", .value = CHANGES_ADD_COLUMN},
    {.name = "alter", .value = CHANGES_COLUMN_TYPE},
    {.name = "create"},
    {.name = "drop", .value = CHANGES_DROP_COLUMN},
    {.name = "rename", .value = CHANGES_RENAME_COLUMN},
    {.name = "table", .value = CHANGES_TRUNCATE},
    {.name = "column", .value = CHANGES_OF_COLUMNS},
    {.name = "all", .value = CHANGES_OF_COLUMNS | CHANGES_TRUNCATE},
    {0},
};

static const struct choice runtime_modes[] = {
    {.name = "streaming", .value = false},
    {.name = "batch", .value = true},
    {0},
};

/* clang-format off */
const struct option option_table[] = {
    {.section = "source", .key = "type", .type = OPTION_CHOICE, .choices = source_types,
     .required = true},
    {.section = "source", .key = "hostname", .type = OPTION_HOST,
     STORED_IN(source.server.hostname), .required = true},
    {.section = "source", .key = "port", .type = OPTION_INTEGER, STORED_IN(source.server.port),
     .min = 1, .max = UINT16_MAX, .default_value = "3306"},
    {.section = "source", .key = "username", .type = OPTION_TEXT,
     STORED_IN(source.server.username), .required = true},
    {.section = "source", .key = "password", .type = OPTION_TEXT,
     STORED_IN(source.server.password), .required = true, .secret = true},
    {.section = "source", .key = "tables", .type = OPTION_PATTERNS, STORED_IN(source.tables),
     .required = true},
    {.section = "source", .key = "tables.exclude", .type = OPTION_PATTERNS,
     STORED_IN(source.excluded_tables)},
    {.section = "source", .key = "server-id", .type = OPTION_SERVER_ID,
     STORED_IN(source.server_id), .min = 1, .max = UINT32_MAX},
    {.section = "source", .key = "connect.timeout", .type = OPTION_DURATION,
     STORED_IN(source.server.connect_timeout_ms), .min = 250, .max = DAY_MS,
     .default_value = "30s"},
    {.section = "source", .key = "connect.max-retries", .type = OPTION_INTEGER,
     STORED_IN(source.connect_retries), .max = INT32_MAX, .default_value = "3"},
    {.section = "source", .key = "heartbeat.interval", .type = OPTION_DURATION,
     STORED_IN(source.heartbeat_ms), .min = 10, .max = DAY_MS, .default_value = "5s"},
    {.section = "source", .key = "treat-tinyint1-as-boolean.enabled", .type = OPTION_BOOLEAN,
     STORED_IN(source.tinyint1_as_boolean), .default_value = "false"},
    {.section = "source", .key = "dates-as-string.columns", .type = OPTION_PATTERN_RULES,
     STORED_IN(source.dates_as_string)},

    {.section = "source", .key = "ssl-mode", .type = OPTION_TLS_DEMAND, .choices = tls_modes},
    {.section = "source", .key = "ssl-ca", .type = OPTION_READABLE_FILE,
     STORED_IN(source.server.tls_ca)},
    {.section = "source", .key = "ssl-cert", .type = OPTION_READABLE_FILE,
     STORED_IN(source.server.tls_cert)},
    {.section = "source", .key = "ssl-key", .type = OPTION_READABLE_FILE,
     STORED_IN(source.server.tls_key)},
    {.section = "source", .key = "jdbc.properties.sslMode", .alias = "debezium.database.sslMode",
     .type = OPTION_TLS_DEMAND, .choices = tls_modes},
    {.section = "source", .key = "jdbc.properties.useSSL", .alias = "debezium.database.useSSL",
     .type = OPTION_TLS_DEMAND, .choices = use_ssl},
    {.section = "source", .key = "jdbc.properties.requireSSL",
     .alias = "debezium.database.requireSSL", .type = OPTION_TLS_DEMAND, .choices = require_ssl},
    {.section = "source", .key = "jdbc.properties.verifyServerCertificate",
     .alias = "debezium.database.verifyServerCertificate", .type = OPTION_TLS_DEMAND,
     .choices = verify_certificate},
    {.section = "source", .key = "debezium.database.ssl.mode", .type = OPTION_TLS_DEMAND,
     .choices = tls_modes},

    {.section = "source", .key = "scan.startup.mode", .type = OPTION_CHOICE,
     STORED_IN(source.startup.mode), .choices = startup_modes, .default_value = "initial"},
    {.section = "source", .key = "scan.startup.specific-offset.file", .type = OPTION_TEXT,
     STORED_IN(source.startup.file)},
    {.section = "source", .key = "scan.startup.specific-offset.pos", .type = OPTION_INTEGER,
     STORED_IN(source.startup.offset), .min = 4, .max = INT64_MAX},
    {.section = "source", .key = "scan.startup.specific-offset.gtid-set", .type = OPTION_TEXT,
     STORED_IN(source.startup.gtid_set)},
    {.section = "source", .key = "scan.startup.specific-offset.skip-events",
     .type = OPTION_INTEGER, .max = INT64_MAX, .note = NO_SKIPPING},
    {.section = "source", .key = "scan.startup.specific-offset.skip-rows", .type = OPTION_INTEGER,
     .max = INT64_MAX, .note = NO_SKIPPING},
    {.section = "source", .key = "scan.startup.timestamp-millis", .type = OPTION_INTEGER,
     STORED_IN(source.startup.timestamp_ms), .max = INT64_MAX},
    {.section = "source", .key = "scan.incremental.snapshot.chunk.size", .type = OPTION_INTEGER,
     STORED_IN(source.chunk_size), .min = 2, .max = INT32_MAX, .default_value = "100000"},
    {.section = "source", .key = "scan.incremental.snapshot.chunk.key-column",
     .type = OPTION_PATTERN_RULES, STORED_IN(source.chunk_keys)},
    {.section = "source", .key = "scan.snapshot.max-rows-per-second", .type = OPTION_INTEGER,
     STORED_IN(source.rows_per_second), .max = INT32_MAX, .default_value = "0"},

    {.section = "source", .key = "name", .note = NO_EFFECT},
    {.section = "source", .key = "server-time-zone", .note = NO_ZONE},
    {.section = "source", .key = "scan.snapshot.fetch.size", .type = OPTION_INTEGER, .min = 1,
     .max = INT32_MAX, .note = NO_EFFECT ": rows stream from the server"},
    {.section = "source", .key = "chunk-key.even-distribution.factor.upper-bound",
     .alias = "split-key.even-distribution.factor.upper-bound", .note = NO_KEY_WIDTH},
    {.section = "source", .key = "chunk-key.even-distribution.factor.lower-bound",
     .alias = "split-key.even-distribution.factor.lower-bound", .note = NO_KEY_WIDTH},
    {.section = "source", .key = "chunk-meta.group.size", .note = NO_EFFECT},
    {.section = "source", .key = "connection.pool.size",
     .note = NO_EFFECT ": pipeline.parallelism sets the number of readers"},
    {.section = "source", .key = "scan.incremental.snapshot.enabled", .type = OPTION_BOOLEAN,
     .note = NO_EFFECT ": tables are always loaded in chunks, without locks"},
    {.section = "source", .key = "scan.incremental.snapshot.backfill.skip", .type = OPTION_BOOLEAN,
     .note = NO_EFFECT ": the load is always exact"},
    {.section = "source", .key = "scan.incremental.snapshot.unbounded-chunk-first.enabled",
     .type = OPTION_BOOLEAN, .note = NO_EFFECT},
    {.section = "source", .key = "scan.incremental.snapshot.metadata.release.enabled",
     .type = OPTION_BOOLEAN, .note = NO_EFFECT},
    {.section = "source", .key = "scan.incremental.close-idle-reader.enabled",
     .type = OPTION_BOOLEAN, .note = NO_EFFECT},
    {.section = "source", .key = "scan.newly-added-table.enabled", .type = OPTION_BOOLEAN,
     .note = NO_NEW_TABLES},
    {.section = "source", .key = "scan.binlog.newly-added-table.enabled", .type = OPTION_BOOLEAN,
     .note = NO_NEW_TABLES},
    {.section = "source", .key = "schema-change.enabled", .type = OPTION_BOOLEAN,
     .note = NO_EFFECT ": pipeline.schema.change.behavior decides what is followed"},
    {.section = "source", .key = "scan.parse.online.schema.changes.enabled",
     .type = OPTION_BOOLEAN, .note = NO_EFFECT ": online schema changes are always followed"},
    {.section = "source", .key = "use.legacy.json.format", .type = OPTION_BOOLEAN,
     .note = NO_EFFECT ": JSON is always written as the server prints it"},
    {.section = "source", .key = "include-comments.enabled", .type = OPTION_BOOLEAN,
     .note = NO_EFFECT ": comments are not copied"},
    {.section = "source", .key = "metadata.list", .note = NO_EFFECT ": a transform can always read op_ts"},
    {.section = "source", .key = "debezium.column.include.list", .refusal = NO_COLUMN_FILTER},
    {.section = "source", .key = "debezium.column.exclude.list", .refusal = NO_COLUMN_FILTER},
    {.section = "source", .key = "debezium.column.mask.*", .refusal = NO_COLUMN_FILTER},
    {.section = "source", .key = "jdbc.properties.*", .secret = true, .note = NO_EFFECT},
    {.section = "source", .key = "debezium.*", .secret = true, .note = NO_EFFECT},

    {.section = "sink", .key = "type", .type = OPTION_CHOICE, .choices = sink_types,
     STORED_IN(sink.type), .required = true},
    {.section = "sink", .key = "catalog.properties.warehouse", .alias = "warehouse",
     .type = OPTION_WAREHOUSE, STORED_IN(sink.warehouse)},
    {.section = "sink", .key = "catalog.properties.type", .alias = "catalog-type",
     .type = OPTION_CHOICE,
     STORED_IN(sink.catalog_type), .choices = catalog_types, .default_value = "hadoop"},
    {.section = "sink", .key = "catalog.properties.catalog-impl", .type = OPTION_CHOICE,
     STORED_IN(sink.catalog_type), .choices = catalog_classes},
    {.section = "sink", .key = "catalog.properties.uri", .alias = "uri",
     .type = OPTION_CATALOG_URI, STORED_IN(sink.catalog_uri)},
    {.section = "sink", .key = "catalog.properties.name", .type = OPTION_TEXT,
     STORED_IN(sink.catalog_name), .default_value = DEFAULT_CATALOG_NAME},
    {.section = "sink", .key = "catalog.properties.metastore", .type = OPTION_CHOICE,
     STORED_IN(sink.catalog_type), .choices = metastores},
    {.section = "sink", .key = "catalog.properties.token", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.credential", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.oauth2-server-uri", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.scope", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.audience", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.resource", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.prefix", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.header.*", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.rest.auth.type", CATALOG_PROPERTY,
     .choices = auth_types},
    {.section = "sink", .key = "catalog.properties.rest.sigv4-enabled", CATALOG_PROPERTY,
     .choices = booleans},
    {.section = "sink", .key = "catalog.properties.rest.signing-region", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.rest.signing-name", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.rest.access-key-id", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.rest.secret-access-key", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.rest.session-token", CATALOG_PROPERTY},
    {.section = "sink", .key = "catalog.properties.lock.enabled", CATALOG_PROPERTY,
     .choices = booleans},
    {.section = "sink", .key = "delete-mode", .type = OPTION_CHOICE, STORED_IN(sink.delete_mode),
     .choices = delete_modes, .default_value = "position"},
    {.section = "sink", .key = "include.schema.changes", .type = OPTION_CHOICES,
     STORED_IN(sink.included_changes), .choices = schema_change_tags, .default_value = "all"},
    {.section = "sink", .key = "exclude.schema.changes", .type = OPTION_CHOICES,
     STORED_IN(sink.excluded_changes), .choices = schema_change_tags},
    {.section = "sink", .key = "partition.key", .type = OPTION_NAME_RULES,
     STORED_IN(sink.partition_keys)},
    {.section = "sink", .key = TABLE_PROPERTY_PREFIX "write.upsert.enabled",
     .type = OPTION_TABLE_PROPERTY, STORED_IN(sink.table_properties),
     .note = NO_EFFECT ": rows are always upserted"},
    {.section = "sink", .key = TABLE_PROPERTY_PREFIX "*", .type = OPTION_TABLE_PROPERTY,
     STORED_IN(sink.table_properties)},

    {.section = "sink", .key = "name", .note = NO_EFFECT},
    {.section = "sink", .key = "sink.compaction.enabled", .type = OPTION_BOOLEAN,
     .note = NO_COMPACTION},
    {.section = "sink", .key = "sink.compaction.commit.interval", .note = NO_COMPACTION},
    {.section = "sink", .key = "sink.compaction.commit.parallelism", .note = NO_COMPACTION},
    {.section = "sink", .key = "commit.user-prefix", .alias = "commit.user", .note = NO_EFFECT},
    {.section = "sink", .key = "job.id.prefix", .note = NO_EFFECT},
    {.section = "sink", .key = "catalog.properties.s3.*", STORE_SETTING},
    {.section = "sink", .key = "catalog.properties.s3a.*", STORE_SETTING},
    {.section = "sink", .key = "catalog.properties.oss.*", STORE_SETTING},
    {.section = "sink", .key = "catalog.properties.fs.*", STORE_SETTING},
    {.section = "sink", .key = "catalog.properties.client.region", STORE_SETTING},
    {.section = "sink", .key = "hadoop.conf.fs.*", STORE_SETTING},
    {.section = "sink", .key = "catalog.properties.*", .secret = true, .note = NO_EFFECT},
    {.section = "sink", .key = "hadoop.conf.*", .secret = true, .note = NO_EFFECT},
    {.section = "sink", .key = "database-name", .type = OPTION_TEXT, STORED_IN(routing.database)},

    {.section = "pipeline", .key = "name", .type = OPTION_TEXT, STORED_IN(name),
     .default_value = "cdclake"},
    {.section = "pipeline", .key = "parallelism", .type = OPTION_INTEGER, STORED_IN(parallelism),
     .min = 1, .max = 256},
    {.section = "pipeline", .key = "checkpoint.interval",
     .alias = "execution.checkpointing.interval", .type = OPTION_DURATION,
     STORED_IN(checkpoint_interval_ms), .min = 10, .max = 7 * DAY_MS, .default_value = "60s"},
    {.section = "pipeline", .key = "memory-limit", .type = OPTION_SIZE, STORED_IN(memory_limit),
     .min = 16 * MIB, .max = 1024 * GIB, .default_value = "256MiB"},
    {.section = "pipeline", .key = "state-dir", .type = OPTION_PATH, STORED_IN(state_dir)},
    {.section = "pipeline", .key = "schema.change.behavior", .type = OPTION_CHOICE,
     STORED_IN(schema_behavior), .choices = schema_change_behaviors, .default_value = "lenient"},

    {.section = "pipeline", .key = "execution.runtime-mode", .type = OPTION_CHOICE,
     .choices = runtime_modes, .note = NO_EFFECT ": the startup mode decides whether a run ends"},
    {.section = "pipeline", .key = "checkpoint.timeout", .alias = "execution.checkpointing.timeout",
     .type = OPTION_DURATION, .max = INT64_MAX, .note = NO_EFFECT},
    {.section = "pipeline", .key = "local-time-zone", .type = OPTION_TEXT,
     STORED_IN(transforms.time_zone)},
    {.section = "pipeline", .key = "route-mode", .type = OPTION_CHOICE, STORED_IN(routing.mode),
     .choices = route_modes, .default_value = "all-match"},
    {.section = "pipeline", .key = "operator.uid.prefix", .note = NO_EFFECT},
    {.section = "pipeline", .key = "schema.operator.uid", .note = NO_EFFECT},
    {.section = "pipeline", .key = "schema-operator.rpc-timeout", .note = NO_EFFECT},
    {.section = "pipeline", .key = "sink.partitioning.strategy", .note = NO_EFFECT},
    {.section = "pipeline", .key = "transform.decimal.precision.mode", .note = NO_EFFECT},
    {.section = "pipeline", .key = "user-defined-function", .refusal = "remove it"},
    {.section = "pipeline", .key = "model", .refusal = "remove it"},

    {.section = "", .key = "route", .type = OPTION_RECORDS},
    {.section = "", .key = "transform", .type = OPTION_RECORDS},
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);
