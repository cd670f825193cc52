/* lake/paimon/sink_internal.h - what the files that implement lake/format.h share.
 *
 * Tasks use `lake`, `table` and `claims`, which an unstarted sink has too. They may refresh the
 * table and commit to it directly: the sink checks the table anew before each commit of its own.
 *
 * Every loaded row has sequence number 0, and never the key of a delete that was committed before
 * it. So compaction may drop deletes while a table is still loading. Carried rows have number 1,
 * and the changes that follow a replacement count from 2.
 */
#ifndef CDCLAKE_LAKE_PAIMON_SINK_INTERNAL_H
#define CDCLAKE_LAKE_PAIMON_SINK_INTERNAL_H

#include <sys/queue.h>

#include "base/budget.h"
#include "lake/format.h"
#include "lake/paimon/data_file.h"

struct paimon_lake {
    struct lake_options options;
    struct paimon_catalog catalog;
    struct budget index_budget;
};

/* An open task's hold on a bucket, which the task owns. The sink goes on adding files to the
 * bucket, loaded ones above level 0 too, but none at `output_level`. */
struct paimon_claim {
    struct buf partition;
    int32_t bucket;
    int32_t output_level;
    LIST_ENTRY(paimon_claim) link;
};

struct paimon_sink {
    struct paimon_lake *lake;
    const struct sink_config *config; /* For its partitioning and its options. */
    struct paimon_table *table;
    LIST_HEAD(, paimon_claim) claims;
    struct paimon_visit *visits; /* See rewrite.h. */
    size_t visit_count;

    char *database;
    char *name;
    /* Copies, since callers keep them while the table is refreshed. */
    char *progress; /* NULL unless the table is ours, like the definition. */
    char *definition;
    enum foreign_cause foreign; /* When it was opened, until our first commit. */
    uint64_t foreign_writes;    /* The table's, at that time. */
    char *superseded_progress;
    struct schema existing_schema;
    struct schema removed_schema;
    struct paimon_feed *feed; /* NULL until the sink is started. */
};

extern const struct sink_functions paimon_sink_functions;
extern const struct load_functions paimon_load_functions;
extern const struct reshape_functions paimon_reshape_functions;
extern const struct scan_functions paimon_scan_functions;
table_inspector paimon_inspect;

/* Refuses a table that is unusable, that another job is writing to, or that is foreign and may not
 * be adopted. Upkeep can go on in spite of the last two. */
MUST_CHECK bool paimon_sink_check_ours(const struct paimon_sink *sink, struct error *err);

#endif
