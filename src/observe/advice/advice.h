/* observe/advice/advice.h - what Flink CDC would make of each source table, and what to set
 * instead.
 *
 * Unless `exact` is asked for, the source gets only index dives, bounded probes and small samples,
 * under a time budget. Every figure that was not counted says so.
 */
#ifndef CDCLAKE_OBSERVE_ADVICE_ADVICE_H
#define CDCLAKE_OBSERVE_ADVICE_ADVICE_H

#include "mysql/connection.h"

#define FLINK_CHUNK_SIZE 8096
#define FLINK_UPPER_BOUND 1000.0
#define FLINK_LOWER_BOUND 0.05
#define FLINK_POLL_MS 500
#define RECOMMENDED_POLL_MS 10

/* A largest chunk of this many chunk sizes is skewed. */
#define CHUNK_SKEW_LIMIT 3.0

#define DENSITY_BINS 64
/* Class 0 holds the empty chunks, and class i those under 2^(i-4) chunk sizes; the last has no
 * limit. So class 5 runs from one chunk size to under two. */
#define CHUNK_CLASSES 12

/* The program that a file is meant for. */
enum job_runner {
    RUNNER_ANY, /* There is no file, or nothing was said. */
    RUNNER_FLINK,
    RUNNER_CDCLAKE,
};

enum split_path {
    SPLIT_UNKNOWN, /* Not predicted: see `unknown_because`. */
    SPLIT_REFUSED, /* Flink CDC has no chunk key, and does not start. */
    SPLIT_SINGLE,  /* One chunk, with no splitting. */
    SPLIT_EVEN,    /* By key width, without looking at the rows. */
    SPLIT_UNEVEN,  /* By one query for each chunk. */
};

struct split_settings {
    int64_t chunk_size;
    double upper_bound;
    double lower_bound;
};

/* The chunks that Flink CDC cuts with one key and one choice of settings. */
struct chunk_forecast {
    char *key;
    struct split_settings settings;
    enum split_path path;
    char *unknown_because; /* As "why; remedy". */
    bool has_factor;       /* Only integer and decimal keys have one. */
    double factor;
    bool is_exact;
    bool is_rough;   /* The time budget ran out first. */
    bool ends_early; /* Java's order of the keys stops the splitter before the last of them. */
    uint64_t count;
    uint64_t median;
    uint64_t largest;
    double skew;         /* The largest chunk, in chunk sizes. */
    uint64_t heap_bytes; /* What a reader needs to hold the largest. */
    uint64_t by_size[CHUNK_CLASSES];
    /* In key order, the largest chunk of each equal share of the chunks. */
    uint64_t profile[DENSITY_BINS];
    size_t profile_count;
};

/* If not, it has no figures. */
static inline bool chunks_are_predicted(const struct chunk_forecast *forecast)
{
    return forecast->path >= SPLIT_SINGLE;
}

/* A column that could be the chunk key. */
struct key_candidate {
    char *column;
    const char *rejection; /* NULL if it is fit. Static text, like the caution. */
    const char *caution;
    uint64_t largest; /* Its largest chunk under the recommended settings; 0 if not predicted. */
};

/* A column whose values Flink CDC would change or refuse. */
struct lossy_column {
    char *column;
    char *type;
    const char *loss; /* Static text, like the remedy. */
    const char *remedy;
    bool is_certain; /* The job fails, or the sample holds a value that would be lost. */
};

struct lake_forecast {
    bool is_known;
    char *unknown_because;
    uint64_t sampled_rows;
    double bytes_per_row; /* In Parquet. */
    uint64_t bytes;
    char *partition_by; /* NULL if the table is not partitioned; then it counts as one partition. */
    uint64_t partitions;
    uint64_t median_partition_bytes;
    uint64_t largest_partition_bytes;
    double growth;                /* What the sizes were multiplied by to plan the buckets. */
    int32_t buckets;              /* For each partition; -1 for dynamic buckets. */
    uint64_t bucket_bytes;        /* In the largest partition, once it has grown. */
    uint64_t dynamic_bucket_rows; /* Their target. */
    int32_t sink_parallelism;
    double changes_per_second; /* Negative if the server does not tell. */
    int64_t checkpoint_interval_ms;
};

/* What the file does with two shards. */
enum shard_fate {
    SHARDS_UNROUTED,      /* There is no file, or its routes could not be read. */
    SHARDS_APART,         /* Their tables differ, or a key that is not the source's holds. */
    SHARDS_MERGED,        /* Flink CDC keeps the source's key, and we add the shard's name to it. */
    SHARDS_MERGED_BY_KEY, /* The file itself sets the source's key. */
};

