/* lake/sink.h - turns a source table's rows and changes into snapshots of one lake table.
 *
 * The state that resuming needs is stored in the snapshot it belongs to, so rows and position
 * appear together. Readers see nothing until a commit.
 *
 * A lake is safe from any thread. A sink takes one call at a time, except where noted.
 * ERROR_TABLE means that this table cannot go on; any other error ends the run. Once an apply,
 * an add or a commit has failed, the sink refuses all three: it may hold half of a change.
 */
#ifndef CDCLAKE_LAKE_SINK_H
#define CDCLAKE_LAKE_SINK_H

#include "config/pipeline.h"
#include "lake/ownership.h"
#include "row/changes.h"

struct lake;
struct sink;
struct sink_load;

struct lake_options {
    const struct sink_config *config; /* Borrowed, like the folder. */
    const char *spill_folder;
    size_t cache_bytes; /* For all tables together. */
    bool read_only;     /* Creates nothing; a warehouse that does not exist is empty. */
    bool may_adopt;     /* Foreign tables can be started, and become ours with a commit. */
};

/* The texts are the engine's own, in UTF-8; a sink only keeps them. */
struct sink_state {
    const char *progress;   /* Small; changes with every commit. */
    const char *definition; /* May be large; rarely changes. */
};

/* Of one shard, in a merged table whose key spans its shards. */
struct collisions {
    uint64_t
        hidden_rows;    /* Another shard has written their keys since. Its scans still give them. */
    int64_t since_ms;   /* Of the oldest. */
    uint64_t lost_rows; /* Hidden since it was last loaded, and not kept. */
    uint64_t total;     /* Rows that were ever hidden, in all shards. */
};

struct sink_stats {
    int64_t committed_at_ms; /* 0 if the table has no snapshot. */
    uint64_t snapshot_count;
    uint64_t data_files;
    uint64_t delete_files;
    uint64_t bytes;
    bool is_repeat; /* The table is merged, and another shard gives the same figures. */
    struct collisions collisions;
};

/* The pointers last as long as the sink, but the state only until its next commit. The calls of
 * lake/reshape.h change the removed schema in place, and their commit the existing one. */
struct sink_facts {
    const char *location;
    struct sink_state committed; /* Both texts are NULL unless the table is ours. */
    enum foreign_cause foreign;
    const char *superseded_progress;      /* Of our last commit, under FOREIGN_CONTINUED. */
    const struct error *refusal;          /* Why a read-only lake's table can only be inspected. */
    const struct schema *existing_schema; /* NULL if the table does not exist. */
    /* Once started: the fields that before images must hold to find the old row. */
    const struct schema *removed_schema;
    struct sink_stats stats;
    bool is_backlogged; /* Writes should wait for compaction, as at Paimon's stop trigger. */
};

/* What the source says of a table that is about to be created; zero where it is unknown. */
struct size_estimate {
    uint64_t rows;
    uint64_t source_bytes;
};

MUST_CHECK bool lake_open(const struct lake_options *options, struct lake **lake,
                          struct error *err);
/* Checks that tables could be written, and leaves nothing behind. Also works when read-only. */
MUST_CHECK bool lake_check_writable(struct lake *lake, struct error *err);
/* Adds each table's database and name, in order, at the same index of the two lists. */
MUST_CHECK bool lake_list(struct lake *lake, struct strings *databases, struct strings *tables,
                          struct error *err);
void lake_free(struct lake *lake);

/* Reads the table's metadata, if the table exists. Writes nothing. */
MUST_CHECK bool sink_open(struct lake *lake, const char *database, const char *table,
                          struct sink **sink, struct error *err);
/* Drops what was not committed. Accepts NULL. */
void sink_free(struct sink *sink);

struct sink_facts sink_facts(const struct sink *sink);

/* Readies the sink for rows of `schema`, which it borrows. A new table takes the schema's field
 * ids, and is created by the first commit. An existing table must have these fields, and must be
 * ours, empty or open to adoption. Writes nothing. */
MUST_CHECK bool sink_start(struct sink *sink, const struct schema *schema,
                           struct size_estimate size, struct error *err);

/* Borrows the changes for this call only, and needs up to as much memory again while it runs. */
MUST_CHECK bool sink_apply(struct sink *sink, const struct changes *changes, struct error *err);
/* Publishes all that was applied or added, with `state`. With nothing new it stores just the
 * state. Fails with ERROR_FAILED, and changes nothing, if another engine has stored a state; and
 * with ERROR_TABLE if a streaming job has written to the table, or anyone to a foreign one. */
MUST_CHECK bool sink_commit(struct sink *sink, struct sink_state state, struct error *err);

/* A load takes rows that were read from the source while changes were being applied. Changes win:
 * a loaded row is dropped if a change has put its key in the table, or if a sink_apply that had
 * not returned when the load began touched its key. No two loads may hold the same key.
 *
 * All but sink_load_add run on the loader's thread, beside the sink's other calls. */
struct sink_load *sink_load_begin(struct sink *sink);
/* Borrows the rows for this call only, and writes them out at once. */
MUST_CHECK bool sink_load_write(struct sink_load *load, const struct batch *rows,
                                struct error *err);
/* Whether its files have reached their target size, so that it should be finished soon. */
bool sink_load_is_full(const struct sink_load *load);
MUST_CHECK bool sink_load_finish(struct sink_load *load, struct error *err);
/* Makes a finished load part of the next commit. */
MUST_CHECK bool sink_load_add(struct sink_load *load, struct error *err);
/* Removes its files unless it was added. From any thread, before sink_free. Accepts NULL. */
void sink_load_free(struct sink_load *load);

#endif
