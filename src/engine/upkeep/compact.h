/* engine/upkeep/compact.h - `cdclake compact`: upkeep on request, for tables that anyone wrote. */
#ifndef CDCLAKE_ENGINE_UPKEEP_COMPACT_H
#define CDCLAKE_ENGINE_UPKEEP_COMPACT_H

#include "lake/upkeep.h"

struct compact_options {
    const struct pipeline *pipeline; /* Or else a warehouse, of either format. */
    const char *warehouse;
    const struct strings *tables; /* As database.table; none means all. */
    enum upkeep_goal goal;
    int32_t bucket_count;
    bool dry_run;
};

struct compacted_table {
    char *label;
    struct sink_stats before;
    struct sink_stats after;
    struct strings tasks; /* Done, or in a dry run the first that would be. */
    char *failure;
};

/* Starts as {0}. */
struct compaction {
    struct compacted_table *tables;
    size_t table_count;
};

/* A table that fails does not stop the others. The caller frees the result in any case. */
MUST_CHECK bool compact_run(const struct compact_options *options, struct compaction *result,
                            struct error *err);
void compaction_free(struct compaction *result);

#endif
