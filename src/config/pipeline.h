/* config/pipeline.h - what a pipeline file asks for, with every default filled in. */
#ifndef CDCLAKE_CONFIG_PIPELINE_H
#define CDCLAKE_CONFIG_PIPELINE_H

#include "base/error.h"
#include "config/flows.h"
#include "config/routing.h"
#include "config/settings.h"
#include "config/transforms.h"
#include "store/config.h"

#define DEFAULT_CATALOG_FILE "catalog.db"
#define DEFAULT_CATALOG_NAME "cdclake"

struct table_pattern;

enum startup_mode {
    STARTUP_INITIAL,
    STARTUP_SNAPSHOT,
    STARTUP_EARLIEST_OFFSET,
    STARTUP_LATEST_OFFSET,
    STARTUP_SPECIFIC_OFFSET,
    STARTUP_TIMESTAMP,
};

/* How `cdclake run --adopt` takes over lake tables that are not ours. */
enum adoption_way {
    ADOPT_NOTHING,
    ADOPT_POSITION,
    ADOPT_RELOAD,
};

enum tls_mode {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY,
};

enum sink_type {
    SINK_ICEBERG,
    SINK_PAIMON,
};

enum catalog_type {
    CATALOG_HADOOP, /* Also Paimon's filesystem catalog. */
    CATALOG_JDBC,
    CATALOG_REST,
    CATALOG_HIVE,
};

enum delete_mode {
    DELETE_MODE_POSITION,
    DELETE_MODE_EQUALITY,
};

enum schema_behavior {
    BEHAVIOR_LENIENT,
    BEHAVIOR_EVOLVE,
    BEHAVIOR_IGNORE,
    BEHAVIOR_EXCEPTION,
};

/* Bits of a set. */
enum schema_change {
    CHANGES_ADD_COLUMN = 1,
    CHANGES_COLUMN_TYPE = 2,
    CHANGES_DROP_COLUMN = 4,
    CHANGES_RENAME_COLUMN = 8,
    CHANGES_TRUNCATE = 16,
    CHANGES_OF_COLUMNS = 15,
};

/* A setting of the form "pattern:column,column;pattern:column". */
struct column_rules {
    struct column_rule {
        char *text; /* The pattern as it was written. */
        struct table_pattern *tables;
        struct strings columns;
    } * items;
    size_t count;
};

/* Text that the file leaves out and that has no default is NULL. Paths are absolute. */
struct server_config {
    char *hostname;
    char *socket; /* Only the tools set it; it then stands in for the host and the port. */
    int64_t port;
    char *username;
    char *password;
    enum tls_mode tls_mode;
    char *tls_ca;
    char *tls_cert;
    char *tls_key;
    int64_t connect_timeout_ms;
};

struct startup_config {
    enum startup_mode mode;
    char *file;
    int64_t offset;
    char *gtid_set;
    int64_t timestamp_ms;
};

struct source_config {
    struct server_config server;
    struct table_pattern *tables;
    struct table_pattern *excluded_tables;
    int64_t server_id; /* The first of a range; 0 asks for a random one. */
    struct startup_config startup;
    int64_t chunk_size;
    struct column_rules chunk_keys;
    int64_t rows_per_second; /* 0 is no limit. */
    int64_t connect_retries;
    int64_t heartbeat_ms;
    bool tinyint1_as_boolean;
    struct column_rules dates_as_string;
};

struct sink_config {
    enum sink_type type;
    enum catalog_type catalog_type;
    /* A local folder without a scheme, or an S3 URI. No slash ends it. A REST catalog places its
     * own tables, and this is then only for showing: what the file gives, or else the URI. */
    char *warehouse;
    char *catalog_uri;  /* Of a REST catalog, or of Hive metastores with commas between. */
    char *catalog_file; /* The SQLite database of a jdbc catalog. */
    char *catalog_name;
    struct properties catalog_properties; /* For those two. They hold secrets. */
    struct store_config store;
    struct properties table_properties;
    struct column_rules partition_keys; /* Its columns are terms such as "day(created_at)". */
    enum delete_mode delete_mode;
    int included_changes; /* Sets of enum schema_change. */
    int excluded_changes;
};

struct pipeline {
    char *name;
    struct source_config source;
    struct sink_config sink;
    struct routing routing;
    struct transforms transforms;
    int64_t parallelism;
    int64_t checkpoint_interval_ms;
    int64_t memory_limit;
    char *state_dir;
    enum schema_behavior schema_behavior;
    /* For `validate`: keys that have no effect here, and differences from Flink CDC. */
    struct strings notes;
    /* The file as it was written, for advice on keys that only Flink CDC heeds. */
    struct settings written;
    struct flows flows;
    bool is_source_only;  /* From pipeline_read_source. */
    bool has_unread_sink; /* Then, `sink` and `routing` may lack something. */
};

/* Errors are ERROR_CONFIG and name the file and line. On failure there is nothing to free. */
MUST_CHECK bool pipeline_read(struct pipeline *pipeline, const char *path, struct error *err);
/* For a Flink CDC job that we could not run: only the source is sure to be filled in. */
MUST_CHECK bool pipeline_read_source(struct pipeline *pipeline, const char *path,
                                     struct error *err);
void pipeline_free(struct pipeline *pipeline);
int64_t pipeline_default_parallelism(void);
uint64_t pipeline_default_memory_limit(void);

/* Whether `tables` takes this table and `tables.exclude` leaves it. Safe from any thread. */
bool pipeline_selects(const struct pipeline *pipeline, const char *database, const char *table);
/* Whether the lake follows this kind of change. */
static inline bool pipeline_follows(const struct pipeline *pipeline, enum schema_change change)
{
    return pipeline->schema_behavior != BEHAVIOR_IGNORE &&
           (pipeline->sink.included_changes & ~pipeline->sink.excluded_changes & (int)change) != 0;
}

/* The columns of the first rule that matches, or NULL. Safe from any thread. */
const struct strings *column_rules_find(const struct column_rules *rules, const char *database,
                                        const char *table);

#endif
