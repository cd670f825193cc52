/* lake/paimon/feed.h - what a sink has once it is started, and the steps of its writes. */
#ifndef CDCLAKE_LAKE_PAIMON_FEED_H
#define CDCLAKE_LAKE_PAIMON_FEED_H

#include "lake/paimon/assigner.h"
#include "lake/paimon/design.h"
#include "lake/paimon/sink_internal.h"
#include "lake/paimon/surplus.h"
#include "row/key_log.h"
#include "row/reduce.h"
#include "row/shelf.h"

#define PAIMON_LOADED_SEQUENCE 0
#define PAIMON_CARRIED_SEQUENCE 1

struct paimon_feed {
    /* These change only while no load is open, so loaders may use them, as they may the assigner
     * and the log's marks. */
    struct paimon_schema own_schema; /* If the table lacked the version that we need. */
    struct paimon_layout layout;
    struct schema identity; /* What tells rows apart: the files' key, then the partition. */
    struct paimon_assigner *assigner; /* NULL with fixed buckets. */

    struct key_log log;      /* Of identities. */
    uint64_t committed_keys; /* The offset up to which readers have seen the log's changes. */
    int64_t last_sequence;
    uint64_t foreign_writes; /* As the table counted them when we last looked. */

    /* For the next commit. */
    const struct paimon_schema *reshaped_from; /* The table's, if the commit changes the columns. */
    bool replaces;                             /* The table's files are to go. */
    struct paimon_entries loaded;
    struct paimon_entries changed;
    struct paimon_surplus surplus; /* Changes that are in no file yet. */
    struct shelf shelf;            /* More of those; in each bucket, the newest. */
    struct paimon_index_entries indexes;

    bool is_torn;        /* A call failed halfway, so the uncommitted files are no whole state. */
    bool commit_unknown; /* A commit failed, and may have published the uncommitted files. */
};

/* A feed without a schema. */
struct paimon_feed *paimon_feed_new(const struct paimon_sink *sink);
/* Accepts NULL. */
void paimon_feed_free(struct paimon_feed *feed);
/* Gives the sink's feed the schema that it writes, which is the table's or its own. */
void paimon_feed_lay_out(struct paimon_sink *sink, const struct paimon_schema *schema);
/* Sets what before images must hold, once the feed is laid out. */
void paimon_sink_note_source(struct paimon_sink *sink, const struct schema *source);
/* Readies the sink's feed, once it is laid out, to add to the files that the next commit keeps. */
MUST_CHECK bool paimon_feed_begin(struct paimon_sink *sink, struct error *err);
const struct paimon_live_files *paimon_kept_files(const struct paimon_sink *sink);
/* What the pipeline asks of the sink's table. */
struct paimon_design paimon_sink_design(const struct paimon_sink *sink, const struct schema *source,
                                        struct size_estimate size);

/* The rows that one bucket gets. */
struct paimon_share {
    struct buf partition;
    int32_t bucket;
    const uint32_t *rows; /* Within the list that was shared out. */
    size_t row_count;
};

struct paimon_shares {
    struct paimon_share *items;
    size_t count;
};

/* Groups the listed rows of the slice, numbered as by changes_reduce_to_steps, by partition and
 * bucket, and keeps their order within each. Safe from any thread. The caller frees the shares,
 * which start as {0}, after a failure too. */
MUST_CHECK bool paimon_share_out(const struct paimon_feed *feed, const struct changes *changes,
                                 const struct change_slice *slice, uint32_t *rows, size_t count,
                                 struct paimon_shares *shares, struct error *err);
void paimon_shares_free(struct paimon_shares *shares);
/* For new level-0 files. Borrows the partition. */
struct paimon_destination paimon_feed_destination(const struct paimon_feed *feed,
                                                  struct span partition, int32_t bucket);

/* Rewrites those of a load's files that hold a key which a committed change has touched since
 * `offset` in the log. `range` holds the identities of all their rows. */
MUST_CHECK bool paimon_drop_stale_rows(struct paimon_feed *feed, uint64_t offset,
                                       const struct key_range *range, struct paimon_entries *files,
                                       struct error *err);
/* Makes one sorted run of each bucket's files. Safe from a loader's thread. */
MUST_CHECK bool paimon_merge_carried_files(const struct paimon_sink *sink,
                                           struct paimon_entries *files, struct error *err);
/* Gives each uncommitted loaded file the highest level that has room for its keys. */
MUST_CHECK bool paimon_place_loaded_files(struct paimon_sink *sink, struct error *err);

/* Refuses a torn sink, and a table that others have changed in a way that we cannot follow. */
MUST_CHECK bool paimon_sink_prepare(struct paimon_sink *sink, struct error *err);
/* The part of that which looks through the table's files. */
MUST_CHECK bool paimon_sink_survey(struct paimon_sink *sink, struct error *err);
/* Copies the state and the columns that sink_facts gives. `schema` is NULL to keep the columns. */
void paimon_sink_note_table(struct paimon_sink *sink, const struct paimon_schema *schema);
MUST_CHECK bool paimon_sink_apply(void *self, const struct changes *changes, struct error *err);
MUST_CHECK bool paimon_sink_write_waiting(struct paimon_sink *sink, struct error *err);
MUST_CHECK bool paimon_sink_commit(void *self, struct sink_state state, struct error *err);

#endif
