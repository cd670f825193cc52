/* observe/facts.h - all that is known of a source, its lake and their writer at one moment.
 *
 * Facts come in parts that are collected apart (observer.h), so each has its own age and may be
 * missing. They never change, and any thread may read them. Every derived figure is worked out
 * here, once. Times are on our wall clock, and 0 where unknown. Texts may hold any bytes.
 */
#ifndef CDCLAKE_OBSERVE_FACTS_H
#define CDCLAKE_OBSERVE_FACTS_H

#include "engine/stored/dossier.h"
#include "engine/stored/progress.h"
#include "mysql/retained.h"
#include "observe/advice/advice.h"
#include "observe/flink/job.h"
#include "observe/layout.h"
#include "state/activity.h"
#include "state/metrics.h"

/* For lengths of time. */
#define TIME_UNKNOWN INT64_C(-1)
#define TIME_NEVER INT64_MAX

#define TREND_LENGTH 60

#define RETENTION_IN_SECONDS "binlog_expire_logs_seconds"
#define RETENTION_IN_DAYS "expire_logs_days"
#define RETENTION_ON_RDS "binlog retention hours"

enum part_id {
    PART_SOURCE,
    PART_LAKE,
    PART_ENGINE,
    PART_ADVICE,
    PART_FLINK,
    PART_COUNT,
};

#define PART_BIT(part) (1u << (part))
#define ALL_PARTS (PART_BIT(PART_COUNT) - 1)

struct part {
    bool is_wanted;          /* If not, as with no server given, the rest is empty. */
    int64_t collected_at_ms; /* Of the facts at hand; 0 if there are none. */
    /* NULL if they are current. Otherwise "why; remedy": the last try failed, or has had no answer
     * for long. Older facts may still be at hand. */
    char *unknown_because;
    bool is_pending; /* The first try is still under way. */
    enum error_kind failure_kind;
};

/* The source */

struct binlog_file {
    const char *name;
    uint64_t bytes;
    int64_t begun_at_ms; /* From its header. */
    int64_t ended_at_ms; /* When the next was begun; 0 for the newest. */
};

enum instant_verdict {
    INSTANT_UNKNOWN,
    INSTANT_WOULD_SERVE, /* ALGORITHM=INSTANT makes this change with no copy. */
    INSTANT_WOULD_NOT,
};

/* An online schema change that is under way, or was abandoned. */
struct online_change {
    const char *shadow; /* The copy's name; NULL if there is no such change. */
    enum shadow_tool tool;
    int64_t started_at_ms;
    uint64_t rows_copied; /* An estimate, unless the engine follows it. */
    bool is_followed;     /* The engine will take the cut-over with no reload. */
    enum instant_verdict instant;
};

struct source_table {
    char *database;
    char *name;
    uint64_t rows; /* The server's estimate. */
    int64_t updated_at_ms;
    struct online_change change;
};

struct source_facts {
    struct server server; /* Its `end` is where the binlog ends. */
    char *unfit_because;  /* Its settings or our grants rule CDC out; the binlog may be missing. */

    const char *retention_setting; /* The name of the one in force. */
    int64_t retention_ms;          /* TIME_NEVER if nothing expires; 0 if files go at once. */
    char *retention_unknown_because;
    uint64_t size_limit_bytes; /* On all files together; 0 for none. */
    bool is_rds;

    struct retained_binlog retained;
    struct binlog_file *files; /* Oldest first. */
    size_t file_count;
    uint64_t binlog_bytes;
    char *ages_unknown_because;
    /* Over the last seconds or, at a first look, the newest files. Negative if unknown. */
    double write_bytes_per_second;

    struct source_table *tables; /* Those selected, sorted by database and name. */
    size_t table_count;
    const char *tables_unknown_because;
};

/* The lake */

/* A table's backlog, as one of our looks at it found it. */
struct trend_point {
    int64_t at_ms;
    uint64_t most_sorted_runs;
    uint64_t level0_bytes;
    uint64_t small_files;
    uint64_t delete_files;
};

struct lake_table {
    char *database;
    char *name;
    enum sink_type format;
    char *location;
    char *unknown_because; /* It is unreadable, or could not be inspected. */
    enum error_kind failure_kind;
    bool is_unreadable;
    struct sink_stats stats;

    enum foreign_cause foreign;
    bool is_ours; /* cdclake committed to it, so it has the next two. */
    struct progress progress;
    struct dossier dossier;

    bool is_inspected; /* It has the rest. */
    struct inspection inspection;
    struct lake_layout layout;
    struct trend_point trend[TREND_LENGTH]; /* Since we began to watch, oldest first. */
    size_t trend_count;
};

/* The engine */

/* What the engine last saved of a table; some of it is in no commit yet. */
struct live_table {
    char *database;
    char *name;
    struct progress progress;
    struct table_activity activity;
};

enum engine_condition {
    ENGINE_NEVER_RAN, /* In this state folder. */
    ENGINE_DOWN,
    ENGINE_FINISHED, /* Its last run was to end once caught up, and did. */
    ENGINE_SILENT,   /* Its process is there, but has saved nothing for long. */
    ENGINE_CONNECTING,
    ENGINE_PAUSED,
    ENGINE_LOADING,
    ENGINE_STREAMING,
};

struct engine_facts {
    bool is_running;
    struct engine_activity activity; /* As last saved. */
    struct job *jobs;
    size_t job_count;
    struct engine_event *events; /* Oldest first. */
    size_t event_count;
    struct metric_series recent;  /* RECENT_SPAN_MS of them. */
    struct metric_series history; /* HISTORY_SPAN_MS of them. */
};

