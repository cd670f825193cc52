/* lake/paimon/snapshot.h - snapshot files, and the hints that say which of them exist.
 *
 * Snapshots are numbered from 1 without gaps. Safe from any thread.
 */
#ifndef CDCLAKE_LAKE_PAIMON_SNAPSHOT_H
#define CDCLAKE_LAKE_PAIMON_SNAPSHOT_H

#include "lake/paimon/folders.h"

#define PAIMON_NO_SNAPSHOT 0
#define PAIMON_COMMIT_USER "cdclake"

/* A snapshot whose time is further ahead than this was made by a clock that was wrong. */
#define PAIMON_CLOCK_SKEW_MS INT64_C(3600000)

enum paimon_commit_kind {
    PAIMON_APPEND, /* The only kind whose files streaming readers follow. */
    PAIMON_COMPACT,
    PAIMON_OVERWRITE,
    PAIMON_OTHER_KIND,
};

#define PAIMON_TAG_EXPIRY "cdclake.tag-expires-ms"

/* Starts as {0}. Names and texts that the file lacks are NULL. */
struct paimon_snapshot {
    int64_t id;
    int64_t schema_id;
    enum paimon_commit_kind kind;
    int64_t time_ms;
    char *base_list;
    char *delta_list;
    char *changelog_list;
    int64_t base_list_bytes; /* 0 if it is unknown. */
    int64_t delta_list_bytes;
    char *index_manifest;
    char *statistics;
    int64_t total_rows;
    int64_t delta_rows;
    bool has_watermark;
    int64_t watermark;
    char *progress;        /* The engine's; only in snapshots of ours. */
    char *definition_file; /* Goes with the progress. */
    /* Another program numbered it, as only Flink's streaming jobs do, by their checkpoints. */
    bool is_of_checkpoint;
    bool starts_afresh;    /* Its lists leave out all earlier files, in place of deleting them. */
    int64_t tag_expiry_ms; /* In a tag that we made; otherwise 0. */
};

/* Errors are ERROR_TABLE, and on failure there is nothing to free. Also reads tags. */
MUST_CHECK bool paimon_snapshot_parse(struct paimon_snapshot *snapshot, struct span text,
                                      struct error *err);
/* The caller frees the text. Refuses a progress that is not UTF-8. */
MUST_CHECK bool paimon_snapshot_text(const struct paimon_snapshot *snapshot,
                                     const char *commit_user, char **text, struct error *err);
void paimon_snapshot_free(struct paimon_snapshot *snapshot);

/* Both give the id PAIMON_NO_SNAPSHOT if the file does not exist. */
MUST_CHECK bool paimon_snapshot_read(struct paimon_root root, int64_t id,
                                     struct paimon_snapshot *snapshot, struct error *err);
MUST_CHECK bool paimon_snapshot_read_file(struct store *store, const char *path,
                                          struct paimon_snapshot *snapshot, struct error *err);

enum paimon_end {
    PAIMON_EARLIEST,
    PAIMON_LATEST,
};

/* Lists the folder only if the hint is wrong. Gives PAIMON_NO_SNAPSHOT if there is none. */
MUST_CHECK bool paimon_snapshot_find(struct paimon_root root, enum paimon_end end, int64_t *id,
                                     struct error *err);
/* A failure only makes readers list the folder. */
void paimon_snapshot_hint(struct paimon_root root, enum paimon_end end, int64_t id);

#endif
