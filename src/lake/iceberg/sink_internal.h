/* lake/iceberg/sink_internal.h - what the files that implement lake/format.h share. */
#ifndef CDCLAKE_LAKE_ICEBERG_SINK_INTERNAL_H
#define CDCLAKE_LAKE_ICEBERG_SINK_INTERNAL_H

#include "lake/format.h"
#include "lake/iceberg/backlog.h"
#include "lake/json.h"
#include "lake/name_set.h"
#include "row/key_log.h"

struct iceberg_lake {
    struct lake_options options;
    struct iceberg_catalog *catalog;
    struct cache_budgets budgets;
};

/* What a sink remembers between compactions. */
struct compaction_state {
    struct compaction *open;
    uint64_t history_breaks; /* Counts the new versions that may not descend from the one before. */
    bool last_was_of_deletes; /* The last task that was planned. */
    bool is_stale;            /* A task has failed, perhaps because the table has moved on. */
    /* Nothing routine was due when the table had these totals. */
    struct iceberg_totals settled;
    bool settled_while_loading;
    /* The files that a requested compaction began with, and whether the table's writer, which an
     * unstarted sink is not, has committed since. */
    struct name_set first_files;
    bool has_rival;
};

/* What the next commit does to the table as a whole. */
struct reshape {
    bool is_pending;
    bool replaces_rows;
    struct schema schema; /* The layout's, and columns that others have added. */
};

struct iceberg_sink {
    struct iceberg_lake *lake;
    const struct sink_config *config; /* For its partitioning and its options. */
    struct iceberg_table *table;      /* The last version that we saw. */
    json_t *outline; /* In a read-only lake, saves an inspection from reading that version again. */
    struct error *refusal; /* Why the table is only an outline, which can just be inspected. */
    /* Copies, since callers keep them while the table is replaced. */
    char *progress; /* NULL unless the table is ours, like the definition. */
    char *definition;
    enum foreign_cause foreign; /* When it was opened, until our first commit. */
    char *superseded_progress;
    char *location;
    char *named_location; /* What facts gave before the catalog placed the table, or NULL. */
    struct schema existing_schema;

    struct reshape reshape;
    struct layout layout;
    struct file_inventory inventory;
    bool has_inventory; /* It is first needed by a change, which many tables never get. */
    struct key_log log;
    struct key_log_mark last_commit;
    struct backlog backlog;
    struct compaction_state compaction;

    bool is_overtaken;   /* Upkeep has met another engine's state, so ours must not be stored. */
    bool is_torn;        /* A call failed halfway, so the uncommitted files are no whole state. */
    bool commit_unknown; /* A commit failed, and may have published the uncommitted files. */
};

extern const struct sink_functions iceberg_sink_functions;
extern const struct load_functions iceberg_load_functions;
extern const struct reshape_functions iceberg_reshape_functions;
extern const struct scan_functions iceberg_scan_functions;

MUST_CHECK bool iceberg_sink_apply(void *self, const struct changes *changes, struct error *err);
MUST_CHECK bool iceberg_sink_commit(void *self, struct sink_state state, struct error *err);
MUST_CHECK bool iceberg_sink_tag(void *self, const char *name, int64_t keep_ms, struct error *err);
MUST_CHECK bool iceberg_sink_drop_table(void *self, struct error *err);

table_inspector iceberg_inspect;
task_planner iceberg_plan_compaction;

/* The table's schema as the next commit will leave it. */
const struct schema *iceberg_sink_schema(const struct iceberg_sink *sink);
/* Refuses a table that can only be inspected. */
MUST_CHECK bool iceberg_sink_check_usable(const struct iceberg_sink *sink, struct error *err);
/* Refuses a sink that is torn, or whose table another engine has written to. */
MUST_CHECK bool iceberg_sink_check_writable(const struct iceberg_sink *sink, struct error *err);
/* Readies the inventory, and refuses a torn sink. */
MUST_CHECK bool iceberg_sink_prepare(struct iceberg_sink *sink, struct error *err);
/* Writes what the backlog has put off, so that the inventory shows all that was applied. */
MUST_CHECK bool iceberg_sink_settle(struct iceberg_sink *sink, struct error *err);
/* The inventory must hold nothing uncommitted. */
void iceberg_sink_drop_inventory(struct iceberg_sink *sink);
/* Moves to the table's newest version, and carries the uncommitted deletes over to it. A sink that
 * was not started follows any engine's commits. */
MUST_CHECK bool iceberg_sink_refresh(struct iceberg_sink *sink, bool *changed, struct error *err);
/* For a failure to read the table's files: others may have rewritten and removed them since we
 * last looked. Gives true if the table has moved on, so that it is worth trying again. */
MUST_CHECK bool iceberg_sink_recover(struct iceberg_sink *sink, struct error *err);
/* Refuses a version of its table that is foreign, unless the sink may adopt that. */
MUST_CHECK bool iceberg_sink_check_ours(const struct iceberg_sink *sink,
                                        const struct iceberg_table *table, struct error *err);
/* Forgets the changed keys, but for those that an open load needs. */
void iceberg_sink_restart_log(struct iceberg_sink *sink);
/* Removes the files that no commit has published. */
void iceberg_sink_discard_uncommitted(struct iceberg_sink *sink);
/* Leaves *next NULL if someone else committed first. */
typedef bool iceberg_attempt(struct iceberg_sink *sink, const void *context,
                             struct iceberg_table **next, struct error *err);
/* Tries on ever newer versions for as long as the table stays ours, and moves to the result. */
MUST_CHECK bool iceberg_sink_publish(struct iceberg_sink *sink, iceberg_attempt *attempt,
                                     const void *context, struct error *err);
void iceberg_sink_set_table(struct iceberg_sink *sink, struct iceberg_table *table);

#endif