struct table_advice {
    char *database;
    char *name;
    char *label;   /* database.name */
    char *failure; /* Why the table could not be read; the figures are then missing. */

    uint64_t rows;
    bool rows_are_exact;
    uint64_t status_rows; /* The server's estimate, from which Flink CDC works out the factor. */
    char *status_table;   /* The table that Flink CDC takes that from by mistake, or NULL. */
    uint64_t data_bytes;
    int64_t poll_interval_ms; /* As configured for its source. */

    char *key_min; /* Of chunks.key; NULL if it was not read. */
    char *key_max;
    /* Rows in equal stretches from key_min to key_max. Only numeric keys have any. */
    uint64_t density[DENSITY_BINS];
    size_t density_count;

    struct chunk_forecast chunks;     /* As configured, with the what-ifs laid over. */
    struct chunk_forecast tuned;      /* As recommended. */
    struct key_candidate *candidates; /* Best first, the rejected last. */
    size_t candidate_count;
    char *index_to_add; /* The statement, where no column gives even chunks. */

    struct lake_forecast lake;

    struct strings key_columns; /* The primary key, or else a unique key on NOT NULL columns. */
    bool has_primary_key;
    struct strings column_names;
    struct strings column_types;
    struct strings flink_types; /* In Flink SQL, one for each column. */
    struct lossy_column *lossy_columns;
    size_t lossy_count;
    uint64_t sampled_zero_dates;
    struct strings cascades; /* Each as "constraint (ON DELETE CASCADE from database.table)". */
    char *shard_difference;  /* How its columns differ from those of its first sibling shard. */
    char *shard_overlap;     /* Which sibling holds the same keys. */
    enum shard_fate overlap_fate;
};

/* A server setting or a grant that keeps CDC from working. */
struct source_problem {
    bool is_grant;
    bool harms_only_flink;
    char *evidence;
    char *fix;
};

/* The source, or a replica that it lists. */
struct known_server {
    int64_t id;
    bool is_replica;
};

/* A table that an online schema change has made. */
struct left_table {
    char *database;
    char *name;
    char *original;
};

/* Starts as {0}. */
struct advice {
    struct table_advice *tables; /* Sorted by database and name. */
    size_t table_count;
    char *server_version;
    int64_t port;
    char *time_zone; /* As Java names it; NULL if the server does not tell. */
    struct source_problem *problems;
    size_t problem_count;
    struct known_server *servers;
    size_t server_count;
    struct left_table *leftovers; /* In any database. */
    size_t leftover_count;
    enum job_runner asked_runner;

    /* For the whole job: */
    struct split_settings recommended;
    uint64_t rows;
    int64_t recommended_poll_ms;
    int64_t checkpoint_interval_ms;
    int32_t parallelism;

    int64_t elapsed_ms;
    uint64_t statements;
};

/* Each includes those before it. */
enum advice_depth {
    ADVICE_CHUNKS,    /* Rows, density, chunks, tuned, candidates and index_to_add. */
    ADVICE_LAKE,      /* Also `lake`, from a sample of rows. */
    ADVICE_READINESS, /* Everything. */
};

/* Zero or NULL takes the pipeline's setting, or else the default. */
struct advice_options {
    enum advice_depth depth;
    enum job_runner runner;
    int64_t budget_ms; /* For all tables together. Past it, figures are rough, never missing. */
    bool exact;        /* Counts, at any cost. */

    int64_t chunk_size;
    const char *chunk_key; /* A column, or rules as in chunk.key-column. */
    double upper_bound;
    const char *partition_by; /* Terms with commas, or rules as in partition.key. */
    double growth;
};

/* Covers the tables that the pipeline selects. What is wrong with one table goes into its advice.
 * The connection must be this call's alone, and another thread may interrupt it. It is left
 * read-only, with short timeouts. The caller frees the advice even if this fails. */
MUST_CHECK bool advice_collect(struct connection *connection, const struct pipeline *pipeline,
                               const struct advice_options *options, struct advice *advice,
                               struct error *err);
/* NULL if it is absent. */
const struct table_advice *advice_find(const struct advice *advice, const char *database,
                                       const char *name);
void advice_free(struct advice *advice);

/* Flink CDC puts a table's name into SHOW TABLE STATUS LIKE '...' as it is. */
static inline bool flink_refuses_name(const struct table_advice *table)
{
    return strchr(table->name, '\'') != NULL;
}

/* "even", "uneven", "single", "refused" or "unknown". */
const char *split_path_name(enum split_path path);
/* "empty", "<1/8x", ... "1-2x", ... ">=64x". */
const char *chunk_class_name(size_t size_class);

#endif
