/* lake/iceberg/retention.h - which snapshots and refs a table's options no longer keep.
 *
 * The rules are the specification's. Only where neither a branch nor the table sets a maximum age
 * do we add one: besides those older than 5 days, snapshots go that are both older than 10 minutes
 * and not among the newest 500. At a commit a second, 5 days would not fit in a metadata file.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_RETENTION_H
#define CDCLAKE_LAKE_ICEBERG_RETENTION_H

#include "lake/json.h"

/* What an expiry took out of the metadata. Starts as {0}. */
struct expired_history {
    size_t ref_count;
    size_t snapshot_count;
    int64_t last_sequence_number; /* The highest among the snapshots. */
    struct strings manifest_lists;
    struct strings statistics_files;
};

/* Whether gc.enabled lets files of the table be removed. */
bool retention_allows_removal(const struct properties *properties);
/* An option that is not a number is an ERROR_TABLE, since a guess could remove too much. */
MUST_CHECK bool retention_check(const struct properties *properties, struct error *err);
/* Takes all that has expired out of the document, and adds it to `expired`. */
MUST_CHECK bool retention_apply(json_t *document, const struct properties *properties,
                                int64_t now_ms, struct expired_history *expired, struct error *err);
void expired_history_free(struct expired_history *expired);

/* Adds the paths of the table and partition statistics that the document names. */
void retention_list_statistics(const json_t *document, struct strings *paths);

#endif