/* All parts together */

enum standing_kind {
    STANDING_UNKNOWN,  /* No position, or no source to hold it against. */
    STANDING_RETAINED, /* The source still has all that follows. */
    STANDING_LOST,     /* Purged, or on another server. */
};

/* Where a position lies in the source's binlog. */
struct standing {
    enum standing_kind kind;
    size_t file; /* The index in source->files, like the rest only if it is retained. */
    uint64_t offset;
    uint64_t bytes_behind;
    /* Until the source may purge that file. The newest counts as if it were closed now. */
    int64_t loss_in_ms;
    bool is_lost_by_size; /* The limit on size will take it before the retention does. */
    bool is_estimate;     /* For another writer, from a time in place of a position. */
};

/* A table that any part knows. Each pointer is NULL where its part does not. */
struct table_facts {
    const char *database;
    const char *name;
    char *label; /* database.name */
    const struct source_table *source;
    const struct lake_table *lake;
    const struct live_table *live;
    const struct table_advice *advice;

    /* As progress_phase, "foreign" if others write it, "new" if the lake lacks it, or "unreadable".
     */
    const char *phase;
    const char *reason;              /* Why it is blocked, or NULL. */
    const char *reload_reason;       /* Why it is being reloaded, or NULL. */
    const struct position *position; /* That of our last commit, or NULL. */
    struct standing standing;        /* Of that position. */
    char *lost_because;              /* If that is lost. */
    bool is_loading;
    bool is_dropped;
    bool is_read_by_flink;
    struct tally tally; /* With what a running engine has not committed yet. */
    struct repairs repairs;
    uint64_t rows_expected;
    double chunk_skew; /* Our largest chunk, in the pipeline's chunk sizes; negative if unknown. */
    double load_share; /* From 0 to 1; negative unless it is being loaded. */
    int64_t load_left_ms; /* TIME_UNKNOWN unless rows are coming in. */
    /* Since when the source has had a change of it that the lake lacks; 0 if none is known. */
    int64_t waiting_since_ms;
    struct online_change change;
};

/* A Flink job's counters, set against the source and the lake. */
struct flink_progress {
    size_t table_count; /* Of the source's that it is known to read. */
    bool may_read_more;
    const struct table_facts
        *unread_table; /* That of the oldest change it has not read, or NULL. */
    int64_t unread_since_ms;
    int64_t unread_for_ms;        /* Up to the last sign that it still was. */
    int64_t uncommitted_since_ms; /* Since when it has given records, and the lake got no commit. */
    int64_t lag_ms;               /* Of the records that it is giving now. */
    bool is_loading;
    const struct offset_line *furthest_back; /* The position that facts.needed is of, or NULL. */
};

struct facts {
    int64_t now_ms;
    const struct pipeline *pipeline;
    const char *pipeline_path; /* NULL if there is no file. */
    char *lake_argument;       /* What names the lake to `cdclake compact`, quoted for a shell. */
    bool names_tables;
    struct part parts[PART_COUNT];

    /* NULL while the part has no facts. Lake tables are reached through `tables`. */
    const struct source_facts *source;
    const struct engine_facts *engine;
    const struct advice *advice;
    const struct flink_job *flink;
    struct flink_progress flink_progress;
    struct table_facts *tables; /* Sorted by database and name. */
    size_t table_count;

    enum job_runner runner;     /* Of the file. */
    const char *runner_because; /* Static text. */
    bool was_run_by_us;

    enum engine_condition condition;
    int64_t lag_ms;               /* TIME_UNKNOWN unless the engine, or Flink, is streaming. */
    double metrics[METRIC_COUNT]; /* Over the last seconds; negative unless it is running. */
    int64_t last_commit_ms;       /* To any table, by anyone. */
    double load_share;            /* As for a table, over all that are being loaded. */
    int64_t load_left_ms;

    struct standing reading; /* Of the running engine's stream. */
    struct standing needed;  /* Of the table that is furthest back: a restart begins there. */
    const struct table_facts *furthest_back; /* NULL if `needed` is that of a Flink job. */
    int64_t *file_loss_in_ms;                /* For each of source->files, as in a standing. */
    /* Until the stream reaches the end. TIME_NEVER while the source writes faster. */
    int64_t catch_up_ms;

    struct holdings *holdings; /* Keeps the parts alive. */
};

/* Accepts NULL. */
void facts_free(struct facts *facts);
/* Sets the phase, the reasons and the counts. Borrows the progress. */
void table_facts_take_progress(struct table_facts *table, const struct progress *progress);
/* Whether its commits are another program's. */
bool table_is_foreign(const struct table_facts *table);
/* Whether changes should reach it: it is not blocked, being reloaded or dropped. */
bool table_follows_source(const struct table_facts *table);
/* For a table that the lake has: its last commit, leaving out other writers' upkeep. */
int64_t table_last_write_ms(const struct table_facts *table);
/* As that, also leaving out their empty commits. */
int64_t table_last_change_ms(const struct table_facts *table);

/* "source", "lake", "engine", "advice" or "flink". */
const char *part_name(enum part_id part);
/* "never ran", "down", "streaming" and so on. */
const char *engine_condition_name(enum engine_condition condition);
/* "iceberg" or "paimon". */
const char *sink_type_name(enum sink_type type);
/* "pt-online-schema-change", "gh-ost" or "an unknown tool". */
const char *shadow_tool_name(enum shadow_tool tool);

#endif
