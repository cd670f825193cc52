/* observe/collect/parts.h - the collectors, and the parts of the facts as they hold them.
 *
 * Parts and their tables are objects of base/shared.h, so a round copies nothing that is unchanged.
 */
#ifndef CDCLAKE_OBSERVE_COLLECT_PARTS_H
#define CDCLAKE_OBSERVE_COLLECT_PARTS_H

#include <stdatomic.h>

#include "mysql/interrupter.h"
#include "observe/observer.h"
#include "observe/table_names.h"
#include "state/saved.h"

/* One run of a collector. */
struct round {
    const struct observer_options *options;
    struct interrupter *link; /* The collector's own, kept between rounds. */
    const void *earlier;      /* The last part that it gave, or NULL. */
    const json_t *remembered; /* What an earlier process knew of the binlog, or NULL. */
    const atomic_bool *is_stopping;
    bool is_forced; /* Nothing is to be taken as unchanged for its age. */
    int64_t began_at_ms;
};

/* Sets `part` even if it fails; the caller releases it. */
typedef bool collector(const struct round *round, void **part, struct error *err);

collector collect_source, collect_lake, collect_engine, collect_advice, collect_flink;

struct source_tables {
    struct source_table *items;
    size_t count;
    int64_t read_at_ms;
    char *unknown_because;
};

struct source_part {
    struct source_facts facts;
    struct source_tables *tables;
    int64_t read_at_ms;
    int64_t clock_offset_ms; /* Takes the server's times to ours. */
};

struct kept_lake_table {
    struct lake_table table;
    size_t catalog;
    char *watched_folder; /* Every commit adds a file to it. */
    int64_t stamp;        /* Its time of change before the table was read; 0 if of no use. */
};

struct lake_part {
    struct kept_lake_table **tables; /* Sorted by database and name, like the next. */
    size_t table_count;
    int64_t listed_at_ms;
};

struct kept_live_table {
    struct live_table table; /* Borrows its names and its activity. */
    struct saved_table saved;
};

struct engine_part {
    struct engine_facts facts; /* Borrows from `saved`, which has no tables. */
    struct saved_state saved;
    struct kept_live_table **tables;
    size_t table_count;
};

struct holdings {
    void *parts[PART_COUNT];
};

/* For the source's collector. Each notes in the facts what it cannot learn, and fails only if the
 * connection does. */
MUST_CHECK bool retention_read(const struct round *round, struct source_part *part,
                               struct error *err);
MUST_CHECK bool source_tables_read(const struct round *round, struct source_part *part,
                                   struct error *err);
/* Lists the files, learns their ages and works out the write rate. Replaces the round's
 * connection if it has to read a header. */
MUST_CHECK bool binlog_files_read(const struct round *round, struct source_part *part,
                                  struct error *err);
/* What binlog_files_read takes as `remembered`. */
json_t *binlog_files_to_json(const struct source_facts *source);
/* Sets what takes the server's times to ours. */
MUST_CHECK bool source_read_clock(struct connection *connection, int64_t *offset_ms,
                                  struct error *err);
/* Asks for the binlog up to its present end. */
MUST_CHECK bool source_peek(struct connection *connection, const char *file, uint64_t offset,
                            struct error *err);
/* Replaces the round's connection. */
MUST_CHECK bool round_connect(const struct round *round, struct error *err);

/* Fills in all that follows from `holdings`, `parts` and the time. `waits` maps each table's label
 * to the first change that was seen to be missing from the lake, and is brought up to date. */
void facts_join(struct facts *facts, json_t *waits);
/* The first change that was seen to be later than `done_at_ms`, or 0. Only the last change of
 * anything can be told, so the first is kept among the waits. */
int64_t wait_since(json_t *waits, const char *key, int64_t changed_at_ms, int64_t done_at_ms);
/* The parts of facts_join that concern a Flink job, and the binlog. */
void facts_join_flink(struct facts *facts, json_t *waits);
void facts_place_in_binlog(struct facts *facts);

/* Adds the source's tables whose routes lead to a table of the lake. Some may be listed already. */
MUST_CHECK bool lake_list_renamed(const struct round *round, struct lake *lake,
                                  struct strings *databases, struct strings *tables,
                                  struct error *err);

#endif
